"""Where a table, a figure or a piece of text is being shown: in Jupyter, Quarto or the report."""

import os
import pickle
from pathlib import Path
from typing import Any

from analysis.paths import Files, as_bytes

HANDOVER = "_build/results.pickle"  # in the report's project
SITE_FILES = "_build/site"  # what is there is copied to the site
OUR_KERNEL = "DISTRACTORS_KERNEL"  # a variable that names the folder of `report/cells.py`'s kernel
SHOWN = ".shown"  # ends the name of each table and figure that it leaves there


def in_quarto() -> bool:
    """Whether this process is a kernel that Quarto started."""
    return "QUARTO_FIG_FORMAT" in os.environ


def book_folder() -> Path | None:
    """The report's project, if this is the kernel of one of its chapters."""
    if OUR_KERNEL in os.environ:
        return Path(os.environ[OUR_KERNEL])
    if not (in_quarto() and "QUARTO_PROJECT_DIR" in os.environ):
        return None
    project = Path(os.environ["QUARTO_PROJECT_DIR"]).resolve()
    chapters = project, project / "chapters", project / "chapters/own"
    is_chapter = Path(os.environ["QUARTO_DOCUMENT_PATH"]).resolve() in chapters
    return project if is_chapter and (project / HANDOVER).is_file() else None


def raw_blocks(html: str, typst: str = "", word: str = "") -> str:
    """One thing for each of the report's formats: see `theme/formats.lua`. `word` is Markdown."""
    blocks = {"site": html, "typst": typst, "word": word}
    return "".join(
        f"\n\n````{{={kind}}}\n{text}\n````\n\n" for kind, text in blocks.items() if text
    )


def cell_output(shown: Any, book: Path) -> dict[str, str]:
    """Of a table or figure in a chapter. Our own kernel leaves its files to be made later."""
    if OUR_KERNEL in os.environ:
        write_files(book, {shown.name + SHOWN: pickle.dumps(shown)})
    else:
        write_files(book / SITE_FILES, shown.site_files())
    return {"text/markdown": shown.for_report()}


def write_files(folder: Path, files: Files) -> None:
    """A file that is as it was is not touched, since a preview would take that for a change."""
    for name, content in files.items():
        path, content = folder / name, as_bytes(content)
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
