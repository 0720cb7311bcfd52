"""How many students would it take to tell a test's wrong answers apart?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from analysis.comparison.gaps import Slopes, critical_value
from analysis.comparison.sources import Given, as_calibration, read_source
from analysis.errors import InputError
from analysis.models.calibration import CalibratedItem
from analysis.ranking.resample import Running
from analysis.study.settings import Thresholds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

SIZES = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000)
SPREADS = np.array([0.0, *np.geomspace(0.07, 3, 12)])  # SDs that an item's true slopes may have
FUTURES = 400
SMALL_SAMPLE = 7.0  # read off simulations of 200 to 20,000 students
WHOLE_TEST = ""


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """`shares` is plan.csv: for each `item` and number of `students`, the `share` of neighbouring
    wrong answers told apart, and an 80% range. The item is empty for the whole test.
    """

    shares: pd.DataFrame
    pilot: int  # its students
    synthetic: bool

    def table(self) -> pd.DataFrame:
        """The rows for the whole test."""
        whole = self.shares[self.shares["item"] == WHOLE_TEST]
        return whole.drop(columns="item").reset_index(drop=True)

    def plot(self, items: str | Sequence[str] = (), *, ax: "Ax" = None) -> "Figure":
        """The share told apart against the number of students, with these items named."""
        from analysis import plots

        return plots.sample_sizes(self, items, ax=ax)

    def __repr__(self) -> str:
        return self.table().round(2).to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table().round(2).to_html(index=False)


@dataclass(frozen=True, eq=False)
class _Pilot:
    """One item's rankable distractors. Each slope's error variance is `noise` / its count."""

    item: str
    slopes: NDArray[np.float64]  # ignored where the option was too rare to be `measured`
    counts: NDArray[np.float64]
    noise: float
    measured: NDArray[np.bool_]

    @classmethod
    def of(cls, item: CalibratedItem, fewest: int) -> "_Pilot | None":
        ranked = Slopes.of(item)
        if len(ranked.labels) < 2:
            return None
        options = [wrong for wrong in item.distractors if wrong.rank or (wrong.count or 0) < fewest]
        counts = np.array([wrong.count for wrong in options], float)
        measured = np.array([wrong.option in ranked.labels for wrong in options])
        sizes = 1 / np.sum(list(combinations(1 / counts[measured], 2)), axis=1)
        gaps, variances = ranked.gaps([w.option for w in options if w.option in ranked.labels])
        # Neighbours are close, and a small gap is measured better than a large one.
        noise = np.average(variances * sizes, weights=sizes / (1 + (gaps / 0.3) ** 2))
        noise /= _inflation(counts[measured].mean())
        return cls(item.item, np.array([w.slope for w in options]), counts, float(noise), measured)

    def evidence(self) -> tuple[NDArray, NDArray, NDArray]:
        """For each of SPREADS: the slopes' log-likelihood, and their centre's mean and variance."""
        values = self.slopes[self.measured]
        weights = 1 / (SPREADS[:, None] ** 2 + self.noise / self.counts[self.measured])
        centre, total = weights @ values / weights.sum(axis=1), weights.sum(axis=1)
        misfit = (weights * (values - centre[:, None]) ** 2).sum(axis=1)
        return (np.log(weights).sum(axis=1) - np.log(total) - misfit) / 2, centre, 1 / total

    def true_slopes(self, prior: NDArray, rng: np.random.Generator) -> NDArray[np.float64]:
        """[future, option], drawn from the posterior."""
        likelihood, centre, unsure = self.evidence()
        kind = rng.choice(len(SPREADS), FUTURES, p=softmax(likelihood + np.log(prior)))
        centres = rng.normal(centre[kind], np.sqrt(unsure[kind]))[:, None]
        spread = SPREADS[kind, None] ** 2
        kept = self.measured * spread / (spread + self.noise / self.counts)  # after shrinkage
        return rng.normal(centres + kept * (self.slopes - centres), np.sqrt(spread * (1 - kept)))

    def told_apart(
        self, truth: NDArray, growth: float, fewest: int, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """[(neighbours with a `better`, neighbours), future] with `growth` times the students."""
        counts = rng.poisson(self.counts * growth, truth.shape)
        ranked, variances = counts >= fewest, self.noise / np.maximum(counts, 1)
        inflation = _inflation(self.counts[self.measured].mean() * growth)
        seen = np.where(ranked, rng.normal(truth, np.sqrt(variances)), np.nan)
        order = np.argsort(seen, axis=1)
        seen, variances = (np.take_along_axis(part, order, 1) for part in (seen, variances))
        critical = np.array([critical_value(size) for size in range(len(self.counts) + 1)])
        reach = critical[ranked.sum(axis=1), None] * np.sqrt(
            inflation * (variances[:, 1:] + variances[:, :-1])
        )
        return np.array([(np.diff(seen) > reach).sum(axis=1), (ranked.sum(axis=1) - 1).clip(0)])


def _inflation(choosers: float) -> float:
    """How far refits overstate a slope's variance where an option typically has so few choosers."""
    return 1 + SMALL_SAMPLE / choosers


def plan(
    pilot: Given,
    students: Sequence[int] = (),
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Plan:
    """Predict the share of neighbouring wrong answers that would get a `better` at each size.

    A pilot's gaps are partly noise, so they are shrunk first: an item's true slopes are taken as
    normal, with an SD from a distribution that is fitted to all the items (empirical Bayes). New
    samples are then simulated, with error variances in proportion to 1 / students. They have the
    pilot's mix of students, classes, waves and blanks.

    Args:
        pilot: A study, a ranking or a calibration, or the path of a study file or a calibration.
        students: The sample sizes to predict for; by default, from 100 to 20,000.
        jobs: As in `rank`, like `cache`, `progress` and `scheduler`.

    >>> from analysis import simulate
    >>> pilot = simulate(500, 10, resampling={"replicates": 200})
    >>> plan(pilot, [500, 5000], progress=False).table()["share"].is_monotonic_increasing
    True
    """
    source, students = read_source(pilot), students if len(students) else SIZES
    if isinstance(source, pd.DataFrame) or min(students) < 1:
        raise InputError("Plan from a study or a calibration, for one student or more.")
    running = Running(jobs, cache, progress, scheduler)
    calibration = as_calibration("The pilot", source, running, weight=0.0)
    fewest, rng = Thresholds().min_choosers, np.random.default_rng(0)
    pilots = [found for item in calibration.items if (found := _Pilot.of(item, fewest))]
    if not pilots:
        raise InputError(
            "No item of the pilot has two ranked wrong answers, so nothing can be planned."
        )

    likelihoods, prior = np.array([each.evidence()[0] for each in pilots]), np.ones(len(SPREADS))
    for _ in range(200):  # EM, with one more item shared among the spreads to keep them possible
        prior = softmax(likelihoods + np.log(prior), axis=1).sum(axis=0) + 1 / len(SPREADS)
    truths = [each.true_slopes(prior, rng) for each in pilots]

    size, rows = calibration.students or calibration.respondents, []
    for wanted in sorted(set(students)):
        counts = {
            each.item: each.told_apart(truth, wanted / size, fewest, rng)
            for each, truth in zip(pilots, truths, strict=True)
        }
        for item, (apart, pairs) in (
            {WHOLE_TEST: np.sum([*counts.values()], axis=0)} | counts
        ).items():
            low, high = np.quantile(apart / pairs.clip(1), [0.1, 0.9])
            rows.append((item, wanted, pairs.mean(), apart.sum() / max(pairs.sum(), 1), low, high))
    shares = pd.DataFrame(rows, columns=["item", "students", "pairs", "share", "low", "high"])
    return Plan(shares, size, calibration.synthetic)
