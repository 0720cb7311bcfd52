"""Run the cells of our own chapters in Jupyter, once for all formats, and keep their outputs.

Quarto would start a kernel for each chapter in each format. It still does for an author's cells,
which may read any file and show any output. Ours read only `Results`, and each of their outputs
serves every format. `theme/engine.js` hands Quarto the executed notebooks.
"""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from analysis.display.quarto import HANDOVER, OUR_KERNEL, SITE_FILES, write_files
from analysis.errors import InputError
from analysis.paths import PACKAGE, STYLE, source_digest
from analysis.report.book import Book
from analysis.report.chapter import Chapter
from analysis.report.template import QUARTO_CODE, has_tags

# The `checksum` of each chapter whose cells are known to read only `Results`. A fork that edits
# the cells changes it, and Quarto then runs that chapter at every render.
OURS = {"anomaly": "02a93d2476aa", "curves": "da3859ec5610", "ranking": "53a2b38098ab"}
_CELL = re.compile(r"(?ms)^```\{python\}\n(.*?)\n```$")
_INLINE = re.compile(r"`\{python\} ([^`]+)`")
_START = f"""import gc, sys
gc.set_threshold(100_000)  # collecting as often as Python does adds a third to the drawing
sys.path.insert(0, {str(PACKAGE.parent)!r})  # this very package, though another be installed
import analysis
del sys.path[0]
import analysis.results, analysis.plots.curves"""
_DRAW = "from analysis.display.pictures import draw_postponed; draw_postponed()"


def checksum(chapter: Chapter) -> str:
    """Of a chapter's code and of its settings for Quarto, but not of its prose."""
    code = [found[0] for found in QUARTO_CODE.finditer(chapter.text)]
    return hashlib.sha256(json.dumps([chapter.header, code]).encode()).hexdigest()[:12]


class Cells(ExitStack):
    """Ask for `notebooks()`, and then for `site_files()`. Leaving the `with` ends the kernel."""

    def __init__(self, book: Book) -> None:
        super().__init__()
        self._book, self._cache = book, book.found.cache
        self._ours = [
            chapter
            for name, chapter in (book.listed or book.ours).items()
            if chapter == book.ours.get(name)
            and checksum(chapter) == OURS.get(name)
            and not has_tags(chapter.text)
        ]
        # The cache is that of one study's data and settings. This is all else that an output shows.
        code = source_digest(STYLE, *sorted(PACKAGE.rglob("*.py")))
        self._key = repr([code, book.found.settings, self._ours])
        kept = self._cache.read("cells")
        self._kept = kept if kept and kept["key"] == self._key else None
        if self._ours and book.found.modelled and not self._kept:
            _ = self._jupyter  # it starts up while the statistics are computed

    @cached_property
    def _folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="distractors-")))

    @cached_property
    def _jupyter(self) -> Any:
        from jupyter_client.kernelspec import KernelSpecManager
        from jupyter_client.manager import AsyncKernelManager
        from jupyter_core.utils import run_sync
        from nbclient import NotebookClient
        from nbformat.v4 import new_notebook

        # With no folder of kernels to search, Jupyter takes this very Python.
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        client = NotebookClient(new_notebook(), manager, record_timing=False)
        client.extra_arguments = ["-c", _START, "--colors=nocolor"]
        client.iopub_timeout, client.raise_on_iopub_timeout = 60, True  # a late output is not lost
        client.start_new_kernel(
            cwd=self._folder,
            env=os.environ | dict.fromkeys([OUR_KERNEL, "IPYTHONDIR"], str(self._folder)),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.callback(run_sync(manager.shutdown_kernel), now=True)
        return client

    def notebooks(self) -> dict[str, str]:
        """The executed chapters, by their paths in the project. No figure is drawn yet."""
        wanted = [chapter for chapter in self._ours if self._book.has(chapter.name)]
        if self._kept or not wanted:
            self._kept = self._kept or {"notebooks": {}, "files": {}}
            return self._kept["notebooks"]
        write_files(self._folder, {HANDOVER: self._book.found.handover()})
        self.callback(self._jupyter.start_new_kernel_client().stop_channels)
        self._notebooks = {
            f"_build/pages/chapters/{chapter.name}.qmd.json": self._run(chapter.text)
            for chapter in wanted
        }
        return self._notebooks

    def site_files(self) -> dict[str, str | bytes]:
        """The figures and the downloads that the cells showed. This draws them."""
        if not self._kept:
            self._run(f"```{{python}}\n{_DRAW}\n```")
            site = self._folder / SITE_FILES
            files = {
                path.relative_to(site).as_posix(): path.read_bytes() for path in site.glob("*/*")
            }
            self._kept = {"key": self._key, "notebooks": self._notebooks, "files": files}
            self._cache.write("cells", self._kept)
        return self._kept["files"]

    def _run(self, text: str) -> str:
        """A chapter as a notebook, with its outputs and its inline values."""
        from nbclient.exceptions import CellExecutionError, DeadKernelError
        from nbformat import v4

        client, kinds = self._jupyter, (v4.new_markdown_cell, v4.new_code_cell)
        client.nb.metadata.kernelspec = {"name": "python3", "language": "python"}
        client.nb.cells = [
            kinds[place % 2](part.strip("\n"), id=str(place))
            for place, part in enumerate(_CELL.split(text))
        ]
        try:
            for place, cell in enumerate(client.nb.cells):
                client.execute_cell(cell, place)
                if cell.cell_type == "markdown" and (inline := _INLINE.findall(cell.source)):
                    cell.metadata.user_expressions = self._values(inline)
        except (CellExecutionError, DeadKernelError) as error:
            raise InputError(f"Jupyter could not run a chapter. It said:\n{error}") from error
        return v4.writes(client.nb)

    def _values(self, expressions: list[str]) -> list[dict]:
        from nbclient.exceptions import CellExecutionError

        asked = self._jupyter.kc.execute("", user_expressions={code: code for code in expressions})
        values = self._jupyter.wait_for_reply(asked)["content"]["user_expressions"]
        for code, value in values.items():
            if value["status"] != "ok":
                raise CellExecutionError(f"{code}: {value['evalue']}", value["ename"], "")
        return [{"expression": code, "result": value} for code, value in values.items()]
