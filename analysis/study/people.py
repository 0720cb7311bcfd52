"""Who gave each response set, when, and in which group."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.labels import counted, fold, listing, natural, plain_number, stem
from analysis.study.settings import MAX_WAVES, Fixable, Group, Settings
from analysis.study.table import FILE_WAVE, Column, Table
from analysis.study.vocabulary import NO_VALUE, UNKNOWN_GROUPS, time_of

ONE_NUMBER_OR_ISO_DATE = re.compile(r"\D*\d+\D*|\d{4}-\d\d(-\d\d)?( [\d:]+)?")


def role(table: Table, name: str | None, setting: str) -> Column | None:
    """The column that a setting names; `none` says that there is no such column."""
    if not name or (fold(name) in ("none", "false") and not table.named(name)):
        return None
    return table.column(name, setting)


def has_value(label: str) -> bool:
    return label.casefold() not in NO_VALUE


def repeated_rows(ids: Column, *contexts: Column | None, keep: str = "first") -> NDArray[np.bool_]:
    """Rows, other than the one to keep, with the same id and the same value in every context."""
    codes = {n: column.codes for n, column in enumerate([ids, *contexts]) if column}
    again = pd.DataFrame(codes).duplicated(keep=keep).to_numpy()
    return again & ids.where(has_value) if again.any() else again


def _gist(label: str) -> str:
    return unicodedata.normalize("NFKC", fold(label)).replace(" ", "").rstrip(".")


def unify(column: Column, unknown: Collection[str]) -> Column:
    """Values that differ only in case, spacing or a full stop take their commonest spelling."""
    spellings: dict[str, str] = {}
    for label in sorted(column.counts, key=lambda label: (-column.counts[label], label)):
        if fold(label) not in unknown:
            spellings.setdefault(_gist(label), plain_number(label))
    return column.relabel(lambda label: spellings.get(_gist(label), ""))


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
            "Set `wave` to a column of values such as pre and post, or to `none`, or `select` some."
        )
    order = None if settings.wave_order else time_order(labels)
    if order is None:
        files = settings.responses if isinstance(settings.responses, dict) else {}
        stated = [fold(wave) for wave in settings.wave_order or files]
        if not set(map(fold, labels)) <= set(stated):
            raise Fixable(
                f"{place}: cannot tell the time order of the waves {listing(labels, MAX_WAVES)}. "
                "List them all, earliest first, under `wave_order` in the study. If they are no "
                "waves, put `wave: none` for a column, or set `columns.answer` for headers.",
                {"wave_order": labels},
                "CHECK: these were taken for sittings of one test; put the earliest first",
            )
        order = sorted(labels, key=lambda wave: stated.index(fold(wave)))
    return waves.categorical(order)


def identify_students(
    table: Table, waves: Column | None, answered: NDArray[np.bool_], settings: Settings
) -> tuple[Column | None, NDArray[np.int64], NDArray[np.bool_]]:
    """The ids as written, a number for each student, and the rows that repeat a student."""
    # A row without an id is a student of its own, in each wave that its headers name.
    numbers = -1 - (table.files.codes.astype(np.int64) << 32) - table.lines
    if not (ids := role(table, settings.id, "id")):
        return None, pd.factorize(numbers)[0], np.zeros(len(table), dtype=bool)
    ids = ids.relabel(lambda label: plain_number(label) if has_value(label) else "")
    waves = waves and unify(waves, NO_VALUE)
    # An attempt with no answers is dropped anyway, and must not take the place of a real one.
    real = Column("", answered.astype(np.int8), []) if settings.repeats else None
    again = repeated_rows(ids, waves, real, keep=settings.repeats or "first")
    if again.any() and not settings.repeats:
        row = int(again.argmax())
        same = (ids.codes == ids.codes[row]) & (waves is None or waves.codes == waves.codes[row])
        within = f" in the wave '{waves[row]}'" if waves else ""
        raise Fixable.by_keeping_one(
            f"{table.place(row)}: the id '{ids[row]}' in column '{ids.header}' is repeated"
            f"{within}; it is also in {table.unit} {table.lines[same.argmax()]}.",
            otherwise=" If the column holds no ids, put `id: none`.",
        )
    matched = ids
    if waves:
        # One sitting's file often has 007 or S1 where the other has 7 or s1.
        loose = ids.relabel(lambda label: label.casefold().lstrip("0") or label)
        clash = repeated_rows(loose, waves).sum() > repeated_rows(ids, waves).sum()
        matched = ids if clash else loose
    return ids, pd.factorize(np.where(ids.where(bool), matched.codes, numbers))[0], again


def categories(column: Column) -> pd.Categorical | None:
    """In natural order, or None where the column does not tell any two rows apart."""
    known = unify(column, UNKNOWN_GROUPS)
    labels = sorted(known.counts, key=natural)
    return known.categorical(labels) if len(labels) > 1 else None


def read_criterion(column: Column, table: Table) -> NDArray[np.float64]:
    """Numbers as people type them, such as `85%` or `3,5`, and NaN where there is none."""
    typed = unify(column, UNKNOWN_GROUPS).relabel(lambda label: re.sub("[ %]", "", label))
    # 1,250 may be a decimal or a thousand, unless another cell shows what the comma means.
    commas = [label for label in typed.counts if "," in label]
    if not all(re.search(r"[1-9]\d*,\d{3}$", label) for label in commas):
        typed = typed.relabel(lambda label: label.replace(",", "."))
    values = pd.to_numeric([label.replace("−", "-") for label in typed.labels], errors="coerce")
    numbers = np.asarray(values, dtype=float)[typed.codes]
    if (unread := typed.where(bool) & ~np.isfinite(numbers)).any():
        row = int(unread.argmax())
        raise InputError(
            f"{table.place(row)}: '{column[row]}' under '{column.header}' is not a plain number, "
            "which `criterion` needs. Write grades as numbers, with no separator for thousands, "
            "and leave the cell empty where there is none."
        )
    if not pd.Series(numbers).std() > 0:
        raise InputError(
            f"{table.source}, column '{column.header}': `criterion` needs numbers that differ "
            "between students, and this column has none. Name another column."
        )
    return numbers


def order_groups(column: Column, group: Group, table: Table, min_group: int) -> pd.Categorical:
    """The reference first: the stated group, or else the largest."""
    stated = None if group.reference is None else fold(group.reference)
    groups = unify(column, (UNKNOWN_GROUPS | set(map(fold, group.unknown))) - {stated})
    sizes = groups.counts
    labels = sorted(sizes, key=natural)
    place, notes = f"{table.source}, column '{column.header}'", table.notes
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
    if small := sum(size < min_group for size in sizes.values()):
        notes.append(
            f"Nothing is reported for {counted(small, 'group')} of fewer than {min_group} "
            "response sets."
        )
    return groups.categorical([reference, *(label for label in labels if label != reference)])
