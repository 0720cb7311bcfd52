"""A smooth picture of a slope's distribution."""

import numpy as np
from numpy.typing import NDArray

POINTS = 48


def density(values: NDArray) -> NDArray[np.float64]:
    """[(value, height), point], with the peak at 1 so that a narrow hump hides no wide one."""
    values = values[~np.isnan(values)].astype(float)
    width = max(1.06 * values.std() * len(values) ** -0.2, 1e-3)
    low, high = np.quantile(values, [0.002, 0.998])
    at = np.linspace(low - 3 * width, high + 3 * width, POINTS)
    width = max(width, at[1] - at[0])
    counts, edges = np.histogram(values, 8 * POINTS, (at[0], at[-1]))
    kernel = np.exp(-(((at[:, None] - (edges[1:] + edges[:-1]) / 2) / width) ** 2) / 2)
    heights = kernel @ counts  # of a fine histogram, so that any number of values is quick
    return np.array([at, heights / heights.max()])
