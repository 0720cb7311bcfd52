"""The id and wave columns: those that the study names, or else the obvious ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study import vocabulary as words
from analysis.study.column import Column
from analysis.study.labels import fold, squash
from analysis.study.rows import FILE_WAVE
from analysis.study.settings import MAX_WAVES, Settings
from analysis.study.table import Table


def find_roles(
    table: Table,
    others: Sequence[Column],
    settings: Settings,
    notes: list[str],
    within: Column | None = None,
    waves_in_headers: bool = False,
) -> tuple[Column | None, Column | None]:
    """`others` hold no answers. An id may recur once for each value of `within`."""
    ids = table.column(settings.id, "id") if settings.id else None
    waves = table.column(settings.wave, "wave") if settings.wave else None
    stated = {waves, *table.named(FILE_WAVE)} - {None}
    if len(stated) + waves_in_headers > 1:
        raise InputError(
            f"{table.source}: the waves are given in two ways. Use one of: a file for each wave, "
            "a `wave` column, or headers such as pre_1 and post_1."
        )
    waves = next(iter(stated), None)
    if not settings.columns.detect:
        return ids, waves

    others = [column for column in others if column not in (ids, waves)]
    candidates = [ids] if ids else [c for c in others if _looks_like_ids(c, within)]
    if waves is None and not waves_in_headers:
        waves = _find_waves(others, candidates, within, settings)
        if waves:
            notes.append(f"The column '{waves.header}' was taken as the wave.")
    if ids is None:
        ids = _find_ids(others, candidates, waves, within)
        if ids:
            notes.append(f"The column '{ids.header}' was taken as the student id.")
    return ids, waves


def find_classes(table: Table, others: Sequence[Column], settings: Settings) -> Column | None:
    """The stated column, or else the finest obvious one."""
    if settings.classroom:
        off = fold(settings.classroom) in ("none", "false", "no")
        return None if off else table.column(settings.classroom, "classroom")
    found = [
        column
        for column in others
        if settings.columns.detect
        and words.CLASS_HEADER.fullmatch(squash(column.header))
        and 1 < len(column.counts) <= sum(column.counts.values()) / 2
    ]
    return max(found, key=lambda column: len(column.counts), default=None)


def has_value(label: str) -> bool:
    return label.casefold() not in words.NO_VALUE


def repeated_rows(ids: Column, *contexts: Column | None) -> NDArray[np.bool_]:
    """Rows whose id came earlier with the same value in every context."""
    codes = {n: column.codes for n, column in enumerate([ids, *contexts]) if column}
    return pd.DataFrame(codes).duplicated().to_numpy() & ids.where(has_value)


def _looks_like_ids(column: Column, within: Column | None) -> bool:
    if not words.ID_HEADER.fullmatch(squash(column.header)) or not column.counts:
        return False
    # `student: yes` and `candidate: A` are not ids.
    distinct = len(column.counts)
    rows = sum(column.counts.values())
    return within is not None or (distinct > 2 and rows <= distinct * MAX_WAVES)


def _find_waves(
    others: Sequence[Column], ids: Sequence[Column], within: Column | None, settings: Settings
) -> Column | None:
    repeating = [column for column in ids if repeated_rows(column, within).any()]
    group = fold(settings.group.column) if settings.group else None
    for column in others:
        if len(column.counts) > 3 * MAX_WAVES or (fold(column.header) == group and not repeating):
            continue
        folded = column.relabel(fold)
        labels = list(filter(has_value, folded.counts))
        if not 1 < len(labels) <= MAX_WAVES:
            continue
        header = squash(column.header)
        times = [words.time_of(label) for label in labels]
        if header in words.WAVE_HEADERS or (None not in times and 0 in times):
            return column
        explains = any(not repeated_rows(id_, folded, within).any() for id_ in repeating)
        if header in words.POSSIBLE_WAVE_HEADERS and explains:
            return column
    return None


def _find_ids(
    others: Sequence[Column], ids: Sequence[Column], waves: Column | None, within: Column | None
) -> Column | None:
    if waves or within:
        names = [c for c in others if words.POSSIBLE_ID_HEADER.fullmatch(squash(c.header))]
        for candidates in (ids, names):
            sound = [c for c in candidates if not repeated_rows(c, waves, within).any()]
            # A running number is sound too, but it links no rows.
            links = {column: int(repeated_rows(column).sum()) for column in sound}
            if any(links.values()):
                return max(links, key=links.__getitem__)
            if len(sound) < len(candidates):
                break
    return max(ids, key=lambda column: sum(column.counts.values()), default=None)
