"""What the figures of a ranking are drawn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.models.draw import plausible_abilities
from analysis.plots.labels import option_colours
from analysis.quality.observed import observed_shares
from analysis.ranking.rank import Ranking, slope_densities
from analysis.study.data import Item

THETA = np.linspace(-3.5, 3.5, 57)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Each item's curves, observed shares and resampled slopes. Aggregates only."""

    items: dict[str, Item]
    keys: pd.DataFrame  # the rows of `Ranking.options` for the keys, by item
    chances: dict[str, pd.DataFrame]  # THETA by option
    observed: pd.DataFrame
    densities: dict[str, dict[str, NDArray]]  # item -> option -> [(slope, density), point]

    @classmethod
    def of(cls, ranking: "Ranking | Profiles") -> "Profiles":
        if isinstance(ranking, Profiles):
            return ranking
        fit, study = ranking.fit, ranking.fit.study
        theta = plausible_abilities(fit, np.random.default_rng(study.settings.resampling.seed))
        return cls(
            {item.name: item for item in study.items},
            ranking.options.query("correct == 1").set_index("item"),
            {
                item.name: pd.DataFrame(chances[: len(item.options)].T, THETA, list(item.options))
                for item, chances in zip(study.items, fit.curves.probabilities(THETA), strict=True)
            },
            observed_shares(study, theta, max(len(study) // 10, 40)),
            slope_densities(ranking),
        )

    def colours(self, item: str) -> dict[str, str]:
        return option_colours(list(self.items.values()), self.items[item])
