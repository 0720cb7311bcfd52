"""Does one ability explain how the items go together?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from analysis.models import Fit
from analysis.models.simulate import replica
from analysis.quality.classical import phi_matrix
from analysis.study.data import MISSING

NOTABLE_Q3 = 0.2
REPLICAS = 39
MOST_SETS = 3000
NOTABLE_RATIO = 1.25


def q3(two_pl: Fit) -> pd.DataFrame:
    """Yen's Q3: for each pair, the correlation of what ability leaves unexplained.

    A pair is `flagged` at 0.2 above the mean of all pairs, or three standard errors if that is
    more. In R: `mirt::residuals(fit, type = "Q3")`.
    """
    study, curves = two_pl.study, two_pl.curves
    theta = two_pl.abilities["theta"].to_numpy()[:, None]
    residuals = study.scored() - expit(theta * curves.slopes[:, 0] + curves.intercepts[:, 0])
    first, second = np.triu_indices(len(study.items), 1)
    values = pd.DataFrame(residuals).corr(min_periods=10).to_numpy()[first, second]
    names = np.array(study.item_names, object)
    table = pd.DataFrame({"first": names[first], "second": names[second], "q3": values})
    return table.assign(
        flagged=table["q3"] - table["q3"].mean() > max(NOTABLE_Q3, 3 / np.sqrt(len(study)))
    )


@dataclass(frozen=True, eq=False)
class Replicas:
    """A sample of the real answers, and synthetic ones from the fit with the same blanks."""

    observed: NDArray[np.int8]
    students: NDArray[np.int64]
    simulated: list[NDArray[np.int8]]

    @classmethod
    def of(cls, fit: Fit) -> "Replicas":
        rng = np.random.default_rng(fit.study.settings.resampling.seed)
        sets = rng.permutation(len(fit.study))[:MOST_SETS]
        observed = fit.study.codes[sets]
        simulated = [
            np.where(observed == MISSING, observed, replica(fit, rng, sets))
            for _ in range(REPLICAS)
        ]
        return cls(observed, fit.study.students[sets], simulated)


@dataclass(frozen=True, eq=False)
class Dimensionality:
    """The largest eigenvalues of the items' correlations: `observed`, and the `expected` and
    `highest` in data simulated from the one-ability fit (after Drasgow and Lissak, 1983).
    """

    eigenvalues: pd.DataFrame

    @property
    def flagged(self) -> bool:
        """The second is above every simulated one, and a quarter above their mean."""
        second = self.eigenvalues.iloc[1]
        return bool(second["observed"] > max(second["highest"], NOTABLE_RATIO * second["expected"]))


def dimensionality(replicas: Replicas) -> Dimensionality:
    def largest(codes: NDArray) -> NDArray:
        return np.linalg.eigvalsh(np.nan_to_num(phi_matrix(codes)))[::-1][:8]

    simulated = np.array([largest(codes) for codes in replicas.simulated])
    columns = {
        "observed": largest(replicas.observed),
        "expected": simulated.mean(axis=0),
        "highest": simulated.max(axis=0),
    }
    return Dimensionality(
        pd.DataFrame(columns, pd.RangeIndex(1, simulated.shape[1] + 1, name="number"))
    )
