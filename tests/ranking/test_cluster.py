import numpy as np
import pytest

from analysis import fit
from analysis.cache import Cache
from analysis.ranking.resample import Running, resample
from analysis.study.settings import Resampling

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_same_numbers_even_if_a_worker_is_killed(
    demo, empty_cache, monkeypatch
):
    fitted, settings = fit(demo), Resampling(replicates=2000)
    alone = resample(fitted, settings, Running(cache=False, progress=False))
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim, written, write = cluster.workers[0].process.process._process, [], Cache.write

        def write_and_kill(cache, name, result):
            write(cache, name, result)
            written.append(name)
            if len(written) == 3:
                victim.kill()

        monkeypatch.setattr(Cache, "write", write_and_kill)
        shared = resample(
            fitted, settings, Running(progress=False, scheduler=cluster.scheduler_address)
        )
        assert not victim.is_alive()
    assert len(written) == 40
    np.testing.assert_array_equal(shared.slopes, alone.slopes)
