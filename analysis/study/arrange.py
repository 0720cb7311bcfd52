"""From any stated layout to one: a row for each response set and a column for each item."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import compress
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.key import EVERYONE, IGNORED, UNSCORED, Entry, Key, build_key, other_keys
from analysis.study.labels import counted, fold, listing, tidy
from analysis.study.marks import is_all_zero, is_blank, kind_of, spelling, unless_blank, unordered
from analysis.study.people import unify, wave_columns
from analysis.study.questions import Misread, NoKey, Question
from analysis.study.settings import Columns, Settings
from analysis.study.slots import (
    Part,
    Slot,
    answer_slots,
    gather,
    item_names,
    keyed,
    located,
    match_pattern,
    widened,
)
from analysis.study.table import FILE_WAVE, Column, Mask, Table
from analysis.study.versions import refuse_rival_keys, refuse_versions, unscrambled
from analysis.study.vocabulary import NO_VALUE, PREVIEW, may_mark_previews


@dataclass(frozen=True)
class ResponseSets:
    """Answers as text. `table` has the other columns, and repeats a row that holds two waves."""

    table: Table
    key: Key
    answers: dict[str, Column]
    waves: Column | None
    printed: dict[str, Column]  # with `versions`, the answers in the letters that were printed
    ruled: dict[str, str]  # item -> EVERYONE or UNSCORED, where the key says so


def arrange(table: Table, key: Key, settings: Settings) -> ResponseSets:
    if settings.columns.item:
        table, slots = widened(table, key, settings)
    else:
        slots = answer_slots(table, key, settings)
    if not slots:
        raise InputError(
            f"{table.source}: no header fits `columns.answer`. The headers are "
            f"{listing(table.headers, 12)}. Correct the pattern."
        )
    written = slots
    if settings.columns.boxes or settings.columns.letters:
        slots = [slot.relabel(partial(_as_letters, settings.columns)) for slot in slots]
    if settings.versions:
        slots = unscrambled(table, slots, settings.versions, settings)
    label, is_key = table.labelled(settings.key_row)
    if not key:
        entries = _embedded_key(table, slots, is_key, settings)
        key = build_key(entries, table.source, () if settings.columns.score else settings.items)
    _refuse_empty_keys(key, slots, settings)
    original = _fitted(key, slots, settings)
    key = _rescored(original, settings)
    # The note names no answer, because a report may have to hide the wording.
    if changed := [item for item in key if key[item] != original.get(item)]:
        table.notes.append(f"The key was changed for {listing(changed, len(changed))}.")
    slots, used = located(table, slots, key), [slot.column for slot in keyed(written, key)]
    if both := [column.header for column in used if column.header in settings.roles]:
        raise InputError(
            f"{table.source}: '{both[0]}' is named as a column about the student, and the key has "
            "it as an item. Name another column, or take it out of the key."
        )
    people = table.without(used)
    # The key's own row holds the key as it was before any correction.
    totals: Any = sum(
        slot.column.relabel(spelling).among(set(map(spelling, original.get(slot.item, [""]))))
        for slot in slots
    )
    # A row labelled `key` must also agree with the key, since Key can be a name or an answer.
    is_key &= (totals >= 0.8 * sum(slot.column.filled for slot in slots)) & (label not in used)
    is_key |= _without_an_id(people, totals == len(slots), totals > 0)
    table.note_left_out(is_key.sum(), "that held the key")
    # In a table of nothing but answers, an empty row is a student who gave none.
    rows = ~is_key & (set(people.headers) <= {FILE_WAVE} or table.filled_rows())
    for column in people.headed(may_mark_previews):
        previews = rows & column.where(PREVIEW.fullmatch)
        table.note_left_out(previews.sum(), "marked as a preview")
        rows &= ~previews
    if not rows.any():
        raise InputError(
            f"{table.source}: it holds only the key, or previews. Add the students' answers."
        )
    keys = [slot.key for slot in slots if slot.key] or [
        slot.column for slot in match_pattern(table, settings.columns.key)
    ]
    refuse_versions(people, keys, settings, totals=totals)
    return _unfolded(people, rows, slots, key, settings)


def _without_an_id(people: Table, perfect: NDArray, scoring: NDArray) -> Mask:
    """The `perfect` rows that are a key's: they lack the id that nearly every other row has.

    The id is the column with most values. A row lacks it if the cell is empty, or has no digit
    where the others have. If many rows that are `scoring` lack it too, they are all students.
    """
    for ids in sorted(people.columns, key=lambda column: column.variety)[-1:]:
        for lacking in (~ids.where(re.compile(r"\d").search), ~ids.filled):
            found = lacking & perfect
            if (lacking & scoring).sum() <= min(2 * found.sum(), ids.variety / 4):
                return found
    return perfect & False


def _unfolded(
    table: Table, rows: Mask, slots: list[Slot], key: Key, settings: Settings
) -> ResponseSets:
    """Where the headers name waves, each row becomes a set for each, next to one another."""
    names = {fold(slot.wave): slot.wave for slot in slots}
    table = table.take(np.flatnonzero(rows).repeat(len(names)))
    waves = wave_columns(table, settings)
    if any(names):
        waves.append(Column.of("", np.arange(len(table)) % len(names), list(names.values())))
        table.notes.append("The headers name the waves, so each row gave one response set a wave.")
    if len(waves) > 1:
        raise InputError(
            f"{table.source}: the waves are given in two ways. Use one of: a file for each wave, "
            "a `wave` column, or headers such as pre_1 and post_1."
        )
    parts: dict[str, list[Part]] = {item: [] for item in key}
    for slot in slots:
        turn = list(names).index(fold(slot.wave))
        parts[slot.item].append((slot, rows, slice(turn, None, len(names))))
    slots = [gather(item, "", len(table), parts[item]) for item in key]
    return ResponseSets(
        table,
        key,
        answers={slot.item: slot.column for slot in slots},
        waves=unify(waves[0], NO_VALUE) if waves else None,
        printed={slot.item: slot.printed for slot in slots if slot.printed},
        ruled={s.item: rule for s in slots if (rule := _rule(key[s.item][0], s.column))},
    )


def _rule(key: str, answers: Column) -> str | None:
    """Among answers in words or signs, `Everyone` and `*` can be ordinary options."""
    if key in answers.counts and set(map(kind_of, answers.counts)) == {"text"}:
        return None
    return {"*": EVERYONE, EVERYONE: EVERYONE, UNSCORED: UNSCORED}.get(key.casefold())


def _as_letters(stated: Columns, label: str) -> str:
    if stated.boxes and set(label) <= {"0", "1"}:
        return "".join(compress(ascii_uppercase, map(int, label)))
    return ascii_uppercase[stated.letters.index(label)] if label in stated.letters[:26] else label


def _refuse_empty_keys(key: Key, slots: list[Slot], settings: Settings) -> None:
    """Only a form's spare questions, which nobody answered, may be listed without a key."""
    for item, place in key.places.items():
        if item in key or item in settings.rescore:
            continue
        answers = [a for slot in slots if fold(slot.item) == fold(item) for a in slot.column.counts]
        if not (key.named and all(map(is_blank, answers))):
            raise Question(
                f"{place}: the key of item '{item}' is empty. Fill in its correct "
                "answer, or list the other items under `items` in the study.",
                other_keys(item),
            )


def _fitted(key: Key, slots: list[Slot], settings: Settings) -> Key:
    """A key may give its answers in order and without names, or name `pre_1` for item `1`."""
    if not key.named:
        items = settings.items or item_names(slots)
        if len(items) != len(key):
            raise Misread(
                f"{key.source}: the key has {counted(len(key), 'answer')} and no item "
                f"names, but the responses have {len(items)} items ({listing(items)}). Give the "
                "key the columns `item` and `key`, or list the items under `items`."
            )
        return key.renamed(dict(zip(key, items, strict=True)))
    items_of = {slot.column.header: slot.item for slot in slots if slot.wave}
    return key.renamed(items_of) if key.keys() <= items_of.keys() else key


def _rescored(key: Key, settings: Settings) -> Key:
    stated = {item: list(map(tidy, keys)) for item, keys in settings.rescore.items() if keys}
    answers = {item: keys for item, keys in (key.data | stated).items() if keys != [IGNORED]}
    return Key(answers, key.places | dict.fromkeys(stated, "`rescore`"), key.source)


def _embedded_key(
    table: Table, slots: list[Slot], is_key: NDArray, settings: Settings
) -> list[Entry]:
    """From columns that repeat the key, from the answers that earn full marks, or from a row."""
    slots = [slot for slot in slots if slot.item in settings.items or not settings.items]
    if any(slot.key or slot.score for slot in slots):
        return [entry for slot in slots for entry in _key_beside(table, slot, settings.show_text)]
    if not is_key.any():
        raise NoKey(
            f"{table.source}: there is no answer key. Give a file with the columns `item` and "
            "`key` (--key KEY.csv), put `key` in the study, or add a row labelled `key`. "
            "If columns repeat the key on every row, set `columns.key` to their pattern, in which "
            "{item} stands for the same text as in `columns.answer`."
        )
    rows = np.flatnonzero(is_key)
    entries = [(slot.item, slot.column[row], table.place(row)) for slot in slots for row in rows]
    given = {(item, spelling(answer)) for item, answer, _ in entries if answer}
    # The next row may accept a second answer to a few items; anything more is another key.
    extra = len(given) - len(dict(given))
    if extra and (3 * extra > len(given) or np.ptp(rows) != max(len(rows) - 1, 1)):
        problem = f"{table.place(rows[-1])}: the rows or waves labelled `key` disagree"
        refuse_rival_keys(problem, table.take(is_key), [slot.column.take(is_key) for slot in slots])
    return entries


def _key_beside(table: Table, slot: Slot, named: bool) -> list[Entry]:
    beside, answers = slot.key or slot.score, slot.column.relabel(unless_blank)
    if beside is None or not answers.counts:
        return []
    if slot.key:
        right = slot.key.relabel(unless_blank) if slot.key.distinct != ["*"] else slot.key
        right = right.relabel(unordered) if right.variety > 1 else right
        accepted = right.distinct or [""]
        rivals = right.relabel(spelling).variety > 1
        # If even those who chose the key earned nothing, the export does not score the item.
        if slot.score and accepted[0] in answers.counts and is_all_zero(slot.score.counts):
            accepted = [UNSCORED]
    else:
        points = beside.points
        full = (points == points.max()) & (points > 0)
        right = Column.gather(len(table), [(answers.take(full), full)])
        # Marks given by hand make a few exceptions; another key makes many. The commonest answer
        # comes first, so that its spelling is the one shown.
        shares = {label: n / answers.counts[label] for label, n in right.counts.most_common()}
        accepted = [label for label in shares if shares[label] > 0.2]
        rivals = len(accepted) > 1 and min(map(shares.__getitem__, accepted)) < 0.8
    place = f"{table.source}, column '{beside.header}'"
    if rivals:
        problem = f"{place}: the key differs between rows ({listing(accepted)})"
        refuse_rival_keys(problem, table, [right])
    if not accepted:
        name = f"Item {listing([slot.item])}" if named else "An item"
        table.notes.append(f"{name} was left out, because no answer to it earned a mark.")
    return [(slot.item, answer, place) for answer in accepted]
