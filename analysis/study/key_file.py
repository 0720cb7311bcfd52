"""A key that is given apart from the responses: a file, a mapping, a list or a pandas object."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from statistics import mode
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study import vocabulary as words
from analysis.study.files import Grid, frame_grid, read_grid
from analysis.study.key import Entry, Key, build_key
from analysis.study.labels import cell_text, fold, listing, stem, tidy
from analysis.study.propose.table import propose_key_table
from analysis.study.settings import Settings, TablePlace
from analysis.study.shape import selected, shape
from analysis.study.table import Table
from analysis.study.versions import mixed_versions

KeySource: TypeAlias = str | PathLike | Mapping | list | pd.DataFrame | pd.Series
GIVEN = "`key`"  # what messages call a key that is not a file


def read_key(given: KeySource, settings: Settings) -> Key:
    if isinstance(given, pd.DataFrame):
        given = given.squeeze("columns")  # a single column is a Series
    if isinstance(given, str | PathLike):
        return _from_grid(read_grid(Path(given), TablePlace(), settings.encoding, "key"), settings)
    if isinstance(given, pd.DataFrame):
        return _from_grid(frame_grid(given, GIVEN), settings)
    if isinstance(given, list):
        return _unnamed(given, GIVEN)
    if isinstance(given, Mapping | pd.Series):
        return build_key(_entries(given.items(), GIVEN), GIVEN, settings.items)
    raise InputError(
        f"A key that is a {type(given).__name__} does not say which item each answer is for. "
        "Pass a file's path, or a mapping such as {'Q1': 'B', 'Q2': ['A', 'C']}."
    )


def _entries(pairs: Iterable[tuple[Any, Any]], source: str) -> list[Entry]:
    rows = pd.DataFrame(pairs, columns=["item", "key"], dtype=object).explode("key").fillna("")
    return [(tidy(cell_text(item)), tidy(cell_text(key)), source) for item, key in rows.to_numpy()]


def _unnamed(answers: Iterable[Any], source: str) -> Key:
    return replace(build_key(_entries(enumerate(answers, start=1), source), source), named=False)


def _from_grid(grid: Grid, settings: Settings) -> Key:
    table = shape(grid, propose_key_table(grid))
    select = {name: values for name, values in settings.select.items() if table.named(name)}
    table = selected(table, select, [])
    if len(table.columns) == 1 or not any(table.headers):
        cells = [cell for column in table.columns for cell in column.values()]
        answers = [cell for cell in cells if not words.is_about_keys(cell or "")]
        return _unnamed(answers[0] or "" if len(answers) == 1 else answers, table.source)
    return build_key(_table_entries(table.take(table.filled_rows())), table.source, settings.items)


def _table_entries(table: Table) -> list[Entry]:
    for column in table.headed(words.is_version):
        if column.relabel(fold).variety > 1:
            problem = f"{table.source}, column '{column.header}': the key mixes versions."
            raise mixed_versions(problem, column, min(column.counts))
    items = table.named("item") or table.headed(words.is_item)
    answers = table.named("key") or table.headed(words.is_key) + table.headed(words.is_response)
    answers.sort(key=table.named("correct").__contains__)  # which may only mark the right option
    if not (items and answers) and len(table.columns) == 2:
        items, answers = table.columns[:1], table.columns[1:]
    if items and answers:
        rows = np.arange(len(table))
        # Scoring rules list every option, with the points that it earns.
        for scores in table.headed(words.SCORE_PATTERN.search):
            if scores is not answers[0] and not items[0].decides(scores):
                points = pd.Series(scores.points)
                rows = np.flatnonzero(
                    (points == points.groupby(items[0].codes).transform("max")) & (points > 0)
                )
        return [(items[0][row], answers[0][row], table.place(row)) for row in rows]
    if len(table) > 2:
        raise InputError(
            f"{table.source}: a key needs the columns `item` and `key`, and this one has "
            f"{listing(table.headers)}. Make its first row `item,key`."
        )
    # Laid out like the responses: the items across, and the key below.
    label, stems = table.labelled(words.KEY_ROW_LABELS)[0], list(map(stem, table.headers))
    usual = mode(stems)  # whatever comes before a run of numbered items describes the sheet
    return [
        (column.header, column[row], table.place(row))
        for column in table.columns[
            stems.index(usual) if 2 * stems.count(usual) > len(stems) else 0 :
        ]
        if column is not label
        for row in np.flatnonzero(column.filled).tolist() or [0]
    ]
