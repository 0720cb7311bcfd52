"""The `distractors` command. Each module here adds its own commands."""

import atexit
import gc
import io
import sys
from importlib import import_module

from analysis.cli.request import app
from analysis.errors import InputError

# In the order in which --help lists them.
for _module in [
    "open_app",
    "init",
    "rank",
    "report",
    "archive",
    "publish",
    "fairness",
    "modules",
    "score",
    "classes",
    "compare",
]:
    import_module(f"{__name__}.{_module}")


def main() -> None:
    atexit.register(gc.freeze)  # or Python spends half a second collecting garbage as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has "≥"
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit("\n".join([f"Error: {error}", *getattr(error, "__notes__", [])]))
