"""Run the cells of our own chapters in Jupyter, once for all formats, and keep their outputs.

Quarto would start a kernel for each chapter in each format. It still does for an author's cells,
which may read any file and show any output. Ours read only `Results`, and each of their outputs
serves every format. `theme/engine.js` hands Quarto the executed notebooks.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Container
from contextlib import ExitStack
from filecmp import cmp
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from analysis.display.quarto import HANDOVER, OUR_KERNEL, SITE_FILES, write_files
from analysis.errors import InputError
from analysis.paths import PACKAGE, PROJECT, Contents, as_bytes, files_under, package_digest
from analysis.report.book import Book
from analysis.report.chapter import Chapter
from analysis.report.template import QUARTO_CODE, TAG

# The `checksum` of each chapter whose cells are known to read only `Results`. A fork that edits
# the cells changes it, and Quarto then runs that chapter at every render.
OURS = {"anomaly": "d554e46e34ef", "curves": "476ab75db0ef", "ranking": "b2665d9e10d2"}
_CELL = re.compile(r"(?ms)^```\{python\}\n(.*?)\n```$")
_INLINE = re.compile(r"`\{python\} ([^`]+)`")
_START = f"""import gc, sys
gc.set_threshold(100_000)  # collecting as often as Python does adds a third to the drawing
sys.path.insert(0, {str(PACKAGE.parent)!r})  # this very package, though another be installed
import analysis
del sys.path[0]
import analysis.results, analysis.plots.curves"""
_DRAW = """```{python}
from analysis.display.pictures import draw_postponed
draw_postponed()
```"""


def checksum(chapter: Chapter) -> str:
    """Of a chapter's code, tags and settings for Quarto, but not of its prose."""
    code = [found[0] for found in re.finditer(f"{QUARTO_CODE.pattern}|{TAG.pattern}", chapter.text)]
    return hashlib.sha256(json.dumps([chapter.header, code]).encode()).hexdigest()[:12]


class Cells(ExitStack):
    """Ask for `notebooks()`, and then for `site_files()`. Leaving the `with` ends the kernel."""

    def __init__(self, book: Book, project: Path = PROJECT) -> None:
        super().__init__()
        self._found = found = book.found
        self._ours = [
            each
            for each in (book.listed or book.ours).values()
            if each in book.ours.values() and checksum(each) in OURS.values() and found.modelled
            # Quarto may be rendering an edited copy of the package's chapters.
            if cmp(each.path, project / "chapters" / each.path.name, shallow=False)
        ]
        # The cache is that of one study's data. This is all else that an output can depend on.
        self._key = repr([package_digest(), found.settings, self._ours])
        self._notebooks, self._files = (found.cache.read("cells") or {}).get(self._key, ({}, {}))
        # A kernel starts up while the statistics are computed.
        self._jupyter = self._start() if self._ours and not self._notebooks else None

    def _start(self) -> Any:
        from jupyter_client import AsyncKernelManager, kernelspec
        from jupyter_core.utils import run_sync
        from nbclient import NotebookClient
        from nbformat.v4 import new_notebook

        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="distractors-"))
        self._folder = Path(folder)
        write_files(self._folder, {HANDOVER: self._found.handover()})
        # With no folder of kernels to search, Jupyter takes this very Python.
        kernel = AsyncKernelManager(
            kernel_spec_manager=kernelspec.KernelSpecManager(kernel_dirs=[])
        )
        client = NotebookClient(
            new_notebook(),
            kernel,
            extra_arguments=["-c", _START, "--colors=nocolor"],
            record_timing=False,
            iopub_timeout=60,
            raise_on_iopub_timeout=True,  # or a late output would be left out
        )
        client.nb.metadata.kernelspec = {"language": "python"}
        client.start_new_kernel(
            cwd=folder,
            env=os.environ | {OUR_KERNEL: folder, "IPYTHONDIR": folder},
            stdout=DEVNULL,
            stderr=DEVNULL,
        )
        self.callback(run_sync(kernel.shutdown_kernel), now=True)
        return client

    def notebooks(self, chapters: Container[str]) -> Contents:
        """Ours among the chapters, executed, by their paths in the project. Nothing is drawn."""
        if self._jupyter:
            self.callback(self._jupyter.start_new_kernel_client().stop_channels)
            self._notebooks = {
                f"_build/pages/chapters/{each.name}.qmd.json": _run(self._jupyter, each.text)
                for each in self._ours
                if each.name in chapters
            }
        return self._notebooks

    def site_files(self) -> Contents:
        """The figures and the downloads that the cells showed. This draws them."""
        if self._jupyter:
            _run(self._jupyter, _DRAW)
            drawn = files_under(self._folder / SITE_FILES)
            self._files = {name: as_bytes(path) for name, path in drawn.items()}
            self._found.cache.write("cells", {self._key: (self._notebooks, self._files)})
        return self._files


def _run(client: Any, text: str) -> str:
    """A chapter as a notebook, with its outputs and its inline values."""
    from nbclient.exceptions import CellExecutionError, DeadKernelError
    from nbformat import v4

    client.nb.cells = [
        (v4.new_code_cell if place % 2 else v4.new_markdown_cell)(part, id=str(place))
        for place, part in enumerate(_CELL.split(text))
    ]
    try:
        for place, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, place)
            if inline := _INLINE.findall(cell.source):
                cell.metadata.user_expressions = [_value(client, each) for each in inline]
    except (CellExecutionError, DeadKernelError) as error:
        raise InputError(f"Jupyter could not run a chapter. It said:\n{error}") from error
    return v4.writes(client.nb)


def _value(client: Any, expression: str) -> dict:
    reply = client.wait_for_reply(client.kc.execute("", user_expressions={"it": expression}))
    result = reply["content"]["user_expressions"]["it"]
    if "evalue" in result:
        raise InputError(f"Jupyter could not work out {expression}: {result['evalue']}")
    return {"expression": expression, "result": result}
