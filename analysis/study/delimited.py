"""Reading text separated by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.header import TOP_ROWS, check_size, find_header
from analysis.study.labels import tidy
from analysis.study.table import Table
from analysis.study.text import read_text

DELIMITERS = ",;\t|"
SAMPLE_BYTES = 2_000_000
BARE_LINE = "\x1f"  # marks a line with nothing on it, which pandas would read like `,,,`
QUOTING_REMEDY = 'Put quotes (") around each cell that holds the separator, and close every quote.'


def read_delimited(path: Path, header_row: int | None) -> tuple[Table, int]:
    """Every row that has anything on it, without headers, and the line that holds the header."""
    data = read_text(path).encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.rstrip(b"\n\x1a")  # old scanner software ends a file with Ctrl-Z
    check_size(str(path), rows=data.count(b"\n") - TOP_ROWS)
    sample = data[:SAMPLE_BYTES].decode(errors="ignore")
    tops = {delimiter: _top_rows(sample, delimiter, path) for delimiter in DELIMITERS}
    delimiter = max(tops, key=lambda candidate: _regularity(tops[candidate]))
    top = tops[delimiter]
    width = max(map(len, top), default=0)
    check_size(str(path), columns=width)
    header = find_header(top, header_row, str(path))
    if len(top[header]) < 2:
        raise InputError(
            f"{path}, row {header + 1}: found only one column. Save the table as CSV, with "
            "commas, semicolons or tabs between its cells, or as .xlsx."
        )

    for _ in range(2):  # replacements cannot overlap, so a run of bare lines takes two passes
        data = data.replace(b"\n\n", f"\n{BARE_LINE}\n".encode())
    frame = _parse(data, delimiter, width + 1, path)
    columns = [Column.from_values("", cells) for _, cells in frame.items()]
    lines = np.arange(1, len(frame) + 1)
    table = Table(columns, lines, Column.constant("", str(path), len(frame)))
    _refuse_long_rows(table, header, len(top[header]))
    spaces = [label for label in frame[0].cat.categories if label and not tidy(label)]
    bare = frame[0].isin(spaces).to_numpy() & ~table.filled_rows()
    return table.take(~bare), header + 1


def _top_rows(sample: str, delimiter: str, path: Path) -> list[list[str]]:
    rows = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    top: list[list[str]] = []
    try:
        top.extend(islice(rows, TOP_ROWS))
    except csv.Error:
        if len(top) < 2 and delimiter == DELIMITERS[0] and not set(sample) & set(DELIMITERS):
            raise InputError(f"{path}: this is not a table. Save it as CSV or .xlsx.") from None
    return top


def _regularity(top: list[list[str]]) -> tuple[bool, int, int]:
    """The true separator cuts most rows into one number of cells."""
    widths = Counter(len(row) for row in top if len(row) > 1)
    width, rows = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    return (width > 2 and widths.total() * 2 > sum(map(bool, top)), rows, width)


def _parse(data: bytes, delimiter: str, width: int, path: Path) -> pd.DataFrame:
    # pandas takes its width from the first line, which may be a short title: so supply one.
    ruler = delimiter.join(map(str, range(width))).encode() + b"\n"
    try:
        return pd.read_csv(
            io.BytesIO(ruler + data),
            sep=delimiter,
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).rename(columns=int)
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+)", str(error)):
            problem = f", row {int(found[1]) - 1}: more cells than the header has"
        elif found := re.search(r"starting at row (\d+)", str(error)):
            problem = f", row {found[1]}: a quote opens and never closes"
        else:
            problem = ": the rows cannot be told apart"
        raise InputError(f"{path}{problem}. {QUOTING_REMEDY}") from None


def _refuse_long_rows(table: Table, header: int, width: int) -> None:
    """One separator too many moves every later answer to the wrong item."""
    for column in table.columns[width:]:
        rows = np.flatnonzero(column.where(bool)[header:])
        if len(rows):
            raise InputError(
                f"{table.place(header + rows[0])}: more cells than the {width} of the header in "
                f"row {header + 1}. Give every column a name. {QUOTING_REMEDY}"
            )
