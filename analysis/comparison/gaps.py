"""The gaps between an item's slopes, with intervals that hold for all of them at once."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray

from analysis.core.inference import ALPHA
from analysis.models.calibration import CalibratedItem


@dataclass(frozen=True, eq=False)
class Slopes:
    """One item's ranked distractors in one source, best first. Only their gaps mean anything."""

    labels: list[str]
    values: NDArray[np.float64]
    covariance: NDArray[np.float64]

    @classmethod
    def of(cls, item: CalibratedItem, sd: float = 1.0) -> "Slopes":
        """`sd` is that of the source's ability, on the scale that the slopes should have."""
        covariance = np.array(item.covariance, float)[1:, 1:]
        slopes = np.array([wrong.slope for wrong in item.distractors])
        kept = [
            index
            for index in np.argsort(-slopes)
            if item.distractors[index].rank and np.isfinite(covariance[index, index])
        ]
        return cls(
            [item.distractors[index].option for index in kept],
            slopes[kept] / sd,
            np.nan_to_num(covariance[np.ix_(kept, kept)]) / sd**2,
        )

    def gaps(self, labels: list[str]) -> tuple[NDArray, NDArray]:
        """The gap, and its variance, for every two of these options, as `combinations` runs."""
        places = np.array([self.labels.index(label) for label in labels], int)
        higher, lower = (places[side] for side in np.triu_indices(len(labels), 1))
        matrix = self.covariance
        variance = matrix[higher, higher] + matrix[lower, lower] - 2 * matrix[higher, lower]
        return self.values[higher] - self.values[lower], variance.clip(1e-12)

    def beside(self, other: "Slopes") -> tuple[list[str], NDArray]:
        """The options that both rank, and [(gap, variance), (ours, theirs), pair] for them."""
        labels = [label for label in self.labels if label in other.labels]
        return labels, np.stack([self.gaps(labels), other.gaps(labels)], axis=1)


@cache
def critical_value(options: int, families: int = 1) -> float:
    """Standard errors to each side, for all pairs of options in all families at once.

    This is Tukey and Kramer's value, with Bonferroni's rule over the families.
    """
    return scipy.stats.studentized_range.isf(ALPHA / families, max(options, 2), np.inf) / np.sqrt(2)
