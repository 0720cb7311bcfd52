"""How often each class gives each answer, and whether that is more than its ability explains."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import betainc

from analysis.core.inference import ALPHA, adjust
from analysis.core.strata import crossed, label_numbers, sittings
from analysis.core.totals import ability_bands, total_scores
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import Matched
from analysis.models.posterior import group_distributions, indicators
from analysis.models.random_rows import THETA, random_given
from analysis.study.data import CORRECT, MISSING, Study

LEAST_EXCESS = 10.0  # percentage points
FEWEST_TO_COMPARE = 10  # students
MOST_BANDS = 10
FIGURES = ["students", "count", "percent", "rest", "expected", "p"]


def beyond_two_largest(sizes: ArrayLike) -> int:
    """How many students are outside the two largest classes. Where they are few, "the other
    classes" of one of those two would describe the other one.
    """
    return np.sort(sizes)[:-2].sum()


@np.errstate(divide="ignore", invalid="ignore")
def class_answers(
    study: Study, people: pd.DataFrame, known: Matched | None, adjustments: Adjustments
) -> pd.DataFrame:
    """The table `Classes.answers`: against a calibration if one is `known`, or else the rest.

    `people` has each response set's `class` and `wave`.
    """
    sitting, options, columns = sittings(study), [], []
    names, members = people.groupby(sitting).first(), _members(sitting)
    wave = pd.factorize(names["wave"])[0]
    if known:
        random, posterior, chances = _calibrated(known, sitting)
    else:
        random, strata = adjustments.random, _strata(study)
        classmates = crossed(strata, sitting)
    weight = adjustments.once * (1 - random)
    for item, codes in zip(study.items, study.codes.T, strict=True):
        answered, chosen = codes != MISSING, codes == np.c_[: len(item.options)]  # [option, set]
        weights = answered * weight + 1e-12  # so that no stratum is quite empty
        if known:
            # An option that the calibration never met has a chance of NaN, and is not tested.
            expected = chances[item.name].reindex(item.options).to_numpy() @ posterior.T
            outside = correction = np.ones(1)
        else:
            # A class is part of its own stratum, and is compared with the share `outside` it.
            size = _totals(weights, strata)
            expected = _totals(weights * chosen, strata) / size
            outside = 1 - _totals(weights, classmates) / size
            correction = outside * size / np.maximum(size - 1, 1)
        n, worth, seen, mean, variance = (
            weights * part @ members
            for part in (1, outside, chosen, expected, correction * expected * (1 - expected))
        )
        students, count = answered @ members, chosen @ members
        percent = 100 * count / students
        excess = np.where(worth > 1e-6, 100 * (seen - mean) / worth, np.nan)
        rest = 100 * (_totals(count, wave) - count) / (_totals(students, wave) - students)
        # A class's counts are small, so p is the tail of the binomial with this mean and variance.
        # It is the mid-p, except that the full tail leaves room for a calibration's own error.
        trials = np.where(variance > 1e-6, mean * (n - mean) / variance, np.nan)
        hits = trials * seen / n + (0 if known else 0.5)
        p = betainc(hits, trials - hits + 1, mean / n)
        p[CORRECT] = np.nan
        similar = (percent - excess).clip(0, 100)
        figures = np.broadcast_arrays(students, count, percent, rest, similar, p)
        columns.append(np.reshape(figures, (len(FIGURES), -1)))
        options += [
            (
                item.name,
                option,
                code == CORRECT,
                "; ".join(label for one, label in item.misconceptions if one == option),
            )
            for code, option in enumerate(item.options)
        ]
    table = pd.DataFrame(options, columns=["item", "option", "correct", "label"]).merge(
        names, "cross"
    )
    table[FIGURES] = np.hstack(columns).T
    table = table.query("students > 0").dropna(subset="class")
    table = table.astype({"students": int, "count": int})
    table["p_adjusted"] = table.groupby(["class", "wave"])["p"].transform(adjust, "bonferroni")
    large = table["percent"] - table["expected"] >= LEAST_EXCESS
    return table.assign(stands_out=large & (table["p_adjusted"] < ALPHA))


def _members(cells: NDArray) -> sparse.csr_array:
    """[place, cell]: multiplying by it adds up the last axis within cells numbered from 0."""
    return indicators(cells[:, None], cells.max() + 1)


def _totals(values: NDArray, cells: NDArray) -> NDArray[np.float64]:
    """Each value's place filled with its cell's sum."""
    return (values @ _members(cells))[..., cells]


def _strata(study: Study) -> NDArray[np.int64]:
    """Wave by group by band of total score, so that a whole group's habit is no class's excess.

    A group with too few classes to compare them with each other joins the largest group.
    """
    waves, groups, rooms = (
        label_numbers(labels, len(study)) for labels in (study.waves, study.groups, study.classes)
    )
    by_group = pd.Series(rooms).groupby([waves, groups])
    few = by_group.transform(lambda own: beyond_two_largest(np.bincount(own))) < FEWEST_TO_COMPARE
    cells = crossed(waves, np.where(few, np.bincount(groups).argmax(), groups))
    totals = pd.Series(total_scores(study).round(3)).groupby(cells)
    return crossed(cells, totals.transform(ability_bands, FEWEST_TO_COMPARE, MOST_BANDS).to_numpy())


def _calibrated(known: Matched, sitting: NDArray) -> tuple[NDArray, NDArray, dict]:
    """Each set's chance of being random, its posterior [set, ability] from right and wrong alone,
    and for each item a table of chances [option, ability].

    Each class has its own distribution of ability in each wave, or a weak class would stand out.
    """
    curves, codes, nodes = known.calibration.curves(), known.study.codes, known.calibration.nodes
    theta, se, _ = curves.abilities(codes, nodes, 0).to_numpy().T
    mean, variance = group_distributions(theta, se, sitting, np.ones(len(codes)))
    prior = np.exp(-((THETA[:, None] - mean) ** 2) / (2 * variance)).T[sitting]
    posterior = prior * curves.posteriors(codes, THETA, 0 * THETA, 0)
    chances = {
        item.name: pd.DataFrame(own[: len(item.options)], item.options)
        for item, own in zip(curves.items, curves.probabilities(THETA), strict=True)
    }
    return random_given(curves, codes, nodes), posterior / posterior.sum(axis=1)[:, None], chances
