"""Which columns hold the answers and the key."""

import re
from collections import Counter

import numpy as np

from analysis.study import vocabulary as words
from analysis.study.key import Key
from analysis.study.labels import fold, folded, stem
from analysis.study.marks import is_blank, is_free_text, is_points, is_right_or_wrong
from analysis.study.people import repeated_rows
from analysis.study.propose.headers import propose_patterns
from analysis.study.propose.people import propose_people
from analysis.study.settings import MAX_ITEMS, Columns, Proposal, Settings
from analysis.study.slots import Slot, answer_slots, item_names, keyed
from analysis.study.table import FILE_WAVE, Table


def propose_columns(table: Table, key: Key, settings: Settings) -> Settings:
    settings = settings.filled({"columns": _long(table, key, settings.columns)})
    if settings.columns.item:
        items = table.column(settings.columns.item, "columns.item")
        others = table.without([items, *table.named(settings.columns.response)])
        return propose_people(others, settings, items, False)
    if not table.labelled(settings.key_row)[0]:
        settings = settings.filled({"key_row": _scanned_key(table)})
    label, key_rows = table.labelled(settings.key_row)
    settings = settings.filled({"columns": propose_patterns(table, key, settings, bool(label))})
    slots = answer_slots(table, key, settings)
    if not key.names:
        slots = _items([s for s in slots if s.column is not label], key_rows & (not key), settings)
        if not settings.columns.question:
            settings = settings.filled({"items": item_names(slots)[: MAX_ITEMS + 1]})
    elif not settings.columns.question:
        slots = keyed(slots, key)
    settings = settings.filled({"columns": {"boxes": _boxes(slots) or None}})
    people = table.without([slot.column for slot in slots]).take(~key_rows)
    return propose_people(people, settings, None, any(slot.wave for slot in slots))


def _scanned_key(table: Table) -> list[str]:
    """Scanners put the key first, under an id of zeros. If 0001 exists, 0000 is a student."""
    return [
        label
        for column in table.headed(words.is_id)
        for label in column.take(slice(1)).counts
        if re.fullmatch("0{4,}", label) and f"{label[1:]}1" not in column.counts
    ]


def _long(table: Table, key: Key, stated: Columns) -> Proposal:
    """The columns of a file with one row an answer."""
    names = {name for name in key.names if not name.isdigit()}
    # The labels rule out a million ids quickly, but only the counts show what the rows hold.
    listed = [
        c for c in table.columns if names and names.issubset(c.labels) and names.issubset(c.counts)
    ]
    items = table.named(stated.item) if stated.item else table.headed(words.is_item) or listed
    if not items or len(table.named(items[0].header)) > 1:  # as where each question has its ItemID
        return {}
    points = [
        c
        for c in table.headed(words.SCORE_PATTERN.search)
        if c.variety <= 3 and is_points(c.counts)
    ]
    scores = [c for c in table.columns if is_right_or_wrong(c.counts)] + points
    keys = [column for column in table.headed(words.is_key) if column not in scores]
    named = table.named(stated.response) or table.headed(words.is_response)
    others = [
        column
        for column in table.without(items + scores + keys).columns
        if column.variety <= len(table) / 4 and not words.describes_the_student(column.header)
    ]
    responses = [column for column in named if column not in scores or stated.response]
    if scores and not responses:
        # Beside a column of right and wrong, the answers are what explains it within each item.
        responses = [
            c
            for c in others
            if (repeated_rows(c, items[0], scores[0]) == repeated_rows(c, items[0])).all()
        ]
    elif listed and not responses:
        right = set(key.first.values())
        responses = [c for c in others if 2 * len(right & set(c.counts)) > len(right)]
    if not (responses := responses or named):
        return {}
    found = {"item": items[0].header, "response": responses[0].header}
    marks = [column for column in scores if column in named + points]
    if keys:
        found["key"] = keys[0].header
    elif marks and not key and responses[0] not in scores:
        found["score"] = marks[0].header
    return found


def _items(slots: list[Slot], key_rows: np.ndarray, settings: Settings) -> list[Slot]:
    """Names, ids, totals and free text are no items: their cells must never become options."""
    if settings.items:
        return [slot for slot in slots if slot.item in settings.items]
    roles = folded([*settings.roles, *settings.select, FILE_WAVE])
    slots = [
        slot
        for slot in slots
        if fold(slot.column.header) not in roles
        and not (words.describes_the_student(slot.item) or is_free_text(slot.column.counts))
    ]
    answered = [slot for slot in slots if not all(map(is_blank, slot.column.counts))]
    filled = [slot for slot in slots if slot.column.take(key_rows).counts]
    stems = Counter(stem(slot.item) for slot in filled or answered)
    numbered = [
        s for s in slots if s in filled + answered and stems[stem(s.item)] > 1 + (not filled)
    ]
    if filled:
        # A numbered column is an item even if the key's row leaves it empty. Any other column
        # that the row fills is an item too, unless it holds a total or a grade.
        row, students = key_rows.argmax(), ~key_rows
        totals = sum((s.column.holds(s.column[row]) for s in numbered), 0 * key_rows)
        others = [
            s
            for s in filled
            if not 2 < s.column.variety < students.sum() - 10
            or not s.column.take(students).is_cut_from(totals[students])
        ]
        return [s for s in slots if s in numbered + others]
    if settings.columns.key or settings.columns.score:
        return [
            s
            for s in answered
            if s.key or (s.score and any(c[0].isalnum() for c in s.score.counts))
        ]
    # Where most columns are numbered alike, the rest describe the student.
    return numbered if 2 * len(numbered) > len(answered) else answered


def _boxes(slots: list[Slot]) -> bool:
    """Answers such as 00100, with a digit for each box and mostly one of them marked."""
    cells = sum((slot.column.counts for slot in slots), Counter[str]())
    marked = sum(n for label, n in cells.items() if label.count("1") == 1)
    return all(map(re.compile("[01]{3,}").fullmatch, cells)) and marked > 0.8 * cells.total()
