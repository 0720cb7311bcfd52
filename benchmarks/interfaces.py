"""Time the analysing commands and functions on a small and a large real set, with no cache.

Then the whole analysis of a synthetic test with ten times the items of another.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import analysis
from analysis.report.book import Book
from benchmarks.real_data import FOLDER
from benchmarks.speed import timed

QUIET: dict[str, Any] = {"cache": False, "progress": False}


def write_study(name: str, folder: Path) -> Path:
    """The set with made-up groups and classes, so that every command has work to do."""
    answers = pd.read_csv(FOLDER / name / "responses.csv", dtype=str, keep_default_na=False)
    answers["half"] = np.random.default_rng(0).choice(["one", "other"], len(answers))
    answers["class"] = np.arange(len(answers)) // 30
    answers.to_csv(folder / "answers.csv", index=False)
    key = FOLDER / name / "key.csv"
    (study := folder / "study.yml").write_text(
        f"responses: answers.csv\nkey: {key}\ngroup: {{column: half}}\n"
    )
    return study


def commands(path: Path) -> dict[str, float]:
    def run(command: str, *more: str) -> float:
        line = [sys.executable, "-m", "analysis", command, path.name, "--no-cache", *more]
        line += ["--out", command]
        return timed(
            partial(subprocess.run, line, cwd=path.parent, check=True, capture_output=True)
        )[0]

    names = [
        "rank",
        "fairness",
        "modules",
        "score",
        "calibrate",
        "plan",
        "classes",
        "archive",
        "manuscript",
        "report",
    ]
    return {name: run(name) for name in names} | {"compare": run("compare", "--by", "half")}


def functions(path: Path) -> dict[str, float]:
    study = analysis.load_study(path)
    ranking, two_pl = analysis.rank(study, **QUIET), analysis.fit(study, "2pl")
    calibration = analysis.calibrate(ranking)
    calls: list[partial] = [
        partial(analysis.load_study, path),
        partial(analysis.fit, study),
        partial(analysis.rank, study, **QUIET),
        partial(analysis.model_fit, ranking.fit, two_pl),
        partial(analysis.reliability, study),
        partial(analysis.fairness, study),
        partial(analysis.modules, study),
        partial(analysis.what_to_revise, ranking),
        partial(analysis.held_out_comparison, study),
        partial(analysis.calibrate, ranking),
        partial(analysis.score, study, calibration),
        partial(analysis.plan, calibration),
        partial(analysis.compare, study, by="group", **QUIET),
    ]
    times = {f"{call.func.__name__}()": timed(call)[0] for call in calls}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["DISTRACTORS_CACHE"] = cache
        for turn in ("new", "cached"):
            results = analysis.Results(study, progress=False)
            times[f"Results, {turn}: Table II"] = timed(results.report.ranking.full_ranking)[0]
            times[f"Results, {turn}: a sheet"] = timed(partial(results.sheet, study.item_names[0]))[
                0
            ]
    return times


def whole_analysis(items: int) -> float:
    """Every result and table of a report, without its figures or Quarto."""
    found = analysis.Results(analysis.simulate(5000, items, groups=2), **QUIET)
    return timed(Book(found).pages)[0]


def main() -> None:
    times = {}
    for name in ("hci", "swesat"):
        with tempfile.TemporaryDirectory() as folder:
            path = write_study(name, Path(folder))
            times[name] = functions(path) | commands(path)
    print(pd.DataFrame(times).round(2).to_string(), flush=True)
    whole_analysis(10)  # loads the code
    short, long = whole_analysis(40), whole_analysis(400)
    print(f"5,000 x 40: {short:.1f} s; 5,000 x 400: {long:.1f} s; {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
