"""Files with one row an answer."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.key import Key
from analysis.study.labels import counted, fold, plain_number, squash
from analysis.study.roles import find_classes, find_roles
from analysis.study.rows import version_column
from analysis.study.settings import MAX_ITEMS, Settings
from analysis.study.table import Table
from analysis.study.vocabulary import ITEM_HEADERS, RESPONSE_HEADERS


def long_columns(table: Table, settings: Settings) -> tuple[Column, Column] | None:
    """The columns of items and of responses, if the table has one row an answer."""
    stated = settings.columns
    if stated.item and stated.response:
        items = table.column(stated.item, "columns.item")
        return items, table.column(stated.response, "columns.response")
    found = [
        [column for column in table.columns if squash(column.header) in words]
        for words in (ITEM_HEADERS, RESPONSE_HEADERS)
    ]
    return (found[0][0], found[1][0]) if all(found) else None


def widen(
    table: Table, settings: Settings, key: Key | None, notes: list[str]
) -> tuple[Table, Settings]:
    """A row for each response set, and settings that name its id and wave columns.

    A table that has such rows already is returned as it is.
    """
    if long_columns(table, settings):
        table = table.take(table.filled_rows())
    if not (found := long_columns(table, settings)):
        return table, settings
    items, responses = found[0].relabel(plain_number), found[1]
    others = [column for column in table.columns if column not in found]
    ids, waves = find_roles(table, others, settings, notes, within=items)
    if ids is None:
        raise InputError(
            f"{table.source}: the file has one row an answer, but no column says whose. Name "
            "that column `id`, or set `id` in the study."
        )
    for column in (ids, items):
        if not (filled := column.where(bool)).all():
            raise InputError(
                f"{table.place(int(filled.argmin()))}: the cell under '{column.header}' is empty. "
                "Fill it in: every answer needs its student and its item."
            )
    owners = ids.relabel(plain_number).codes.astype(np.int64)
    if waves is not None:
        owners = owners * len(waves.labels) + waves.relabel(fold).codes
    sets = pd.factorize(owners)[0]
    _refuse_repeats(table, sets, items, ids)

    names = [name for name in items.labels if name in items.counts]
    if key is not None and not settings.columns.answer and len(names) > MAX_ITEMS:
        keyed = {fold(item) for item in key.answers}
        names = [name for name in names if fold(name) in keyed] or names
    if len(names) > MAX_ITEMS:
        raise InputError(
            f"{table.source}, column '{items.header}': {len(names):,} items, where the limit is "
            f"{MAX_ITEMS}. Keep the rows of one test."
        )
    first = np.unique(sets, return_index=True)[1]
    group = table.column(settings.group.column, "group.column") if settings.group else None
    classes = find_classes(table, others, settings)
    described = dict.fromkeys(filter(None, [ids, waves, group, classes, version_column(table)]))
    columns = [_spread(c, c.header, c.where(bool), sets, len(first)) for c in described]
    for name in names:
        rows = items.codes == items.labels.index(name)
        columns.append(_spread(responses, name, rows, sets, len(first)))
    notes.append(f"The file has one row an answer: {counted(len(table), 'row')} in all.")
    roles = {"id": ids.header, "wave": waves and waves.header}
    wide = Table(columns, table.lines[first], table.files.take(first))
    return wide, settings.model_copy(update=roles)


def _spread(column: Column, header: str, rows: NDArray, sets: NDArray, size: int) -> Column:
    codes = np.full(size, len(column.labels))
    codes[sets[rows]] = column.codes[rows]
    return Column.of(header, codes, [*column.labels, ""])


def _refuse_repeats(table: Table, sets: NDArray, items: Column, ids: Column) -> None:
    cells = sets * len(items.labels) + items.codes
    repeated = pd.Index(cells).duplicated()
    if repeated.any():
        row = int(repeated.argmax())
        first = table.lines[(cells == cells[row]).argmax()]
        raise InputError(
            f"{table.place(row)}: the id '{ids[row]}' has a repeated answer to item "
            f"'{items[row]}', first given in row {first}. Keep one, or set `wave` in the study "
            "to the column that tells them apart."
        )
