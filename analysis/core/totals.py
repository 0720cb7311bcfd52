"""A student's total score where some answers are blank, and bands of ability."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from analysis.study.blanks import SKIPPED, blank_kinds
from analysis.study.data import BLANK_WRONG, CORRECT, MISSING, Study

LOGIT_LIMIT = 12.0  # a perfect or zero score has no finite estimate


def completed(codes: NDArray[np.int8]) -> NDArray[np.float32]:
    """1 for right and 0 for wrong, and for a missing answer the chance that it would be right.

    The chances are the Rasch model's, by joint maximum likelihood. So a row's sum is its number
    correct, equated to the whole test with no pull towards anybody's mean. An item that nobody
    answered is 0. In R: `predict(glm(right ~ student + item, binomial), type = "response")`.
    """
    right, seen = (codes == CORRECT).astype(np.float32), codes != MISSING
    used = seen.any(axis=0)
    if seen[:, used].all():
        return right
    levels = [np.zeros((len(codes), 1), np.float32), np.zeros((1, len(used)), np.float32)]
    for _ in range(100):
        moved = 0.0
        for level, axis in zip(levels, (1, 0), strict=True):
            chance = 1 / (1 + np.exp(-levels[0]) * np.exp(-levels[1]))
            expected = chance * seen
            excess = (right - expected).sum(axis=axis, keepdims=True, dtype=float)
            spread = (expected * (1 - chance)).sum(axis=axis, keepdims=True, dtype=float)
            level += np.clip(excess / (spread + 1e-6), -1, 1)
            np.clip(level, -LOGIT_LIMIT, LOGIT_LIMIT, out=level)
            moved = max(moved, (np.abs(excess) / np.sqrt(spread + 1)).max())
        if moved < 2e-3:
            break
    return np.where(seen, right, chance * used)


def earned(codes: NDArray[np.int8], kinds: NDArray[np.int8]) -> NDArray[np.float32]:
    """The marks behind every mean score, gain and gap: `completed`, with a skipped item wrong.

    To match students of equal ability use `completed` itself, since the habit of skipping differs
    between groups and is not ability.
    """
    return completed(np.where(kinds == SKIPPED, np.int8(BLANK_WRONG), codes))


def total_scores(study: Study) -> NDArray[np.float64]:
    """The number correct, equated to the whole test where items were not given or not reached.

    Compute it for the whole study and then index it, so that a student has one total everywhere.
    """
    return earned(study.codes, blank_kinds(study)).sum(axis=1, dtype=float)


def rest_scores(study: Study) -> Iterator[NDArray[np.float64]]:
    """For each item, everyone's number correct on the other items.

    With missing answers, a student's mean lead over the items' averages stands for those items too.
    The item's own answer plays no part, as it would through `completed`.
    """
    right, seen = study.codes == CORRECT, study.codes != MISSING
    means = right.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    lead, answered = right.sum(axis=1) - seen @ means, seen.sum(axis=1)
    others = seen.any(axis=0).sum() - 1
    for marks, own, mean in zip(right.T, seen.T, means, strict=True):
        mean_lead = (lead - marks + own * mean) / np.maximum(answered - own, 1)
        yield (means.sum() - mean + mean_lead * others).round(6)


def ability_bands(levels: NDArray, least: int, most: float = np.inf) -> NDArray[np.int64]:
    """Number about equal bands from 0, the lowest: at `most` so many, each of at `least` so many
    members. Equal levels stay together.
    """
    ordered, done, tops = np.sort(levels), 0, list[float]()
    while (left := int(min((len(levels) - done) // least, most - len(tops)))) > 1:
        top = ordered[done + (len(levels) - done) // left - 1]
        done = int(np.searchsorted(ordered, top, side="right"))
        if len(levels) - done >= least:
            tops.append(top)
    return np.searchsorted(tops, levels)
