"""The answer key, from a file, a mapping, a Series or a DataFrame."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.labels import cell_text, listing, squash, tidy
from analysis.study.reading import frame_table, read_table
from analysis.study.rows import key_label_column, select_remedy, selected_rows, version_column
from analysis.study.settings import MAX_ITEMS, Settings, TablePlace
from analysis.study.table import Table
from analysis.study.vocabulary import ITEM_HEADERS, KEY_HEADERS, RESPONSE_HEADERS

KeySource: TypeAlias = str | PathLike | Mapping | pd.DataFrame | pd.Series
Entry = tuple[str, str, str]  # an item, one accepted answer, and where that is written


@dataclass(frozen=True)
class Key:
    answers: dict[str, list[str]]  # item -> accepted answers, in the key's order
    places: dict[str, str]  # item -> where its key is written
    source: str
    left_out: frozenset[str] = frozenset()  # keyed, but not among the study's `items`


def read_key(given: KeySource, source: str, settings: Settings, notes: list[str]) -> Key:
    """`source` is what messages call a key that is not a file."""
    if isinstance(given, str | PathLike):
        table = read_table(Path(given), TablePlace(), notes, holds="key")
        return build_key(_table_entries(table, settings), table.source, settings)
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, pd.DataFrame):
        return build_key(_table_entries(frame_table(given, source), settings), source, settings)
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(
            f"{source}: a {type(given).__name__} does not say which item each answer is for. "
            "Pass a file's path, or a mapping such as {'Q1': 'B', 'Q2': ['A', 'C']}."
        )
    entries = [
        (_text(item), _text(answer), source)
        for item, answers in given.items()
        for answer in (list(answers) if pd.api.types.is_list_like(answers) else [answers]) or [""]
    ]
    return build_key(entries, source, settings)


def build_key(entries: Iterable[Entry], source: str, settings: Settings) -> Key:
    wanted = set(settings.items)
    answers: dict[str, list[str]] = {}
    places: dict[str, str] = {}
    left_out = set()
    for item, answer, place in entries:
        if not item:
            raise InputError(f"{place}: a key without an item. Name the item, or remove the key.")
        if wanted and item not in wanted:
            left_out.add(item)
            continue
        if not answer:
            raise InputError(
                f"{place}: the key of item '{item}' is empty. Fill in its correct answer, or list "
                "the other items under `items` in the study."
            )
        places.setdefault(item, place)
        if answer not in answers.setdefault(item, []):
            answers[item].append(answer)
        if len(answers) > MAX_ITEMS:
            raise InputError(
                f"{source}: more items than the limit of {MAX_ITEMS}. List those of one test "
                "under `items` in the study."
            )
    if unkeyed := [item for item in settings.items if item not in answers]:
        raise InputError(
            f"{source}: there is no key for {listing(unkeyed)}, which `items` lists. Add to the "
            "key, or correct `items`."
        )
    if not answers:
        raise InputError(f"{source}: the key is empty. Give each item's correct answer.")
    return Key(answers, places, source, frozenset(left_out))


def _text(value: Any) -> str:
    return "" if pd.isna(value) is True else tidy(cell_text(value))


def _headed(table: Table, *choices: set[str]) -> Column | None:
    return next((c for words in choices for c in table.columns if squash(c.header) in words), None)


def _table_entries(table: Table, settings: Settings) -> list[Entry]:
    select = {name: values for name, values in settings.select.items() if table.named(name)}
    table = table.take(table.filled_rows() & selected_rows(table, select))
    if versions := version_column(table):
        raise InputError(
            f"{table.source}, column '{versions.header}': the key mixes versions. "
            + select_remedy(versions)
        )
    items = _headed(table, {"item"}, ITEM_HEADERS)
    answers = _headed(table, {"key"}, KEY_HEADERS - {"correct"}, RESPONSE_HEADERS, KEY_HEADERS)
    if items and answers:
        return [(items[row], answers[row], table.place(row)) for row in range(len(table))]
    if items or len(table) > 2 or len(table.columns) < 3:
        raise InputError(
            f"{table.source}: a key needs the columns `item` and `key`, and this one has "
            f"{listing(table.headers)}. Make its first row `item,key`."
        )
    # Laid out like the responses: the items across, and the key below.
    label = key_label_column(table)
    return [
        (column.header, column[row], table.place(row))
        for column in table.columns
        if column is not label
        for row in np.flatnonzero(column.where(bool)).tolist() or [0]
    ]
