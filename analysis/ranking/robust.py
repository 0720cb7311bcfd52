"""Which supported orders do not depend on our choices of estimator?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import Z
from analysis.models import Fit, fit
from analysis.study.data import Study


def with_robustness(fitted: Fit, pairs: pd.DataFrame) -> pd.DataFrame:
    """Add each pair's gap with all rows alike, `difference_alike`, and in the paper's joint fit,
    `difference_joint`. With no `better` to check, those fits are not made and the gaps are NaN.

    A `better` is `robust` if both gaps are still 1.96 of its standard errors above zero. The wider
    bound that made it `better` would fail the weaker orders for any small change of estimator.
    """
    better, study, alike = pairs["verdict"] == "better", fitted.study, fitted.adjustments.alike()

    def gaps_in(estimation: str) -> NDArray | float:
        if not better.any():
            return np.nan
        if estimation == fitted.estimation and (fitted.problem.weights == 1).all():
            return pairs["difference"].to_numpy()
        other = fit(study, "nested", fitted.penalty, fitted.nodes, estimation, None, alike)
        return gaps(study, pairs, other.curves.slopes)

    staged, joint = gaps_in("two-stage"), gaps_in("joint")
    holds = better & (np.minimum(staged, joint) > Z * pairs["se"])
    return pairs.assign(difference_alike=staged, difference_joint=joint, robust=holds.astype(int))


def gaps(study: Study, pairs: pd.DataFrame, slopes: NDArray) -> NDArray[np.float64]:
    """Each pair's `higher` less its `lower`, in slopes [..., item, option]."""
    items = pd.Index(study.item_names).get_indexer(pairs["item"])
    higher, lower = (
        [study.items[item].options.index(label) for item, label in zip(items, side, strict=True)]
        for side in (pairs["higher"], pairs["lower"])
    )
    return slopes[..., items, higher] - slopes[..., items, lower]
