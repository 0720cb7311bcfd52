"""The wrong answers that a class chooses more than its ability explains."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betainc, softmax

from analysis.core.copies import copy_sets
from analysis.core.inference import ALPHA
from analysis.meaning.prevalence import score_bands
from analysis.meaning.shown import Wave, class_numbers
from analysis.models import Curves
from analysis.study.blanks import total_scores
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

LEAST_EXCESS = 10.0  # percentage points
MOST_STRATA = 20
THETA = np.linspace(-5, 5, 61)


def drawn_answers(
    study: Study, wave: Wave, classes: pd.Categorical, curves: Curves | None
) -> pd.DataFrame:
    """One wave's rows of `Classes.drawn`: against the `curves` if given, or else the rest."""
    part, copies = study.select(wave.sets), copy_sets(study)[wave.sets]
    weights = 1 / np.bincount(copies)[copies]
    room_of, size = class_numbers(classes)
    excesses = _over_curves(part, weights, curves) if curves else _over_rest(part, weights, classes)
    tests, rows = np.zeros(size), []
    for index, (excess, worth, mean, variance) in excesses:
        item, codes = part.items[index], part.codes[:, index]
        tests += (variance > 0).sum(axis=1)
        rooms, wrong = np.nonzero((100 * excess >= LEAST_EXCESS * worth) & (variance > 0))
        excess, mean, variance = (one[rooms, wrong] for one in (excess, mean, variance))
        # The tail of the binomial with this mean and variance, since a class's counts are small.
        chance = np.clip(1 - variance / mean, 1e-9, 1 - 1e-9)
        p = betainc(mean + excess, np.maximum(mean / chance - mean - excess, 0) + 1, chance)
        keep = (p < ALPHA) & np.append(wave.shown(codes >= 0)[1], False)[rooms]
        if not keep.any():
            continue
        width = len(item.options)
        counts = np.bincount((room_of * width + codes)[codes >= 0], None, size * width)
        students = counts.reshape(size, width).sum(axis=1)[rooms]
        percent = 100 * counts[rooms * width + wrong + 1] / students
        options, labels = np.array(item.distractors)[wrong], dict(item.misconceptions)
        columns = {"room": rooms, "item": item.name, "option": options, "p": p}
        columns |= {"students": students.astype(int), "percent": percent}
        columns["expected"] = np.maximum(percent - 100 * excess / worth[rooms, 0], 0)
        rows.append(pd.DataFrame(columns).assign(label=[labels.get(o) for o in options])[keep])
    if not rows:
        return pd.DataFrame()
    table = pd.concat(rows, ignore_index=True).sort_values("p", kind="stable")
    holm = table["p"] * (tests[table["room"]] - table.groupby("room").cumcount())
    table["p_adjusted"] = holm.groupby(table["room"]).cummax()
    table["class"] = classes.categories[table["room"]]
    return table[table["p_adjusted"] < ALPHA]


Excess = tuple[int, tuple[NDArray, NDArray, NDArray, NDArray]]


def _over_rest(part: Study, weights: NDArray, classes: pd.Categorical) -> Iterator[Excess]:
    """For each item, as [class, distractor]: the choices above their expected number, the students
    that the comparison is worth, and that number's mean and variance.
    """
    strata = score_bands(total_scores(part), min(MOST_STRATA, max(len(part) // MIN_GROUP, 3)))
    room_of, size = class_numbers(classes)
    cells, layers = room_of * (strata.max() + 1) + strata, strata.max() + 1
    for index, item in enumerate(part.items):
        codes, width = part.codes[:, index].copy(), len(item.options)
        counts = np.bincount(
            cells * width + np.maximum(codes, 0), weights * (codes >= 0), size * layers * width
        ).reshape(size, layers, width)
        own = counts.sum(axis=2)
        everyone = own.sum(axis=0)
        shares = counts.sum(axis=0)[:, 1:] / np.maximum(everyone, 1e-9)[:, None]
        pairs, mean = own * np.maximum(everyone - own, 0), own @ shares
        variance = pairs / np.maximum(everyone - 1, 1) @ (shares * (1 - shares))
        worth = (pairs / np.maximum(everyone, 1e-9)).sum(axis=1, keepdims=True)
        yield index, (counts.sum(axis=1)[:, 1:] - mean, worth, mean, variance.round(9))


def _over_curves(part: Study, weights: NDArray, curves: Curves) -> Iterator[Excess]:
    """The same for one class, from each student's ability as their right and wrong show it."""
    columns = [part.item_names.index(item.name) for item in curves.items]
    codes, chances = part.codes[:, columns], curves.probabilities(THETA)
    right = np.clip(chances[:, 0], 1e-12, 1 - 1e-12).astype(np.float32)
    wrong = (codes != CORRECT) & (codes != MISSING)
    likelihood = softmax(
        (codes == CORRECT) @ np.log(right) + wrong @ np.log(1.000001 - right), axis=1
    )
    mean, variance = 0.0, 1.0
    for _ in range(20):  # EM for the class's own mean and spread, or a weak class would stand out
        prior = np.exp(-((THETA - mean) ** 2) / (2 * variance)).astype(np.float32) + 1e-20
        mass = prior * (1 / (likelihood @ prior) @ likelihood) / len(codes)
        mean = mass @ THETA
        variance = max(mass @ (THETA - mean) ** 2, 0.25)
    posterior = likelihood * prior / (likelihood @ prior)[:, None]
    for index, known, chance, answers in zip(columns, curves.items, chances, codes.T, strict=True):
        item, counted = part.items[index], weights * (answers >= 0)
        places = [known.options.index(o) if o in known.distractors else 0 for o in item.distractors]
        # An option that the calibration never met has no expectation, and is not tested.
        expected = posterior @ chance[places].T.astype(np.float32) * (np.array(places) > 0)
        chosen = np.bincount(np.maximum(answers, 0), counted, len(item.options))[1:]
        means, spread = counted @ expected, counted @ (expected * (1 - expected))
        figures = chosen - means, counted.sum(keepdims=True), means, spread
        yield index, tuple(np.array([one, 0 * one]) for one in figures)  # type: ignore[misc]
