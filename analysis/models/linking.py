"""Put two samples on one scale of ability, through the items that both answered."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from analysis.errors import InputError

# Keys with no floor absorb guessing differently in a weak and a strong sample. That can put the
# log of their ratio of SDs out by about this much for each SD between the means.
GUESSING_BIAS = 0.3
# Even with equal means, it can be out by this much if one sample guesses more.
OTHER_BIAS = 0.05
OUTLIER = 3.0  # standard errors; a gap that changes by more has no further say in the link


class Link(NamedTuple):
    """The second sample's mean and SD of ability, where the first sample's are 0 and 1.

    A difficulty b in the second sample is `sd * b + mean` in the first.
    """

    mean: float
    sd: float
    error: float  # the standard error of log(sd)


def link_keys(slopes: ArrayLike, intercepts: ArrayLike) -> Link:
    """Link through the keys' curves [sample, item] by the mean/mean method (Loyd and Hoover, 1980).

    A key's slope is proportional to its sample's SD, and its intercept moves with the mean. For the
    Rasch model `slopes` is 1, and `mean` is the mean difference in difficulty. An item with a NaN
    is left out. The error comes from how far the items disagree.
    """
    keys = np.array(np.broadcast_arrays(slopes, intercepts), float)
    a, c = keys[..., np.isfinite(keys).all(axis=(0, 1))]
    first, second = a.mean(axis=1)
    if min(first, second) <= 0:
        raise InputError("The keys do not rise with ability in both samples. Check the key.")
    error = np.std(a[1] / second - a[0] / first) / np.sqrt(a.shape[1])
    return Link(np.mean(c[1] - c[0]) / first, second / first, error)


def refined_by_gaps(keys: Link, gaps: NDArray, variances: NDArray, weights: NDArray) -> Link:
    """Correct the keys' link by the gaps [sample, pair] between the slopes of wrong answers.

    Gaps are proportional to a sample's SD as the keys' slopes are, and guessing does not bias them.
    The result is the posterior of log(sd), with the keys' link as a prior that allows for their
    bias. So the keys carry the link where the wrong answers are nearly tied. `weights` bring each
    item's pairs down to its degrees of freedom.
    """
    steps = np.linspace(-4, 4, 401)
    shifts = steps * np.linalg.norm([keys.error, GUESSING_BIAS * keys.mean, OTHER_BIAS])
    sd = keys.sd * np.exp(shifts[:, None])
    misfit = (gaps[1] - sd * gaps[0]) ** 2 / (variances[1] + sd**2 * variances[0])
    posterior = softmax(-(misfit.clip(max=OUTLIER**2) @ weights + steps**2) / 2)
    shift = posterior @ shifts
    # The keys' mean is in the first sample's units, whose slopes bear about half of the bias.
    mean = keys.mean * np.exp(shift / 2)
    return Link(mean, keys.sd * np.exp(shift), np.sqrt(posterior @ (shifts - shift) ** 2))
