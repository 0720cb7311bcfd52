"""Who gave each response set, when, and in which group."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.column import Column
from analysis.study.data import MIN_GROUP
from analysis.study.labels import counted, fold, listing, natural, plain_number, stem
from analysis.study.roles import has_value, repeated_rows
from analysis.study.rows import FILE_WAVE
from analysis.study.settings import MAX_WAVES, Group, Settings
from analysis.study.vocabulary import NO_VALUE, UNKNOWN_GROUPS, time_of

ONE_NUMBER_OR_ISO_DATE = re.compile(r"\D*\d+\D*|\d{4}-\d\d(-\d\d)?( [\d:]+)?")


def _gist(label: str) -> str:
    return unicodedata.normalize("NFKC", fold(label)).replace(" ", "").rstrip(".")


def unify(column: Column, unknown: Collection[str]) -> Column:
    """Values that differ only in case, spacing or a full stop take their commonest spelling."""
    spellings: dict[str, str] = {}
    for label in sorted(column.counts, key=lambda label: (-column.counts[label], label)):
        if fold(label) not in unknown:
            spellings.setdefault(_gist(label), plain_number(label))
    return column.relabel(lambda label: spellings.get(_gist(label), ""))


def categorical(column: Column, order: Sequence[str]) -> pd.Categorical:
    positions = {label: position for position, label in enumerate(order)}
    codes = np.array([positions.get(label, -1) for label in column.labels])[column.codes]
    return pd.Categorical.from_codes(codes, categories=pd.Index(order))


def time_order(waves: Collection[str]) -> list[str] | None:
    """The waves in time order, if their names give one."""
    times = {time_of(wave): wave for wave in waves}
    if None not in times and len(times) == len(waves):
        return sorted(waves, key=lambda wave: time_of(wave) or 0)
    numbered = all(map(ONE_NUMBER_OR_ISO_DATE.fullmatch, waves))
    if len(waves) == 1 or (numbered and len(set(map(stem, waves))) == 1):
        return sorted(waves, key=natural)
    return None


def order_waves(waves: Column, settings: Settings, source: str) -> pd.Categorical:
    waves = unify(waves, NO_VALUE)
    labels = sorted(waves.counts, key=natural)
    place = f"{source}, column '{waves.header}'" if waves.header not in ("", FILE_WAVE) else source
    if not 0 < len(labels) <= MAX_WAVES:
        raise InputError(
            f"{place}: {len(labels):,} different waves, where a study can have 1 to {MAX_WAVES}. "
            "Set `wave` to a column of values such as pre and post."
        )
    order = None if settings.wave_order else time_order(labels)
    if order is None:
        files = settings.responses if isinstance(settings.responses, dict) else {}
        stated = [fold(wave) for wave in settings.wave_order or files]
        if not set(map(fold, labels)) <= set(stated):
            raise InputError(
                f"{place}: cannot tell the time order of the waves {listing(labels, MAX_WAVES)}. "
                "List them all, earliest first, under `wave_order` in the study."
            )
        order = sorted(labels, key=lambda wave: stated.index(fold(wave)))
    return categorical(waves, order)


def identify_students(sets: ResponseSets) -> tuple[Column | None, NDArray[np.int64]]:
    """The ids as written, and a number for each student. A row without an id is its own."""
    if sets.ids is None:
        return None, sets.origins
    ids = sets.ids.relabel(lambda label: plain_number(label) if has_value(label) else "")
    waves = sets.waves and unify(sets.waves, NO_VALUE)
    repeated = repeated_rows(ids, waves)
    if repeated.any():
        row = int(repeated.argmax())
        same = (ids.codes == ids.codes[row]) & (waves is None or waves.codes == waves.codes[row])
        within = f" in the wave '{waves[row]}'" if waves else ""
        remedy = "" if waves else ", or set `wave` to the column that tells them apart"
        raise InputError(
            f"{sets.place(row)}: the id '{ids[row]}' in column '{ids.header}' is repeated"
            f"{within}; it is also in row {sets.table.lines[sets.origins[same.argmax()]]}. "
            f"Keep one row for each student{remedy}. If the column holds no ids, put "
            "`columns: {detect: false}` and no `id` in the study."
        )
    matched = ids
    if waves:
        # One sitting's file often has 007 or S1 where the other has 7 or s1.
        loose = ids.relabel(lambda label: label.casefold().lstrip("0") or label)
        matched = ids if repeated_rows(loose, waves).any() else loose
    numbers = np.where(ids.where(bool), matched.codes, -1 - sets.origins)
    return ids, pd.factorize(numbers)[0].astype(np.int64)


def order_classes(column: Column, stated: bool, notes: list[str]) -> pd.Categorical | None:
    classes = unify(column, UNKNOWN_GROUPS)
    if len(classes.counts) < 2:
        return None
    if not stated:
        notes.append(f"The column '{column.header}' was taken as the class.")
    return categorical(classes, sorted(classes.counts, key=natural))


def order_groups(column: Column, group: Group, source: str, notes: list[str]) -> pd.Categorical:
    """The reference first: the stated group, or else the largest."""
    stated = None if group.reference is None else fold(group.reference)
    groups = unify(column, (UNKNOWN_GROUPS | set(map(fold, group.unknown))) - {stated})
    sizes = groups.counts
    labels = sorted(sizes, key=natural)
    place = f"{source}, column '{column.header}'"
    if not labels:
        raise InputError(f"{place}: no response set has a known group. Name another column.")
    reference: str | None = max(labels, key=sizes.__getitem__)
    if stated is not None:
        reference = next((g for g in labels if _gist(g) == _gist(stated)), None)
    if reference is None:
        raise InputError(
            f"{place}: the reference group '{group.reference}' is not there. Set --reference or "
            f"`group.reference` to one of {listing(labels)}."
        )
    if unknown := len(groups.codes) - sum(sizes.values()):
        notes.append(f"The group is unknown for {counted(unknown, 'response set')}.")
    if small := sum(size < MIN_GROUP for size in sizes.values()):
        notes.append(
            f"Nothing is reported for {counted(small, 'group')} of fewer than {MIN_GROUP} "
            "response sets."
        )
    return categorical(groups, [reference, *(label for label in labels if label != reference)])
