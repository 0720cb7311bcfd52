"""How well a score predicts a target, whatever the score's scale."""

import numpy as np
from numpy.typing import NDArray

from analysis.core.inference import clustered_error, margin


@np.errstate(invalid="ignore", divide="ignore")
def correlate(scores: NDArray, targets: NDArray) -> tuple[NDArray, NDArray]:
    """For scores [score, split, set] and targets [split, set]: each score's correlation with the
    target, averaged over the splits, and each set's influence on it.

    Each score is first replaced by the cubic in it that fits the target best. Ability is curved
    against a share correct, and would otherwise lose to the number correct even under the model.
    """
    known = ~np.isnan(targets + scores.sum(axis=0))

    def unit(values: NDArray) -> NDArray[np.float64]:
        """Centred, and of length 1."""
        values = np.where(known, values, 0).astype(float)
        values -= values.sum(axis=-1, keepdims=True) / known.sum(axis=-1, keepdims=True) * known
        return values / np.linalg.norm(values, axis=-1, keepdims=True)

    x, y = unit(scores), unit(targets)
    powers = np.nan_to_num(np.stack([x, unit(x * x), unit(x * x * x)], axis=-1))
    inverse = np.linalg.pinv(powers.mT @ powers, rtol=1e-8, hermitian=True)
    x = unit((powers @ (inverse @ (powers.mT @ y[..., None])))[..., 0])
    r = np.vecdot(x, y)
    influence = x * y - r[..., None] * (x**2 + y**2) / 2
    usable = np.isfinite(r).all(axis=0)
    shares = usable / usable.sum()
    return np.nan_to_num(r) @ shares, shares @ np.nan_to_num(influence)


def with_limits(estimate: NDArray | float, influence: NDArray, clusters: NDArray) -> NDArray:
    """The estimate, and its lower and upper 95% limit."""
    reach = margin(*clustered_error(influence, clusters))
    return np.array([estimate, estimate - reach, estimate + reach])
