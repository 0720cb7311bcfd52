"""From a fit and its refits to what the figures of a ranking need."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.density import density
from analysis.core.observed import observed_shares
from analysis.core.profiles import THETA, Profiles
from analysis.models import Fit


def profiles_of(fit: Fit, options: pd.DataFrame, slopes: NDArray) -> Profiles:
    """`options` is the ranking's table, and `slopes` are the refits' [refit, item, option]."""
    study, densities = fit.study, {}
    theta = fit.plausible_abilities(np.random.default_rng(study.settings.resampling.seed))
    for name, rows in options[options["status"] == "ranked"].groupby("item", sort=False):
        index = study.item_names.index(name)
        codes = {label: study.items[index].options.index(label) for label in rows["option"]}
        densities[name] = {label: density(slopes[:, index, code]) for label, code in codes.items()}
    chances = {
        item.name: pd.DataFrame(curves[: len(item.options)].T, THETA, list(item.options))
        for item, curves in zip(study.items, fit.curves.probabilities(THETA), strict=True)
    }
    observed = observed_shares(study, theta)
    return Profiles(
        {item.name: item for item in study.items}, options, chances, observed, densities
    )
