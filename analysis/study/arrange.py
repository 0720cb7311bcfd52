"""From any layout to one: a row for each response set and a column for each item."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.embedded_key import embedded_key, key_rows
from analysis.study.key import Key
from analysis.study.labels import counted, fold, listing, natural
from analysis.study.layout import Slot, key_without_waves, locate_items
from analysis.study.long_format import widen
from analysis.study.roles import find_classes, find_roles
from analysis.study.rows import FILE_WAVE, select_remedy, version_column
from analysis.study.settings import Settings
from analysis.study.table import Table


@dataclass(frozen=True)
class ResponseSets:
    """Answers as text. `origins` are rows of `table`, and repeat where one holds several waves."""

    table: Table
    origins: NDArray[np.int64]
    key: Key
    answers: dict[str, Column]
    ids: Column | None
    waves: Column | None
    groups: Column | None
    classes: Column | None

    def __len__(self) -> int:
        return len(self.origins)

    def place(self, position: int) -> str:
        return self.table.place(self.origins[position])


def arrange(table: Table, key: Key | None, settings: Settings, notes: list[str]) -> ResponseSets:
    table, settings = widen(table, settings, key, notes)
    keyed_by_columns = key is None and settings.columns.key is not None
    patterns = settings.columns.answer
    if key is None:
        key = embedded_key(table, settings)
    elif not patterns:
        key = key_without_waves(table, key)

    slots = locate_items(table, key, patterns)
    is_key = key_rows(table, key, slots)
    if is_key.any():
        notes.append(f"Left out {counted(int(is_key.sum()), 'row')} labelled as the key.")
    table = table.take(~is_key & ~_spacers(table, slots))
    if not len(table):
        raise InputError(f"{table.source}: it holds only the key. Add the students' answers.")
    if not keyed_by_columns:
        _refuse_mixed_versions(table, settings)

    slots = locate_items(table, key, patterns)
    answer_columns = {slot.column for slot in slots}
    others = [column for column in table.columns if column not in answer_columns]
    by_wave = any(slot.wave for slot in slots)
    ids, waves = find_roles(table, others, settings, notes, waves_in_headers=by_wave)
    groups = table.column(settings.group.column, "group.column") if settings.group else None
    classes = find_classes(table, [c for c in others if c not in (ids, waves)], settings)
    roles = {"id": ids, "wave": waves, "group.column": groups, "classroom": classes}
    for setting, column in roles.items():
        if column in answer_columns:
            raise InputError(
                f"{table.source}: `{setting}` names '{column.header}', which the key has as an "
                "item. Name another column, or take it out of the key."
            )
    origins = np.arange(len(table))
    if by_wave:
        origins, waves, answers = _unfold_waves(slots, len(table))
        ids, groups = ids and ids.take(origins), groups and groups.take(origins)
        classes = classes and classes.take(origins)
        notes.append("The headers name the waves, so each row gave one response set a wave.")
    else:
        answers = {slot.item: slot.column for slot in slots}
    answers = {item: answers[item] for item in key.answers}
    return ResponseSets(table, origins, key, answers, ids, waves, groups, classes)


def _spacers(table: Table, slots: list[Slot]) -> NDArray[np.bool_]:
    """Empty rows. In a table of nothing but answers, they are students who gave none."""
    own = Table([c for c in table.columns if c.header != FILE_WAVE], table.lines, table.files)
    if len(own.columns) == len(slots):
        return np.zeros(len(table), dtype=bool)
    return ~own.filled_rows()


def _refuse_mixed_versions(table: Table, settings: Settings) -> None:
    versions = version_column(table)
    if versions and fold(versions.header) not in map(fold, settings.select):
        raise InputError(
            f"{table.source}, column '{versions.header}': the rows mix the key versions "
            f"{listing(sorted(versions.counts, key=natural))}. {select_remedy(versions)} If they "
            "share one key and one order of options, list them all there."
        )


def _unfold_waves(slots: list[Slot], rows: int) -> tuple[NDArray, Column, dict[str, Column]]:
    """Each row becomes one set for each wave, next to one another."""
    waves = {fold(slot.wave): slot.wave for slot in slots}
    columns = {(slot.item, fold(slot.wave)): slot.column for slot in slots}
    order = np.arange(rows * len(waves)).reshape(len(waves), rows).T.ravel()
    unseen = Column.constant("", "", rows)
    answers = {
        item: Column.stack([columns.get((item, wave), unseen) for wave in waves]).take(order)
        for item in dict.fromkeys(slot.item for slot in slots)
    }
    return order % rows, Column.of("", order // rows, list(waves.values())), answers
