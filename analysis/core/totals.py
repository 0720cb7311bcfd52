"""Scores that can be compared between students who answered different items, and bands of them.

In booklets, draws from a bank and adaptive tests, the number correct says as much about the items
as about the student. There every total here is an ability, on the scale of the whole test's marks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, softmax

from analysis.study.blanks import SKIPPED, blank_kinds
from analysis.study.data import BLANK_WRONG, CORRECT, MISSING, Study
from analysis.study.given import NEARLY_WHOLE

LOGIT_LIMIT = 12.0  # a perfect or zero score has no finite estimate
NODES = np.linspace(-5, 5, 41)  # abilities, in standard deviations
LOG_PRIOR = -(NODES**2) / 2
DIFFICULTY_SD = 4.0  # logits; a prior that keeps an item with few answers finite
MOST_SETS = 20_000  # more would hardly move the items' difficulties


def sat_whole(codes: NDArray[np.int8]) -> bool:
    """Whether students answered so nearly the same items that plain totals can be compared."""
    seen = codes != MISSING
    return bool(seen.sum() >= NEARLY_WHOLE * len(seen) * seen.any(axis=0).sum())


def unlinked_booklets(study: Study) -> list[list[str]]:
    """The items of each booklet, if no chain of shared items joins them all; otherwise nothing.

    An easier booklet then looks just like abler students, so scores can be compared between
    booklets only if these were handed out at random.
    """
    names, booklets = np.array(study.item_names, object), _linked_items(study.codes)
    return [names[items].tolist() for items in booklets if len(booklets) > 1]


def _linked_items(codes: NDArray[np.int8]) -> list[NDArray[np.bool_]]:
    seen = (codes != MISSING).astype(np.float32)
    labels = sparse.csgraph.connected_components(seen.T @ seen > 0)[1]
    return [labels == label for label in np.unique(labels[seen.any(axis=0)])]


@dataclass(frozen=True, eq=False)
class AbilityScale:
    """The Rasch model with normal ability: P(right) = logistic(spread * ability + intercept).

    It is fitted by marginal maximum likelihood, which holds however the items were handed out, even
    if earlier answers chose them.
    """

    intercepts: NDArray[np.float64]
    spread: float

    @classmethod
    def of(cls, codes: NDArray[np.int8], known: Self | None = None) -> Self:
        """With `known` items, only these students' mean and spread of ability are fitted."""
        codes = codes[np.random.default_rng(0).permutation(len(codes))[:MOST_SETS]]
        right, totals = (codes == CORRECT).sum(axis=0), (codes == CORRECT).sum(axis=1)
        # Rows with the same items and total have the same posterior, so one stands for them all.
        kinds = np.column_stack([np.packbits(codes != MISSING, axis=1), totals])
        _, first, sizes = np.unique(kinds, axis=0, return_index=True, return_counts=True)
        totals, seen = totals[first], (codes[first] != MISSING).astype(float)
        scale = known or cls(np.zeros(len(right)), 1.0)
        for _ in range(200):
            posteriors = scale._posteriors(totals, seen) * sizes[:, None]
            chance, step = scale.chances, np.zeros(len(right))
            if not known:
                expected = seen.T @ posteriors * chance
                pull = (scale.intercepts - scale.intercepts.mean()) / DIFFICULTY_SD**2
                step = right - expected.sum(axis=1) - pull
                step /= (expected * (1 - chance)).sum(axis=1) + DIFFICULTY_SD**-2
            mean, square = posteriors.sum(axis=0) / len(codes) @ NODES[:, None] ** [1, 2]
            step, stretch = step.clip(-1, 1) + scale.spread * mean, np.sqrt(square - mean**2)
            scale = cls(scale.intercepts + step, scale.spread * stretch)
            if max(np.abs(step).max(), abs(stretch - 1)) < 5e-4:
                break
        return scale

    @property
    def chances(self) -> NDArray[np.float64]:
        """Of a right answer, [item, node]."""
        return expit(self.intercepts[:, None] + self.spread * NODES)

    def posteriors(self, codes: NDArray[np.int8]) -> NDArray[np.float64]:
        """[response set, node], each row summing to 1."""
        return self._posteriors((codes == CORRECT).sum(axis=1), codes != MISSING)

    def _posteriors(self, totals: NDArray, seen: NDArray) -> NDArray[np.float64]:
        logs = np.outer(totals, self.spread * NODES) + LOG_PRIOR
        return softmax(logs + seen @ np.log1p(-self.chances.clip(0, 1 - 1e-12)), 1)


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
    fitted = [(levels[0], 1), (levels[1], 0)]
    if len(_linked_items(codes)) > 1:
        # Only taking the booklets' students as equally able can settle the items' difficulties.
        levels[1] += AbilityScale.of(codes).intercepts
        fitted.pop()
    for _ in range(100):
        moved = 0.0
        for level, axis in fitted:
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

    With a few answers missing, a student's mean lead over the items' averages stands for those too.
    In a test that is not `sat_whole`, it is the total to expect from the student's other answers.
    The item's own answer plays no part, as it would through `completed`. An adaptive test gives an
    item to a narrow range of these scores, which lowers its correlation with them.
    """
    right, seen = study.codes == CORRECT, study.codes != MISSING
    if not sat_whole(study.codes):
        scale = AbilityScale.of(study.codes)
        posteriors, whole = scale.posteriors(study.codes), seen.any(axis=0) @ scale.chances
        for marks, own, chance in zip(right.T, seen.T, scale.chances, strict=True):
            rest = posteriors @ (whole - chance)
            others = posteriors[own] / np.where(marks[own, None], chance, 1 - chance).clip(1e-12)
            rest[own] = others @ (whole - chance) / others.sum(axis=1)
            yield rest.round(6)
        return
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
