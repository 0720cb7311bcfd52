"""The Rasch model and the 3PL, and their comparison with the 2PL."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from analysis.models import Fit
from analysis.models.layout import KEY_INTERCEPT_SD, SLOPE_SD
from analysis.models.posterior import expected_counts, make_sample
from analysis.models.problem import Problem
from analysis.study.data import BLANK_WRONG, CORRECT, Study

MOST_GUESSING = 0.99


@dataclass(frozen=True, eq=False)
class RightWrongFit:
    """P(right) = guessing + (1 - guessing) / (1 + exp(-(slope * theta + intercept)))."""

    items: pd.DataFrame
    log_likelihood: float
    parameters: int
    converged: bool


class _Likelihood:
    def __init__(self, study: Study, nodes: int) -> None:
        self.problem = Problem.of(study, "2pl", 0.0, nodes)
        self.sample = make_sample(self.problem.rows, self.problem.grid)
        self.weights = np.ones(len(study))

    def __call__(
        self, slope: NDArray, intercept: NDArray, guessing: NDArray
    ) -> tuple[float, NDArray]:
        """The log-likelihood, and its gradient as [(slope, intercept, guessing), item]."""
        layout, grid = self.problem.layout, self.problem.grid
        right_rows, wrong_rows = layout.row_of[:, CORRECT], layout.row_of[:, BLANK_WRONG]
        logits, floor = slope[:, None] * grid.theta + intercept[:, None], guessing[:, None]
        knows = np.maximum(expit(logits), 1e-200)
        right = floor + (1 - floor) * knows
        table, counts = np.zeros((2, len(layout.row_categories), grid.theta.size))
        table[right_rows], table[wrong_rows] = np.log(right), np.log1p(-floor) + log_expit(-logits)
        value, _ = expected_counts(table, grid, self.sample, self.weights, counts)
        excess = counts[right_rows] * (1 - right) / right - counts[wrong_rows]
        by_logit = excess * knows
        return value, np.array([by_logit * grid.theta, by_logit, excess / (1 - floor)]).sum(axis=2)


def _maximise(
    objective: Callable, start: NDArray, bounds: list, respondents: int
) -> tuple[NDArray, bool]:
    def per_respondent(values: NDArray) -> tuple[float, NDArray]:
        value, gradient = objective(values)
        return -value / respondents, -gradient / respondents

    # An easy item's guessing barely moves the likelihood; a looser stop varies by processor.
    options = {"ftol": 1e-14, "gtol": 1e-7, "maxiter": 2000, "maxcor": 100}
    result = minimize(
        per_respondent, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return result.x, bool(result.success)


def fit_rasch(study: Study, nodes: int = 61) -> RightWrongFit:
    """Slopes 1 and ability N(0, SD²), which is one common `slope` equal to that SD.

    `difficulty` is NaN for an item that all or none got right. In R: `mirt(scored, 1, "Rasch")`.
    """
    scored = pd.DataFrame(study.scored(), columns=study.item_names).mean()
    share = scored[(scored > 0) & (scored < 1)]
    items = pd.DataFrame(
        index=pd.Index(study.item_names, name="item"), columns=["slope", "difficulty"], dtype=float
    )
    if len(share) < 2:
        return RightWrongFit(items.reset_index(), np.nan, 0, False)
    likelihood, zeros = (
        _Likelihood(study.select_items(list(share.index)), nodes),
        np.zeros(len(share)),
    )

    def objective(values: NDArray) -> tuple[float, NDArray]:
        value, gradient = likelihood(zeros + values[0], values[1:], zeros)
        return value, np.append(gradient[0].sum(), gradient[1])

    bounds = [(0.01, 20.0)] + [(-50.0, 50.0)] * len(share)
    values, converged = _maximise(objective, np.append(1.0, logit(share)), bounds, len(study))
    items["slope"], items.loc[share.index, "difficulty"] = values[0], -values[1:]
    return RightWrongFit(items.reset_index(), objective(values)[0], len(values), converged)


def fit_3pl(two_pl: Fit) -> RightWrongFit:
    """The better of two starts, with the 2PL's penalty. In R: `mirt(scored, 1, "3PL")`."""
    study, curves = two_pl.study, two_pl.curves
    likelihood, count = _Likelihood(study, two_pl.nodes), len(study.items)
    precision = two_pl.penalty * np.array([[SLOPE_SD**-2], [KEY_INTERCEPT_SD**-2], [0.0]])
    scale = np.array([[1.0], [1.0], [0.1]])  # so that a unit step means as much for each part

    def objective(flat: NDArray) -> tuple[float, NDArray]:
        values = flat.reshape(3, count) * scale
        value, gradient = likelihood(*values)
        return value - (precision * values**2).sum() / 2, (
            (gradient - precision * values) * scale
        ).ravel()

    bounds = [(-50.0, 50.0)] * (2 * count) + [(0.0, MOST_GUESSING / 0.1)] * count
    starts = [
        np.concatenate([curves.slopes[:, 0], curves.intercepts[:, 0], np.full(count, g)])
        for g in (0, 1.5)
    ]
    tries = [_maximise(objective, start, bounds, len(study)) for start in starts]
    best, converged = max(tries, key=lambda found: objective(found[0])[0])
    slope, intercept, guessing = best.reshape(3, count) * scale
    items = pd.DataFrame(
        {
            "item": study.item_names,
            "slope": slope,
            "difficulty": -intercept / slope,
            "guessing": guessing,
        }
    )
    return RightWrongFit(items, likelihood(slope, intercept, guessing)[0], 3 * count, converged)


def compare_models(rasch: RightWrongFit, two_pl: Fit, three_pl: RightWrongFit) -> pd.DataFrame:
    fits: dict[str, Fit | RightWrongFit] = {"Rasch": rasch, "2PL": two_pl, "3PL": three_pl}
    rows = [(name, fit.parameters, fit.log_likelihood, fit.converged) for name, fit in fits.items()]
    table = pd.DataFrame(rows, columns=["model", "parameters", "log_likelihood", "converged"])
    deviance = -2 * table["log_likelihood"]
    return table.assign(
        aic=deviance + 2 * table["parameters"],
        bic=deviance + np.log(len(two_pl.study)) * table["parameters"],
    )
