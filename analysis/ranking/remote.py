"""Run pieces of work on other machines, through a Dask scheduler."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from typing import Any

from analysis.errors import InputError
from analysis.models.refit import ESTIMATOR_DIGEST

CONNECT_SECONDS = 15
CHECK_SECONDS = 3.0
NO_WORKERS_SECONDS = 300.0  # long enough for workers that start on demand


def _run(work: Callable[[int], Any], piece: int, estimator: str) -> tuple[int, Any]:
    if estimator != ESTIMATOR_DIGEST:
        raise InputError(
            "A Dask worker has another version of distractor-ranking. Install this one."
        )
    return piece, work(piece)


def on_workers(
    address: str, work: Callable[[int], Any], pieces: list[int]
) -> Iterator[tuple[int, Any]]:
    """Each piece with its result, as they finish."""
    try:
        from dask import delayed
        from distributed import Client
        from distributed.comm import CommClosedError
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
        finished: SimpleQueue = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        for _ in futures:
            try:
                yield _next_finished(finished, client, address).result()
            except (CancelledError, CommClosedError) as error:
                raise InputError(
                    f"The Dask scheduler at {address} dropped the work. Check it, and run again."
                ) from error


def _next_finished(finished: SimpleQueue, client: Any, address: str) -> Any:
    """Wait as long as there are workers, and a limited time without any."""
    alone = 0.0
    while alone < NO_WORKERS_SECONDS:
        try:
            return finished.get(timeout=CHECK_SECONDS)
        except Empty:
            alone = 0.0 if client.nthreads() else alone + CHECK_SECONDS
        if alone == CHECK_SECONDS:
            logging.getLogger(__name__).warning(
                "\nThe Dask scheduler at %s has no workers. Waiting up to %g seconds for one.",
                address,
                NO_WORKERS_SECONDS,
            )
    raise InputError(
        f"The Dask scheduler at {address} has no workers. Start some with `dask worker {address}`, "
        "or leave out --scheduler."
    )
