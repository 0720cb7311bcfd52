"""Long work runs in a process of its own, which can be stopped at any moment."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from analysis.paths import PACKAGE


class Job:
    """A process that loads the estimator at once, and then waits for `start`."""

    def __init__(self, folder: Path) -> None:
        own = dict.fromkeys(["TMPDIR", "TEMP", "DISTRACTORS_CACHE"], str(folder))
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as log:
            self.log = Path(log.name)
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-m", "analysis.app.maker"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=PACKAGE.parent,
                env=os.environ | own | {"PYTHONIOENCODING": "utf-8"},
                start_new_session=True,  # or Ctrl-C would end it before its children are known
            )

    def start(self, name: str, study: Path, folder: Path) -> None:
        """`name` is one of `maker.MAKERS`."""
        self.out, self.url = folder / name, f"made/{folder.name}/{name}"
        with self.process.stdin as order:  # type: ignore[union-attr]
            order.write(json.dumps([name, str(study), str(self.out)]).encode())

    @property
    def state(self) -> str:
        return {None: "running", 0: "done"}.get(self.process.poll(), "failed")

    @property
    def said(self) -> str:
        """The error, which `maker` prints after a form feed, or else the last line of progress."""
        text = self.log.read_text("utf-8", "replace")
        return text.partition("\f")[2] or re.sub(r"(?s).*\n|\|.*", "", text.strip())

    def part(self, name: str) -> str:
        """A finished part of the page, as HTML."""
        path = self.out / f"{name}.part"
        return path.read_text("utf-8") if path.exists() else ""

    def stop(self) -> None:
        """End it and each process that it started, since Quarto's kernels leave its group."""
        if self.state == "running":
            _kill_tree(psutil.Process(self.process.pid))
            self.process.wait()


def _kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no more
        for child in process.children():
            _kill_tree(child)
        process.kill()
