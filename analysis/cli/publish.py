"""`distractors publish`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from analysis.cli.request import app


@app.command()
def publish(
    reports: Annotated[
        list[Path] | None,
        Argument(metavar="[REPORT]...", help="Folders written by `distractors report`."),
    ] = None,
    out: Annotated[Path, Option(help="The folder to commit or deploy.")] = Path("published"),
) -> None:
    """Gather reports under an index page. Refuses scores, responses and any other file."""
    from analysis.publish import INDEX, publish

    folders = publish(reports or [], out)
    echo(f"{out / INDEX} lists {', '.join(folder.name for folder in folders)}.")
    echo(f"Read them as a stranger would, then commit {out} or put it on a web server.")
