"""Which supported orders do not depend on our choices of estimator?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import Z
from analysis.models import Fit, fit
from analysis.study.data import Study


def robust(fitted: Fit, pairs: pd.DataFrame) -> NDArray[np.int64]:
    """1 for each `better` that also holds with all rows alike, and in the paper's joint fit.

    An order holds there if its gap is still 1.96 of its standard errors above zero. The wider
    bound that made it `better` would fail the weaker orders for any small change of estimator.
    """
    holds = (pairs["verdict"] == "better").to_numpy(copy=True)
    study, alike = fitted.study, fitted.adjustments.alike()
    for estimation in ("two-stage", "joint"):
        same = estimation == fitted.estimation and (fitted.problem.weights == 1).all()
        if holds.any() and not same:
            other = fit(study, "nested", fitted.penalty, fitted.nodes, estimation, None, alike)
            holds &= gaps(study, pairs, other.curves.slopes) > Z * pairs["se"].to_numpy()
    return holds.astype(int)


def gaps(study: Study, pairs: pd.DataFrame, slopes: NDArray) -> NDArray[np.float64]:
    """Each pair's `higher` less its `lower`, in slopes [..., item, option]."""
    items = pd.Index(study.item_names).get_indexer(pairs["item"])
    higher, lower = (
        [study.items[item].options.index(label) for item, label in zip(items, side, strict=True)]
        for side in (pairs["higher"], pairs["lower"])
    )
    return slopes[..., items, higher] - slopes[..., items, lower]
