"""The rows of a study: its files one below the other, and those of them that it selects."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.labels import counted, fold, listing, natural, squash
from analysis.study.reading import frame_table, read_table
from analysis.study.settings import Settings
from analysis.study.table import Table, stack_tables
from analysis.study.vocabulary import KEY_ROW_LABELS, VERSION_HEADERS

FILE_WAVE = "(wave of the file)"  # the header of the column that says which file a row is from
MAX_KEY_ROWS = 12


def read_rows(settings: Settings, frame: pd.DataFrame | None, notes: list[str]) -> Table:
    if frame is not None:
        table = frame_table(frame, "The DataFrame")
    elif isinstance(settings.responses, Path):
        table = read_table(settings.responses, settings.table, notes)
    else:
        files = (settings.responses or {}).items()
        table = stack_tables([_read_wave(wave, path, settings, notes) for wave, path in files])
    selected = table.take(selected_rows(table, settings.select))
    if left_out := len(table) - len(selected):
        columns = " and ".join(settings.select)
        notes.append(
            f"The study selects rows by {columns}, leaving out {counted(left_out, 'row')}."
        )
    return selected


def selected_rows(table: Table, select: Mapping[str, list[str]]) -> NDArray[np.bool_]:
    keep = np.ones(len(table), dtype=bool)
    for name, values in select.items():
        column = table.column(name, "select")
        wanted = {fold(value) for value in values}
        chosen = column.relabel(fold).where(wanted.__contains__)
        if not (keep & chosen).any():
            raise InputError(
                f"{table.source}, column '{name}': `select` leaves no row. Choose among "
                f"{listing(sorted(column.take(keep).counts, key=natural))}."
            )
        keep &= chosen | (labelled_key(table) & ~column.where(bool))
    return keep


def key_label_column(table: Table) -> Column | None:
    """The first column in which a few rows say `key`."""
    for column in table.columns:
        labels = [label for label in column.labels if _says_key(label)]
        if labels and 0 < column.where(labels.__contains__).sum() <= MAX_KEY_ROWS:
            return column
    return None


def labelled_key(table: Table) -> NDArray[np.bool_]:
    column = key_label_column(table)
    return np.zeros(len(table), dtype=bool) if column is None else column.where(_says_key)


def version_column(table: Table) -> Column | None:
    """A column by which the rows belong to more than one version of the test."""
    for column in table.columns:
        if squash(column.header) in VERSION_HEADERS and len(column.relabel(fold).counts) > 1:
            return column
    return None


def select_remedy(column: Column) -> str:
    first = min(column.counts, key=natural)
    return (
        f"Analyse one version at a time: put `select: {{{column.header}: {first}}}` in the study."
    )


def _says_key(label: str) -> bool:
    return label.casefold() in KEY_ROW_LABELS


def _read_wave(wave: str, path: Path, settings: Settings, notes: list[str]) -> Table:
    table = read_table(path, settings.table, notes)
    if settings.id:
        table.column(settings.id, "id")  # once stacked, a column that one file lacks looks blank
    return table.with_column(Column.constant(FILE_WAVE, wave, len(table)))
