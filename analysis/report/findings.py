"""Everything that a report may show. It is all aggregates, so no chapter can reach a student."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    from analysis.learning.transitions import Transitions
    from analysis.quality.dependence import Dimensionality
    from analysis.quality.screening import Twins
    from analysis.quality.summary import Fairness, ModelFit, Reliability
    from analysis.ranking.anomaly import Screen
    from analysis.ranking.order import Order
    from analysis.study.data import Cleaning, Item
    from analysis.study.settings import Settings

Part = TypeVar("Part")
THETA = np.linspace(-3.5, 3.5, 57)


@dataclass(frozen=True, eq=False)
class Anomaly:
    screen: Screen
    fits: pd.DataFrame  # the dummy experiment's
    clusters: pd.DataFrame
    failed: int
    slopes: pd.DataFrame  # of the worked example's options, a row a fit


@dataclass(frozen=True, eq=False)
class Published:
    options: pd.DataFrame
    figures: dict[str, float]


@dataclass(frozen=True, eq=False)
class Modelled:
    """What needs enough students for the model to be believed."""

    order: Order
    summary: dict
    drawn: int
    chances: dict[str, pd.DataFrame]  # for each item, THETA by option
    observed: pd.DataFrame
    densities: dict[str, dict[str, NDArray]]  # item -> option -> [(slope, density), point]
    key_examples: list[str]
    option_examples: list[str]
    slopes_example: str | None
    anomaly: Anomaly | None
    published: Published | None
    stability: dict[str, pd.DataFrame]  # "cluster", "wave" and "group"
    fit: ModelFit
    dimensionality: Dimensionality
    held_out: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Scoring:
    credit: pd.DataFrame
    agreement: dict[str, float]
    information: pd.DataFrame  # THETA by (with, without the wrong answers)
    borrowed: tuple[str, int] | None  # a saved calibration's title and respondents
    mismatches: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Findings:
    settings: Settings
    items: tuple[Item, ...]
    cleaning: Cleaning
    sets: int
    students: int
    mean_score: float
    parameters: int
    wave_sizes: dict[str, int]
    digest: str
    versions: dict[str, str]
    rules: dict[str, float]  # the package's fixed cut-offs, for the prose
    counts: pd.DataFrame
    by_score: pd.DataFrame
    doubtful_keys: pd.DataFrame
    twins: Twins
    reliability: Reliability
    modelled: Modelled | None
    fairness: Fairness | None
    transitions: Transitions | None
    scoring: Scoring | None

    @property
    def model(self) -> Modelled:
        """For the chapters that appear only where there is one."""
        return present(self.modelled)

    def item(self, name: str) -> Item:
        return next(item for item in self.items if item.name == name)


def present(part: Part | None) -> Part:
    if part is None:
        raise LookupError("This study has no results for this chapter.")
    return part
