"""R's stored answers for two synthetic sets; reference/reference.R made them."""

import json

import pytest

from benchmarks.against_r import REFERENCE, TOLERANCES, largest_differences, read_coded


@pytest.mark.parametrize(
    ("name", "compared"),
    [("synthetic", len(TOLERANCES)), ("synthetic-blanks", len(TOLERANCES) - 2)],
)
def test_every_statistic_agrees_with_r(name, compared):
    theirs = json.loads((REFERENCE / f"{name}.json").read_text())
    differences = largest_differences(read_coded(REFERENCE / f"{name}.csv"), theirs)
    assert len(differences) == compared
    assert {name: gap for name, gap in differences.items() if not gap <= TOLERANCES[name]} == {}
