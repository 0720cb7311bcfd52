"""What the figures of a ranking are drawn from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.data import Item

THETA = np.linspace(-3.5, 3.5, 57)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Each item's curves, observed shares and resampled slopes. It holds no student's answers."""

    items: dict[str, Item]
    options: pd.DataFrame  # as `Ranking.options`
    chances: dict[str, pd.DataFrame]  # THETA by option
    observed: pd.DataFrame
    densities: dict[str, dict[str, NDArray]]  # item -> option -> [(slope, density), point]

    @property
    def profiles(self) -> "Profiles":
        return self


class HasProfiles(Protocol):
    """A `Ranking`, a `Results`, or their `profiles`."""

    @property
    def profiles(self) -> Profiles: ...
