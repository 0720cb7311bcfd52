"""Which columns give the student, the wave and the class."""

from collections.abc import Sequence

from analysis.study import vocabulary as words
from analysis.study.labels import fold, folded
from analysis.study.people import has_value, repeated_rows
from analysis.study.settings import MAX_WAVES, Settings
from analysis.study.table import FILE_WAVE, Column, Table


def propose_people(
    table: Table, settings: Settings, within: Column | None, by_wave: bool
) -> Settings:
    """In a file with one row an answer, `within` is the column of items, and ids recur across it.

    `by_wave` says that the headers name the waves, so that no column has to.
    """
    if not settings.columns.detect:
        return settings
    others = [column for column in table.columns if column.header != settings.wave]
    ids = table.named(settings.id) if settings.id else [c for c in others if _is_id(c, within)]
    waves = next(iter(table.named(settings.wave or FILE_WAVE)), None)
    classes = [c for c in table.headed(words.is_class) if 1 < c.variety <= c.filled.sum() / 2]
    found = {"classroom": max(classes, key=lambda column: column.variety, default=None)}
    if not (settings.wave or waves or by_wave):
        waves = found["wave"] = _waves(others, ids, within, settings)
    if not settings.id:
        found["id"] = _linking(others, ids, waves, within)
    return settings.filled({name: column and column.header for name, column in found.items()})


def _is_id(column: Column, within: Column | None) -> bool:
    if not (words.is_id(column.header) or words.is_email(column.header)) or not column.variety:
        return False
    # `student: yes` and `candidate: A` are not ids.
    return bool(
        within or (column.variety > 2 and column.filled.sum() / column.variety <= 3 * MAX_WAVES)
    )


def _waves(
    others: list[Column], ids: list[Column], within: Column | None, settings: Settings
) -> Column | None:
    repeating = [column for column in ids if repeated_rows(column, within).any()]
    for column in others:
        named = words.is_wave(column.header)
        taken = fold(column.header) in folded(settings.roles) and not repeating
        if taken or (column.variety > 3 * MAX_WAVES and not named):
            continue
        waves = column.relabel(fold)
        times = [words.time_of(label) for label in waves.counts if has_value(label)]
        possible = words.may_be_wave(column.header) and any(
            not repeated_rows(id_, waves, within).any() for id_ in repeating
        )
        if len(times) > 1 and (named or possible or 0 < min(times) < words.MID):
            return column
    return None


def _linking(
    others: Sequence[Column], ids: list[Column], waves: Column | None, within: Column | None
) -> Column | None:
    names = [column for column in others if words.may_be_id(column.header)]
    for candidates in (ids, names) if waves or within else ():
        sound = [c for c in candidates if not repeated_rows(c, waves, within).any()]
        # A running number has no duplicates either, but it links no rows between waves.
        if linking := [column for column in sound if repeated_rows(column).any()]:
            return max(linking, key=lambda column: repeated_rows(column).sum())
        if sound != candidates:
            break
    # An address that recurs shows a retake, which a running number hides.
    return max(
        ids,
        key=lambda c: (
            repeated_rows(c, waves, within).any() - 0.5 if words.is_email(c.header) else 0,
            c.filled.sum(),
        ),
        default=None,
    )
