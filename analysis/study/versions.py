"""Several versions of one test: seeing them in the data, and mapping them onto the master."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.data import CORRECT, Codes
from analysis.study.labels import fold, listing, natural, stem
from analysis.study.marks import is_blank, letters_marked, spelling, unless_blank
from analysis.study.questions import Question
from analysis.study.settings import MAX_OPTIONS, Settings, Versions
from analysis.study.shape import read_rows
from analysis.study.slots import Part, Slot, gather
from analysis.study.table import FILE_WAVE, Column, Mask, Table
from analysis.study.vocabulary import SCORE_PATTERN, is_class, is_version, may_be_version

MAX_VERSIONS = 12
FEWEST_TO_JUDGE = 10  # rows of one version
ROWS_TO_JUDGE = 20_000


Map = dict[str, tuple[str, list[str]]]  # a version's item -> the master's, and its options in order


def unscrambled(
    table: Table, slots: list[Slot], stated: Versions, settings: Settings
) -> list[Slot]:
    """Every row's answers to the master's items. The version with no map is the master."""
    column = table.column(stated.column, "versions.column").relabel(fold)
    maps = _read_map(stated.map, {fold(slot.item): slot.item for slot in slots}, settings)
    items = {name for found in maps.values() for i, (m, _) in found.items() for name in (i, m)}
    moving = [slot for slot in slots if slot.item in items]
    answered = np.any([slot.column.filled for slot in moving], axis=0)
    if (lost := answered & ~column.filled & ~table.labelled(settings.key_row)[1]).any():
        raise InputError(
            f"{table.place(lost.argmax())}: the cell under '{column.header}' needs a version."
        )
    if len(unmapped := sorted(set(column.counts) - set(maps))) > 1:
        raise InputError(
            f"{stated.map}: the versions {listing(unmapped)} have no rows here. List every "
            "version but the master, or `select` some."
        )
    parts: dict[tuple[str, str], list[Part]] = {(slot.item, slot.wave): [] for slot in moving}
    for version in column.counts:
        rows = column.holds(version)
        for slot in moving:
            if found := maps[version].get(slot.item) if version in maps else (slot.item, []):
                master, options = found
                moved = _relettered(slot, options), rows, rows
                parts.setdefault((master, slot.wave), []).append(moved)
            elif not all(map(is_blank, slot.column.take(rows).counts)):
                raise InputError(
                    f"{stated.map}: version '{version}' has no row for item '{slot.item}', which "
                    "its students answered. List all its items."
                )
    table.notes.append(f"The rows of {column.variety} versions were mapped onto the master.")
    fixed = [slot for slot in slots if slot.item not in items]
    return [gather(*place, len(table), found) for place, found in parts.items()] + fixed


def _read_map(path: Path, names: dict[str, str], settings: Settings) -> dict[str, Map]:
    maps: dict[str, Map] = {}
    rows = read_rows(path, settings, "versions", ["version", "item"], ["master", "options"])
    for place, (version, written, original, order) in rows:
        item, master = names.get(fold(written)), names.get(fold(original or written))
        if not item or not master:
            raise InputError(
                f"{place}: the responses have no item '{original if item else written}'. Use "
                f"their names: {listing(names.values())}."
            )
        options = list(map(spelling, re.split("[, ]+", order) if set(order) & set(", ") else order))
        found = maps.setdefault(fold(version), {})
        if len(set(options)) < len(options) or item in found or master in dict(found.values()):
            raise InputError(f"{place}: this version has the item, or an option, twice. Keep one.")
        found[item] = master, options
    return maps


def _relettered(slot: Slot, options: list[str]) -> Slot:
    """`options` are the master's letters, in the order that this version printed them."""
    letters = dict(zip(sorted(options, key=natural), options, strict=True))
    slot = slot._replace(printed=slot.column.relabel(spelling))

    def master(label: str) -> str:
        marks = sorted(letters.get(mark, mark) for mark in letters_marked(label))
        return letters.get(spelling(label)) or "".join(marks) or label

    return slot.relabel(master) if letters else slot


def mixed_versions(problem: str, column: Column, best: str) -> Question:
    return Question(
        f"{problem} To read them all, map them onto one with `versions`.",
        {
            f"Read only version '{value}'": {"select": {column.header: value}}
            for value in [best, *column.distinct]
        }
        | {
            "They share one key and one order of options": {
                "select": {column.header: column.distinct}
            }
        },
        likely=True,
    )


def refuse_rival_keys(problem: str, table: Table, keys: Sequence[Column]) -> NoReturn:
    """Name the column that tells which rows have which key, if there is one."""
    problem += ", so the file mixes key versions."
    refuse_versions(table, keys, Settings(), problem)
    raise InputError(
        f"{problem} Keep the rows of one version, or give the key with --key. If `versions` is "
        "set, correct its map."
    )


def refuse_versions(
    table: Table,
    keys: Sequence[Column],
    settings: Settings,
    problem: str = "",
    totals: NDArray | int = 0,
) -> None:
    """Refuse a file in which some column tells which rows have which of the `keys`.

    `keys` are the columns that repeat the key. Without them, a column headed `version` is enough.
    The first remedy picks the version with the highest `totals`, or else the largest.
    """
    keys = [key.relabel(lambda label: spelling(unless_blank(label))) for key in keys]
    differ = any(key.variety > 1 for key in keys) and not settings.versions
    for column in _candidates(table, settings):
        if (differ and all(map(column.decides, keys))) if keys else is_version(column.header):
            merit = {
                v: (column.holds(v) * (totals + 1)).sum() / (n + 2)
                for v, n in column.counts.items()
            }
            raise mixed_versions(
                problem
                or f"{table.source}, column '{column.header}': the rows mix the key versions "
                f"{listing(column.distinct)}.",
                column,
                max(merit, key=merit.__getitem__),
            )


def check_one_key(people: Table, codes: Codes, settings: Settings) -> None:
    """Refuse rows that had another key or order of options, whatever their column is called."""
    sample = np.arange(0, len(people), 1 + len(people) // ROWS_TO_JUDGE)
    people, codes = people.take(sample), codes[:, sample]
    mapped = people.named(settings.versions.column) if settings.versions else []
    for column in [*mapped, *_candidates(people, settings)]:
        values = [label for label, n in column.counts.items() if n >= FEWEST_TO_JUDGE]
        if len(values) < 2:
            continue
        groups = [codes[:, column.holds(value)] for value in values]
        counts = np.array(
            [[np.bincount(row[row >= 0], minlength=MAX_OPTIONS) for row in g] for g in groups]
        )
        best = (counts[:, :, 0].sum(axis=1) / (counts.sum(axis=(1, 2)) + 1)).argmax()
        # A class, group or wave can really share wrong answers. It takes stronger evidence to
        # suspect one, and the reading goes on with a note.
        named = column.header in [*settings.roles, FILE_WAVE] and column not in mapped
        natural_group, likely = named or is_class(column.header), may_be_version(column.header)
        share = 2 / 3 if natural_group else 1 / 3
        suspect = (likely or not natural_group) and _wrong_answers_are_shuffled(counts, likely)
        for group, theirs in zip(groups, counts, strict=True):
            suspect |= _has_another_key(group, theirs, counts[best], share)
        if not suspect or column.is_cut_from((codes == CORRECT).sum(axis=0)):
            continue
        problem = (
            f"Some values of '{column.header}' seem to have another answer key or shuffled options"
        )
        if natural_group:
            people.notes.append(f"{problem}. If they had another version, set versions.")
        elif column in mapped:
            raise InputError(
                f"{problem}, even through the map. Check that its `options` give the master's "
                "letters in the order that the version printed them."
            )
        else:
            raise mixed_versions(f"{people.source}: {problem}.", column, values[best])


def _candidates(table: Table, settings: Settings) -> list[Column]:
    """Columns of a few values, the likeliest first. Those that belong to an item are left out."""
    settled = [*settings.select, settings.versions.column if settings.versions else None]
    stems = Counter(map(stem, table.headers))
    found = [
        column
        for column in table.columns
        if len(column.labels) <= 3 * MAX_VERSIONS
        and 1 < column.relabel(fold).variety <= MAX_VERSIONS
        and stems[stem(column.header)] == 1
        and not SCORE_PATTERN.search(column.header)
        and not any(column in table.named(name) for name in settled)
    ]
    return sorted(found, key=lambda c: (not is_version(c.header), c.variety))


def _has_another_key(codes: NDArray, counts: NDArray, best: NDArray, share: float) -> bool:
    """Judge a group by its `counts` [item, option], beside those of the `best` group.

    A weak group picks the usual wrong answers more often. In a group with another key, `share` of
    the items have a wrong answer that beats the key and that the best group seldom picks, and
    those answers make a reliable test where the key does not.
    """
    both = np.array([counts, best])
    chose = both[:, np.arange(len(codes)), counts[:, 1:].argmax(axis=1) + 1] + 0.5
    other = both[:, :, 1:].sum(axis=2) - chose + 1
    log_odds, error = np.log(chose / other), np.sqrt((1 / chose + 1 / other).sum(axis=0))
    keener = log_odds[0] - log_odds[1] > np.maximum(np.log(2), 1.5 * error)
    moved = keener & (log_odds[1] < 0) & (chose[0] > 1.5 * counts[:, 0] + 1)
    return (
        moved.sum() >= max(3, share * len(codes))
        and _alpha(codes == CORRECT) < 0.5
        and (_alpha(codes == counts.argmax(axis=1)[:, None]) > 0.4 or moved.mean() > 2 / 3)
    )


def _wrong_answers_are_shuffled(counts: NDArray, likely: bool) -> bool:
    """Whether the groups in `counts` [group, item, option] choose very different wrong answers.

    Real groups of students also differ in what they get right. Such a difference clears them,
    unless the column's header makes versions `likely`.
    """
    wrong, groups = counts[:, :, 1:], len(counts) - 1
    freedom = groups * max(wrong.any(axis=0).sum() - counts.shape[1], 1)
    excess = _chi_square(wrong) - freedom
    on_keys = (_chi_square(counts) - _chi_square(wrong)) / (groups * counts.shape[1]) - 1
    clear = excess > max(5 * np.sqrt(2 * freedom), 0.05 * wrong.sum())
    return clear and (likely or excess / freedom > 4 * on_keys)


def _chi_square(counts: NDArray) -> float:
    """Pearson's statistic for group by option, summed over the items."""
    expected = (
        counts.sum(axis=2, keepdims=True)
        * counts.sum(axis=0)
        / (counts.sum(axis=(0, 2))[:, None] + 1e-9)
    )
    return ((counts - expected) ** 2 / (expected + 1e-9)).sum()


def _alpha(right: Mask) -> float:
    """Cronbach's alpha of [item, row], without its factor for the test's length."""
    return 1 - right.var(axis=1).sum() / max(right.sum(axis=0).var(), 1e-9)
