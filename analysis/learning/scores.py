"""Scores that give credit for the better wrong answers."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.learning.calibrate import calibration_of
from analysis.meaning.module_search import find_modules
from analysis.meaning.prevalence import module_counts
from analysis.models import Curves, Fit, fit
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import CalibratedItem, Calibration, Matched, as_saved, match
from analysis.models.random_rows import random_given
from analysis.models.scored_options import skips_as_worst
from analysis.study import as_study
from analysis.study.blanks import ANSWERED, NOT_GIVEN
from analysis.study.data import ENOUGH_TO_ORDER, Study


def score(
    study: Study, calibration: Calibration | None = None, adjustments: Adjustments | None = None
) -> pd.DataFrame:
    """Estimate each student's ability, with credit for the better wrong answers.

    theta is the mean of the posterior whose log is

        log N(0, 1) + log P(right or wrong) + weight * log P(the wrong answer chosen | wrong)

    summed over the items. The weight, from 0 to 1, is the one that cross-validation supports. Of an
    option that is too rare or too uncertain, only its being wrong counts. An item that was skipped
    or not reached counts as its worst wrong answer, and one that was not given counts for nothing.

    Args:
        study: As `load_study` returns it.
        calibration: The item parameters and the weight. Without one they come from the study
            itself.
        adjustments: As in `fit`.

    A row for every response set read, under the index of the user's own rows. Each has its mark,
    `number_correct` `out_of` a maximum, and those that the fit drops have no more than that.
    `answered` counts the scored items that have an answer. `theta` has the error `se`, and
    `theta_2pl` is from right and wrong alone. `random` is the probability that the row was answered
    at random; it is scored all the same. Then come each student's class, and how many answers of
    each module and label they chose. The table identifies students.

    >>> from analysis import simulate
    >>> scores = score(simulate(500, 20))
    >>> bool(scores["theta"].corr(scores["number_correct"]) > 0.95), int(scores["answered"].min())
    (True, 20)
    """
    study = as_study(study)
    adjustments = adjustments or Adjustments(study)
    matched = match(study, calibration or scoring_calibration(fit(study, adjustments=adjustments)))
    calibration, scores = matched.calibration, thetas(matched)
    scores["answered"] = pd.array((matched.kinds == ANSWERED).sum(axis=1), "Int64")
    scores["random"] = (
        adjustments.random
        if study.student_count >= ENOUGH_TO_ORDER
        else random_given(calibration.curves(), matched.study.codes, calibration.nodes)
    )
    if study.classes is not None:
        scores["class"] = study.classes.astype(object)
    counts = module_counts(study, calibration.modules).astype("Int64").reset_index(drop=True)
    scores = scores.join(counts).set_axis(study.positions)
    return study.roster.reset_index(drop=True).join(scores).set_axis(study.roster.index)


def scoring_calibration(nested: Fit) -> Calibration:
    """For scoring the fit's own students, which needs no resampling."""
    return calibration_of(nested).model_copy(update={"modules": find_modules(nested)})


def _abilities(matched: Matched, curves: Curves) -> pd.DataFrame:
    codes = skips_as_worst(matched.study.codes, matched.kinds, curves)
    return curves.abilities(codes, matched.calibration.nodes, matched.calibration.weight)


def thetas(matched: Matched) -> pd.DataFrame:
    """`theta_2pl`, `theta` and `se` for each kept response set, by position."""
    scores = _abilities(matched, matched.calibration.scoring_curves())[["theta", "se"]]
    scores.insert(0, "theta_2pl", _abilities(matched, matched.calibration.curves("2pl"))["theta"])
    return scores


def credit_table(calibration: Calibration) -> pd.DataFrame:
    """The points for each option, whose sum follows the model's score.

    credit = (slope - the item's lowest slope) / c

    The key's slope is its discrimination, and a wrong answer's is its slope times the calibration's
    weight. c makes the average key worth 1. So a key earns much if it discriminates well, or if one
    of its wrong answers is far worse than the others. An option that is not ranked or not `scored`
    gets the average wrong answer's credit, and a blank none. No option gets more than the key:
    `capped` marks those that would.

    Args:
        calibration: From `calibrate`, or `Calibration.load`.

    >>> from analysis import calibrate, rank, simulate
    >>> ranking = rank(simulate(400, 8), cache=False, progress=False)
    >>> table = credit_table(calibrate(ranking, weight=0))
    >>> table.groupby("correct")["credit"].mean().round(2).tolist()
    [0.0, 1.0]
    """
    calibration, rows = as_saved(calibration), []
    for item, key in zip(calibration.items, calibration.scoring_curves().slopes[:, 0], strict=True):
        slopes = calibration.weight * _wrong_slopes(item)
        floor = slopes.min(initial=0.0)
        full = max(key - floor, 0.0)
        rows += [(item.item, label, 1, full, False, True) for label in item.keys]
        rows += [
            (item.item, wrong.option, 0, min(slope - floor, full), slope > key, wrong.scored)
            for wrong, slope in zip(item.distractors, slopes, strict=True)
        ]
    table = pd.DataFrame(rows, columns=["item", "option", "correct", "credit", "capped", "scored"])
    table["credit"] = (table["credit"] / table.groupby("item")["credit"].max().mean()).round(3)
    return table


def _wrong_slopes(item: CalibratedItem) -> NDArray[np.float64]:
    """About the average scored wrong answer, so that the others do not even move the zero."""
    slopes = np.array([wrong.slope for wrong in item.distractors])
    counts = item.counts * [wrong.scored for wrong in item.distractors]
    zero = slopes @ counts / counts.sum() if counts.any() else 0.0
    return np.where(
        [bool(wrong.rank and wrong.scored) for wrong in item.distractors], slopes - zero, 0.0
    )


def credit_agreement(matched: Matched) -> dict[str, float]:
    """How the summed credit, and the number correct, correlate with the model's score.

    Each is taken as a share of what the items given to the student could earn. Of all pairs of
    response sets that differ in number correct, the credit puts the share `reversed` the other way
    round.
    """
    study, given = matched.study, matched.kinds != NOT_GIVEN
    credits = credit_table(matched.calibration).groupby("item", sort=False)["credit"]
    # By code: the last of the keys, the distractors, and nothing for the two kinds of blank.
    points = [
        [*own.iloc[len(item.keys) - 1 :], 0, 0]
        for item, (_, own) in zip(study.items, credits, strict=True)
    ]
    sums = sum(map(np.take, points, study.codes.T)) / (given @ credits.first()).clip(1e-9)
    counts = study.number_correct / given.sum(axis=1)
    theta = _abilities(matched, matched.calibration.scoring_curves())["theta"]
    turned = pairs = 0
    for count in np.unique(counts):
        below, own = np.sort(sums[counts < count]), sums[counts == count]
        turned += (len(below) - np.searchsorted(below, own + 1e-9)).sum()
        pairs += len(below) * len(own)
    return {
        "credit": theta.corr(pd.Series(sums)),
        "number_correct": theta.corr(pd.Series(counts)),
        "reversed": turned / max(pairs, 1),
    }
