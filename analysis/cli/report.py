"""`distractors report`, and the commands for writing its chapters."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import analysis
from analysis.cli.request import Request, analysing, app
from analysis.errors import InputError
from analysis.study import read_settings

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="A study.yml.")]


@dataclass(frozen=True)
class ReportRequest(Request):
    format: Annotated[
        list[str] | None,
        Option(metavar="html|pdf|docx", help="May be repeated; html and pdf by default."),
    ] = None


@analysing()
def report(request: ReportRequest) -> None:
    """Write the report as a site (index.html) and a PDF (report.pdf), or for Word. Needs Quarto."""
    formats = request.format or ["html", "pdf"]
    first = analysis.write_report(request.results(), request.out, formats=formats)
    echo(f"Open {first}")


@analysing()
def manuscript(request: Request) -> None:
    """Write a short Quarto article and its supplement, with live results, for you to finish."""
    from analysis.report.manuscript import write_manuscript

    if (request.out / "paper.qmd").exists():
        raise InputError(
            f"{request.out / 'paper.qmd'} exists, and may hold your work. Give another --out."
        )
    results = request.results()
    paper = write_manuscript(
        results, request.out, None if request.source.is_dir() else request.reading()
    )
    command = shlex.join(["quarto", "render", str(request.out)])
    echo(f"Wrote {paper} and its supplement, which are now yours. Render them with: {command}")


@app.command()
def copy_chapter(study: StudyFile, name: Annotated[str, Argument(help="Such as method.")]) -> None:
    """Copy one of the report's chapters beside a study, to be edited."""
    from analysis.report import chapter

    listed = [Path(entry).name for entry in read_settings(study).chapters]
    copy = chapter.copy_chapter(name, study.parent)
    entries = [copy.name if entry == name else entry for entry in listed or chapter.usual_names()]
    line = ", ".join(dict.fromkeys([*entries, copy.name]))
    echo(f"Wrote {copy}. To use it, give {study} this line:\n\nchapters: [{line}]")


@app.command()
def show_chapter(
    study: StudyFile,
    names: Annotated[list[str], Argument(help="Such as summary, or discussion.qmd.")],
) -> None:
    """Print chapters' text and tables. It needs no Quarto, so it runs no cells."""
    from analysis.report.book import Book

    book = Book(analysis.Results(study))
    for name in names:
        echo(book.text(name))
