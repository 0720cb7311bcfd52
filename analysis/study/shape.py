"""Step 3 begins: a grid becomes a table of data rows under their headers, as `table` states."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study import vocabulary as words
from analysis.study.files import BARE_LINE, QUOTING, Grid, check_size, read_grid
from analysis.study.labels import fold, folded, listing, tidy
from analysis.study.settings import Settings, TablePlace
from analysis.study.table import Column, Mask, Table

FOOT_ROWS = 3
FIGURE = re.compile(r"[-\d.,%/ ]*")


def shape(grid: Grid, place: TablePlace, key_row: Collection[str] = ()) -> Table:
    """Empty rows between data rows stay, since each may be a student who answered nothing."""
    table: Table = grid
    line = place.header_row or 0
    header = line - int(table.lines[0])  # -1 where there is none
    if header >= len(grid.top) or (header >= 0 and not any(grid.top[header])):
        raise InputError(
            f"{table.source}, row {line}: `table.header_row` names this row, but it is empty. "
            "Give the row that holds the column names."
        )
    headers = grid.top[header] if header >= 0 else [""] * len(table.columns)
    names = [*place.names, *headers[len(place.names) :]]
    keep = table.lines > line + place.skip_rows
    keep &= ~_repeats(table, headers, keep)
    for at in range(header):
        keep[at] = starts_as_key(grid.top[at], key_row) and sum(map(bool, grid.top[at])) > 2
    for column in grid.columns[len(names) :]:
        # One separator too many moves every later answer to the wrong item.
        if (extra := keep & column.where(tidy)).any():
            raise InputError(
                f"{table.place(extra.argmax())}: more cells than the {len(names)} of the "
                f"header in row {line}. Give every column a name. {QUOTING}"
            )
    # Surveys put the questions' wording in the first row that is skipped below the header.
    below = next(filter(any, grid.top[header + 1 :][: place.skip_rows]), []) if header >= 0 else []
    columns = []
    for n, (column, name) in enumerate(zip(table.columns, names, strict=False)):
        if name not in place.coded and place.value_labels is not False:
            column = column.renamed(grid.value_labels.get(name, {}))
        caption = column.caption or "".join(below[n : n + 1])
        columns.append(replace(column, header=name, caption=caption))
    bare = table.columns[0].holds(BARE_LINE)
    if table.lines[0]:  # a file, whose rows pandas numbers from below the header
        table = replace(table, index=pd.Index(np.cumsum((table.lines > line) & ~bare) - 1))
    table = _split(replace(table, columns=columns).take(keep & ~bare), place)
    table = replace(table, columns=[column.relabel(tidy) for column in table.columns])
    table = _transposed(table, grid.top[:header]) if place.across else _trimmed(table)
    return replace(table, columns=[c for c in table.columns if c.header or c.counts])


def starts_as_key(row: list[str], labels: Collection[str]) -> bool:
    return fold(next(filter(None, row), "")) in folded(labels)


def read_rows(
    path: Path, settings: Settings, holds: str, needed: list[str], optional: list[str]
) -> list[tuple[str, list[str]]]:
    """For a small file of a fixed form: each row's place, and its cells under these headers."""
    grid = read_grid(path, TablePlace(), settings.encoding, holds)
    line = next((n for n, row in enumerate(grid.top, start=1) if folded(row) >= set(needed)), 1)
    table = shape(grid, TablePlace(header_row=line))
    if not (all(map(table.named, needed)) and any(map(table.named, optional))):
        raise InputError(
            f"{path}: its columns are {listing(table.headers)}. Make its first row "
            f"`{','.join(needed + optional)}`."
        )
    columns = list(map(table.named, needed + optional))
    return [
        (table.place(row), [found[0][row] if found else "" for found in columns])
        for row in np.flatnonzero(table.filled_rows())
    ]


def selected(table: Table, select: Mapping[str, list[str]], key_row: list[str]) -> Table:
    """The rows with the stated values. A key's row that has no value belongs to them all."""
    keep = np.ones(len(table), dtype=bool)
    for name, values in select.items():
        column = table.column(name, "select")
        chosen = column.relabel(fold).among(folded(values))
        if not (keep & chosen).any():
            raise InputError(
                f"{table.source}, column '{name}': `select` leaves no row. Choose among "
                f"{listing(column.take(keep).distinct)}."
            )
        keep &= chosen | (table.labelled(key_row)[1] & ~column.filled)
    return table.take(keep)


def _repeats(table: Table, headers: list[str], below: Mask) -> Mask:
    """Files pasted one below the other bring their headers along."""
    # Under headers such as 1, 2, 3, a student's answers can spell the header by chance.
    rows = below & any(len(header) > 1 for header in headers)
    # From the right, so that the ids, which are slowest to compare, are seldom reached.
    for column, header in [*zip(table.columns, headers, strict=False)][::-1]:
        if rows.any():
            rows &= column.relabel(tidy).holds(header)
    return rows


def _split(table: Table, place: TablePlace) -> Table:
    """A column for each character, where a space keeps the place of a blank."""
    columns = list(table.columns)
    for name, ending in zip(place.split, ("", " key"), strict=False):
        columns.remove(strings := table.column(name, "table.split"))
        written = list(filter(None, (label.rstrip(" *._-?") for label in strings.counts)))
        start = min((len(label) - len(label.lstrip()) for label in written), default=0)
        check_size(table.source, items=(length := max(map(len, written), default=0) - start))
        if 0 < len(place.items) < length:
            raise InputError(
                f"{table.source}, column '{name}': {length} characters for {len(place.items)} "
                "items. Line the strings up, or name every character under `table.items`."
            )
        items = [*place.items, *(f"Q{n + 1}" for n in range(len(place.items), length))]
        columns += [
            replace(strings.relabel(itemgetter(slice(at, at + 1))), header=item + ending)
            for at, item in enumerate(items, start)
        ]
    return replace(table, columns=columns)


def _trimmed(table: Table) -> Table:
    """Without empty rows at either end, or a last row such as `Overall average`."""
    filled = table.filled_rows()
    summary = [row for row in np.flatnonzero(filled)[-FOOT_ROWS:] if _is_summary(table, row)]
    table.note_left_out(len(summary), "of totals or averages at the foot")
    filled[summary] = False
    if not len(rows := np.flatnonzero(filled)):
        raise InputError(
            f"{table.source}: there are no rows below the header. Check that "
            "the file was saved or exported whole."
        )
    filled[rows[0] : rows[-1]] = True
    filled[summary] = False
    return table.take(filled)


def _is_summary(table: Table, row: int) -> bool:
    """A label and then figures, where the label says so or the figures are means unlike any row."""
    first, *others = [column for column in table.columns if column[row]]
    means = sum(bool(re.search(r"%|[.,]0*[1-9]", c[row])) and c.counts[c[row]] == 1 for c in others)
    named = first[row].casefold().rstrip(":") in words.SUMMARY_ROW_LABELS
    return (
        (named or (len(table) > 10 and means > max(2, len(table.columns) / 2)))
        and first.counts[first[row]] == 1
        and all(FIGURE.fullmatch(column[row]) for column in others)
    )


def _transposed(table: Table, above: list[list[str]]) -> Table:
    """Students across become students down. A column with no name is no student."""
    table = table.take(table.filled_rows())
    check_size(table.source, columns=len(table))
    ids, students = [], {}
    for number, column in enumerate(table.columns[1:], start=1):
        name = column.header or next((r[number] for r in above[::-1] if any(r[number:][:1])), "")
        is_key = words.is_key(name) or words.is_response(column.header)
        if is_key or (column.header and not words.is_about_an_item(name)):
            ids.append("key" if is_key else name)
            students[number + 1] = column
    rows = np.arange(len(ids))
    columns = [Column.of("id", rows, ids)] + [
        Column.of(table.columns[0][item], rows, [student[item] for student in students.values()])
        for item in range(len(table))
    ]
    table.notes.append("The file has a row for each item and a column for each student.")
    files = Column.constant("", table.source, len(rows))
    return Table(columns, np.array(list(students)), pd.Index(ids), files, table.notes, "column")
