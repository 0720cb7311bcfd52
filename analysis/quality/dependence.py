"""Does one ability explain how the items go together?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from analysis.core.inference import ALPHA, adjust
from analysis.models import Fit
from analysis.models.curves import key_chance
from analysis.quality.classical import item_pairs, pair_tables, phi
from analysis.study.data import CORRECT, MISSING

NOTABLE_Q3 = 0.2
FEWEST_FOR_Q3 = 10  # students who answered both items
REPLICAS = 39
MOST_SETS = 3000
NOTABLE_RATIO = 1.25


@np.errstate(invalid="ignore", divide="ignore")
def q3(two_pl: Fit) -> pd.DataFrame:
    """Yen's Q3: for each pair, the correlation of what ability leaves unexplained.

    A pair is `flagged` at 0.2 above the mean of all pairs, if it is surely above both that mean
    and zero after Bonferroni's bound over the pairs. On two easy items, one student who misses
    both can give a high Q3, so the standard error is at least that of the students' own products.
    In R: `mirt::residuals(fit, type = "Q3")`.
    """
    study = two_pl.study
    seen = (study.codes != MISSING).astype(float)
    residuals = ((study.codes == CORRECT) - key_chances(two_pl, two_pl.abilities["theta"])) * seen
    n, sums, squares = seen.T @ seen, residuals.T @ seen, residuals**2
    spread = squares.T @ seen - sums**2 / n
    scale, upper = spread * spread.T, np.triu_indices(len(n), 1)
    matrix = (residuals.T @ residuals - sums * sums.T / n) / np.sqrt(scale)
    values = pd.Series(matrix[upper]).where(n[upper] >= FEWEST_FOR_Q3)
    variance = np.maximum(squares.T @ squares / scale, 1 / n)[upper]
    variance *= len(study) / len(np.unique(two_pl.adjustments.units))
    excess = values - values.mean()
    p = adjust(ndtr(-np.minimum(values, excess) / np.sqrt(variance)), "bonferroni")
    return item_pairs(study).assign(q3=values, flagged=(excess > NOTABLE_Q3) & (p < ALPHA))


def key_chances(fit: Fit, theta: ArrayLike) -> NDArray[np.float64]:
    """[ability, item]: the chance of a right answer."""
    chances = key_chance(np.c_[theta], fit.curves.slopes[:, 0], fit.curves.intercepts[:, 0])
    return np.nan_to_num(chances)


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

    def largest(codes: NDArray) -> NDArray:
        return np.linalg.eigvalsh(np.nan_to_num(phi(pair_tables(codes))))[::-1][:8]

    simulated = []
    for _ in range(REPLICAS):
        wrong = key_chances(fit, rng.normal(mean, se)) < rng.random(observed.shape)
        simulated.append(largest(np.where(observed == MISSING, observed, wrong)))
    table = pd.DataFrame({"observed": largest(observed)}).rename_axis("number")
    table.index += 1
    return Dimensionality(
        table.assign(expected=np.mean(simulated, 0), highest=np.max(simulated, 0))
    )
