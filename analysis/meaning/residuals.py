"""Each student's wrong answers, less what their ability, class and wave would predict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from analysis.core.inference import Z
from analysis.core.strata import sittings
from analysis.models import Fit
from analysis.study.data import Study

FEWEST_CHOOSERS, MOST_ANSWERS = 10, 3000
# How much missing an item counts beside the choice of a wrong answer. At 0 the search is blind to
# misconceptions that make students wrong, and at 1 it loses power for those that do not.
ERROR_WEIGHT = 0.4


@dataclass(frozen=True, eq=False)
class Residuals:
    """A row is a response set of `study`. A column is one of the `answers`, as (item, option).

    Giving a wrong answer takes two steps, and each has its residual: `error` for missing the item,
    and `choice` for picking this answer among the wrong ones. Both have been divided by `scale`,
    so that the links between columns read as correlations among students who missed both items.
    """

    study: Study
    answers: list[tuple[str, str]]
    items: NDArray[np.int64]  # each column's place in the test
    shares: NDArray[np.float64]  # each column's share of its item's errors
    choice: NDArray[np.float32]
    error: NDArray[np.float32]
    scale: NDArray[np.float32]
    overlap: NDArray[np.float32]  # how many missed both columns' items; 0 within one item
    units: NDArray[np.int64]  # equal for one student's rows
    freedom: float  # the share of the rows' degrees of freedom that the classes' means leave

    @cached_property
    def both(self) -> NDArray[np.float32]:
        return self.choice + self.error

    @cached_property
    def products(self) -> NDArray[np.float32]:
        """For each two columns, the summed product: `overlap` times their correlation."""
        return self.both.T @ self.both * (self.overlap > 0)

    @cached_property
    def variance(self) -> NDArray:
        """Of `products`. The observed third removes the skew that rare answers give a product."""
        squares = self.both**2
        return (2 * self.overlap + squares.T @ squares) / (3 * self.freedom) + 1e-9

    @cached_property
    def letter_habits(self) -> NDArray[np.float32]:
        """The part of `products` that the same two letters show throughout the test.

        Guessers have favourite letters, and they step from one letter to the next. So pairs of
        answers are pooled by their letters, and by whether their items are one, two or more apart.
        A pool with few pairs is taken to be part of a larger one that shows nothing, since it
        could be a single misconception.
        """
        letters = pd.factorize(np.array([option for _, option in self.answers]))[0]
        apart = np.clip(self.items - self.items[:, None], -3, 3)
        pool = pd.factorize(((letters[:, None] * len(letters) + letters) * 7 + apart).ravel())[0]
        shape = (self.overlap > 0) / np.outer(self.scale, self.scale)
        summed, variance, size = (
            np.bincount(pool, part.ravel()) for part in (self.products, self.variance, shape)
        )
        size = size * np.maximum(len(self.study.items) / 2 / np.bincount(pool), 1)
        rate = (summed > Z * np.sqrt(variance)) * summed / (size + 1e-9)
        return rate.astype(np.float32)[pool].reshape(shape.shape) * shape

    def agreement(self, part: NDArray, columns: NDArray, weights: NDArray | int = 1) -> NDArray:
        """For each unit, `part` of each column times `both` of the other items' columns, summed.

        The latter count by their `weights`.
        """
        others = (self.both[:, columns] * weights) @ (self.overlap[np.ix_(columns, columns)] > 0)
        return np.bincount(self.units, (part[:, columns] * others).sum(axis=1))


def residuals_of(fitted: Fit, rows: NDArray) -> Residuals:
    """Regress both steps on a cubic in ability and a constant for each class in each wave.

    Each of the `rows` is weighted by its probability of not having been answered at random.
    """
    study, weights = fitted.study.select(rows), 1 - fitted.random[rows]
    strata = sittings(study)
    # With ability from right and wrong alone, its error would tie the choices together. With the
    # choices at full weight, it would push them apart. At half weight the two about cancel.
    theta = fitted.curves.abilities(study.codes, fitted.nodes, 0.5)["theta"].to_numpy()
    ability = np.clip(theta, -2.5, 2.5)[:, None] ** [1, 2, 3]

    def unexplained(outcomes: NDArray, among: NDArray) -> NDArray:
        left, among = np.zeros(outcomes.shape, np.float32), np.flatnonzero(among)
        left[among] = _less_fit(outcomes[among], ability[among], strata[among], weights[among])
        return left

    answers = _common_answers(study)
    items, codes = np.array(answers, int).reshape(-1, 2).T
    given = np.asfortranarray(study.codes)  # everything below is read and written by the column
    wrong = given > 0
    choice, error = np.zeros((2, len(items), len(rows)), np.float32).transpose(0, 2, 1)
    shares = np.zeros(len(items))
    for index in np.unique(items):
        own, missed = items == index, wrong[:, index]
        chosen = given[:, [index]] == codes[own]
        shares[own] = chosen[missed].mean(axis=0)
        choice[:, own] = unexplained(chosen, missed)
        error[:, own] = unexplained(missed[:, None], given[:, index] >= 0) * shares[own]
    error *= ERROR_WEIGHT
    both_wrong = (wrong.T * weights).astype(np.float32) @ wrong
    scale = np.sqrt(((choice + error) ** 2).sum(axis=0) / both_wrong[items, items] + 1e-6)
    np.fill_diagonal(both_wrong, 0)
    choice /= scale  # in place, since these can be hundreds of megabytes
    error /= scale
    return Residuals(
        study,
        [(study.items[index].name, study.items[index].options[code]) for index, code in answers],
        items,
        shares,
        choice,
        error,
        scale,
        both_wrong[np.ix_(items, items)],
        pd.factorize(fitted.adjustments.units[rows])[0],
        1 - int(strata.max()) / len(rows),
    )


def _common_answers(study: Study) -> list[tuple[int, int]]:
    """The place of the item and the code of each ranked wrong answer that enough rows chose."""
    counted = [
        (-counts[code], index, code)
        for index, (item, counts) in enumerate(zip(study.items, study.counts(), strict=True))
        for code, option in enumerate(item.distractors, start=1)
        if counts[code] >= FEWEST_CHOOSERS and option not in item.unranked
    ]
    return sorted(one[1:] for one in sorted(counted)[:MOST_ANSWERS])


def _less_fit(outcomes: NDArray, regressors: NDArray, strata: NDArray, weights: NDArray) -> NDArray:
    """Weighted least-squares residuals, with a constant for each stratum, times root weight."""
    both = np.hstack([outcomes, regressors])
    members = sparse.csc_array((weights, strata, np.arange(len(strata) + 1)))
    both -= (members @ both)[strata] / np.bincount(strata, weights)[strata, None]
    y, x = np.hsplit(both * np.sqrt(weights)[:, None], [outcomes.shape[1]])
    return y - x @ np.linalg.lstsq(x.T @ x, x.T @ y, rcond=1e-10)[0]
