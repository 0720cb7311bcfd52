"""`distractors archive`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option, echo

from analysis.cli.request import Request, analysing
from analysis.errors import InputError
from analysis.output import OutputFolder


@dataclass(frozen=True)
class ArchiveRequest(Request):
    check: Annotated[
        bool, Option("--check", help="Only check that the rows still give that archive.")
    ] = False


@analysing()
def archive(request: ArchiveRequest) -> None:
    """Write all the shareable results as CSV and JSON, from which anyone can rebuild the report."""
    if not request.check:
        OutputFolder(request.out, "archive", ["archive.json", "README.md"])
        request.results().archive(request.out)
        echo(f"Wrote {request.out}. It holds no student's row, and may be shared.")
    elif differing := request.results().differences_from(request.out):
        raise InputError(
            f"These rows do not give {request.out}. What differs: {', '.join(differing)}."
        )
    else:
        echo(f"These rows still give {request.out}.")
