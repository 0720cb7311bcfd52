"""Refit the model to many draws of its students, in cached pieces, on all cores."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from analysis.cache import Cache
from analysis.models import Fit
from analysis.models.compiled import ESTIMATOR_DIGEST, source_digest
from analysis.models.curves import by_option
from analysis.models.refit import Refitter
from analysis.study.data import Study
from analysis.study.settings import Resampling

PIECE = 50  # replicates to a cache file
_CODE = (ESTIMATOR_DIGEST, source_digest(Path(__file__)), np.__version__)


@dataclass(frozen=True)
class Running:
    """How the work is done. None of it changes a number."""

    jobs: int | None = None  # all cores
    cache: bool = True
    progress: bool = True
    scheduler: str | None = None  # a Dask scheduler's address


@dataclass(frozen=True, eq=False)
class Draws:
    """Which response sets each replicate holds. It depends on the seed and its number alone."""

    settings: Resampling
    student_of: NDArray[np.int64]
    students: int

    @classmethod
    def of(cls, study: Study, settings: Resampling) -> "Draws":
        student_of, students = pd.factorize(study.students)
        return cls(settings, student_of, len(students))

    @property
    def size(self) -> int:
        if self.settings.scheme == "bootstrap":
            return self.students
        return max(1, min(round(self.settings.fraction * self.students), self.students - 1))

    @property
    def to_standard_error(self) -> float:
        """The factor from the replicates' spread to the full data's standard error."""
        if self.settings.scheme == "bootstrap":
            return 1.0
        return float(np.sqrt(self.size / max(self.students - self.size, 1)))

    def weights(self, replicate: int) -> NDArray[np.int64]:
        rng = np.random.default_rng([self.settings.seed, replicate])
        again = self.settings.scheme == "bootstrap"
        drawn = rng.choice(self.students, self.size, replace=again, shuffle=False)
        return np.bincount(drawn, minlength=self.students)[self.student_of]


@dataclass(frozen=True, eq=False)
class Replicates:
    """`slopes[replicate, item, option]`: NaN where nobody drawn chose it, or the refit failed."""

    slopes: NDArray[np.float32]
    failed: int
    drawn: int  # students in each
    to_standard_error: float

    def __len__(self) -> int:
        return len(self.slopes)


def refit_piece(refitter: Refitter, draws: Draws, piece: int) -> NDArray[np.float32]:
    problem = refitter.problem
    slopes = np.full((PIECE, len(refitter.start)), np.nan)
    for offset in range(PIECE):
        solution = refitter(draws.weights(piece * PIECE + offset))
        if solution.converged:
            slopes[offset, solution.active] = solution.params[solution.active, 0]
    return by_option(slopes, problem.layout, problem.counts).astype(np.float32)


def resample(
    fit: Fit, settings: Resampling | None = None, running: Running | None = None
) -> Replicates:
    """The slopes of `settings.replicates` true refits. A student's sets are drawn together."""
    settings, running = settings or fit.study.settings.resampling, running or Running()
    draws = Draws.of(fit.study, settings)
    model = (fit.curves.model, fit.penalty, fit.nodes)
    scheme = (settings.seed, settings.scheme, draws.size)
    cache = Cache.keyed(fit.study.digest(), model, scheme, _CODE, enabled=running.cache)

    slopes = np.empty((settings.replicates, *fit.curves.slopes.shape), np.float32)
    places = [slopes[start : start + PIECE] for start in range(0, len(slopes), PIECE)]
    missing = []
    for piece, place in enumerate(places):
        stored = cache.read(str(piece))
        if stored is None:
            missing.append(piece)
        else:
            place[:] = stored[: len(place)]

    if missing:
        with tqdm(
            desc="Refitting",
            unit=" fits",
            total=len(slopes),
            initial=len(slopes) - sum(len(places[piece]) for piece in missing),
            disable=not running.progress,
            mininterval=0.2 if sys.stderr.isatty() else 5,
        ) as bar:
            for piece, result in _compute(Refitter.of(fit), draws, missing, cache, running):
                places[piece][:] = result[: len(places[piece])]
                bar.update(len(places[piece]))
    failed = int(np.isnan(slopes[:, :, 0]).all(axis=1).sum())
    return Replicates(slopes, failed, draws.size, draws.to_standard_error)


def _compute(
    refitter: Refitter, draws: Draws, pieces: list[int], cache: Cache, running: Running
) -> Iterator[tuple[int, NDArray]]:
    work = partial(refit_piece, refitter, draws)
    if running.scheduler:
        from analysis.ranking.cluster import on_cluster

        for piece, result in on_cluster(running.scheduler, work, pieces):
            cache.write(str(piece), result)
            yield piece, result
        return

    def fetch(piece: int) -> tuple[int, NDArray]:
        return piece, cache.get(str(piece), partial(work, piece))

    threads = Parallel(running.jobs or -1, backend="threading", return_as="generator_unordered")
    yield from threads(delayed(fetch)(piece) for piece in pieces)
