"""The stand-in agrees with the paper by construction, so these check the pipeline."""

import numpy as np
import pandas as pd
import pytest

from analysis import load_study, rank
from analysis.ranking.published import compare_with_published, read_published
from data.fmce.build import filled_percentages, filled_slopes
from tests.shared_data import ROOT

FOLDER = ROOT / "data" / "fmce"


@pytest.fixture(scope="module")
def ranking():
    return rank(load_study(FOLDER / "study.yml", resampling={"replicates": 500}), progress=False)


def test_the_papers_sizes(ranking):
    study = ranking.fit.study
    assert (study.cleaning.read, len(study), ranking.fit.parameters, len(ranking.options)) == (
        14_576,
        12_388,
        628,
        361,
    )
    assert (ranking.replicates.drawn, ranking.replicates.failed) == (7300, 0)
    assert set(ranking.options.query("status not in ['key', 'ranked']")["option"]) == {"J"}


@pytest.mark.parametrize("without_filled", [True, False])
def test_slopes_percentages_and_symbols(ranking, without_filled):
    figures = compare_with_published(
        ranking, read_published(FOLDER / "published.csv"), without_filled
    ).figures()
    assert figures["slopes"] == (202 if without_filled else 264)
    assert figures["largest_miss"] < 0.05
    assert figures["largest_percent_miss"] < 0.5
    assert figures["ours"] >= 0.75 > figures["plain"]


def test_the_papers_prose_is_honoured(ranking):
    common = ranking.ranked(filtered=True).groupby("item").size()
    assert common[["1", "16", "22"]].tolist() == [1, 1, 1]
    assert (
        np.ptp(ranking.options.query("item == '19' and option in ['C', 'G', 'H']")["percent"]) < 1.5
    )


def test_the_rules_that_fill_lost_cells():
    items = dict(list(pd.read_csv(FOLDER / "published.csv").groupby("item")))
    assert filled_slopes(items[25])[2] == pytest.approx(-0.65 + 1.15 * 0.13 / 4.5)
    assert [
        filled_percentages(number, rows).sum() for number, rows in items.items()
    ] == pytest.approx([100] * 47)
