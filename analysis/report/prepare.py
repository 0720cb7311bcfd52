"""Before a render: fill in the chapters, and write all that Quarto and its kernels read."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import groupby
from pathlib import Path
from zipfile import ZipFile

from analysis.display.quarto import HANDOVER, SITE_FILES, write_files
from analysis.errors import InputError
from analysis.output import Content
from analysis.paths import PROJECT
from analysis.plots.labels import one_line
from analysis.report import own
from analysis.report.book import Book
from analysis.report.cells import Cells
from analysis.report.chapter import SUMMARY
from analysis.report.template import QUARTO_CODE
from analysis.results import Results
from analysis.results.origin import study_at_hand


def project_files(book: Book, progress: bool = False) -> dict[str, Content]:
    """All but the site's figures and downloads, by their paths in the project."""
    settings, inputs = book.found.settings, {}
    files: dict[str, Content] = {}
    for name, page in book.pages(progress).items():
        chapter, has_code = book.chapters[name], own.HAS_CODE.search(page)
        inputs[name] = "index.qmd" if name == SUMMARY else f"chapters/{name}.qmd"
        is_ours = chapter == book.ours.get(name)
        if is_ours and has_code and not re.search(r"\{[{%]", QUARTO_CODE.sub("", chapter.text)):
            continue  # Jupyter runs the file as it is
        if name != SUMMARY and (has_code or name not in book.ours):
            inputs[name] = f"{own.FOLDER}/" + re.sub(r"\W", "-", name) + ".qmd"
        # `theme/engine.js` hands Quarto a page in place of our template, unless it has cells.
        stands_in = not (has_code or inputs[name].startswith(own.FOLDER))
        target = f"_build/pages/{inputs[name]}.txt" if stands_in else inputs[name]
        files |= own.own_files(book, chapter, page, target)
    sources = ["chapters/references.bib"]
    if path := settings.bibliography:
        sources.append(f"_build/own{path.suffix}")
        files[sources[-1]] = own.read(path)
    metadata = {
        "book": _menu(book, inputs),
        "bibliography": sources,
        "reference-doc": "_build/reference.docx",
        # For `when-meta`, in the chapters that have no tags.
        "has": dict.fromkeys(book.chapters, True),
        "published": bool(settings.published),
        # `quarto preview` watches any file that the metadata names.
        "watched": [
            str(each.path) for each in book.listed.values() if each not in book.ours.values()
        ],
    }
    notice = book.words.notice()
    cover = {"title": one_line(settings.title), "authors": [*map(one_line, settings.authors)]}
    return files | {
        "_build/study.yml": json.dumps(metadata),
        "_build/cover.json": json.dumps(cover | {"notice": notice, "pages": [*inputs.values()]}),
        "_build/notice.html": notice and f'<p class="synthetic" role="note">{notice}</p>',
        "_build/reference.docx": _word_styles(notice),
        HANDOVER: book.found.handover(),
    }


def filled_and_run(book: Book, cells: Cells, progress: bool) -> dict[str, Content]:
    """`project_files`, and the notebooks, which the kernel runs in the meantime."""
    with ThreadPoolExecutor() as thread:
        notebooks = thread.submit(cells.notebooks, book.chapters)
        return project_files(book, progress) | notebooks.result()


def _menu(book: Book, inputs: dict[str, str]) -> dict[str, list]:
    """The chapters in order. Unless the study lists its own, they are grouped by reader."""
    menu: dict[str, list] = {"chapters": [], "appendices": []}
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
    try:
        book = Book(Results(study_at_hand()))
        with Cells(book, Path()) as cells:
            files = filled_and_run(book, cells, "QUARTO_PROJECT_RENDER_ALL" in os.environ)
            if "index.qmd" in files:
                raise InputError("In a fork the summary cannot have cells. Move them to a chapter.")
            drawn = book.site_files() | cells.site_files()
        files |= {f"{SITE_FILES}/{path}": content for path, content in drawn.items()}
    except InputError as error:
        sys.exit(f"Error: {error}")
    # What an earlier study left here must not reach this one's site.
    for folder in (SITE_FILES, "_build/pages", own.FOLDER):
        for path in Path(folder).rglob("*"):
            if path.is_file() and path.as_posix() not in files:
                path.unlink()
    write_files(Path(), files)
