"""Refusing a key, answers and settings that do not belong together."""

from collections import Counter
from collections.abc import Sequence
from statistics import mode
from typing import Any

import numpy as np

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.blank_codes import check_blank_codes
from analysis.study.key import IGNORED, Key, other_keys
from analysis.study.labels import fold, listing, natural
from analysis.study.marks import (
    is_blank,
    is_code,
    is_free_text,
    is_several_marks,
    kind_of,
    spelling,
    ticks,
)
from analysis.study.options import Reading
from analysis.study.questions import Misread, Question
from analysis.study.settings import MAX_OPTIONS, MIN_ITEMS, Settings
from analysis.study.vocabulary import SCORES

ENOUGH_TO_JUDGE = 5  # answers to one item, before its column is held against its key
ENOUGH_TO_DOUBT = 10  # answers, before a key that is nobody's answer to any item is asked about


def check_item_names(key: Key, settings: Settings) -> None:
    examples = settings.examples
    clustered = [item for members in settings.clusters.values() for item in set(members)]
    named: dict[str, Any] = {
        "options": settings.options if isinstance(settings.options, dict) else [],
        "clusters": clustered,
        "examples": [*examples.key_curves, *examples.option_curves, examples.slopes],
    }
    for setting, items in named.items():
        unknown = [item for item in items if item and item not in key]
        # A study that lists its items may have left these out on purpose.
        if unknown and not settings.items:
            raise InputError(
                f"`{setting}` names {listing(unknown)}, which the key does not have. "
                f"Use the key's names: {listing(key)}."
            )
    if twice := [item for item, count in Counter(clustered).items() if count > 1]:
        raise InputError(f"`clusters` has {listing(twice)} twice. Give an item one.")


def check_answers(
    sets: ResponseSets, readings: Sequence[Reading], settings: Settings, key_is_sure: bool
) -> None:
    """A key that nobody chose is asked about, unless it is sure: a calibration's, an export's
    own, or one that the study confirms under `options` or `rescore`.
    """
    _refuse_scores(sets, readings)
    _refuse_a_row_of_headers(sets)
    never_keyed = not any(reading.key_was_chosen for reading in readings)
    offers = Counter(answer for reading in readings for answer in reading.given.counts)
    # The codes that may stand for the letters. Zeros and nines are more likely blanks, and a code
    # that few items have is more likely several marks.
    codes = [
        a for a in sorted(offers, key=natural) if a.strip("09") and 2 * offers[a] > len(readings)
    ]
    chosen = {option for reading in readings for option in reading.counts}
    for reading in readings:
        place = f"{sets.key.places[reading.item]}: the key of item '{reading.item}'"
        _check_key_is_an_option(place, reading, settings)
        if reading.given.counts and not reading.key_was_chosen:
            _check_key_fits(place, reading, never_keyed, codes)
        _check_options(sets, reading)
        sure = (
            key_is_sure
            or settings.columns.key
            or reading.declared
            or reading.item in settings.rescore
        )
        if (
            not sure
            and chosen.isdisjoint(reading.keys)
            and reading.counts.total() >= ENOUGH_TO_DOUBT
        ):
            raise Question(
                f"{place} is {listing(reading.keys)}, which matches none of its answers. Correct "
                "the key, or choose:",
                other_keys(reading.item, reading.chosen.distinct)
                | {"The key is right": {"rescore": {reading.item: list(reading.keys)}}},
            )
    check_blank_codes(sets, [reading for reading in readings if not reading.declared], settings)


def _refuse_a_row_of_headers(sets: ResponseSets) -> None:
    """A row whose text in nearly every column occurs nowhere else holds the items' names."""
    alone = sum(
        cells.among({a for a, n in cells.counts.items() if n == 1 and not (is_code(a) or ticks(a))})
        for cells in sets.answers.values()
    )
    if len(sets.table) > 20 and np.max(alone) >= max(MIN_ITEMS, 0.8 * len(sets.answers)):
        raise Misread(
            f"{sets.table.place(np.argmax(alone))}: this looks like a row of headers, since "
            "no other row shares its answers. If it is the header, give its number as "
            "`table.header_row`. If it starts another table, put that in a file of its own."
        )


def _refuse_scores(sets: ResponseSets, readings: Sequence[Reading]) -> None:
    values = {fold(a) for r in readings for a in r.given.counts if not is_blank(a, "numbers")}
    keys = {key.casefold() for reading in readings for key in reading.keys}
    # A true/false test has both values in its key; scores have one, or the original letters.
    if values in SCORES and keys != values:
        raise Misread(
            f"{sets.table.source}: every answer is {' or '.join(sorted(values))}, so these columns "
            "are already scored. Export the option that each student chose: scores do not say "
            "which wrong answer it was."
        )


def _check_key_is_an_option(place: str, reading: Reading, settings: Settings) -> None:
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


def _check_key_fits(place: str, reading: Reading, never_keyed: bool, codes: list[str]) -> None:
    """Nobody chose this key. That is a hard item, unless the key is written in another way."""
    answers, key = reading.given.counts, reading.keys[0]
    usual = mode(map(kind_of, answers.elements()))
    if usual != "text" and is_several_marks(key, usual, answers):
        raise InputError(
            f"{place} is '{key}', several marks in one cell. To accept each of them, give the "
            "item a row for each in the key, or a list in the study."
        )
    judged = answers.total() >= ENOUGH_TO_JUDGE and "letters" in (usual, kind_of(key))
    if usual != kind_of(key) and (never_keyed or judged) and not is_free_text(answers):
        raise Misread(
            f"{place} is in {kind_of(key)} ('{key}'), but its answers are "
            f"in {usual} ({listing(reading.given.distinct, 4)}). Write the key as the "
            "answers are written, or fill it in if this means that it is empty.",
            {f"{listing(codes)} stand for A, B, C and so on": {"columns": {"letters": codes}}}
            if usual == "numbers" and never_keyed
            else other_keys(reading.item, reading.given.distinct),
        )


def _check_options(sets: ResponseSets, reading: Reading) -> None:
    count = len(reading.options)
    if count > MAX_OPTIONS or (not reading.declared and is_free_text(reading.counts)):
        raise Question(
            f"{sets.table.source}, item '{reading.item}': its {count:,} answers look like "
            f"names, ids or free text (the limit is {MAX_OPTIONS}). Take it out of the key or of "
            "`items`, or list its valid options under `options`.",
            {"It is no item": {"rescore": {reading.item: [IGNORED]}}},
        )
