"""`distractors init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from analysis.cli.request import app
from analysis.errors import InputError
from analysis.study import load_study, write_study_file


@app.command()
def init(
    responses: Annotated[Path, Argument(help="A file of responses.")],
    key: Annotated[Path | None, Option(help="A file with the columns item and key.")] = None,
    out: Annotated[
        Path | None, Option(help="The file to write; study.yml beside the responses by default.")
    ] = None,
) -> None:
    """Look at a file of responses, and write a commented study.yml to edit."""
    echo(f"Wrote {(path := write_study_file(responses, key, out))}")
    try:
        study = load_study(path)
    except InputError as error:
        notes = getattr(error, "__notes__", [])
        echo("\n".join([f"Edit it before you run it. {error}", *notes]))
    else:
        echo(f"It reads {len(study):,} response sets and {len(study.items)} items.")
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("# CHECK"):
            echo(line.removeprefix("# "))
