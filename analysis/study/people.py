"""Who gave each response set, when, and in which group."""

import re
import unicodedata
from collections.abc import Collection
from itertools import islice, permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.labels import counted, fold, folded, listing, natural, plain_number, stem
from analysis.study.questions import Misread, Question
from analysis.study.settings import MAX_WAVES, Choices, Group, Settings
from analysis.study.table import FILE_WAVE, Column, Mask, Table
from analysis.study.vocabulary import (
    NO_VALUE,
    TEST,
    UNKNOWN_GROUPS,
    is_attempt,
    is_email,
    is_name,
    may_be_id,
    time_of,
)

ONE_NUMBER_OR_ISO_DATE = re.compile(r"\D*\d+\D*|\d{4}-\d\d(-\d\d)?( [\d:]+)?")
# A number above 12 is no month, and a date that starts with its year has the month next.
DAY_FIRST_UNLESS = {
    False: re.compile(r"(1[3-9]|[23]\d)[./-]"),
    True: re.compile(r"\d\d?[./-](1[3-9]|[23]\d)|\d{4}"),
}


def role(table: Table, name: str | None, setting: str) -> Column | None:
    """The column that a setting names; `none` says that there is no such column."""
    if not name or (fold(name) in ("none", "false") and not table.named(name)):
        return None
    return table.column(name, setting)


def wave_columns(table: Table, settings: Settings) -> list[Column]:
    """The column that the study names, and the one that says which wave's file a row is from."""
    return list(filter(None, [role(table, settings.wave, "wave"), *table.named(FILE_WAVE)]))


def has_value(label: str) -> bool:
    return label.casefold() not in NO_VALUE


def combined(first: Column, *others: Column | None) -> NDArray:
    """A number for each row, which is equal where rows agree in all these columns."""
    numbers = first.codes.astype(np.int64)
    for column in filter(None, others):
        numbers = numbers * len(column.labels) + column.codes
    return numbers


def repeated_rows(ids: Column, *contexts: Column | None, order: Any = slice(None)) -> Mask:
    """Rows after the first, in this `order`, with the same id and the same contexts."""
    again = pd.Series(combined(ids, *contexts)).iloc[order].duplicated().sort_index().to_numpy()
    return again & ids.where(has_value) if again.any() else again


def other_attempts(table: Table, keep: str | None, ids: Column, *contexts: Column | None) -> Mask:
    """The repeated rows that `repeats` leaves out, or without it, all but the first."""
    if not (again := repeated_rows(ids, *contexts)).any() or not keep:
        return again
    order = _attempt_order(table)[:: 1 if keep == "first" else -1]
    return repeated_rows(ids, *contexts, order=order)


def _attempt_order(table: Table) -> NDArray:
    """The rows by the attempt's number or time, since some exports put the newest first."""
    for column in sorted(table.headed(is_attempt), key=lambda c: "attempt" not in fold(c.header)):
        labels = pd.Index(column.labels)
        readings = [pd.to_numeric(labels, errors="coerce")]
        if readings[0].isna().all():
            readings = [
                pd.to_datetime(labels, format="mixed", dayfirst=first, errors="coerce", utc=True)
                for first, ruled_out in DAY_FIRST_UNLESS.items()
                if not any(map(ruled_out.match, labels))
            ]
        times = [reading[column.codes] for reading in readings]
        orders = {tuple(t.argsort(kind="stable")) for t in times if t.notna().mean() > 0.9}
        if len(orders) > 1:
            raise InputError(
                f"{table.source}, column '{column.header}': `repeats` goes by these dates, which "
                "may have the day or the month first. Write them as 2025-03-04, or add a column "
                "`attempt` with each attempt's number."
            )
        if orders:
            table.notes.append(f"A student's attempts were put in order by '{column.header}'.")
            return np.array(orders.pop())
    return np.arange(len(table))


def retakes(problem: str) -> Question:
    return Question(
        f"{problem} For two sittings, set `wave` to the column that tells them apart. If another "
        "column holds the ids, name it as `id`.",
        {
            "Keep each student's first attempt": {"repeats": "first"},
            "Keep each student's last attempt": {"repeats": "last"},
            "The column holds no ids": {"id": "none"},
        },
        likely=True,
    )


def which_id(problem: str, table: Table, others: Choices) -> Misread:
    """The columns with most values come first."""
    columns = sorted(table.columns, key=lambda column: -column.variety)[:6]
    choices = {f"'{c.header}' names the student": {"id": c.header} for c in columns if c.header}
    return Misread(f"{table.source}: {problem}", choices | others)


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
    times = set(map(_time_in, waves))
    if len(times - {0}) == len(waves):
        return sorted(waves, key=_time_in)
    numbered = all(map(ONE_NUMBER_OR_ISO_DATE.fullmatch, waves))
    if len(waves) == 1 or (numbered and len(set(map(stem, waves))) == 1):
        return sorted(waves, key=natural)
    return None


def _time_in(wave: str) -> int:
    """As `time_of`, but one word of a longer name will do, as in `TSTPre`, unless it is `test`."""
    times = set(map(time_of, re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", wave))) - {0, TEST}
    return time_of(wave) or (len(times) == 1 and times.pop())


def order_waves(waves: Column, settings: Settings, source: str) -> pd.Categorical:
    labels = waves.distinct
    if not 0 < len(labels) <= MAX_WAVES:
        raise InputError(
            f"{source}: {len(labels):,} different waves, where a study can have 1 to {MAX_WAVES}. "
            "Set `wave` to a column of values such as pre and post, or to `none`, or `select` some."
        )
    files = settings.responses if isinstance(settings.responses, dict) else {}
    order = list(map(fold, settings.wave_order or time_order(labels) or files))
    if not folded(labels) <= set(order):
        # The order of the rows is no evidence, since files are often sorted alphabetically.
        raise Question(
            f"{source}: cannot tell the time order of the waves {listing(labels, MAX_WAVES)}. List "
            "them all, earliest first, under `wave_order`. If they are no waves, put `wave: none` "
            "for a column, or set `columns.answer` for headers.",
            {", then ".join(o): {"wave_order": list(o)} for o in islice(permutations(labels), 24)},
            likely=labels == ["x", "y"],  # R's names for the first and second tables merged
        )
    return waves.categorical(sorted(labels, key=lambda wave: order.index(fold(wave))))


def identify_students(
    table: Table, waves: Column | None, answered: Mask, settings: Settings
) -> tuple[Column, NDArray[np.int64], Mask]:
    """The ids as written, a number for each student, and the rows that repeat a student."""
    ids = role(table, settings.id, "id") or Column.constant("", "", len(table))
    ids = ids.relabel(lambda label: plain_number(label) if has_value(label) else "")
    if settings.repeats and not ids.variety:
        problem = "`repeats` is set, but no column was found to tell the students apart."
        raise which_id(problem, table, {"Every row is another student": {"repeats": None}})
    # An attempt with no answers is dropped anyway, and must not take the place of a real one.
    real = Column.of("", answered, ["", "answered"]) if settings.repeats else None
    again = other_attempts(table, settings.repeats, ids, waves, real)
    if again.any() and not settings.repeats:
        row = again.argmax()
        raise retakes(
            f"{table.place(row)}: the id '{ids[row]}' in column '{ids.header}' is repeated"
            + (f" in the wave '{waves[row]}'." if waves else ".")
        )
    matched = ids
    if waves:
        # One sitting's file often has 007 or S1 where the other has 7 or s1.
        loose = ids.relabel(lambda label: label.casefold().lstrip("0") or label)
        if repeated_rows(loose, waves).sum() <= repeated_rows(ids, waves).sum():
            matched = loose
    # A row without an id is a student of its own, in each wave that its headers name.
    unnamed = -1 - table.lines * len(table.files.labels) - table.files.codes
    return ids, pd.factorize(np.where(ids.filled, matched.codes, unnamed))[0], again


def doubt_the_id(table: Table, waves: Column | None, repeats: NDArray, settings: Settings) -> None:
    """Two students can share a name, so many repeated ones only raise a doubt."""
    for column in table.headed(may_be_id):
        again = repeated_rows(column, waves) & ~repeats
        if column.header not in settings.roles and 0.05 < again.mean() < 0.6:
            table.doubts.append(
                Question(
                    f"{counted(again.sum(), 'row')} repeat another's '{column.header}', and count "
                    "as other students. If they are retakes, name that column as the id.",
                    {"They are retakes": {"id": column.header}},
                )
            )


def names_and_emails(table: Table) -> dict[str, list]:
    """For the roster. A name in several columns is joined in the file's order."""
    found = {}
    for detail, test in (("name", is_name), ("email", is_email)):
        if parts := [column.values() for column in table.headed(test) if column.variety]:
            found[detail] = [
                " ".join(filter(None, row)) or None for row in zip(*parts, strict=True)
            ]
    return found


def categories(column: Column) -> pd.Categorical | None:
    """In natural order, or None where the column does not tell any two rows apart."""
    known = unify(column, UNKNOWN_GROUPS)
    return known.categorical(known.distinct) if known.variety > 1 else None


def read_criterion(column: Column, table: Table) -> NDArray[np.float64]:
    """Numbers as people type them, such as `85%` or `3,5`, and NaN where there is none."""
    typed = unify(column, UNKNOWN_GROUPS)
    labels = pd.Series(typed.labels).map(_gist).replace({"%": "", "−": "-"}, regex=True)
    # 1,250 may be a decimal or a thousand, unless another cell shows what the comma means.
    if labels.str.contains(r",(?!\d{3}$)|^-?0,").any():
        labels = labels.str.replace(",", ".")
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float)[typed.codes]
    if (unread := typed.filled & ~np.isfinite(numbers)).any():
        row = unread.argmax()
        raise InputError(
            f"{table.place(row)}: '{column[row]}' under '{column.header}' is not a plain number, "
            "which `criterion` needs. Write grades as numbers, with no separator for thousands, "
            "and leave the cell empty where there is none."
        )
    if typed.variety < 2:
        raise InputError(
            f"{table.source}, column '{column.header}': `criterion` needs numbers that differ "
            "between students, and this column has none. Name another column."
        )
    return numbers


def order_groups(column: Column, group: Group, table: Table) -> pd.Categorical:
    """The reference first: the stated group, or else the largest."""
    stated = group.reference and fold(group.reference)
    groups = unify(column, (UNKNOWN_GROUPS | folded(group.unknown)) - {stated})
    sizes, labels = groups.counts, groups.distinct
    candidates = [label for label in labels if not stated or _gist(label) == _gist(stated)]
    if not candidates:
        raise InputError(
            f"{table.source}, column '{column.header}': the reference group is not among the known "
            f"groups ({listing(labels)}). Set --reference or `group.reference` to one of them, or "
            "name another column."
        )
    if unknown := len(groups.codes) - sizes.total():
        table.notes.append(f"The group is unknown for {counted(unknown, 'response set')}.")
    reference = max(candidates, key=sizes.__getitem__)
    return groups.categorical(sorted(labels, key=reference.__ne__))
