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
    known = ~np.isnan(targets) & ~np.isnan(scores).any(axis=0)
    sizes = known.sum(axis=-1, keepdims=True)

    def unit(values: NDArray) -> NDArray[np.float64]:
        values = np.where(known, values, 0).astype(float)
        values = (values - values.sum(axis=-1, keepdims=True) / sizes) * known
        return values / np.sqrt((values**2).sum(axis=-1, keepdims=True))

    x, y = np.nan_to_num(unit(scores)), unit(targets)
    powers = np.nan_to_num(np.stack([x, unit(x * x), unit(x * x * x)], axis=-2))
    inverse = np.linalg.pinv(powers @ powers.mT, rtol=1e-8, hermitian=True)
    x = unit(((inverse @ (powers @ y[..., None])).mT @ powers)[..., 0, :])
    r = (x * y).sum(axis=-1, keepdims=True)
    usable = np.isfinite(r).all(axis=0)[:, 0]
    x, y, r = x[:, usable], y[usable], r[:, usable]
    influence = x * y - r * (x**2 + y**2) / 2
    return r.sum(axis=1)[:, 0] / usable.sum(), influence.sum(axis=1) / usable.sum()


def with_limits(estimate: NDArray | float, influence: NDArray, clusters: NDArray) -> NDArray:
    """The estimate, and its lower and upper 95% limit."""
    reach = margin(*clustered_error(influence, clusters))
    return np.array([estimate, estimate - reach, estimate + reach])
