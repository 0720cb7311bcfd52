"""The `distractors` command. Each module here adds its own commands."""

import atexit
import gc
import io
import sys

# In the order in which --help lists them.
from analysis.cli import open_app, init, rank, report, archive, publish  # noqa: F401  # isort: skip
from analysis.cli import fairness, modules, score, classes, compare  # noqa: F401  # isort: skip
from analysis.cli.request import app
from analysis.errors import InputError


def main() -> None:
    atexit.register(gc.freeze)  # or Python spends half a second collecting garbage as it exits
    gc.set_threshold(100_000)  # collecting as often as Python does adds a fifth to drawing figures
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has "≥"
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit("\n".join([f"Error: {error}", *getattr(error, "__notes__", [])]))
