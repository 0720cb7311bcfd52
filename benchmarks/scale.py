"""Time a pass as the data grow, a million rows, a render, and the paper's 105,600 refits.

It needs Quarto, and Linux or macOS to measure memory. All the data are synthetic.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.models import Curves, Fit, fit
from analysis.models.refit import Refitter
from analysis.models.simulation import simulate
from analysis.report.render import copy_project
from analysis.study import Study, load_study
from benchmarks.speed import STAND_IN, resampling_time, timed


def one_pass(study: Study) -> dict[str, float]:
    """The time of one first-stage pass over all respondents, with its M-step."""
    fitted = fit(study, random=0)
    problem, start, sample = fitted.problem, fitted.solution.params, Refitter.of(fitted).sample
    seconds, _ = timed(
        lambda: problem.solve(start, 0.0, sample, precision=np.float32, max_passes=1), 25
    )
    return {
        "nodes": fitted.nodes,
        "ms": 1e3 * seconds,
        "ns an answer": 1e9 * seconds / study.codes.size,
    }


def two_cores(fitted: Fit) -> None:
    """In turns, since a shared machine's speed drifts."""
    for replicates, turns in ((2000, 11), (10_000, 5)):
        seconds = [
            [resampling_time(fitted, jobs, replicates, 1) for jobs in (1, 2)] for _ in range(turns)
        ]
        low, median, high = np.quantile([one / two for one, two in seconds], [0, 0.5, 1])
        print(f"{replicates:,} refits, two cores against one: {median:.2f} ({low:.2f}, {high:.2f})")


def measure(name: str, *command: str | Path, cwd: Path, **variables: str) -> None:
    """Run a command, and print its time and the peak memory of its largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{name}: {time.perf_counter() - began:.1f} s, {megabytes:.0f} MB, exit status {status}",
        flush=True,
    )


def renders(folder: Path) -> None:
    copy_project(folder)
    caches = {
        "DISTRACTORS_CACHE": str(folder / "_results"),
        "NUMBA_CACHE_DIR": str(folder / "_compiled"),
    }
    tables = []
    for name, results in (
        ("render, nothing cached or compiled", "_results"),
        ("second render", "_results"),
        ("render, only compiled", "_other"),
    ):
        measure(
            name,
            "quarto",
            "render",
            cwd=folder,
            STUDY=str(STAND_IN),
            **caches | {"DISTRACTORS_CACHE": str(folder / results)},
        )
        tables.append({path.name: path.read_bytes() for path in folder.glob("_site/downloads/*")})
    print(
        f"{len(tables[0])} downloads, identical in all three: {tables[0] == tables[1] == tables[2]}"
    )

    command = [
        sys.executable,
        "-m",
        "analysis",
        "report",
        str(STAND_IN),
        "--out",
        "_long",
        "--replicates",
        "105600",
    ]
    measure(
        "105,600 refits and the report",
        *command,
        cwd=folder,
        **caches | {"DISTRACTORS_CACHE": str(folder / "_empty")},
    )
    for name, columns in (("pairs", ["paper", "verdict"]), ("full-ranking", ["paper"])):
        few, many = (
            pd.read_csv(folder / site / "downloads" / f"{name}.csv")[columns].dropna()
            for site in ("_site", "_long")
        )
        print(
            f"{name}.csv, {len(few)} rows; differing from 2,000 refits: "
            f"{(few != many).sum().to_dict()}"
        )


def million_rows(folder: Path, curves: Curves) -> None:
    codes = simulate(1_000_000, curves).codes
    answers = {
        item.name: pd.Categorical.from_codes(column, item.options)
        for item, column in zip(curves.items, codes.T, strict=True)
    }
    pd.DataFrame(answers).to_csv(folder / "million.csv", index_label="id")
    del codes, answers
    script = (
        "import analysis, sys; assert analysis.fit(analysis.load_study(*sys.argv[1:])).converged"
    )
    measure(
        "1,000,000 x 47, read and fitted",
        sys.executable,
        "-c",
        script,
        "million.csv",
        STAND_IN.with_name("key.csv"),
        cwd=folder,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        renders(Path(folder))  # first, since a child's peak memory starts from this process's
        fitted = fit(load_study(STAND_IN))
        two_cores(fitted)
        curves = fitted.curves
        million_rows(Path(folder), curves)
    items = tuple(
        replace(item, name=f"{item.name}.{copy}") for copy in range(10) for item in curves.items
    )
    longer = Curves(
        "nested", items, np.tile(curves.slopes, (10, 1)), np.tile(curves.intercepts, (10, 1))
    )
    sizes = [(7300, curves), (73_000, curves), (730_000, curves), (7300, longer)]
    rows = {f"{n:,} x {len(test.items)}": one_pass(simulate(n, test, 1)) for n, test in sizes}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
