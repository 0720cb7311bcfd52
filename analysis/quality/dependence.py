"""Does one ability explain how the items go together?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from analysis.core.inference import ALPHA, adjust
from analysis.models import Fit
from analysis.models.curves import key_chance
from analysis.quality.classical import phi_matrix
from analysis.study.data import CORRECT, MISSING

NOTABLE_Q3 = 0.2
FEWEST_FOR_Q3 = 10  # students who answered both items
REPLICAS = 39
MOST_SETS = 3000
NOTABLE_RATIO = 1.25


def q3(two_pl: Fit) -> pd.DataFrame:
    """Yen's Q3: for each pair, the correlation of what ability leaves unexplained.

    A pair is `flagged` at 0.2 above the mean of all pairs, if it is surely above both that mean
    and zero after Bonferroni's bound over the pairs. On two easy items, one student who misses
    both can give a high Q3, so the standard error is at least that of the students' own products.
    In R: `mirt::residuals(fit, type = "Q3")`.
    """
    study, curves = two_pl.study, two_pl.curves
    theta = two_pl.abilities["theta"].to_numpy()[:, None]
    seen = (study.codes != MISSING).astype(float)
    chance = key_chance(theta, curves.slopes[:, 0], curves.intercepts[:, 0])
    residuals = ((study.codes == CORRECT) - np.nan_to_num(chance)) * seen
    first, second = np.triu_indices(len(study.items), 1)
    n, sums, squares = seen.T @ seen, residuals.T @ seen, residuals**2
    spread = n * (squares.T @ seen) - sums**2
    with np.errstate(invalid="ignore", divide="ignore"):
        scale = n / np.sqrt(spread * spread.T)
        matrix = (residuals.T @ residuals - sums * sums.T / n) * scale
        variance = np.maximum(squares.T @ squares * scale**2, 1 / n)[first, second]
    values = np.where(n >= FEWEST_FOR_Q3, matrix, np.nan)[first, second]
    names = np.array(study.item_names, object)
    table = pd.DataFrame({"first": names[first], "second": names[second], "q3": values})
    variance *= len(study) / len(np.unique(two_pl.adjustments.units))
    excess = table["q3"] - table["q3"].mean()
    p = adjust(ndtr(-np.minimum(values, excess) / np.sqrt(variance)), "bonferroni")
    return table.assign(flagged=(excess > NOTABLE_Q3) & (p < ALPHA))


@dataclass(frozen=True, eq=False)
class Dimensionality:
    """The largest eigenvalues of the items' correlations: `observed`, and the `expected` and
    `highest` in data simulated from the one-ability fit (after Drasgow and Lissak, 1983).
    """

    eigenvalues: pd.DataFrame

    @property
    def second(self) -> pd.Series:
        """The second eigenvalue's row, with the `needed` value that decides the flag: the highest
        simulated one, or a quarter above their mean if that is more.
        """
        row = self.eigenvalues.iloc[1].copy()
        row["needed"] = max(row["highest"], NOTABLE_RATIO * row["expected"])
        return row

    @property
    def flagged(self) -> bool:
        return bool(self.second["observed"] > self.second["needed"])


def dimensionality(fit: Fit) -> Dimensionality:
    """Each replica is drawn for a sample of the rows that are not random, and has their blanks."""
    rng = np.random.default_rng(fit.study.settings.resampling.seed)
    sets = rng.permutation(np.flatnonzero(rng.random(len(fit.study)) >= fit.random))[:MOST_SETS]
    observed = fit.study.codes[sets]
    mean, se = fit.abilities.to_numpy()[sets].T

    def right_and_wrong() -> NDArray[np.int8]:  # quicker than `Curves.draw`, which picks options
        theta = rng.normal(mean, se)[:, None]
        chance = key_chance(theta, fit.curves.slopes[:, 0], fit.curves.intercepts[:, 0])
        return np.where(observed == MISSING, observed, rng.random(chance.shape) > chance)

    def largest(codes: NDArray) -> NDArray:
        return np.linalg.eigvalsh(np.nan_to_num(phi_matrix(codes)))[::-1][:8]

    simulated = np.array([largest(right_and_wrong()) for _ in range(REPLICAS)])
    columns = {
        "observed": largest(observed),
        "expected": simulated.mean(axis=0),
        "highest": simulated.max(axis=0),
    }
    return Dimensionality(
        pd.DataFrame(columns, pd.RangeIndex(1, simulated.shape[1] + 1, name="number"))
    )
