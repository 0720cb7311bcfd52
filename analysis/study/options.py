"""Reading one item's column: which cells are options, and why the others are not."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from analysis.study.arrange import ResponseSets
from analysis.study.data import CORRECT, MISSING, Codes
from analysis.study.labels import listing, natural, tidy
from analysis.study.marks import (
    FRACTION,
    Kind,
    is_blank,
    is_several_marks,
    kind_of,
    letters_marked,
    spelling,
    ticks,
    unordered,
)
from analysis.study.settings import MAX_OPTIONS, Settings
from analysis.study.table import Column

OTHER_COMBINATION = "(other)"
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")  # a typed key seldom has an export's curly ones
# Quotes tell `"5"` from `5`, so they are ignored only in a key that matches no answer with them.
QUOTES = re.compile("[\"“”„«»]|^['‘’]|(?<=\\w\\w)['‘’`´]")
MIN_WORDED = 5  # fewer answers in words than this, among codes, are slips and not options


@dataclass
class Reading:
    item: str
    kind: Kind
    keys: tuple[str, ...]
    declared: tuple[str, ...]
    given: Column  # as written, with every blank an empty cell
    chosen: Column  # each row's option, or an empty cell
    several: int  # answers with several marks

    @property
    def counts(self) -> Counter[str]:
        return self.chosen.counts

    @property
    def options(self) -> set[str]:
        return {*self.keys, *self.counts, *self.declared}

    @property
    def key_was_chosen(self) -> bool:
        return not self.counts.keys().isdisjoint(self.keys)

    @property
    def distractors(self) -> tuple[str, ...]:
        return tuple(option for option in self.chosen.distinct if option not in self.keys)

    @property
    def codes(self) -> Codes:
        code_of = dict.fromkeys(self.keys, CORRECT) | dict(zip(self.distractors, count(1)))
        return self.chosen.map(lambda option: code_of.get(option, MISSING), np.int8)


def read_items(sets: ResponseSets, settings: Settings) -> list[Reading]:
    """A cell is read in the light of the whole test: `1/2` is two marks only among codes."""
    keys = {item: key for item, key in sets.key.items() if item not in sets.ruled}
    stated = settings.options
    blanks = list(map(tidy, settings.blanks.codes))
    worded = answers_are_text(sets)
    counts = {item: c.renamed(dict.fromkeys(blanks, "")).counts for item, c in sets.answers.items()}
    fractions = any(
        n >= max(MIN_WORDED, answers.total() / 20) and FRACTION.fullmatch(label)
        for answers in counts.values()
        for label, n in answers.items()
    )
    select_all = [keys[item][0] for item in keys if _is_select_all(keys[item][0], counts[item])]
    ticked = kind_of(ticks(select_all[0])[0]) if select_all else None  # letters or numbers
    readings, merged = [], []
    for item, accepted in keys.items():
        declared = list(map(tidy, stated.get(item, []) if isinstance(stated, dict) else stated))
        column, answers = sets.answers[item], counts[item]
        unquoted = {QUOTES.sub("", label): label for label in answers}
        accepted = [
            key if key in [*answers, *declared] else unquoted.get(QUOTES.sub("", key), key)
            for key in accepted
        ]
        kind = _declared_kind(declared) if declared else _apparent_kind(accepted, answers, worded)
        if ticked and (
            kind == ticked
            or accepted[0] in select_all
            or (ticked == "numbers" and accepted[0].isdigit())
        ):
            kind, names = ticked, _combinations(select_all[0], accepted, answers, declared)
        elif kind == "text":
            names = _wordings(accepted, declared, answers)
            if any(old != new and old.lower() == new.lower() for old, new in names.items()):
                merged.append(item)
        else:
            quantities = fractions and kind == "numbers" and not declared
            names = {label: label for label in answers if quantities and FRACTION.fullmatch(label)}
        readings.append(_read(item, column, kind, accepted, declared, blanks, names))
    if merged:
        sets.table.notes.append(
            f"Answers that differ only in capitals were read as one option in {listing(merged)}. "
            "To keep them apart, list them under options."
        )
    return readings


def answers_are_text(sets: ResponseSets) -> bool:
    """Whether most of the test is in words, so that `2` or `N` is likely an answer's text too."""
    keys = sets.key.first.values()
    return 2 * sum(kind_of(key) == "text" and not letters_marked(key) for key in keys) > len(keys)


def _declared_kind(options: Sequence[str]) -> Kind:
    """Options that differ only in spelling, as `m` and `M` do, are text."""
    kind, *others = set(map(kind_of, options))
    distinct = len(set(map(spelling, options))) == len(set(options))
    return kind if distinct and not others else "text"


def _apparent_kind(accepted: Sequence[str], answers: Mapping[str, int], worded: bool) -> Kind:
    """That of the key, unless the wrong answers are mostly words that students share."""
    kind = _declared_kind(accepted)
    if kind == "text" or (worded and not accepted[0].isascii()):
        return "text"
    keys = {spelling(key, kind) for key in accepted}
    wrong_codes, words = 0, []
    for label, n in answers.items():
        if kind_of(label) == kind:
            wrong_codes += n * (spelling(label, kind) not in keys)
        elif worded and kind == "numbers" and label != "NA" and not is_blank(label):
            return "text"
        elif not is_blank(label, kind) and not is_several_marks(label, kind, answers):
            words.append(n * (kind_of(label) == "text"))
    shared = sum(n for n in words if n > 1)
    if worded and (shared or (words and not wrong_codes)):
        return "text"
    return "text" if shared > wrong_codes and shared >= MIN_WORDED else kind


def _is_select_all(key: str, answers: Mapping[str, int]) -> bool:
    """Whether the answers are sets of ticks, which differ in size and list letters in order.

    `BCA` among `ABC` and `CAB` is an ordering, `DC` is a word, and `2,5` may be a decimal.
    """
    sizes: Counter[int] = Counter()
    for label, n in answers.items() if len(ticks(key)) > 1 else ():
        marks = ticks(label)
        if not is_blank(label, "letters"):
            sizes[len(marks) if marks == sorted(marks) or not label.isalpha() else 0] += n
    total, others = sizes.total(), sizes.pop(0, 0)
    decimals = FRACTION.fullmatch(key) and max(sizes, default=0) < 3
    return not decimals and len(sizes) > 1 and others < 0.1 * total < total - others - sizes[1]


def _combinations(
    model: str, keys: Sequence[str], answers: Mapping[str, int], declared: Sequence[str]
) -> dict[str, str]:
    """Each set of marks, spelt like `model`. Beyond the limit, the rarest share one option."""
    separator = "".join(re.findall(r"(?<=\w)\W+(?=\w)", model)[:1])
    spelt = {
        label: separator.join(sorted(ticks(label), key=natural)) for label in [*keys, *answers]
    }
    sizes: Counter[str] = Counter({spelt[key]: sum(answers.values()) for key in keys})
    for label, n in answers.items():
        sizes[spelt[label]] += n * bool(spelt[label])
    common = dict(sizes.most_common(MAX_OPTIONS - 1 - len(declared)))
    valid = {mark for option in declared for mark in ticks(option)}
    return {
        label: option if option in common else OTHER_COMBINATION
        for label, option in spelt.items()
        if option and (not valid or valid.issuperset(ticks(label)))
    }


def _wordings(
    keys: Sequence[str], declared: Sequence[str], answers: Mapping[str, int]
) -> dict[str, str]:
    """One spelling for `Yes` and `yes`, and one order for a choice of several, as in `Up;Down`."""
    # A `;` joins several ticks if the key has one, or if a part is also an answer by itself.
    parts = {label.partition(" ; ")[0] for label in answers if " ; " in label}
    several = ";" in "".join(keys) or not parts.isdisjoint(answers)
    case_matters = any(re.search("[a-z][A-Z]|[A-Z]{2}[a-z]", label) for label in answers)  # mN, Aa

    def gist(label: str) -> str:
        label = label.translate(STRAIGHT_QUOTES)
        if several and ";" in label:
            return unordered(label)
        word = label.replace(" ", "").isalpha() and (len(label) > 2 or label.lower() == "no")
        plain = word and label in (label.lower(), label.upper(), label.capitalize())
        return label.lower() if plain and not case_matters else spelling(label, "text")

    usual: dict[str, str] = {}
    capitalised_first = sorted(answers, key=lambda label: (label != label.capitalize(), label))
    for label in [*declared, *keys, *map(unordered if several else str, capitalised_first)]:
        usual.setdefault(gist(label), label if declared else spelling(label, "text"))
    # Declared options keep their spelling: `2` and `2.0` can be two answers to one question.
    names = dict(zip(declared, declared, strict=True))
    for label in [*keys, *answers] if len(usual) > 1 else ():
        name = usual[gist(label)]
        respelt = name != spelling(label, "text") or (several and ";" in label)
        if name in declared if declared else respelt:
            names.setdefault(label, name)
    return names


def _read(
    item: str,
    column: Column,
    kind: Kind,
    keys: Sequence[str],
    declared: Sequence[str],
    blanks: Sequence[str],
    names: Mapping[str, str],
) -> Reading:
    """`names` gives the option for each text that is known to be one."""

    def name(label: str) -> str:
        return names.get(label) or spelling(label, kind)

    accepted = tuple(sorted(set(map(name, keys)), key=natural))
    blank_codes = {spelling(code, kind) for code in blanks}
    valid = tuple(dict.fromkeys(name(o) for o in declared if spelling(o, kind) not in blank_codes))
    empty, chosen, several = {}, dict.fromkeys(column.labels, ""), 0
    for label, n in column.counts.items():
        option = name(label)
        known = option in valid + accepted or label in names
        if spelling(label, kind) in blank_codes or (not known and is_blank(label, kind)):
            empty[label] = ""
        elif not known and is_several_marks(option, kind, column.counts):
            several += n
        elif known or (not declared and kind in ("text", kind_of(label))):
            chosen[label] = option
    given = column.renamed(empty)
    return Reading(item, kind, accepted, valid, given, column.renamed(chosen), several)
