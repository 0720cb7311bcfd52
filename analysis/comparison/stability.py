"""Does a supported order appear again in other students?"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.models.refit import Refitter
from analysis.ranking.rank import Ranking
from analysis.ranking.robust import gaps


class Replication(NamedTuple):
    """Of the distinct `pairs` of wrong answers whose order one sample supports, how many were
    `kept`: the same way round in the other students. Chance alone would keep half.
    """

    kept: int
    pairs: int


def replication(pairs: pd.DataFrame) -> Replication:
    """From rows of comparison.csv. A pair counts once, however many sources support it, and is kept
    only if no comparison of a supporting source with another has it the other way round.
    """
    pairs = pairs[pairs["supported_in"] != "neither"]
    options = np.sort(pairs[["higher", "lower"]], axis=1)
    kept = (pairs["second_gap"] > 0).groupby([pairs["item"], *options.T]).all()
    return Replication(int(kept.sum()), len(kept))


def halves(ranking: Ranking) -> Replication:
    """Split the students at random, and see whether what either half supports holds in the other.

    A student's waves, and copies of a row, stay in one half. A half's intervals are the study's,
    widened by the square root of two. In a small study that admits a few more weak orders than
    refitting each half would, so the share kept errs low. An option too rare to rank in a half is
    left out.
    """
    study, pairs, refit = ranking.fit.study, ranking.pairs, Refitter.of(ranking.fit)
    units = ranking.fit.adjustments.units
    half = np.random.default_rng(study.settings.resampling.seed).permutation(units.max() + 1) % 2
    sides = [half[units] == side for side in (0, 1)]
    slopes = np.array([refit(side) for side in sides])
    chosen = study.codes[..., None] == np.arange(slopes.shape[2])
    fewest = np.min([chosen[side].sum(axis=0) for side in sides], axis=0)
    slopes[:, fewest < study.settings.thresholds.min_choosers] = np.nan
    found = gaps(study, pairs, slopes)
    supported = np.abs(found).max(axis=0) > np.sqrt(2) * (pairs["high"] - pairs["difference"])
    return Replication(int(supported[found.prod(axis=0) > 0].sum()), int(supported.sum()))
