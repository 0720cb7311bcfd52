"""A key inside the responses: a row labelled `key`, or columns that repeat it on every row."""

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.key import Entry, Key, build_key
from analysis.study.labels import fold, listing, natural, stem
from analysis.study.layout import Slot, candidate_layouts, match_pattern, refuse_repeated_items
from analysis.study.marks import is_free_text, is_plain_blank, spelling
from analysis.study.rows import (
    FILE_WAVE,
    key_label_column,
    labelled_key,
    select_remedy,
    version_column,
)
from analysis.study.settings import Settings
from analysis.study.table import Table
from analysis.study.vocabulary import describes_the_student


def embedded_key(table: Table, settings: Settings) -> Key:
    if settings.columns.key:
        return build_key(_from_columns(table, settings), table.source, settings)
    rows = np.flatnonzero(labelled_key(table))
    if not len(rows):
        raise InputError(
            f"{table.source}: there is no answer key. Give a file with the columns `item` and "
            "`key` (--key KEY.csv), put `key` in the study, or add a row labelled `key`."
        )
    return build_key(_from_rows(table, rows, settings), table.source, settings)


def key_rows(table: Table, key: Key, slots: list[Slot]) -> NDArray[np.bool_]:
    """Rows labelled `key` that mostly agree with the key. Any other is a student called Key."""
    if key_label_column(table) in [None, *(slot.column for slot in slots)]:
        return np.zeros(len(table), dtype=bool)
    labelled = labelled_key(table)
    for row in np.flatnonzero(labelled).tolist():
        agree = [
            spelling(column[row]) in map(spelling, key.answers[item])
            for item, _, column in slots
            if column[row]
        ]
        labelled[row] = sum(agree) >= 0.8 * len(agree)
    return labelled


def could_be_item(slot: Slot, settings: Settings) -> bool:
    """False for names, ids, totals and free text, whose cells must never become options."""
    if settings.items:
        return slot.item in settings.items
    roles = [settings.id, settings.wave, settings.group and settings.group.column, *settings.select]
    roles.append(settings.classroom)
    return not (
        fold(slot.column.header) in {fold(role) for role in [*roles, FILE_WAVE] if role}
        or describes_the_student(slot.item)
        or is_free_text(slot.column.counts)
    )


def has_answers(column: Column) -> bool:
    return not all(map(is_plain_blank, column.counts))


def _from_columns(table: Table, settings: Settings) -> list[Entry]:
    keys = match_pattern(table, settings.columns.key or "")
    slots = max(candidate_layouts(table, settings.columns.answer), key=len)
    answered = {slot.item for slot in slots if has_answers(slot.column)}
    keys = [slot for slot in keys if slot.item in (settings.items or answered)]
    if not keys:
        raise InputError(
            f"{table.source}: `columns.key` ('{settings.columns.key}') fits no header that has a "
            "column of answers to go with it. Correct the two patterns."
        )
    entries = []
    for item, _, column in keys:
        answers = {spelling(label): label for label in column.counts}
        if len(answers) > 1:
            versions = version_column(table)
            remedy = "Analyse one version at a time: pick its rows with `select` in the study."
            raise InputError(
                f"{table.source}, column '{column.header}': the key differs between rows "
                f"({listing(sorted(answers.values(), key=natural))}), so the file mixes key "
                f"versions. {select_remedy(versions) if versions else remedy}"
            )
        place = f"{table.source}, column '{column.header}'"
        entries.append((item, next(iter(answers.values()), ""), place))
    return entries


def _from_rows(table: Table, rows: NDArray, settings: Settings) -> list[Entry]:
    label = key_label_column(table)
    layouts = [
        [slot for slot in slots if slot.column is not label and could_be_item(slot, settings)]
        for slots in candidate_layouts(table, settings.columns.answer)
    ]
    slots = next((slots for slots in layouts if slots and slots[0].wave), max(layouts, key=len))
    keyed = [slot for slot in slots if any(slot.column[row] for row in rows)]
    refuse_repeated_items(table, keyed)
    entries = [
        (item, column[row], table.place(row))
        for item, _, column in keyed
        for row in rows
        if column[row]
    ]
    _refuse_rival_keys(table, rows, entries)
    # An empty cell among the numbered columns is a forgotten key, not a column of something else.
    names = {slot.item for slot in keyed}
    stems = {stem(name) for name in names}
    forgotten = [
        (item, "", table.place(rows[0]))
        for item, _, column in slots
        if item not in names and stem(item) in stems and has_answers(column)
    ]
    return entries + forgotten


def _refuse_rival_keys(table: Table, rows: NDArray, entries: list[Entry]) -> None:
    """The next row may accept a second answer to a few items; anything more is another key."""
    items = {item for item, _, _ in entries}
    extra = len({(item, spelling(answer)) for item, answer, _ in entries}) - len(items)
    if extra and (2 * extra > len(items) or len(rows) < 2 or np.diff(rows).max() > 1):
        versions = version_column(table)
        remedy = "Keep one key, or give it with --key."
        raise InputError(
            f"{table.place(rows[-1])}: the rows or waves labelled `key` disagree, so the file "
            f"mixes key versions. {select_remedy(versions) if versions else remedy}"
        )
