"""Time fits and refits beside R mirt and Python's mirt, on the same data and one core each.

    python -m benchmarks.speed [PYTHON_WITH_MIRT]

It needs Rscript with mirt on the PATH. The argument is a Python that has `mirt` from PyPI.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.models import Fit, fit
from analysis.models.adjustments import Adjustments
from analysis.models.refit import Draws, Refitter
from analysis.models.second_stage import SecondStage
from analysis.ranking.resample import Running, resample
from analysis.study import Study, load_study
from analysis.study.settings import Resampling
from benchmarks import real_data

PEERS = Path(__file__).parent / "peers"
STAND_IN = Path(__file__).parents[1] / "data" / "fmce" / "study.yml"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
ESTIMATIONS = ["two-stage", "joint"]
PEER_REFITS, OUR_REFITS, TIGHT_REFITS = 3, 2000, 500


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median time, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), result


def run_peer(tool: str, *command: str | Path) -> list[dict]:
    done = subprocess.run(
        command, env=os.environ | ONE_THREAD, capture_output=True, text=True, check=True
    )
    return [
        {"tool": tool, **json.loads(line)}
        for line in done.stdout.splitlines()
        if line.startswith("{")
    ]


def peers(study: Study, draws: Draws, python: str | None) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        parts = [study.codes, *(study.codes[draws.weights(n) > 0] for n in range(PEER_REFITS))]
        files = [Path(folder, f"{number}.csv") for number in range(len(parts))]
        for codes, file in zip(parts, files, strict=True):
            # Options that nobody drawn chose are closed up, as both peers need.
            table = pd.DataFrame(codes).mask(codes < 0).rank(method="dense").sub(1).astype("Int64")
            table.to_csv(file, index=False, na_rep="NA")
        rows = run_peer("R mirt", "Rscript", PEERS / "time_mirt.R", *files)
        if python:
            rows += run_peer("Python mirt", python, PEERS / "time_python_mirt.py", files[1])
    return rows


def ours(study: Study, draws: Draws, estimation: str) -> list[dict]:
    """The refit's time is that of a whole resampling, set-up and draws included, per replicate."""
    fit(study, estimation=estimation)  # loads the compiled code
    # A study remembers its random rows, so each fit is given a new copy.
    seconds, fitted = timed(lambda: fit(replace(study), estimation=estimation), 5)
    works = [("full fit", seconds, fitted.log_likelihood)]
    each, refitter = resampling_time(fitted, jobs=1) / OUR_REFITS, Refitter.of(fitted)
    for weights in map(draws.weights, range(PEER_REFITS)):
        drawn = refitter.curves(weights).abilities(study.codes[weights > 0], fitted.nodes)
        works.append(("warm refit", each, drawn["log_likelihood"].sum()))
    return [
        {"tool": f"ours, {estimation}", "work": work, "seconds": seconds, "log_likelihood": value}
        for work, seconds, value in works
    ]


def resampling_time(
    fitted: Fit, jobs: int, replicates: int = OUR_REFITS, repeats: int = 3
) -> float:
    settings, running = Resampling(replicates=replicates), Running(jobs, False, False)
    return timed(lambda: resample(fitted, settings, running), repeats)[0]


def tight_refit(fitted: Fit, weights: NDArray) -> NDArray[np.float64]:
    """The slopes of a float64 refit, converged to 1e-6 on the whole grid."""
    problem = fitted.problem
    solution = problem.solve(fitted.solution.params, 1e-6, weights=weights)
    slopes = problem.slopes(solution)
    if fitted.second:
        stage = SecondStage.of(fitted.adjustments, problem, fitted.solution, fitted.penalty, 1e3)
        found = stage.solve(solution.lookup, 1e-6, None, weights, np.float64)
        centre = fitted.curves.slopes[:, 1:]
        slopes[:, 1:] = centre + stage.widening * (found.slopes - centre)
    return slopes


def accuracy(fitted: Fit, draws: Draws) -> str:
    """Every slope difference against that of a tight refit."""
    refitter, problem, quick, tight, passes = Refitter.of(fitted), fitted.problem, [], [], []
    for weights in map(draws.weights, range(TIGHT_REFITS)):
        passes.append(refitter.solve(weights).passes)
        quick.append(refitter(weights))
        tight.append(tight_refit(fitted, weights))
    first, second = np.triu_indices(problem.counts.shape[1] - 1, 1)
    ours, exact = (
        pd.DataFrame((slopes[..., first + 1] - slopes[..., second + 1]).reshape(TIGHT_REFITS, -1))
        for slopes in map(np.array, (quick, tight))
    )
    error = ((ours - exact).abs() / exact.std()).max(axis=1)
    return (
        f"worst error of a refit, in resampling SDs: median {error.median():.2%}, largest "
        f"{error.max():.2%}, {(error > 0.02).sum()} of {TIGHT_REFITS} over 2%; passes: mean "
        f"{np.mean(passes):.1f}, most {max(passes)}"
    )


def main(python: str | None = None) -> None:
    studies = {"FMCE stand-in (synthetic)": load_study(STAND_IN)}
    if real_data.FOLDER.is_dir():
        studies |= {name: real_data.real_study(name) for name in ("sphere-fmce", "spm-ls")}
    for name, study in studies.items():
        draws = Draws.of(Adjustments(study), Resampling())
        print(f"\n{name}: {study}, refits of {draws.size:,}")
        rows = [row for way in ESTIMATIONS for row in ours(study, draws, way)]
        rows += peers(study, draws, python)
        print(pd.DataFrame(rows).to_string(index=False, float_format="{:.5f}".format))
        for way in ESTIMATIONS:
            print(f"{way}: {accuracy(fit(study, estimation=way), draws)}", flush=True)


if __name__ == "__main__":
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # it is read when NumPy loads
        sys.exit(
            subprocess.run(
                [sys.executable, *sys.orig_argv[1:]], env=os.environ | ONE_THREAD
            ).returncode
        )
    main(*sys.argv[1:])
