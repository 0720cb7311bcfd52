import numpy as np
import pytest

from analysis import InputError, fit
from analysis.cache import Cache
from analysis.ranking import remote
from analysis.ranking.resample import Running, resample
from analysis.study.settings import Resampling

distributed = pytest.importorskip("distributed")
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.mark.slow
def test_workers_give_the_same_numbers_even_if_a_worker_is_killed(demo, empty_cache, monkeypatch):
    fitted, settings = fit(demo), Resampling(replicates=2000)
    alone = resample(fitted, settings, Running(cache=False, progress=False))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local:
        victim, written, write = local.workers[0].process.process._process, [], Cache.write

        def write_and_kill(cache, name, result):
            write(cache, name, result)
            written.append(name)
            if len(written) == 3:
                victim.kill()

        monkeypatch.setattr(Cache, "write", write_and_kill)
        shared = resample(
            fitted, settings, Running(progress=False, scheduler=local.scheduler_address)
        )
        assert not victim.is_alive()
    assert len(written) == 40
    np.testing.assert_array_equal(shared.slopes, alone.slopes)


@pytest.fixture
def no_workers(monkeypatch):
    monkeypatch.setattr(remote, "CHECK_SECONDS", 0.05)
    with distributed.LocalCluster(
        n_workers=0, processes=False, protocol="tcp://", **LOOPBACK
    ) as local:
        yield local


def on_waiting(monkeypatch, action):
    """Act when the run says that it is waiting."""
    logger = remote.logging.getLogger(remote.__name__)
    monkeypatch.setattr(logger, "warning", lambda *_: action())


def test_with_no_workers_it_says_so_and_then_gives_up(no_workers, monkeypatch, caplog):
    monkeypatch.setattr(remote, "NO_WORKERS_SECONDS", 0.3)
    with pytest.raises(InputError, match="Start some with `dask worker tcp://127"):
        list(remote.on_workers(no_workers.scheduler_address, float, [1, 2]))
    assert caplog.text.count("has no workers. Waiting") == 1


def test_a_worker_that_comes_late_does_the_work(no_workers, monkeypatch):
    on_waiting(monkeypatch, lambda: no_workers.scale(1))
    done = remote.on_workers(no_workers.scheduler_address, float, [1, 2])
    assert dict(done) == {1: 1.0, 2: 2.0}


def test_a_scheduler_that_stops_gets_a_message(no_workers, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 2)
    on_waiting(monkeypatch, no_workers.close)
    with pytest.raises(InputError, match="dropped the work"):
        list(remote.on_workers(no_workers.scheduler_address, float, [1, 2]))
