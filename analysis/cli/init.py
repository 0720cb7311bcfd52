"""`distractors init`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from analysis.cli.request import app
from analysis.study import write_study_file


@app.command()
def init(
    responses: Annotated[Path, Argument(help="A file of responses.")],
    key: Annotated[Path | None, Option(help="A file with the columns item and key.")] = None,
    out: Annotated[
        Path | None, Option(help="The file to write; study.yml beside the responses by default.")
    ] = None,
) -> None:
    """Look at a file of responses, and write a commented study.yml to edit."""
    typer.echo(f"Wrote {write_study_file(responses, key, out)}")
