"""Put two samples on one scale of ability, through the items that both answered."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.errors import InputError


class Link(NamedTuple):
    """The second sample's mean and SD of ability, where the first sample's are 0 and 1.

    A difficulty b in the second sample is `sd * b + mean` in the first.
    """

    mean: float
    sd: float
    errors: NDArray[np.float64]  # the relative standard error that each sample gives `sd`


def link_keys(slopes: ArrayLike, intercepts: ArrayLike, variances: ArrayLike = 1.0) -> Link:
    """Link by the mean/mean method (Loyd and Hoover, 1980), weighting each key by its precision.

    The arguments are [sample, item], or one number for all; `variances` are those of the slopes.
    A key's slope is proportional to its sample's SD, and its intercept moves with the mean. So for
    the Rasch model, whose slopes are all 1, `mean` is the plain mean difference in difficulty.
    An item with a NaN is left out. The errors grow where the keys disagree beyond chance.
    """
    keys = np.array(np.broadcast_arrays(slopes, intercepts, variances), float)
    a, c, v = keys[..., np.isfinite(keys).all(axis=(0, 1))]
    # The weights come from both samples, or they would favour items whose error fell one way.
    typical = (a / np.abs(a).mean(axis=1, keepdims=True)).mean(axis=0).clip(0.01)
    weights = typical / (v / (a**2).mean(axis=1, keepdims=True)).sum(axis=0)
    totals = a @ weights
    if totals.min() <= 0:
        raise InputError("The keys do not rise with ability in both samples. Check the key.")
    sd = totals[1] / totals[0]
    misfit = (a[1] - sd * a[0]) ** 2 / (v[1] + sd**2 * v[0])
    scatter = max(misfit.sum() / max(len(misfit) - 1, 1), 1)
    mean = (c[1] - c[0]) @ weights / totals[0]
    return Link(mean, sd, np.sqrt(scatter * (v @ weights**2)) / totals)
