"""Try a workbook in a process of its own.

Calamine sets memory aside for every cell up to the last. With a stray cell in a far corner, it
ends the whole process, with no message and no exception to catch.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path

from python_calamine import CalamineWorkbook

MOST_CELLS = 50_000_000
LEFT_TO_THE_READER = (0, 1)  # exit codes; 1 is an exception, which the reader will explain
TOO_LARGE = 2


@cache
def is_too_large(path: Path, modified: float) -> bool:
    """The time when it was `modified` makes a changed file be tried again."""
    trial = subprocess.run([sys.executable, "-P", __file__, path], capture_output=True)
    return trial.returncode not in LEFT_TO_THE_READER


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    ends = (book.get_sheet_by_name(name).end or (0, 0) for name in book.sheet_names)
    sys.exit(TOO_LARGE * any(rows * columns > MOST_CELLS for rows, columns in ends))
