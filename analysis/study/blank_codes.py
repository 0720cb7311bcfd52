"""Undeclared codes that look like blanks, such as 8 or 99 among options 1 to 5."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.labels import counted, listing, natural
from analysis.study.marks import kind_of
from analysis.study.options import Reading, answers_are_text

NINES = re.compile(r"-9+|99+")
WIDEST_LETTER_GAP = 5  # tests skip letters, as from E to J for "none of these"
PAIRED_LETTERS = ({"T", "F"}, {"Y", "N"})


def blank_like_codes(readings: Sequence[Reading]) -> dict[str, list[Reading]]:
    """Each doubtful code, with the items where it would be an option.

    Codes are judged across the test, because one item may well lack takers for a real option.
    """
    open_items = [reading for reading in readings if not reading.declared]
    numbers = [reading for reading in open_items if reading.kind == "numbers"]
    letters = [
        reading
        for reading in open_items
        if reading.kind == "letters"
        and not any({*reading.counts, *reading.keys} <= pair for pair in PAIRED_LETTERS)
    ]
    found: dict[str, list[Reading]] = {}
    for items, stray in ((numbers, _stray_numbers), (letters, _stray_letters)):
        keys = {key for reading in items for key in reading.keys}
        chosen = {option for reading in items for option in reading.counts}
        for code in stray(chosen | keys, keys) if items else []:
            found[code] = [reading for reading in items if code in reading.counts]
    for reading in open_items:
        for code in filter(NINES.fullmatch, set(reading.counts) - set(reading.keys)):
            others = {*reading.counts, *reading.keys} - {code}
            small = all(len(option) == 1 or kind_of(option) != "numbers" for option in others)
            if small and reading not in found.setdefault(code, []):
                found[code].append(reading)
    return {code: found[code] for code in sorted(found, key=natural)}


def check_blank_codes(sets: ResponseSets, readings: Sequence[Reading], notes: list[str]) -> None:
    for code, items in blank_like_codes(readings).items():
        if answers_are_text(sets) and not NINES.fullmatch(code):
            # Among answers in words, 0 or 16 is more likely a quantity than a code.
            notes.append(
                f"A value far from the other options was read as an option of {_named(items)}. "
                "If it stands for a blank, list it under blanks.codes."
            )
            continue
        first = items[0]
        spellings = {label for label, option in first.options.items() if option == code}
        cells = sets.answers[first.item].where(spellings.__contains__)
        total = sum(reading.counts[code] for reading in items)
        raise InputError(
            f"{sets.place(int(cells.argmax()))}, item '{first.item}': the answer '{code}' looks "
            f"like a code for a blank. It lies outside the other options and is no item's key "
            f"({counted(total, 'answer')} in {counted(len(items), 'item')}). If it is a blank, "
            f"pass --missing {code} or list it under `blanks.codes` in the study. If not, list "
            "the valid options under `options`."
        )
    if items := [r for r in readings if "NA" in set(r.counts) - {*r.keys, *r.declared}]:
        notes.append(
            f"NA was read as an option of {_named(items)}, whose answers are text. If it stands "
            "for a blank, list it under blanks.codes."
        )


def _named(items: Sequence[Reading]) -> str:
    return f"item{'s' * (len(items) > 1)} {listing(reading.item for reading in items)}"


def _stray_numbers(codes: Collection[str], keys: Collection[str]) -> list[str]:
    """Zero or less below every key, a last 9, and whatever follows a jump above every key."""
    low, high = min(map(float, keys)), max(map(float, keys))
    values = sorted({value for value in map(float, codes) if value > 0 or value >= low})
    gaps = [(upper, upper - lower) for lower, upper in pairwise(values)]
    # With a single gap there is no rhythm to go by, so only the next code but one passes.
    usual = min(gap for _, gap in gaps) if len(gaps) > 1 else 2
    usual = max([usual, *(gap for upper, gap in gaps if upper <= high)])
    jumps = [upper for upper, gap in gaps if upper > high and gap > usual]
    if values[-1] == 9 > high and usual == 1:
        jumps.append(9)
    ceiling = min(jumps, default=float("inf"))
    return [code for code in codes if float(code) >= ceiling or float(code) < values[0]]


def _stray_letters(codes: Collection[str], keys: Collection[str]) -> list[str]:
    for lower, upper in pairwise(sorted(codes)):
        if upper > max(keys) and ord(upper) - ord(lower) > WIDEST_LETTER_GAP:
            return [code for code in codes if code >= upper]
    return []
