"""Look for refits that fall into separate clumps, and try the dummy respondent as their cause."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray

from analysis.models import Fit
from analysis.models.adjustments import Adjustments
from analysis.models.estimate import WELL_CHOSEN
from analysis.models.problem import Problem
from analysis.models.refit import Draws
from analysis.ranking.rank import Ranking
from analysis.study.data import study_from_codes

GAP = 4.0  # an empty stretch this many robust SDs wide separates two clumps
SMALLEST_CLUMP = 5
DUMMY_FITS = 200
DUMMY_RESPONDENTS = 20_000  # the experiment uses at most so many
START_SD = 2.0


def clumps(values: NDArray, least_gap: float, smallest: int = SMALLEST_CLUMP) -> NDArray[np.int64]:
    """Number the runs of values that gaps separate, from the lowest, ignoring stray values."""
    ordered = np.sort(values)
    cuts = np.flatnonzero(np.diff(ordered) > least_gap) + 1
    kept: list[int] = []
    for cut in cuts.tolist():
        if cut - max(kept, default=0) >= smallest and len(values) - cut >= smallest:
            kept.append(cut)
    return np.searchsorted(ordered[kept], values, side="right")


@dataclass(frozen=True, eq=False)
class Screen:
    """Each refit's place, in robust SDs, on two directions along which slopes move together."""

    places: pd.DataFrame
    apart: int  # refits outside the largest clump
    widest_gap: float


def screen_replicates(ranking: Ranking) -> Screen:
    """Project the well-chosen options' slopes on their mean and their first principal component."""
    counts, slopes = ranking.fit.problem.counts, ranking.replicates.slopes
    usable = (counts >= WELL_CHOSEN) & (np.nan_to_num(np.ptp(slopes[:200], axis=0), nan=1) > 0)
    usable[:, 0] = True
    converged = np.flatnonzero(ranking.replicates.converged)
    deviations = slopes.reshape(len(slopes), -1)[np.ix_(converged, usable.ravel())]
    deviations -= ranking.fit.curves.slopes[usable].astype(np.float32)
    np.nan_to_num(deviations, copy=False)
    deviations /= np.maximum(scipy.stats.median_abs_deviation(deviations[:2000]), 1e-6)
    component = np.linalg.eigh(deviations.T @ deviations)[1][:, -1]
    component *= np.sign(component[np.abs(component).argmax()])
    places = pd.DataFrame({"mean": deviations.mean(axis=1), "component": deviations @ component})
    places = (places - places.median()) / scipy.stats.median_abs_deviation(places, scale="normal")
    apart = max(
        len(places) - np.bincount(clumps(places[name].to_numpy(), GAP)).max() for name in places
    )
    inner = np.sort(places, axis=0)[SMALLEST_CLUMP - 1 : 1 - SMALLEST_CLUMP]
    return Screen(places, int(apart), float(np.diff(inner, axis=0).max()))


@dataclass(frozen=True, eq=False)
class DummyExperiment:
    """`slopes[fit, item, option]` are measured from the dummy's option, as the paper's are.

    `fits` has each one's `start`, mean slope (`level`), dummy's `ability` and `clump`.
    """

    slopes: NDArray[np.float32]
    fits: pd.DataFrame
    failed: int
    common: NDArray[np.bool_]  # [item, option], the well-chosen distractors

    def summary(self) -> pd.DataFrame:
        """A row a clump. `gap_change` is how far slope gaps are from the largest clump's."""
        groups = self.fits.groupby("clump")
        summary = groups.agg(
            fits=("level", "size"), level=("level", "median"), ability=("ability", "median")
        )
        means = [
            np.nanmean(self.slopes[rows][:, self.common], axis=0)
            for rows in groups.indices.values()
        ]
        item_of = np.nonzero(self.common)[0]
        centred = [mean - pd.Series(mean).groupby(item_of).transform("mean") for mean in means]
        largest = centred[int(summary["fits"].argmax())]
        return summary.assign(gap_change=[np.abs(other - largest).mean() for other in centred])


def dummy_experiment(fit: Fit, fits: int = DUMMY_FITS) -> DummyExperiment:
    """Add one respondent who picks a made-up option everywhere, and refit from scattered starts.

    Each fit starts the made-up option's slope at one draw from N(0, 2²), the same for all items.
    The default penalty is always on: without it that slope has no finite estimate.
    """
    settings = fit.study.settings.resampling
    rng = np.random.default_rng([settings.seed, 0xD0])
    real = fit.study.select(np.sort(rng.permutation(len(fit.study))[:DUMMY_RESPONDENTS]))
    made_up = np.array([len(item.options) for item in real.items])
    items = [replace(item, distractors=(*item.distractors, "")) for item in real.items]
    study = study_from_codes(np.vstack([real.codes, made_up]), items)
    problem = Problem.of(study, "nested", 1.0, fit.nodes)
    at_dummy = np.arange(len(items)), made_up

    slopes, intercepts = (
        np.pad(part, ((0, 0), (0, 1))) for part in (fit.curves.slopes, fit.curves.intercepts)
    )
    intercepts[at_dummy] = -np.log(len(real))
    spans = problem.posteriors(problem.solve(problem.start_at(slopes, intercepts), 1.0), 16.0)[1]
    spans[-1] = 0, fit.nodes - 1
    sample, draws = problem.sample(spans), Draws.of(Adjustments(real), settings)

    found, rows = [], []
    for number, start in enumerate(rng.normal(0, START_SD, fits)):
        slopes[at_dummy] = start
        weights = np.append(draws.weights(number), 1)
        solution = problem.solve(
            problem.start_at(slopes, intercepts), 0.01, sample, weights, None, np.float32
        )
        if solution.converged:
            curves = problem.curves(solution)
            found.append(curves.slopes - curves.slopes[at_dummy][:, None])
            rows.append((start, curves.abilities(study.codes[-1:], fit.nodes)["theta"][0]))

    common = problem.counts >= min(WELL_CHOSEN, int(problem.counts[:, 1:].max()))
    common[:, 0] = False
    relative = np.array(found, np.float32)
    table = pd.DataFrame(rows, columns=["start", "ability"])
    table["level"] = np.nanmean(relative[:, common], axis=1)
    table["clump"] = clumps(table["level"].to_numpy(), least_gap=1.0, smallest=1) + 1
    return DummyExperiment(relative, table, fits - len(table), common)
