"""How soon the app shows what was read and the ranking, and whether it answers meanwhile.

Run `python -m benchmarks.app`, with Chromium on the PATH. Each time is from the click to the page,
on an app that has loaded the estimator. `hci` is skipped where it is absent.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright

from analysis import simulate
from benchmarks import real_data
from benchmarks.reader import as_frame

PING = """async () => {
    const start = performance.now();
    await fetch("static/app.css");
    return (performance.now() - start) / 1000;
}"""


def processor_seconds(app: psutil.Process) -> float:
    """Of the app and all that it has started, ended or not."""
    return sum(sum(one.cpu_times()[:4]) for one in [app, *app.children(recursive=True)])


def wait_until_idle(app: psutil.Process) -> None:
    while True:
        before = processor_seconds(app)
        time.sleep(1)
        if processor_seconds(app) - before < 0.05:
            return


def timed(page: Page, app: psutil.Process, act: Callable, shown: dict[str, str]) -> list[dict]:
    """`shown` has a selector for each thing to wait for. Meanwhile it times the server."""
    wait_until_idle(app)
    start, used, slowest, rows = time.perf_counter(), processor_seconds(app), 0.0, []
    act()
    for name, selector in shown.items():
        while not page.locator(selector).count():
            slowest = max(slowest, page.evaluate(PING))
            time.sleep(0.1)
        seconds, processor = time.perf_counter() - start, processor_seconds(app) - used
        rows.append(
            {"shown": name, "seconds": seconds, "processor": processor, "slowest reply": slowest}
        )
    return rows


def measure(responses: Path, key: Path, results: dict[str, str]) -> pd.DataFrame:
    command = [sys.executable, "-m", "analysis", "app", "--no-browser"]
    with sync_playwright() as playwright, psutil.Popen(command, stdout=subprocess.PIPE) as app:
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(app.stdout.readline().decode().split()[-1])
            page.set_input_files("#key_file", key)
            page.wait_for_selector(".file")
            read = {"what was read": "#go"}
            rows = timed(
                page, app, lambda: page.set_input_files("#responses_file", responses), read
            )
            rows += timed(page, app, lambda: page.click("#go"), results)
        finally:
            app.terminate()
    return pd.DataFrame(rows).round(2)


def main() -> None:
    results = {name: f"#{name} h3" for name in ("marks", "ranking", "sheets")}
    if (hci := real_data.FOLDER / "hci").is_dir():
        print("hci", measure(hci / "responses.csv", hci / "key.csv", results), sep="\n", flush=True)
    study = simulate(200_000, 30)
    key = pd.DataFrame({"item": study.item_names, "key": [one.options[0] for one in study.items]})
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "responses.csv"), Path(folder, "key.csv")
        as_frame(study, study.codes).to_csv(files[0], index_label="id")
        key.to_csv(files[1], index=False)
        large = measure(*files, results if "--whole" in sys.argv else {"marks": results["marks"]})
    print("200,000 synthetic rows of 30 items (--whole waits for the ranking)", large, sep="\n")


if __name__ == "__main__":
    main()
