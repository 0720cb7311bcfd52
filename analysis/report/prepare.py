"""Before a render: fill in the chapters, and write all that Quarto and the templates read."""

import json
import os
import re
import sys
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from analysis.errors import InputError
from analysis.paths import PROJECT
from analysis.plots.labels import one_line
from analysis.ranking.resample import Running
from analysis.report.book import Book
from analysis.report.chapter import SUMMARY
from analysis.report.findings import Findings
from analysis.study import load_study

_PICTURE = re.compile(r"(!\[[^\]]*\]\()(?!<?\w\w+:)<?([^)>\"]*[^)>\"\s])>?")


def project_files(book: Book, progress: bool = False) -> dict[str, str | bytes]:
    """All but the figures, by their paths in the project."""
    settings, inputs = book.found.settings, {}
    files: dict[str, str | bytes] = {}

    def copied(path: Path, target: str) -> str:
        try:
            files[target] = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        return target

    def picture(found: re.Match) -> str:
        path = book.chapters[name].path.parent / found[2]
        return f"{found[1]}/{copied(path, f'chapters/own/picture-{len(files)}{path.suffix}')}"

    for name, page in book.pages(progress).items():
        inputs[name] = "index.qmd" if name == SUMMARY else f"chapters/{name}.qmd"
        if name not in book.ours:  # Quarto wants a file in the project for each page
            inputs[name] = "chapters/own/" + re.sub(r"\W", "-", name) + ".qmd"
            files[inputs[name]] = ""
        files[f"_build/pages/{inputs[name]}.txt"] = _PICTURE.sub(picture, page)
    places = {
        part: [inputs[name] for name, each in book.chapters.items() if each.appendix == is_appendix]
        for part, is_appendix in (("chapters", False), ("appendices", True))
    }
    sources = ["chapters/references.bib"]
    if path := settings.bibliography:
        sources.append(copied(path, f"_build/own{path.suffix}"))
    own = [str(each.path) for each in book.listed.values() if each not in book.ours.values()]
    metadata = {
        "book": places,
        "bibliography": sources,
        "reference-doc": "_build/reference.docx",
        "watched": own,  # `quarto preview` watches any file that the metadata names
    }
    notice = book.words.notice()
    cover = {"title": one_line(settings.title), "authors": [*map(one_line, settings.authors)]}
    return files | {
        "_build/study.yml": json.dumps(metadata),
        "_build/cover.json": json.dumps(cover | {"notice": notice}),
        "_build/notice.html": notice and f'<p class="synthetic" role="note">{notice}</p>',
        "_build/reference.docx": _word_styles(notice),
        "_build/parts.json": json.dumps(book.language.parts),
        **{f"_build/site/{path}": content for path, content in book.files.items()},
    }


def _word_styles(notice: str) -> bytes:
    """The theme's reference document, with the notice in its footer."""
    with (
        ZipFile(PROJECT / "chapters/theme/reference.docx") as theme,
        ZipFile(copy := BytesIO(), "w") as new,
    ):
        for part in theme.infolist():
            new.writestr(part, theme.read(part).replace(b"STUDYNOTICE", notice.encode()))
    return copy.getvalue()


def figure_files(book: Book) -> dict[str, bytes]:
    return {
        f"figures/{name}.{kind}": content
        for name, draw in book.plots.items()
        for kind, content in draw().items()
    }


def write_files(project: Path, files: Mapping[str, str | bytes]) -> None:
    """Remove what the last render wrote and this does not. Touch nothing that is as it was."""
    record = project / "_build/written.json"
    for stale in set(json.loads(record.read_bytes()) if record.exists() else []) - set(files):
        (project / stale).unlink(missing_ok=True)
    for name, content in {**files, "_build/written.json": json.dumps(list(files))}.items():
        path, content = project / name, content.encode() if isinstance(content, str) else content
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def main(study: str) -> None:
    try:
        book = Book(Findings(load_study(study), Running()))
        files = project_files(book, progress="QUARTO_PROJECT_RENDER_ALL" in os.environ)
        write_files(Path(), files | figure_files(book))
    except InputError as error:
        sys.exit(f"Error: {error}")
