"""The Rasch model and the 3PL, and their comparison with the 2PL."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from analysis.models.estimate import Fit
from analysis.models.floors import Likelihood, maximise
from analysis.models.problem import Problem
from analysis.study.data import CORRECT, MISSING, Study

STARTS = [(0.0, 1.0, 0.0), (0.15, 1.5, -0.7)]  # guessing; the 2PL logit's stretch and shift
TOLERANCE = 1e-3  # in standard errors
RASCH_SLOPES = np.array([0.01, 20.0])  # the bounds of the common slope


@dataclass(frozen=True, eq=False)
class RightWrongFit:
    """P(right) = guessing + (1 - guessing) / (1 + exp(-(slope * theta + intercept)))."""

    items: pd.DataFrame
    log_likelihood: float
    parameters: int
    converged: bool


def _rasch_units(information: NDArray, values: NDArray) -> tuple[sparse.sparray, NDArray]:
    """One slope for all, and then each item's intercept."""
    items = np.arange(len(values))
    errors = np.append(information[:, 1, 1].sum(), information[:, 2, 2]) ** -0.5
    columns = np.append(0 * items, items + 1)
    cells = (np.append(3 * items + 1, 3 * items + 2), columns)
    bounds = np.full((2, len(errors)), [[-np.inf], [np.inf]])
    bounds[:, 0] = (RASCH_SLOPES - values[0, 1]) / errors[0]
    return sparse.csr_array((errors[columns], cells)), bounds


def fit_rasch(study: Study, nodes: int = 61) -> RightWrongFit:
    """Slopes 1 and ability N(0, SD²), which is one common `slope` equal to that SD.

    `difficulty` is NaN for an item that all or none got right. In R: `mirt(scored, 1, "Rasch")`.
    """
    right, seen = (study.codes == CORRECT).sum(axis=0), (study.codes != MISSING).sum(axis=0)
    varied = (right > 0) & (right < seen)
    items = pd.DataFrame({"item": study.item_names, "slope": np.nan, "difficulty": np.nan})
    if varied.sum() < 2:
        return RightWrongFit(items, np.nan, 0, False)
    usable = study.select_items(list(items["item"][varied]))
    likelihood = Likelihood(Problem.of(usable, "2pl", 0.0, nodes), 0.0)
    start = np.outer(1.2 * logit(right[varied] / seen[varied]), [0, 0, 1]) + np.array([0, 1, 0])
    values, converged = maximise(likelihood, start, TOLERANCE, _rasch_units)
    items["slope"], items.loc[varied, "difficulty"] = values[0, 1], -values[:, 2]
    likelihood(values)
    return RightWrongFit(items, likelihood.plain, len(values) + 1, converged)


def fit_3pl(two_pl: Fit) -> RightWrongFit:
    """The better of two starts, with the 2PL's penalty. In R: `mirt(scored, 1, "3PL")`."""
    study, curves = two_pl.study, two_pl.curves
    likelihood = Likelihood(two_pl.problem, two_pl.penalty)
    keys = np.nan_to_num(np.column_stack([curves.slopes[:, 0], curves.intercepts[:, 0]]))
    tries = []
    for guessing, stretch, shift in STARTS:
        start = np.insert(keys * stretch + np.array([0, shift]), 0, guessing, axis=1)
        values, converged = maximise(likelihood, start, TOLERANCE)
        tries.append((likelihood(values)[0], likelihood.plain, values, converged))
    _, log_likelihood, values, converged = max(tries, key=lambda found: found[0])
    floor, slope, intercept = values.T
    columns = {"slope": slope, "difficulty": -intercept / slope, "guessing": floor}
    items = pd.DataFrame({"item": study.item_names, **columns})
    return RightWrongFit(items, log_likelihood, values.size, converged)


def compare_models(rasch: RightWrongFit, two_pl: Fit, three_pl: RightWrongFit) -> pd.DataFrame:
    fits: dict[str, Fit | RightWrongFit] = {"Rasch": rasch, "2PL": two_pl, "3PL": three_pl}
    rows = [(name, fit.parameters, fit.log_likelihood, fit.converged) for name, fit in fits.items()]
    table = pd.DataFrame(rows, columns=["model", "parameters", "log_likelihood", "converged"])
    deviance = -2 * table["log_likelihood"]
    return table.assign(
        aic=deviance + 2 * table["parameters"],
        bic=deviance + np.log(len(two_pl.study)) * table["parameters"],
    )
