"""Refusing a key, answers and settings that do not belong together."""

from collections import Counter
from collections.abc import Sequence

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.key import Key
from analysis.study.labels import listing, natural
from analysis.study.marks import Kind, is_blank, is_free_text, is_several_marks, kind_of, spelling
from analysis.study.options import BLANK, Reading
from analysis.study.settings import MAX_OPTIONS, Settings

SCORES = ({"0", "1"}, {"false", "true"}, {"incorrect", "correct"}, {"wrong", "right"})
ENOUGH_TO_JUDGE = 5  # answers to one item, before its column is held against its key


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
    given = {reading.item: _given(sets, reading) for reading in readings}
    _refuse_scores(sets, readings, given)
    never_keyed = not any(set(reading.keys) & set(reading.counts) for reading in readings)
    for reading in readings:
        answers = given[reading.item]
        _check_key_is_an_option(sets.key, reading, settings)
        if answers and not set(reading.keys) & set(reading.counts):
            _check_key_fits(sets, reading, answers, never_keyed)
        _check_options(sets, reading)


def _given(sets: ResponseSets, reading: Reading) -> Counter[str]:
    counts = sets.answers[reading.item].counts
    return Counter({a: n for a, n in counts.items() if reading.unscorable.get(a) != BLANK})


def _refuse_scores(
    sets: ResponseSets, readings: Sequence[Reading], given: dict[str, Counter[str]]
) -> None:
    labels = {label for answers in given.values() for label in answers}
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


def _check_key_fits(
    sets: ResponseSets, reading: Reading, answers: Counter[str], never_keyed: bool
) -> None:
    """Nobody chose this key. That is a hard item, unless the key is written in another way."""
    kinds: Counter[Kind] = Counter()
    for label, count in answers.items():
        kinds[kind_of(label)] += count
    usual, key = kinds.most_common(1)[0][0], reading.keys[0]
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
