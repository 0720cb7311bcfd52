"""`distractors app`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from analysis.cli.request import app
from analysis.errors import InputError


@app.command("app")
def open_app(
    study: Annotated[
        Path | None, Argument(exists=True, dir_okay=False, help="A study.yml to open.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
) -> None:
    """Open a page on this computer: drop in a file, see how it was read, and get the results."""
    if not find_spec("shiny"):
        raise InputError('The app needs Shiny. Install it with: pip install "shiny>=1.4"')
    from analysis.app.serve import serve

    serve(study, port, not no_browser)
