"""Run the cells of our own chapters in Jupyter, once for all formats, and keep their outputs.

Quarto would start a kernel for each chapter in each format. It still does for an author's cells,
which may read any file and show any output. Ours read only `Results`, and each of their outputs
serves every format. `theme/engine.js` hands Quarto the executed notebooks, and their figures are
drawn afterwards, while Quarto makes the site.
"""

import hashlib
import json
import os
import pickle
import re
from concurrent.futures import Future
from filecmp import cmp
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

from analysis.display.quarto import HANDOVER, OUR_KERNEL, SHOWN, write_files
from analysis.errors import InputError
from analysis.paths import PACKAGE, Contents, package_digest
from analysis.report.book import Book
from analysis.report.chapter import Chapter, Chapters
from analysis.report.template import QUARTO_CODE, TAG

Outputs = tuple[Contents, list]  # notebooks, by their paths in the project; tables and figures
# The `checksum` of each chapter whose cells are known to read only `Results`. A fork that edits
# the cells changes it, and Quarto then runs that chapter at every render.
OURS = {"anomaly": "d554e46e34ef", "curves": "476ab75db0ef", "ranking": "b2665d9e10d2"}
_CELL = re.compile(r"(?ms)^```\{python\}\n(.*?)\n```$")
_INLINE = re.compile(r"`\{python\} ([^`]+)`")
_START = f"""import gc, sys
gc.set_threshold(100_000)  # collecting as often as Python does slows the imports
sys.path.insert(0, {str(PACKAGE.parent)!r})  # this very package, though another be installed
import analysis
del sys.path[0]
import analysis.results, analysis.plots.curves"""


def checksum(chapter: Chapter) -> str:
    """Of a chapter's code, tags and settings for Quarto, but not of its prose."""
    code = [found[0] for found in re.finditer(f"{QUARTO_CODE.pattern}|{TAG.pattern}", chapter.text)]
    return hashlib.sha256(json.dumps([chapter.header, code]).encode()).hexdigest()[:12]


def run_cells(book: Book, project: Path, handover: bytes, wanted: Future[Chapters]) -> Outputs:
    """Run ours among the `wanted` chapters. A kernel starts up before those are known."""
    found = book.found
    ours = [
        each
        for each in (book.listed or book.ours).values()
        if each in book.ours.values() and checksum(each) in OURS.values() and found.modelled
        # Quarto may be rendering an edited copy of the package's chapters.
        if cmp(each.path, project / "chapters" / each.path.name, shallow=False)
    ]
    if not ours:
        return {}, []
    # The cache is that of one study's data. This is all else that an output can depend on.
    key = repr([package_digest(), found.settings, ours])
    kept = found.cache.read("cells") or {}
    if key not in kept:
        kept = {key: _in_jupyter(handover, ours, wanted)}
        found.cache.write("cells", kept)
    return kept[key]


def _in_jupyter(handover: bytes, chapters: list[Chapter], wanted: Future[Chapters]) -> Outputs:
    from jupyter_client import AsyncKernelManager, kernelspec
    from nbclient import NotebookClient
    from nbformat.v4 import new_notebook

    client = NotebookClient(
        new_notebook(),
        # With no folder of kernels to search, Jupyter takes this very Python.
        AsyncKernelManager(kernel_spec_manager=kernelspec.KernelSpecManager(kernel_dirs=[])),
        extra_arguments=["-c", _START, "--colors=nocolor"],
        record_timing=False,
        iopub_timeout=60,
        raise_on_iopub_timeout=True,  # or a late output would be left out
        shutdown_kernel="immediate",
    )
    client.nb.metadata.kernelspec = {"language": "python"}
    with TemporaryDirectory(prefix="distractors-") as folder:
        write_files(Path(folder), {HANDOVER: handover})
        variables = os.environ | {OUR_KERNEL: folder, "IPYTHONDIR": folder}
        with client.setup_kernel(
            cwd=folder, env=variables, stdout=DEVNULL, stderr=DEVNULL, cleanup_kc=True
        ):
            notebooks: Contents = {
                f"_build/pages/chapters/{each.name}.qmd.json": _run(client, each.text)
                for each in chapters
                if each.name in wanted.result()
            }
        shown = [pickle.loads(path.read_bytes()) for path in Path(folder).glob(f"*{SHOWN}")]
    return notebooks, shown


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
