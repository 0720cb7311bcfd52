"""Simultaneous intervals for the gaps between an item's slopes, from their covariance."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy import special

from analysis.core.inference import ALPHA
from analysis.models.calibration import CalibratedItem


@dataclass(frozen=True, eq=False)
class Slopes:
    """One item's ranked distractors in one source. Only differences between them mean anything."""

    labels: list[str]
    values: NDArray[np.float64]
    covariance: NDArray[np.float64]

    @classmethod
    def of(cls, item: CalibratedItem, stretch: float = 1.0) -> "Slopes":
        covariance = np.array(item.covariance, float)[1:, 1:]
        kept = [
            index
            for index, wrong in enumerate(item.distractors)
            if wrong.rank and np.isfinite(covariance[index, index])
        ]
        return cls(
            [item.distractors[index].option for index in kept],
            np.array([item.distractors[index].slope for index in kept]) / stretch,
            np.nan_to_num(covariance[np.ix_(kept, kept)]) / stretch**2,
        )

    def uncertain_in_scale(self, relative_error: float) -> "Slopes":
        moved = self.values * relative_error
        return Slopes(self.labels, self.values, self.covariance + np.outer(moved, moved))

    def gaps(self, labels: list[str]) -> tuple[NDArray, NDArray]:
        """The gap, and its variance, for every two of these options, as `np.triu_indices` runs."""
        places = np.array([self.labels.index(label) for label in labels], int)
        higher, lower = (places[side] for side in np.triu_indices(len(labels), 1))
        matrix = self.covariance
        variance = matrix[higher, higher] + matrix[lower, lower] - 2 * matrix[higher, lower]
        return self.values[higher] - self.values[lower], variance.clip(1e-12)


def critical_value(options: int, families: int = 1, freedom: float = np.inf) -> float:
    """Standard errors to each side, for all pairs of options in all families at once.

    This is Tukey and Kramer's value, with Bonferroni's rule over the families, and the same tail
    of Student's t where the variance has few degrees of freedom.
    """
    normal = _range_quantile(max(options, 2), ALPHA / families) / np.sqrt(2)
    return float(-special.stdtrit(min(freedom, 1e6), special.ndtr(-normal)))


@cache
def _range_quantile(count: int, tail: float) -> float:
    """Of the range of standard normal values. SciPy's own takes a hundred times as long."""
    lowest, step = np.linspace(-9, 9, 721, retstep=True)
    density = count * np.exp(-(lowest**2) / 2) / np.sqrt(2 * np.pi) * step

    def excess(width: float) -> float:
        within = special.ndtr(lowest + width) - special.ndtr(lowest)
        return float(density @ within ** (count - 1) - (1 - tail))

    return float(scipy.optimize.brentq(excess, 0.1, 12))
