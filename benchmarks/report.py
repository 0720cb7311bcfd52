"""Time a report and a refit beside R mirt's cold fit: `python -m benchmarks.report [CHECKOUT]`.

The argument is an earlier checkout to time too. It needs Quarto, Rscript with mirt, and Linux or
macOS. All the data are synthetic.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from analysis import load_study, simulate
from analysis.models.adjustments import Adjustments
from analysis.models.refit import Draws
from analysis.study.settings import Resampling
from benchmarks.speed import STAND_IN, ours, peers

ROOT = Path(__file__).parents[1]
PROJECT = ["analysis", "chapters", "data", "figures", "index.qmd", "_quarto.yml"]


def timed(name: str, fork: Path, *command: object) -> float:
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([*map(str, command)], cwd=fork, check=True, capture_output=True)
    seconds, processor = time.perf_counter() - start, sum(os.times()[2:4]) - used
    print(f"{fork.name}, {name}: {seconds:.1f} s ({processor:.1f} s of processor time)", flush=True)
    return seconds


def cold_fit_by_mirt() -> float:
    """The median time for a subsample of the stand-in. Our refits are timed beside it."""
    draws = Draws.of(Adjustments(study := load_study(STAND_IN)), Resampling())
    rows = [
        *ours(study, draws, "two-stage"),
        *ours(study, draws, "joint"),
        *peers(study, draws, None),
    ]
    times = pd.DataFrame(rows).groupby(["tool", "work"])["seconds"].agg(["median", "min", "max"])
    cold = times.loc[("R mirt", "cold refit"), "median"]
    print(times.assign(times_faster=cold / times["median"]).to_string(), flush=True)
    return cold


def preview(fork: Path) -> None:
    """From saving a sentence until the finished page, which the browser then loads, has it."""
    page, log = fork / "_site/chapters/method.html", fork / "_preview.log"

    def wait_for(path: Path, words: str) -> float:
        start = time.perf_counter()
        while words not in (text := path.read_text("utf-8")) or (
            path == page and "STUDYTITLE" in text
        ):
            if time.perf_counter() - start > 120:
                raise TimeoutError(log.read_text("utf-8"))
            time.sleep(0.05)
        return time.perf_counter() - start

    command = ["quarto", "preview", "--render", "html", "--no-browser"]
    with log.open("w") as said:
        server = subprocess.Popen(command, cwd=fork, stderr=said, start_new_session=True)
    try:
        wait_for(log, "Browse at")
        for turn in range(3):
            time.sleep(2)
            with (fork / "chapters/method.qmd").open("a") as chapter:
                chapter.write(f"\nSentence number {turn}.\n")
            print(f"{fork.name}, preview: {wait_for(page, f'Sentence number {turn}'):.1f} s")
    finally:
        os.killpg(server.pid, signal.SIGTERM)


def main(checkouts: dict[str, Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, study, cold = Path(scratch), simulate(2000, 30), cold_fit_by_mirt()
        columns = zip(study.items, study.codes.T, strict=True)
        answers = {item.name: pd.Series(item.options).take(codes).values for item, codes in columns}
        pd.DataFrame(answers).to_csv(folder / "answers.csv", index=False)
        key = {"item": study.item_names, "key": [item.keys[0] for item in study.items]}
        pd.DataFrame(key).to_csv(folder / "key.csv", index=False)
        for name, checkout in checkouts.items():
            (fork := folder / name).mkdir()
            for part in PROJECT:
                copy = shutil.copytree if (checkout / part).is_dir() else shutil.copy
                copy(checkout / part, fork / part)
            os.environ.update(PYTHONPATH=str(fork), DISTRACTORS_CACHE=str(folder / f"{name}-cache"))
            timed("first render of the FMCE", fork, "quarto", "render")
            timed("second render of the FMCE", fork, "quarto", "render")
            command = [sys.executable, "-m", "analysis"]
            given = [folder / "answers.csv", "--key", folder / "key.csv", "--no-cache", "--out"]
            for _ in range(3):
                seconds = timed("report on 2,000 x 30", fork, *command, "report", *given, "_report")
                print(f"    {seconds / cold:.2f} of mirt's cold fit")
        preview(fork)


if __name__ == "__main__":
    main(dict(zip(["earlier"], map(Path, sys.argv[1:]), strict=False)) | {"now": ROOT})
