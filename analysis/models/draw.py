"""Synthetic answers from known curves."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.curves import Curves
from analysis.models.estimate import Fit
from analysis.models.simulation import random_curves as random_curves
from analysis.study.data import Study, study_from_codes
from analysis.study.settings import Settings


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
