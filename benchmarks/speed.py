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
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.models import Fit, fit
from analysis.models.refit import Refitter
from analysis.ranking.resample import Draws, Running, resample
from analysis.study import Study, load_study
from analysis.study.settings import Resampling
from benchmarks import real_data

PEERS = Path(__file__).parent / "peers"
STAND_IN = Path(__file__).parents[1] / "data" / "fmce" / "study.yml"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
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


def ours(study: Study, draws: Draws) -> list[dict]:
    """The refit's time is that of a whole resampling, set-up and draws included, per replicate."""
    fitted = fit(study)  # loads the compiled code
    refitter, rows = Refitter.of(fitted), []
    for tool, options in (("ours", ()), ("ours, no penalty", (0.0, 61))):
        seconds, full = timed(lambda options=options: fit(study, "nested", *options), 5)  # type: ignore[misc]
        rows.append(
            {
                "tool": tool,
                "work": "full fit",
                "seconds": seconds,
                "log_likelihood": full.log_likelihood,
                "converged": full.converged,
            }
        )
    each = resampling_time(fitted, jobs=1) / OUR_REFITS
    for number in range(PEER_REFITS):
        solution = refitter(weights := draws.weights(number))
        value = fitted.problem.posteriors(solution)[0][weights > 0, 2].sum()
        rows.append(
            {
                "tool": "ours",
                "work": "warm refit",
                "seconds": each,
                "log_likelihood": value,
                "converged": solution.converged,
            }
        )
    return rows


def resampling_time(
    fitted: Fit, jobs: int, replicates: int = OUR_REFITS, repeats: int = 3
) -> float:
    settings, running = Resampling(replicates=replicates), Running(jobs, False, False)
    return timed(lambda: resample(fitted, settings, running), repeats)[0]


def accuracy(fitted: Fit, draws: Draws) -> str:
    """Every slope difference against a float64 refit on the whole grid, converged to 1e-6."""
    refitter, problem, quick, tight, passes = Refitter.of(fitted), fitted.problem, [], [], []
    for number in range(TIGHT_REFITS):
        solution = refitter(weights := draws.weights(number))
        passes.append(solution.passes)
        quick.append(problem.slopes(solution))
        tight.append(problem.slopes(problem.solve(refitter.start, 1e-6, weights=weights)))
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
        draws, fitted = Draws.of(study, Resampling()), fit(study)
        print(f"\n{name}: {study}, refits of {draws.size:,}")
        print(
            pd.DataFrame(ours(study, draws) + peers(study, draws, python)).to_string(
                index=False, float_format="{:.5f}".format
            )
        )
        print(accuracy(fitted, draws), flush=True)


if __name__ == "__main__":
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # it is read when NumPy loads
        sys.exit(
            subprocess.run(
                [sys.executable, *sys.orig_argv[1:]], env=os.environ | ONE_THREAD
            ).returncode
        )
    main(*sys.argv[1:])
