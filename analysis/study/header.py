"""Finding the header among the first rows of a file, and refusing tables that are too large."""

from collections.abc import Sequence

from analysis.errors import InputError
from analysis.study.labels import squash
from analysis.study.settings import MAX_COLUMNS, MAX_ROWS
from analysis.study.vocabulary import ITEM_HEADERS, KEY_HEADERS, RESPONSE_HEADERS

TOP_ROWS = 100  # titles and notes above the header fit in these


def find_header(top: Sequence[Sequence[str]], header_row: int | None, source: str) -> int:
    """The header's position: the stated one, or the first row that is about as full as any."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    if not any(filled):
        raise InputError(f"{source}: the file is empty. Check that it was saved or exported whole.")
    if header_row is not None:
        if header_row > len(top) or not filled[header_row - 1]:
            raise InputError(
                f"{source}, row {header_row}: `table.header_row` names this row, but it is empty. "
                "Give the row that holds the column names."
            )
        return header_row - 1
    for position, row in enumerate(top):
        words = {squash(cell) for cell in row}
        if words & ITEM_HEADERS and words & (KEY_HEADERS | RESPONSE_HEADERS):
            return position
    return next(position for position, n in enumerate(filled) if 3 * n > 2 * max(filled))


def check_size(source: str, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{source}: more rows than the limit of {MAX_ROWS:,}. Analyse a random sample of "
            "the students."
        )
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: {columns:,} columns, where the limit is {MAX_COLUMNS:,}. The file needs "
            "a row for each student and a column for each item; remove other columns."
        )
