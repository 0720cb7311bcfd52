"""Run pieces of work on a Dask cluster."""

from collections.abc import Callable, Iterator
from typing import Any

from analysis.errors import InputError
from analysis.models.compiled import ESTIMATOR_DIGEST

CONNECT_SECONDS = 15


def _run(work: Callable[[int], Any], piece: int, estimator: str) -> tuple[int, Any]:
    if estimator != ESTIMATOR_DIGEST:
        raise InputError(
            "A Dask worker has another version of distractor-ranking. Install this one."
        )
    return piece, work(piece)


def on_cluster(
    address: str, work: Callable[[int], Any], pieces: list[int]
) -> Iterator[tuple[int, Any]]:
    """Each piece with its result, as they finish."""
    try:
        from dask import delayed
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError('--scheduler needs Dask: pip install "distributed>=2024.8".') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    with client:
        # As a task, and not scattered, the data is sent once and outlives any worker.
        shared = client.compute(delayed(work, traverse=False))
        futures = [
            client.submit(_run, shared, piece, ESTIMATOR_DIGEST, pure=False) for piece in pieces
        ]
        for _, result in as_completed(futures, with_results=True, loop=client.loop):
            yield result
