"""Which cells hold the answers to which item, and in which wave, as `columns` states."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.files import check_size
from analysis.study.key import Key
from analysis.study.labels import fold, folded, listing, natural, number_in, plain_number
from analysis.study.people import combined, other_attempts, retakes, role, wave_columns, which_id
from analysis.study.questions import Misread, Question
from analysis.study.settings import MAX_ITEMS, Settings
from analysis.study.table import Column, Table

PLACEHOLDERS = {
    "{item}": "(?P<item>.+?)",
    "{wave}": "(?P<wave>.+?)",
    "{option}": "(?P<option>.+)",
    "*": ".*",
    " *": "( .*)?",
}
Part = tuple["Slot", NDArray, NDArray | slice]  # a slot, some of its rows, and where they go


class Slot(NamedTuple):
    item: str
    wave: str  # empty unless the header names it
    column: Column
    key: Column | None = None  # the right answer, where every row repeats it
    score: Column | None = None
    printed: Column | None = None  # with `versions`, the answers in the letters that were printed

    def relabel(self, rename: Callable[[str], str]) -> "Slot":
        """With the answers and the key rewritten alike."""
        return self._replace(
            column=self.column.relabel(rename), key=self.key and self.key.relabel(rename)
        )

    def captioned(self, caption: str) -> "Slot":
        return self._replace(column=replace(self.column, caption=caption))


def item_names(slots: Sequence[Slot]) -> list[str]:
    return list(dict.fromkeys(slot.item for slot in slots))


def gather(item: str, wave: str, rows: int, parts: Sequence[Part]) -> Slot:
    """One slot from pieces of others. Rows that no part fills are empty."""

    def cells(name: str) -> Any:
        found = [(c.take(old), new) for slot, old, new in parts if (c := getattr(slot, name))]
        return Column.gather(rows, found) if found else None

    answers, *beside = map(cells, Slot._fields[2:])
    return Slot(item, wave, answers or Column.constant(item, "", rows), *beside)


def match_pattern(table: Table, pattern: str | None, wave: str = "") -> list[Slot]:
    if not pattern or "{item}" not in pattern:  # a long file's settings name plain headers
        return []
    parts = re.split(r"(\{item\}|\{wave\}|\{option\}| ?\*)", pattern)
    form = re.compile("".join(PLACEHOLDERS.get(p, re.escape(p)) for p in parts), re.IGNORECASE)
    slots, ticked = [], defaultdict[tuple[str, str], Any](str)
    for column in table.columns:
        if match := form.fullmatch(column.header):
            place = match["item"], match.groupdict().get("wave", wave)
            if "{option}" in pattern:  # a column of 0 and 1 for each option
                ticked[place] += column.where(number_in).astype(object) * f";{match['option']}"
            else:
                slots.append(Slot(*place, column))
    return slots + [
        Slot(*place, Column.of("", np.arange(len(table)), [cell[1:] for cell in marks]))
        for place, marks in ticked.items()
    ]


def answer_slots(table: Table, key: Key, settings: Settings) -> list[Slot]:
    """By the pattern that fits best, each with the key and the score that stand beside it."""
    stated = settings.columns
    if stated.answer and isinstance(stated.answer, dict):
        slots = _by_wave(table, stated.answer)
    else:
        slots = max(
            (match_pattern(table, pattern) for pattern in stated.answer or ["{item}"]),
            key=lambda found: (len(item_names(keyed(found, key))), len(found)),
        )
    keys, scores, questions = (
        {slot.item: slot.column for slot in match_pattern(table, pattern)}
        for pattern in (stated.key, stated.score, stated.question)
    )
    slots = [s._replace(key=keys.get(s.item), score=scores.get(s.item)) for s in slots]
    return _by_question(table, slots, questions, key, settings.items) if questions else slots


def _by_wave(table: Table, patterns: dict[str, str]) -> list[Slot]:
    """Where all waves have one pattern, an item's first column is the first wave's, and so on."""
    first, *others = set(patterns.values())
    if others:
        return [s for wave, form in patterns.items() for s in match_pattern(table, form, wave)]
    turns = defaultdict[str, Any](lambda: cycle(patterns))
    return [slot._replace(wave=next(turns[slot.item])) for slot in match_pattern(table, first)]


def keyed(slots: Sequence[Slot], key: Key) -> list[Slot]:
    """Slots under the key's own spelling. A header's case matters only if one fits exactly."""
    exact = set(item_names(slots))
    names = {fold(item): item for item in key if item not in exact}
    return [
        slot._replace(item=item)
        for slot in slots
        if (item := slot.item if slot.item in key else names.get(fold(slot.item)))
    ]


def located(table: Table, slots: Sequence[Slot], key: Key) -> list[Slot]:
    """The slots of the key's items, once in each wave."""
    found = keyed(slots, key)
    present = set(item_names(found))
    if absent := [item for item in key if item not in present]:
        others = [slot.item for slot in slots if slot.item not in key]
        raise Misread(
            f"{key.places[absent[0]]}: the key names {listing(absent)}, not found in "
            f"{table.source}. It has {listing(others or table.headers)}. "
            "Name them alike, or state the layout."
        )
    seen: dict[tuple[str, str], Column] = {}
    for item, wave, column, *_ in found:
        if (first := seen.setdefault((item, fold(wave)), column)) is not column:
            raise Misread(
                f"{table.source}: item '{item}' is repeated, in the columns headed "
                f"'{first.header}' and '{column.header}'. Each item needs one column, so "
                "correct the headers, or give others under `table.names`.",
                {
                    f"The {left}-test is on the left, and the {right}-test on the right": {
                        "columns": {"answer": {left: "{item}", right: "{item}"}}
                    }
                    for left, right in permutations(["pre", "post"])
                    if len(found) == 2 * len(key)
                },
            )
    return found


def _in_one_order(question: str) -> str:
    """Some exports add the options to a question, in the order that each student saw them."""
    if not re.search(": .*; ", question):
        return question
    start, *rest = re.split(" ?[:;] ", question)
    return f"{start}: {'; '.join(sorted(rest, key=lambda part: ('?' not in part, part)))}"


def _by_question(
    table: Table, slots: list[Slot], questions: dict[str, Column], key: Key, items: list[str]
) -> list[Slot]:
    """Where a column holds several questions, each question becomes an item under its wording."""
    parts: dict[str, list[Part]] = defaultdict(list)
    fixed, by_number = [], questions.keys() & items
    for slot in slots:
        asked = questions.get(slot.item, Column.constant("", "", 0)).relabel(_in_one_order)
        texts = [text for text in asked.counts if text != "-"]
        if len(texts) < 2 or (by_number and slot.item not in items):
            fixed.append(slot.captioned("".join(texts[:1])))
            continue
        for text in texts[: MAX_ITEMS + 1]:
            rows = asked.holds(text)
            if any((rows & earlier).any() for _, earlier, _ in parts[text]):
                raise InputError(
                    f"{table.place(rows.argmax())}: two questions are worded alike, so "
                    "answers cannot be matched to them. Make the wording differ in the file."
                )
            parts[text].append((slot, rows, rows))
        check_size(table.source, items=len(parts))
    moved = {text: gather(text, "", len(table), parts[text]) for text in sorted(parts, key=natural)}
    # A key may number the shuffled questions. A right answer that only one of them has shows
    # which question a number means.
    for item, answer in key.first.items():
        having = [text for text in moved if answer in moved[text].column.counts]
        if len(having) == 1 and item not in item_names([*fixed, *moved.values()]):
            (text,) = having
            moved[text] = moved[text].captioned(text)._replace(item=item)
    return [*fixed, *moved.values()]


def _refuse_a_row_for_each_option(table: Table, answers: NDArray) -> None:
    """Such a file has a column of two values, of which the rarer marks the chosen option.

    `answers` numbers each row's pair of student and item. Most pairs have a marked row.
    """
    for column in table.columns:
        if column.variety == 2:
            rows = column.holds(mark := column.counts.most_common()[1][0])
            if rows.mean() < 0.4 and len(set(answers[rows])) > 0.8 * len(set(answers)):
                raise Question(
                    f"{table.source}: a student has several rows for each item.",
                    {f"Those with '{mark}' are the answers": {"select": {column.header: mark}}},
                    likely=True,
                )


def widened(table: Table, key: Key, settings: Settings) -> tuple[Table, list[Slot]]:
    """From one row an answer to one row a response set."""
    table, stated = table.take(table.filled_rows()), settings.columns
    items = table.column(stated.item, "columns.item").relabel(plain_number)
    others = table.without(table.named(stated.item) + table.named(stated.response))
    answers = Slot(
        "",
        "",
        # A row with no response is a skip, where a missing row may be an item not given.
        table.column(stated.response, "columns.response").renamed({"": "BLANK"}),
        role(table, stated.key, "columns.key"),
        role(table, stated.score, "columns.score"),
    )
    ids = role(table, settings.id, "id")
    if not ids or ids.variety == len(table):  # which would be one answer a student
        raise which_id(
            "the file seems to have one row an answer, but no column was found that says whose.",
            others.without([ids]),
            {},
        )
    for column in (ids, items):
        if not (filled := column.filled).all():
            raise InputError(
                f"{table.place(filled.argmin())}: the cell under '{column.header}' is empty. "
                "Fill it in: every answer needs its student and its item."
            )
    owners = [ids.relabel(plain_number), *(c.relabel(fold) for c in wave_columns(table, settings))]
    sets = pd.factorize(combined(*owners))[0]
    again = other_attempts(table, settings.repeats, items, *owners)
    if again.any() and not settings.repeats:
        _refuse_a_row_for_each_option(table, combined(items, *owners))
        row = again.argmax()
        raise retakes(
            f"{table.place(row)}: the id '{ids[row]}' has a repeated answer to item '{items[row]}'."
        )
    names = list(items.counts)
    if len(names) > MAX_ITEMS:  # a bank, of which the key picks one test
        wanted = folded(key)
        names = [name for name in names if fold(name) in wanted] or names
    check_size(table.source, items=len(names))
    table.notes.append(f"The file has one row an answer: {len(table):,} in all.")
    table.note_left_out(again.sum(), "from a student's other attempts")
    first = np.unique(sets, return_index=True)[1]
    spread = {}
    for name in names:
        rows = items.holds(name) & ~again
        slot = gather(name, "", len(first), [(answers, rows, sets[rows])])
        spread[replace(slot.column, header=name)] = slot
    people = [
        Column.gather(len(first), [(column.take(rows := column.filled), sets[rows])])
        for column in others.columns
        if column not in answers
    ]
    wide = replace(table.take(first), columns=people)
    # The items' names may follow a pattern, as headers do, such as `{wave}_{item}`.
    slots = answer_slots(replace(wide, columns=list(spread)), key, settings)
    return wide, [spread[s.column]._replace(item=s.item, wave=s.wave) for s in slots]
