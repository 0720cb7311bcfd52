"""Which column holds the answers to which item, and in which wave."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.key import Key
from analysis.study.labels import fold, listing, squash
from analysis.study.table import Table
from analysis.study.vocabulary import TIME_ORDER

PLACEHOLDERS = {"{item}": "(?P<item>.+?)", "{wave}": "(?P<wave>.+?)", "*": ".*"}
TIME_WORD = rf"(?P<wave>(?:{'|'.join(sorted(TIME_ORDER, key=len, reverse=True))})(?:[-_ ]?test)?)"
WAVE_FORMS = [rf"{TIME_WORD}[-_. ]?(?P<item>.+)", rf"(?P<item>.+?)[-_. ]?{TIME_WORD}"]


class Slot(NamedTuple):
    item: str
    wave: str  # empty unless the header names it
    column: Column


def match_pattern(table: Table, pattern: str) -> list[Slot]:
    parts = re.split(r"(\{item\}|\{wave\}|\*)", pattern)
    return _match(table, "".join(PLACEHOLDERS.get(part, re.escape(part)) for part in parts))


def candidate_layouts(table: Table, patterns: Sequence[str]) -> list[list[Slot]]:
    """The stated patterns; without any, `pre_1 … post_30` if that fits, and the plain headers."""
    if not patterns:
        by_wave = [_match(table, form) for form in WAVE_FORMS]
        return [*filter(_repeats_items, by_wave), match_pattern(table, "{item}")]
    layouts = [slots for pattern in patterns if (slots := match_pattern(table, pattern))]
    if not layouts:
        raise InputError(
            f"{table.source}: no header fits `columns.answer` ({listing(patterns)}). The headers "
            f"are {listing(filter(None, table.headers), 12)}. Correct the pattern."
        )
    return layouts


def locate_items(table: Table, key: Key, patterns: Sequence[str]) -> list[Slot]:
    """The columns of the key's items, by whichever layout finds most of them."""
    layouts = candidate_layouts(table, patterns)
    slots, found = max(
        ((slots, _keyed(slots, key)) for slots in layouts),
        key=lambda pair: len({slot.item for slot in pair[1]}),
    )
    present = {slot.item for slot in found}
    if absent := [item for item in key.answers if item not in present]:
        others = [s.item for s in slots if s.column not in {slot.column for slot in found}]
        raise InputError(
            f"{key.places[absent[0]]}: the key names {listing(absent)}, which "
            f"{'is' if len(absent) == 1 else 'are'} not in {table.source}. "
            f"{_suggestion(absent[0], others)}Use the same names in both, or set "
            '`columns.answer` to a pattern such as "Q{item}".'
        )
    refuse_repeated_items(table, found)
    return found


def key_without_waves(table: Table, key: Key) -> Key:
    """A key that lists `pre_1` and `post_1` with one answer is a key to item `1`."""
    slots = [slot for slot in candidate_layouts(table, [])[0] if slot.wave]
    item_of = {slot.column.header: slot.item for slot in slots}
    if not set(key.answers) <= set(item_of):
        return key
    answers = {item_of[name]: accepted for name, accepted in key.answers.items()}
    if len(answers) == len(key.answers):
        return key
    if any(answers[item_of[name]] != accepted for name, accepted in key.answers.items()):
        return key
    return Key(answers, {item_of[name]: place for name, place in key.places.items()}, key.source)


def refuse_repeated_items(table: Table, slots: Sequence[Slot]) -> None:
    seen: dict[tuple[str, str], Column] = {}
    for item, wave, column in slots:
        first = seen.setdefault((item, fold(wave)), column)
        if first is not column:
            raise InputError(
                f"{table.source}: item '{item}' is repeated, in the columns headed "
                f"'{first.header}' and '{column.header}'. Give each item its own name, or delete "
                "the copy."
            )


def _match(table: Table, expression: str) -> list[Slot]:
    compiled = re.compile(expression, re.IGNORECASE)
    return [
        Slot(match["item"], match.groupdict().get("wave", ""), column)
        for column in table.columns
        if (match := compiled.fullmatch(column.header))
    ]


def _repeats_items(slots: Sequence[Slot]) -> bool:
    waves = Counter(item for item, _ in {(slot.item, fold(slot.wave)) for slot in slots})
    return sum(count > 1 for count in waves.values()) >= 3


def _keyed(slots: Sequence[Slot], key: Key) -> list[Slot]:
    """Slots under the key's own spelling. A header's case matters only if one fits exactly."""
    exact = {slot.item for slot in slots}
    names = {fold(item): item for item in key.answers if item not in exact}
    return [
        slot._replace(item=item)
        for slot in slots
        if (item := slot.item if slot.item in key.answers else names.get(fold(slot.item)))
    ]


def _suggestion(item: str, headers: Sequence[str]) -> str:
    def digits(name: str) -> list[str]:
        return [number.lstrip("0") for number in re.findall(r"\d+", name)] or [squash(name)]

    close = [header for header in headers if digits(header) == digits(item)]
    if close := close or difflib.get_close_matches(item, headers, n=1):
        return f"It has '{close[0]}'. "
    return f"Its other columns are {listing(headers)}. " if headers else ""
