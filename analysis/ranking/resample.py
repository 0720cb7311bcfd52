"""Refit the model to many draws of its students, in cached pieces, on all cores."""

import hashlib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from tqdm import tqdm

from analysis.cache import Cache
from analysis.models import Fit
from analysis.models.refit import ESTIMATOR_DIGEST, Draws, Refitter
from analysis.paths import source_digest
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
class Replicates:
    """`slopes[replicate, item, option]`: NaN where nobody drawn chose it, or the refit failed."""

    slopes: NDArray[np.float32]
    units: int  # students, with those who copied counted as one
    drawn: int  # units in each
    to_standard_error: float

    def __len__(self) -> int:
        return len(self.slopes)

    @property
    def converged(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.slopes[:, 0, 0])

    @property
    def failed(self) -> int:
        return int((~self.converged).sum())


def refit_piece(refitter: Refitter, draws: Draws, piece: int) -> NDArray[np.float32]:
    numbers = range(piece * PIECE, (piece + 1) * PIECE)
    return np.array([refitter(draws.weights(number)) for number in numbers], np.float32)


def resample(
    fit: Fit, settings: Resampling | None = None, running: Running | None = None
) -> Replicates:
    """The slopes of `settings.replicates` true refits. See `Draws` for what is drawn."""
    settings, running = settings or fit.study.settings.resampling, running or Running()
    draws = Draws.of(fit.adjustments, settings)
    rows = [fit.adjustments.units, fit.adjustments.sittings, fit.problem.weights, fit.random]
    digest = hashlib.sha256(np.concatenate(rows).data).hexdigest()
    model = (fit.curves.model, fit.estimation, fit.penalty, fit.nodes, digest)
    scheme = (settings.seed, settings.scheme, draws.size)
    cache = Cache.keyed(fit.study.digest(), model, scheme, _CODE, enabled=running.cache)

    pieces = {piece: cache.read(str(piece)) for piece in range(ceil(settings.replicates / PIECE))}
    if missing := [piece for piece, stored in pieces.items() if stored is None]:
        with tqdm(
            desc="Refitting",
            unit=" fits",
            total=len(pieces) * PIECE,
            initial=(len(pieces) - len(missing)) * PIECE,
            disable=not running.progress,
            mininterval=0.2 if sys.stderr.isatty() else 5,
        ) as bar:
            for piece, result in _compute(Refitter.of(fit), draws, missing, cache, running):
                pieces[piece] = result
                bar.update(PIECE)
    slopes = np.concatenate([*pieces.values()])[: settings.replicates]
    return Replicates(slopes, draws.units, draws.size, draws.to_standard_error)


def _compute(
    refitter: Refitter, draws: Draws, pieces: list[int], cache: Cache, running: Running
) -> Iterator[tuple[int, NDArray]]:
    work = partial(refit_piece, refitter, draws)
    if running.scheduler:
        from analysis.ranking.remote import on_workers

        for piece, result in on_workers(running.scheduler, work, pieces):
            cache.write(str(piece), result)
            yield piece, result
        return

    def fetch(piece: int) -> tuple[int, NDArray]:
        return piece, cache.get(str(piece), partial(work, piece))

    threads = ThreadPoolExecutor(running.jobs or cpu_count())
    try:
        for done in as_completed([threads.submit(fetch, piece) for piece in pieces]):
            yield done.result()
    finally:
        # Compiled code runs only off the main thread, which alone hears Ctrl-C: an exception
        # raised inside Numba's wrappers crashes the process. Pieces under way finish and are kept.
        threads.shutdown(cancel_futures=True)
