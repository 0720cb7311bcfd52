"""From a file or a DataFrame to a table of data rows under their headers."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.delimited import read_delimited
from analysis.study.header import check_size
from analysis.study.labels import cell_text, counted, tidy
from analysis.study.settings import TablePlace
from analysis.study.table import Table
from analysis.study.vocabulary import SUMMARY_ROW_LABELS
from analysis.study.workbook import is_workbook, read_workbook

FOOT_ROWS = 3
FIGURE = re.compile(r"[-\d.,%/ ]*")


def read_table(path: Path, place: TablePlace, notes: list[str], holds: str = "responses") -> Table:
    """Empty rows between data rows stay, since each may be a student who answered nothing."""
    if is_workbook(path):
        grid, header_line = read_workbook(path, place.header_row, place.sheet, holds, notes)
    else:
        grid, header_line = read_delimited(path, place.header_row)
    header = int(np.searchsorted(grid.lines, header_line))
    table = replace(grid, columns=[replace(c, header=c[header]) for c in grid.columns])
    keep = (table.lines > header_line + place.skip_rows) & ~_repeats_header(table)
    keep[: _end_of_headers(table, header)] = False
    filled = np.flatnonzero(keep & table.filled_rows())
    summary = [row for row in filled[-FOOT_ROWS:] if _is_summary(table, row)]
    if summary:
        notes.append(f"Left out {counted(len(summary), 'summary row')} at the foot of the {holds}.")
        keep[summary] = False
        filled = filled[keep[filled]]
    if not len(filled):
        raise InputError(
            f"{path}: there are no rows below the header in row {header_line}. Check that the "
            "file was saved or exported whole."
        )
    keep[: filled[0]] = keep[filled[-1] + 1 :] = False
    table = table.take(keep)
    check_size(str(path), rows=len(table))
    return replace(table, columns=[c for c in table.columns if c.header or c.counts])


def frame_table(frame: pd.DataFrame, source: str) -> Table:
    """A named index counts as a column, and so does an index of text, which may label the key."""
    check_size(source, *frame.shape)
    if frame.empty:
        raise InputError(f"{source}: it is empty. Pass a row for each response set.")
    columns = [Column.from_values(_header(name), cells) for name, cells in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        header = "" if name is None else _header(name)
        wanted = name is not None or not pd.api.types.is_numeric_dtype(values)
        if wanted and header not in [column.header for column in columns]:
            columns.insert(level, Column.from_values(header, values.to_series()))
    return Table(columns, np.arange(1, len(frame) + 1), Column.constant("", source, len(frame)))


def _header(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return "_".join(filter(None, (tidy(cell_text(part)) for part in parts)))


def _end_of_headers(table: Table, header: int) -> int:
    """Survey exports add question text and then import ids, which would pass for answers."""
    for row in range(header + 1, min(header + 3, len(table))):
        if any(column[row].startswith('{"ImportId"') for column in table.columns):
            return row + 1
    return header + 1


def _repeats_header(table: Table) -> np.ndarray:
    """Files pasted one below the other bring their headers along."""
    # Under headers such as 1, 2, 3, a student's answers can spell the header by chance.
    repeats = np.full(len(table), any(len(header) > 1 for header in table.headers))
    for column in table.columns:
        repeats &= column.codes == column.labels.index(column.header)
    return repeats


def _is_summary(table: Table, row: int) -> bool:
    """A row such as `Overall average`, with nothing but figures after its label."""
    first, *others = [column for column in table.columns if column[row]]
    return (
        first[row].casefold().rstrip(":") in SUMMARY_ROW_LABELS
        and first.counts[first[row]] == 1
        and all(FIGURE.fullmatch(column[row]) for column in others)
    )
