"""Before a render: fill in the chapters, and write all that Quarto and its kernels read."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from io import BytesIO
from itertools import groupby
from pathlib import Path
from zipfile import ZipFile

from analysis.display.quarto import HANDOVER, SITE_FILES, write_files
from analysis.errors import InputError
from analysis.paths import PROJECT, Contents, files_under
from analysis.plots.labels import one_line
from analysis.report import own
from analysis.report.book import Book
from analysis.report.cells import run_cells
from analysis.report.chapter import SUMMARY, Chapters
from analysis.report.template import QUARTO_CODE, TAG
from analysis.results import Results
from analysis.results.origin import study_at_hand


def project_files(book: Book, progress: bool = False) -> Contents:
    """The chapters and what Quarto reads beside them, by their paths in the project."""
    settings, inputs = book.found.settings, {}
    files: Contents = {}
    for name, page in book.pages(progress).items():
        chapter, path = book.chapters[name], f"chapters/{name}.qmd"
        if name == SUMMARY:
            path = "index.qmd"
        if name in book.ours and not own.HAS_CODE.search(page):
            # `theme/engine.js` hands Quarto this page in place of our template.
            files |= own.own_files(book, chapter, page, f"_build/pages/{path}.txt")
        elif chapter != book.ours.get(name) or TAG.search(QUARTO_CODE.sub("", chapter.text)):
            if name != SUMMARY:
                path = f"{own.FOLDER}/" + re.sub(r"\W", "-", name) + ".qmd"
            files |= own.own_files(book, chapter, page, path)
        inputs[name] = path  # any other is one of ours that Jupyter runs as it is
    sources = ["chapters/references.bib"]
    if bibliography := settings.bibliography:
        sources.append(f"_build/own{bibliography.suffix}")
        files[sources[-1]] = own.read(bibliography)
    metadata = {
        "book": _menu(book, inputs),
        "bibliography": sources,
        "reference-doc": "_build/reference.docx",
        # For `when-meta`, in the chapters that have no tags.
        "has": dict.fromkeys(book.chapters, True),
        "published": bool(settings.published),
        # `quarto preview` watches any file that the metadata names.
        "watched": [entry for entry in settings.chapters if entry.endswith(".qmd")],
    }
    notice = book.words.notice()
    cover = {
        "title": one_line(settings.title),
        "authors": [*map(one_line, settings.authors)],
        "notice": notice,
        "pages": [*inputs.values()],
    }
    return files | {
        "_build/study.yml": json.dumps(metadata),
        "_build/cover.json": json.dumps(cover),
        "_build/notice.html": notice and f'<p class="synthetic" role="note">{notice}</p>',
        "_build/reference.docx": _word_styles(notice),
    }


def prepare(book: Book, project: Path, progress: bool, ready: Callable) -> Contents:
    """Give `ready` the project's files, and then draw and return the site's."""
    chapters: Future[Chapters] = Future()
    handover = book.found.handover()
    with ThreadPoolExecutor() as thread:
        executed = thread.submit(run_cells, book, project, handover, chapters)
        try:
            chapters.set_result(book.chapters)  # this takes most of the statistics
        finally:
            chapters.cancel()  # after an error, the kernel is not left waiting
        files = project_files(book, progress)
    notebooks, shown = executed.result()
    ready({**files, **notebooks, HANDOVER: handover})
    if progress:
        print("Drawing the figures, and rendering...", file=sys.stderr)
    book.shown += shown
    return book.site_files()


def _menu(book: Book, inputs: dict[str, str]) -> dict[str, list]:
    """The chapters in order. Unless the study lists its own, they are grouped by reader."""
    menu: dict[str, list] = defaultdict(list)  # an empty list of appendices would get a heading
    for (appendix, reader), run in groupby(
        book.chapters.values(), lambda each: (each.appendix, each.audience)
    ):
        paths: list = [inputs[chapter.name] for chapter in run]
        grouped = reader and not book.listed
        menu["appendices" if appendix else "chapters"] += (
            [{"part": reader, "chapters": paths}] if grouped else paths
        )
    return menu


def _word_styles(notice: str) -> bytes:
    """The theme's reference document, with the notice in its footer."""
    with (
        ZipFile(PROJECT / "chapters/theme/reference.docx") as theme,
        ZipFile(copy := BytesIO(), "w") as new,
    ):
        for part in theme.infolist():
            new.writestr(part, theme.read(part).replace(b"STUDYNOTICE", notice.encode()))
    return copy.getvalue()


def main() -> None:
    """Quarto's pre-render step, in a fork."""
    files: Contents = {}
    try:
        book = Book(Results(study_at_hand()))
        drawn = prepare(book, Path(), "QUARTO_PROJECT_RENDER_ALL" in os.environ, files.update)
    except InputError as error:
        sys.exit(f"Error: {error}")
    if "index.qmd" in files:
        sys.exit("Error: In a fork the summary cannot have cells. Move them to a chapter.")
    files |= {f"{SITE_FILES}/{path}": content for path, content in drawn.items()}
    # What an earlier study left here must not reach this one's site.
    for folder in (SITE_FILES, "_build/pages", own.FOLDER):
        for name, path in files_under(Path(folder)).items():
            if f"{folder}/{name}" not in files:
                path.unlink()
    write_files(Path(), files)
