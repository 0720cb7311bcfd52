from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from analysis.core.disclosure import Cells, shareable
from analysis.errors import InputError
from analysis.study.data import Item, study_from_codes
from analysis.study.settings import Settings


def awkward_study(seed):
    """Small groups, small waves, absences and blanks, under a floor of 3 to 20."""
    rng = np.random.default_rng(seed)
    size, waves = rng.choice([22, 35, 60, 150]), rng.integers(1, 4)
    sat = rng.random((size, waves)) < rng.choice([0.1, 0.7, 0.95, 1], waves)
    sat[~sat.any(axis=1), 0] = True
    students, wave = np.nonzero(sat)
    group = rng.choice([-1, 0, 1, 2], size, p=rng.dirichlet([0.3, 4, 3, 0.5]))
    codes = rng.choice([-1, 0, 1, 2], (len(students), 8), p=[0.02, 0.48, 0.3, 0.2])
    return study_from_codes(
        codes,
        [Item(f"Q{n}", ("A",), ("B", "C")) for n in range(1, 9)],
        Settings(privacy={"min_group": int(rng.choice([3, 10, 20]))}),
        students,
        pd.Categorical.from_codes(wave, list("xyz"[:waves])),
        pd.Categorical.from_codes(group[students], list("abc")),
    )


@pytest.mark.slow
def test_no_slices_tell_apart_fewer_students_than_the_floor():
    kinds = set()
    for seed in range(150):
        study = awkward_study(seed)
        cells = Cells(study)
        slices = list(cells.slices("all", "group", "ability"))
        kinds |= {one.by for one in slices}
        figures = [*(one.sets for one in slices), *cells.followed]
        member = np.array([np.isin(np.arange(len(study)), sets) for sets in figures])
        alike = np.unique(member, axis=1, return_inverse=True)[1]
        assert pd.Series(study.students).groupby(alike).nunique().min() >= cells.floor, seed
        assert np.array_equal(*study.students[cells.followed])
    assert kinds == {"all", "group", "ability"}


def plain_study(size, **labels):
    codes = np.random.default_rng(0).integers(0, 3, (size, 30))
    items = [Item(f"Q{n}", ("A",), ("B", "C")) for n in range(1, 31)]
    return study_from_codes(codes, items, **{k: pd.Categorical(v) for k, v in labels.items()})


def test_large_groups_are_described_whole_and_bands_rise():
    study = plain_study(400, groups=["a", "b"] * 200)
    assert [len(one.sets) for one in Cells(study).slices("all", "group")] == [400, 200, 200]
    totals = [study.number_correct[one.sets] for one in Cells(study).slices("ability")]
    assert len(totals) == 5 and sum(map(len, totals)) == 400
    assert all(low.max() < high.min() for low, high in pairwise(totals))


def test_one_student_apart_takes_nine_from_the_largest_group():
    study = plain_study(101, groups=["a"] * 60 + ["b"] * 40 + ["c"])
    assert {one.level: len(one.sets) for one in Cells(study).slices("group")} == {"a": 51, "b": 40}


def test_a_small_study_and_a_rare_item_are_not_shareable():
    with pytest.raises(InputError, match=r"privacy\.min_group"):
        shareable(plain_study(9))
    study = plain_study(50)
    study.codes[9:, 2] = -1
    assert "Q3" not in shareable(study).item_names
    assert list(shareable(study).cleaning.set_aside) == ["Q3"]


def test_a_group_that_is_one_class_is_left_out():
    study = plain_study(120, classes=list("pqrs") * 30, groups=list("aabc") * 30)
    assert list(shareable(study).groups.categories) == ["a"]
    assert shareable(replace(study, groups=study.classes)).groups is None
    one_class = replace(study, classes=pd.Categorical(["p"] * 120))
    assert list(shareable(one_class).groups.categories) == ["a", "b", "c"]
