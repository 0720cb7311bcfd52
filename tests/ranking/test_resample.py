import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import fit
from analysis.models.adjustments import Adjustments
from analysis.models.refit import Draws, Refitter
from analysis.ranking import resample as module
from analysis.ranking.resample import Running, resample
from analysis.study.settings import Resampling
from tests.shared_data import ROOT

QUIET = Running(progress=False)


@pytest.fixture(scope="module")
def fitted(small):
    return fit(small)


@pytest.fixture
def computed(monkeypatch, empty_cache):
    """The pieces that were really refitted."""
    pieces, original = [], module.refit_piece
    monkeypatch.setattr(
        module, "refit_piece", lambda *given: pieces.append(given[-1]) or original(*given)
    )
    return pieces


@pytest.mark.parametrize(("estimation", "tolerance"), [("joint", 2e-3), ("two-stage", 0.25)])
def test_a_replicate_is_the_fit_of_its_own_draw(small, estimation, tolerance):
    # In two stages a refit keeps each student's standing from the full data. The SEs are over 0.4.
    fitted = fit(small, estimation=estimation, random=0)
    drawn = Draws.of(Adjustments(small), small.settings.resampling).weights(57) > 0
    alone = fit(
        small.select(drawn), nodes=fitted.nodes, estimation=estimation, random=0
    ).curves.slopes
    ours = resample(fitted, running=QUIET).slopes[57]
    assert drawn.sum() == round(400 * 7300 / 12388)
    np.testing.assert_allclose(np.diff(ours[:, 1:]), np.diff(alone[:, 1:]), atol=tolerance)


def test_workers_do_not_change_a_number(fitted):
    one, three = (resample(fitted, running=Running(jobs, False, False)).slopes for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("scheme", ["subsample", "bootstrap"])
def test_a_students_sets_are_drawn_together(demo, scheme):
    weights = Draws.of(Adjustments(demo), Resampling(scheme=scheme)).weights(3)
    assert len(set(zip(demo.students, weights, strict=True))) == len(set(demo.students))
    assert (weights.max() > 1) == (scheme == "bootstrap")


@pytest.mark.parametrize("settings", [{}, {"scheme": "bootstrap"}, {"fraction": 0.8}])
def test_every_scheme_gives_the_standard_errors_of_the_information_matrix(demo, settings):
    fitted = fit(demo.by_wave()["pre"], estimation="joint")
    replicates = resample(fitted, Resampling(replicates=200, **settings), QUIET)
    ratio = (
        replicates.slopes.std(axis=0).ravel()
        * replicates.to_standard_error
        / fitted.table(se=True)["slope_se"]
    )
    assert ratio.median() == pytest.approx(1, abs=0.08)


def test_a_longer_run_reuses_a_shorter_one(fitted, computed):
    short = resample(fitted, Resampling(replicates=70), QUIET)
    long = resample(fitted, Resampling(replicates=200), QUIET)
    assert sorted(computed) == [0, 1, 2, 3]
    np.testing.assert_array_equal(long.slopes[:70], short.slopes)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:500], lambda data: data[:-9] + b"\0" + data[-8:], lambda _: b""]
)
def test_a_damaged_piece_is_recomputed(fitted, computed, empty_cache, damage):
    first = resample(fitted, running=QUIET)
    (piece,) = empty_cache.glob("*/1")
    piece.write_bytes(damage(piece.read_bytes()))
    np.testing.assert_array_equal(resample(fitted, running=QUIET).slopes, first.slopes)
    assert sorted(computed) == [0, 1, 1, 2]


def test_a_change_of_data_settings_or_code_is_never_served_stale(
    small, fitted, computed, monkeypatch
):
    codes = small.codes.copy()
    codes[0, 0] = (codes[0, 0] + 1) % 5
    one_piece = Resampling(replicates=20)
    for each in (
        fitted,
        fit(replace(small, codes=codes)),
        fit(small, penalty=2),
        fit(small, nodes=91),
        fit(small, estimation="joint"),
        fit(replace(small, classes=pd.Categorical(np.arange(400) % 3))),
    ):
        resample(each, one_piece, QUIET)
    for change in ({"seed": 1}, {"scheme": "bootstrap"}, {"fraction": 0.5}):
        resample(fitted, one_piece.model_copy(update=change), QUIET)
    monkeypatch.setattr(module, "_CODE", "edited")
    resample(fitted, one_piece, QUIET)
    assert len(computed) == 10


def test_two_runs_at_once_share_the_work(fitted, computed):
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: resample(fitted, running=QUIET), range(2))
    np.testing.assert_array_equal(one.slopes, other.slopes)
    assert sorted(computed) == [0, 1, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
@pytest.mark.slow
def test_a_stopped_run_resumes(demo, computed, empty_cache, tmp_path, stop, status):
    arguments = [
        "rank",
        "data/demo/study.yml",
        "--out",
        tmp_path / "out",
        "--replicates",
        "100000",
        "--jobs",
        "1",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "analysis", *arguments],
        cwd=ROOT,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not list(empty_cache.glob("*/2")):
            threading.Event().wait(0.01)
        run.send_signal(getattr(signal, stop))
    assert run.returncode == status
    done = len([path for path in empty_cache.glob("*/*") if path.name.isdigit()])
    settings, fitted = Resampling(replicates=50 * (done + 1)), fit(demo)
    resumed = resample(fitted, settings, QUIET)
    assert done >= 3
    assert computed == [done]
    np.testing.assert_array_equal(
        resumed.slopes, resample(fitted, settings, Running(cache=False, progress=False)).slopes
    )


def test_failures_are_counted_and_left_out(fitted, monkeypatch):
    original = Refitter.solve
    monkeypatch.setattr(
        Refitter,
        "solve",
        lambda self, weights: original(self, weights)._replace(converged=bool(weights[0])),
    )
    replicates = resample(fitted, running=Running(cache=False, progress=False))
    draws = Draws.of(Adjustments(fitted.study), fitted.study.settings.resampling)
    failed = np.array([not draws.weights(number)[0] for number in range(150)])
    assert replicates.failed == failed.sum() > 0
    assert np.isnan(replicates.slopes[failed, :, 1:]).all()
