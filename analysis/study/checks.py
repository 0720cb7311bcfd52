"""Refusing a key, answers and settings that do not belong together."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.key import Key
from analysis.study.labels import counted, listing, natural
from analysis.study.marks import Kind, is_blank, is_free_text, is_several_marks, kind_of, spelling
from analysis.study.options import Reading, answers_are_text
from analysis.study.settings import MAX_OPTIONS, Fixable, Settings
from analysis.study.vocabulary import SCORES

ENOUGH_TO_JUDGE = 5  # answers to one item, before its column is held against its key
NINES = re.compile(r"-9+|99+")
WIDEST_LETTER_GAP = 5  # tests skip letters, as from E to J for "none of these"
SLIPS = 1 / 1000  # a stray code in no more than this share of the answers was mistyped


def check_item_names(key: Key, settings: Settings, source: str) -> None:
    examples = settings.examples
    clustered = [item for members in settings.clusters.values() for item in dict.fromkeys(members)]
    named: dict[str, Sequence[str | None]] = {
        "options": list(settings.options) if isinstance(settings.options, dict) else [],
        "clusters": clustered,
        "examples": [*examples.key_curves, *examples.option_curves, examples.slopes],
    }
    known = {None, *key.answers, *key.left_out}
    # A key inside the responses is read only for the chosen items, so others cannot be checked.
    checkable = bool(key.left_out) or not settings.items
    for setting, items in named.items():
        if checkable and (unknown := [str(item) for item in items if item not in known]):
            raise InputError(
                f"{source}: `{setting}` names {listing(unknown)}, which the key does not have. "
                f"Use the key's names: {listing(key.answers)}."
            )
    if twice := [item for item, count in Counter(clustered).items() if count > 1]:
        raise InputError(f"{source}: `clusters` has {listing(twice)} twice. Give an item one.")


def check_answers(sets: ResponseSets, readings: Sequence[Reading], settings: Settings) -> None:
    _refuse_scores(sets, readings)
    unchosen = [reading for reading in readings if reading.counts.keys().isdisjoint(reading.keys)]
    for reading in readings:
        _check_key_is_an_option(sets.key, reading, settings)
        if reading.given.counts and reading in unchosen:
            _check_key_fits(sets, reading, never_keyed=len(unchosen) == len(readings))
        _check_options(sets, reading)
    _check_blank_codes(sets, [reading for reading in readings if not reading.declared], settings)


def _refuse_scores(sets: ResponseSets, readings: Sequence[Reading]) -> None:
    labels = {label for reading in readings for label in reading.given.counts}
    values = {spelling(label).casefold() for label in labels if not is_blank(label, "numbers")}
    keys = {key.casefold() for reading in readings for key in reading.keys}
    # A true/false test has both values in its key; scores have one, or the original letters.
    if values in SCORES and keys != values:
        raise InputError(
            f"{sets.table.source}: every answer is {' or '.join(sorted(values))}, so the file is "
            "already scored. Export the option that each student chose: scores do not say which "
            "wrong answer it was."
        )


def _check_key_is_an_option(key: Key, reading: Reading, settings: Settings) -> None:
    place = f"{key.places[reading.item]}: the key of item '{reading.item}'"
    blanks = {spelling(code, reading.kind) for code in settings.blanks.codes}
    for answer in reading.keys:
        if answer in blanks:
            raise InputError(
                f"{place} is '{answer}', which is declared a blank. Correct the key, or take the "
                "code out of --missing and `blanks.codes`."
            )
        if reading.declared and answer not in reading.declared:
            raise InputError(
                f"{place} is '{answer}', which is not among its options "
                f"({listing(reading.declared, MAX_OPTIONS)}). Correct the key or `options`."
            )


def _check_key_fits(sets: ResponseSets, reading: Reading, never_keyed: bool) -> None:
    """Nobody chose this key. That is a hard item, unless the key is written in another way."""
    answers, key = reading.given.counts, reading.keys[0]
    kinds = reading.given.mapped({label: kind_of(label) for label in answers}).counts
    usual = max(map(kind_of, answers), key=kinds.__getitem__)
    place = f"{sets.key.places[reading.item]}: the key of item '{reading.item}'"
    if usual != "text" and is_blank(key, usual):
        raise InputError(f"{place} is '{key}', which means empty. Fill in its correct answer.")
    if usual != "text" and is_several_marks(key, usual, answers):
        raise InputError(
            f"{place} is '{key}', several marks in one cell. To accept each of them, give the "
            "item a row for each in the key, or a list in the study."
        )
    judged = answers.total() >= ENOUGH_TO_JUDGE and "letters" in (usual, kind_of(key))
    if usual != kind_of(key) and (never_keyed or judged) and not is_free_text(answers):
        raise InputError(
            f"{place} is in {kind_of(key)} ('{key}'), but its answers in {sets.table.source} are "
            f"in {usual} ({listing(sorted(answers, key=natural), 4)}). Write the key as the "
            "answers are written."
        )


def _check_options(sets: ResponseSets, reading: Reading) -> None:
    place = f"{sets.table.source}, item '{reading.item}'"
    count = len({*reading.counts, *reading.keys, *reading.declared})
    remedy = "Take it out of the key or of `items`, or list its valid options under `options`."
    if count > MAX_OPTIONS:
        raise InputError(f"{place}: {count:,} options, where the limit is {MAX_OPTIONS}. {remedy}")
    if not reading.declared and is_free_text(reading.counts):
        raise InputError(
            f"{place}: hardly two answers are alike, so this looks like names, ids or free text "
            f"and not like a multiple-choice item. {remedy}"
        )


def _check_blank_codes(sets: ResponseSets, readings: Sequence[Reading], settings: Settings) -> None:
    """Codes are judged across the test, because one item may well lack takers for a real option."""
    numbers = [reading for reading in readings if reading.kind == "numbers"]
    letters = [
        reading
        for reading in readings
        if reading.kind == "letters" and not {*reading.counts, *reading.keys} <= set("TFYN")
    ]
    outside = "lies outside the other options"
    doubts = [(code, letters, outside) for code in _stray_letters(letters)]
    doubts += [(code, numbers, outside) for code in _stray_numbers(numbers)]
    doubts *= not answers_are_text(sets)
    doubts += [(code, numbers, "clusters in some students") for code in _clustered(numbers)]
    for reading in readings:
        for code in filter(NINES.fullmatch, set(reading.counts) - set(reading.keys)):
            others = {*reading.counts, *reading.keys} - {code}
            if all(len(option) == 1 or kind_of(option) != "numbers" for option in others):
                doubts.append((code, [reading], outside))
    for code, judged, why in doubts:
        items = [reading for reading in judged if code in reading.counts]
        if not items or (why != outside and code in settings.unranked):
            continue
        total = sum(reading.counts[code] for reading in items)
        if total <= SLIPS * sum(reading.counts.total() for reading in judged):
            for reading in items:
                reading.discard(code)
            continue
        cells = items[0].chosen.where(code.__eq__)
        raise Fixable(
            f"{sets.table.place(int(cells.argmax()))}, item '{items[0].item}': the answer '{code}' "
            f"looks like a code for a blank. It {why} and is no item's key "
            f"({counted(total, 'answer')} in {counted(len(items), 'item')}). If it is a blank, "
            f"pass --missing {code} or list it under `blanks.codes` in the study. If not, list "
            "the valid options under `options`.",
            {"blanks": {"codes": [*settings.blanks.codes, code]}},
            "CHECK: these codes are no item's key, and were taken for blanks",
        )
    if named := [r.item for r in readings if "NA" in set(r.counts) - set(r.keys)]:
        sets.table.notes.append(
            f"NA was read as an option of item{'s' * (len(named) > 1)} {listing(named)}, whose "
            "answers are text. If it stands for a blank, list it under blanks.codes."
        )


def _codes(readings: Sequence[Reading], kind: Kind) -> tuple[Counter[str], list[str]]:
    """In how many items each code occurs, and the codes that are keys."""
    options = Counter(o for r in readings for o in {*r.counts, *r.keys} if kind_of(o) == kind)
    return options, [key for reading in readings for key in reading.keys if key in options]


def _stray_letters(readings: Sequence[Reading]) -> list[str]:
    codes, keys = _codes(readings, "letters")
    for lower, upper in pairwise(sorted(codes)):
        if upper > max(keys, default="") and ord(upper) - ord(lower) > WIDEST_LETTER_GAP:
            return sorted(code for code in codes if code >= upper)
    return []


def _stray_numbers(readings: Sequence[Reading]) -> list[str]:
    """Zero or less below every key, a last 9, and whatever follows a jump above every key.

    That holds where numbers are codes: neighbours that the items share. Quantities can be anything.
    """
    codes, keys = _codes(readings, "numbers")
    shared = {code for code, items in codes.items() if 2 * items > len(readings)}
    answers = sum((reading.counts for reading in readings), Counter())
    steps = [upper - lower for lower, upper in pairwise(sorted(map(float, shared)))]
    if (
        not keys
        or min(steps, default=3) > 2
        or 3 * sum(answers[c] for c in shared) < 2 * answers.total()
    ):
        return []
    low, high = min(map(float, keys)), max(map(float, keys))
    values = sorted({value for value in map(float, codes) if value > 0 or value >= low})
    gaps = [(upper, upper - lower) for lower, upper in pairwise(values)]
    # With a single gap there is no rhythm to go by, so only the next code but one passes.
    usual = min(gap for _, gap in gaps) if len(gaps) > 1 else 2
    usual = max([usual, *(gap for upper, gap in gaps if upper <= high)])
    jumps = [upper for upper, gap in gaps if upper > high and gap > usual]
    ceiling = min(jumps + [9] * (values[-1] == 9 > high and usual == 1), default=float("inf"))
    return sorted((c for c in codes if float(c) >= ceiling or float(c) < values[0]), key=natural)


def _clustered(readings: Sequence[Reading]) -> list[str]:
    """The highest code, if it is never a key and makes up too much of some rows' wrong answers."""
    codes, keys = _codes(readings, "numbers")
    last = max(codes, key=float, default="")
    if last in keys or codes[last] < max(5, 0.8 * len(readings)):
        return []
    given = np.array([reading.chosen.where(last.__eq__) for reading in readings])
    wrong = np.array([r.chosen.where((set(r.counts) - set(r.keys)).__contains__) for r in readings])
    share = given.sum(axis=1) / np.maximum(wrong.sum(axis=1), 1)
    expected, spread = (np.einsum("i,ij->j", p, wrong) for p in (share, share * (1 - share)))
    excess = (given.sum(axis=0) - expected) ** 2 - spread
    return [last] * bool(excess.sum() > max(spread.sum() / 2, 4 * np.sqrt((excess**2).sum())))
