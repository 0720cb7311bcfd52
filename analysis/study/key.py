"""The answer key, from a file, a mapping, a list, a Series or a DataFrame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from analysis.errors import InputError
from analysis.study import vocabulary as words
from analysis.study.files import Grid, check_size, frame_grid, read_grid
from analysis.study.labels import cell_text, fold, listing, number_in, squash, stem, tidy
from analysis.study.marks import is_code
from analysis.study.settings import Fixable, Settings, TablePlace
from analysis.study.shape import selected, shape
from analysis.study.table import Column, Table

KeySource: TypeAlias = str | PathLike | Mapping | list | pd.DataFrame | pd.Series
Entry = tuple[str, str, str]  # an item, one accepted answer, and where that is written


@dataclass(frozen=True)
class Key:
    answers: dict[str, list[str]]  # item -> accepted answers, in the key's order
    places: dict[str, str]  # item -> where its key is written
    source: str
    left_out: frozenset[str] = frozenset()  # keyed, but not among the study's `items`
    named: bool = True  # or else the items are numbered, and only their order tells them apart

    def renamed(self, names: Mapping[str, str]) -> "Key":
        answers = {names[item]: accepted for item, accepted in self.answers.items()}
        places = {names[item]: place for item, place in self.places.items()}
        return Key(answers, places, self.source, self.left_out)


def read_key(given: KeySource, source: str, settings: Settings) -> Key:
    """`source` is what messages call a key that is not a file."""
    if isinstance(given, str | PathLike):
        return _from_grid(read_grid(Path(given), TablePlace(), settings.encoding, "key"), settings)
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, pd.DataFrame):
        return _from_grid(frame_grid(given, source), settings)
    if isinstance(given, list):
        return _unnamed(given, source)
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(
            f"{source}: a {type(given).__name__} does not say which item each answer is for. "
            "Pass a file's path, or a mapping such as {'Q1': 'B', 'Q2': ['A', 'C']}."
        )
    return build_key(_entries(given.items(), source), source, settings.items)


def build_key(entries: Iterable[Entry], source: str, items: Sequence[str] = ()) -> Key:
    answers: dict[str, list[str]] = {}
    places: dict[str, str] = {}
    left_out = set()
    for item, answer, place in entries:
        if not item:
            raise InputError(f"{place}: a key without an item. Name the item, or remove the key.")
        if items and item not in items:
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
        check_size(source, items=len(answers))
    if unkeyed := [item for item in items if item not in answers]:
        raise InputError(
            f"{source}: there is no key for {listing(unkeyed)}, which `items` lists. Add to the "
            "key, or correct `items`."
        )
    if not answers:
        raise InputError(f"{source}: the key is empty. Give each item's correct answer.")
    return Key(answers, places, source, frozenset(left_out))


def read_small_table(
    path: Path, settings: Settings, needed: list[str], optional: list[str]
) -> list[tuple[str, list[str]]]:
    """Each row's place, and its cells under these headers."""
    grid = read_grid(
        path, TablePlace(), settings.encoding, "versions" if "version" in needed else "text"
    )
    table = shape(grid, TablePlace(header_row=grid.header_position(needed) + 1))
    if not (all(map(table.named, needed)) and any(map(table.named, optional))):
        raise InputError(
            f"{path}: its columns are {listing(table.headers)}. Make its first row "
            f"`{','.join(needed + optional)}`."
        )
    columns = [table.named(name)[:1] for name in needed + optional]
    return [
        (table.place(row), [found[0][row] if found else "" for found in columns])
        for row in table.filled_rows().nonzero()[0].tolist()
    ]


def headed(table: Table, test: Any) -> list[Column]:
    return [column for column in table.columns if test(squash(column.header))]


def _entries(pairs: Iterable[tuple[Any, Any]], source: str) -> list[Entry]:
    def text(value: Any) -> str:
        return "" if pd.isna(value) is True else tidy(cell_text(value))

    return [
        (text(item), text(answer), source)
        for item, answers in pairs
        for answer in (list(answers) if pd.api.types.is_list_like(answers) else [answers]) or [""]
    ]


def _unnamed(answers: Iterable[Any], source: str) -> Key:
    key = build_key(_entries(enumerate(answers, start=1), source), source)
    return Key(key.answers, key.places, source, named=False)


def _from_grid(grid: Grid, settings: Settings) -> Key:
    source, first = grid.cells.source, grid.header_position()
    rows = [row for row in grid.top[first:] if any(row)]
    head, line = [cell for cell in rows[0] if cell], int(grid.cells.lines[first])
    titled = any(words.is_about_keys(squash(cell)) for cell in head)
    if len(rows) == 1 and (len(head) == 1 or all(map(is_code, head[1:]))):
        return _unnamed(head[titled:] if head[1:] else head[0], source)
    if len(head) <= 2 and not titled and (is_code(head[-1]) or stem(head[0]) == stem(rows[-1][0])):
        place = TablePlace(header_row=0, skip_rows=line - 1, names=["item", "key"][-len(head) :])
    else:
        place = TablePlace(header_row=line)
    table = shape(grid, place)
    select = {name: values for name, values in settings.select.items() if table.named(name)}
    table = selected(table, select, [])
    if len(table.columns) == 1:
        answers = table.columns[0].values().tolist()
        return _unnamed(answers if answers[1:] else answers[0], source)
    return build_key(_table_entries(table.take(table.filled_rows())), source, settings.items)


def _table_entries(table: Table) -> list[Entry]:
    for column in headed(table, words.VERSION_HEADERS.__contains__):
        if len(column.relabel(fold).counts) > 1:
            raise Fixable.by_selecting(
                f"{table.source}, column '{column.header}': the key mixes versions.",
                column.header,
                min(column.counts),
            )
    items = table.named("item") or headed(table, words.ITEM_HEADER.fullmatch)
    answers = (
        table.named("key")
        or headed(table, (words.KEY_HEADERS - {"correct"}).__contains__)
        or headed(table, words.RESPONSE_HEADER.fullmatch)
        or table.named("correct")
    )
    if not (items and answers) and len(table.columns) == 2:
        items, answers = table.columns[:1], table.columns[1:]
    if items and answers:
        rows = list(range(len(table)))
        # Scoring rules list every option, with the points that it earns.
        for scores in set(headed(table, words.SCORE_PATTERN.search)) - {answers[0]}:
            if not items[0].decides(scores):
                points = pd.Series([number_in(scores[row]) for row in range(len(table))])
                best = points.groupby(items[0].codes).transform("max")
                rows = points.index[(points == best) & (points > 0)].tolist()
        return [(items[0][row], answers[0][row], table.place(row)) for row in rows]
    if len(table) > 2:
        raise InputError(
            f"{table.source}: a key needs the columns `item` and `key`, and this one has "
            f"{listing(table.headers)}. Make its first row `item,key`."
        )
    # Laid out like the responses: the items across, and the key below.
    label = table.labelled(words.KEY_ROW_LABELS)[0]
    return [
        (column.header, column[row], table.place(row))
        for column in table.columns
        if column is not label
        for row in column.where(bool).nonzero()[0].tolist() or [0]
    ]
