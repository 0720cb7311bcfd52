"""Synthetic answers from known curves."""

from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from analysis.models.curves import Curves
from analysis.models.estimate import Fit
from analysis.study.data import Item, Study, study_from_codes
from analysis.study.settings import Settings


def random_curves(
    rng: np.random.Generator,
    items: int = 20,
    shares: tuple[float, ...] = (0.45, 0.3, 0.15, 0.1),
    slope_sd: float = 0.5,
) -> Curves:
    """A nested logit test with key A, whose distractors have these shares at average ability."""
    labels = tuple(ascii_uppercase[1 : len(shares) + 1])
    discrimination = rng.uniform(0.8, 2.0, items)
    slopes = np.column_stack([discrimination, rng.normal(0, slope_sd, (items, len(shares)))])
    key_intercepts = -discrimination * rng.normal(0, 0.8, items)
    intercepts = np.column_stack([key_intercepts, np.tile(np.log(shares), (items, 1))])
    names = tuple(Item(f"Q{number + 1}", ("A",), labels) for number in range(items))
    return Curves("nested", names, slopes, intercepts)


def draw_codes(curves: Curves, theta: NDArray, uniforms: NDArray) -> NDArray[np.int8]:
    """The answers that the curves give to these abilities and random numbers [respondent, item]."""
    codes = np.empty(uniforms.shape, np.int8)
    for index, item in enumerate(curves.items):
        part = np.s_[index : index + 1, : max(len(item.options), 2)]
        alone = Curves(curves.model, (item,), curves.slopes[part], curves.intercepts[part])
        below = alone.probabilities(theta)[0].cumsum(axis=0)[:-1]
        codes[:, index] = (below < uniforms[:, index]).sum(axis=0)
    return codes


def draw_study(
    curves: Curves, respondents: int, rng: np.random.Generator, settings: Settings | None = None
) -> tuple[Study, NDArray[np.float64]]:
    """A synthetic study with N(0, 1) abilities, and those abilities."""
    theta = rng.normal(size=respondents)
    codes = draw_codes(curves, theta, rng.random((respondents, len(curves.items))))
    return study_from_codes(codes, curves.items, settings or Settings(synthetic=True)), theta


def plausible_abilities(fit: Fit, rng: np.random.Generator) -> NDArray[np.float64]:
    """One draw from each posterior, taken as normal.

    Answers follow the fitted curves against such draws. Against the posterior means, which
    the answers themselves helped to set, they look steeper than they are.
    """
    return rng.normal(fit.abilities["theta"], fit.abilities["se"])


def replica(fit: Fit, rng: np.random.Generator, sets: NDArray) -> NDArray[np.int8]:
    """Answers that the fitted model could have produced from these respondents, none missing."""
    theta = plausible_abilities(fit, rng)[sets]
    return draw_codes(fit.curves, theta, rng.random((len(theta), len(fit.study.items))))
