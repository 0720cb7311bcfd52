"""Reading one item's column: which cells are options, and why the others are not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.study.arrange import ResponseSets
from analysis.study.labels import natural, tidy
from analysis.study.marks import Kind, is_blank, is_plain_blank, is_several_marks, kind_of, spelling
from analysis.study.settings import Settings

BLANK = "blank"
SEVERAL = "several marks"
NOT_AN_OPTION = "not an option of the item"
MIN_WORDED = 5  # fewer answers in words than this, among codes, are slips and not options


@dataclass(frozen=True)
class Reading:
    """Every text in an item's column is in `options` or in `unscorable`."""

    item: str
    kind: Kind
    keys: tuple[str, ...]
    declared: tuple[str, ...]
    options: dict[str, str]  # cell text -> option
    unscorable: dict[str, str]  # cell text -> reason
    counts: Counter[str]  # option -> choosers


def read_items(sets: ResponseSets, settings: Settings) -> list[Reading]:
    worded = answers_are_text(sets)
    readings = []
    for item, column in sets.answers.items():
        stated = settings.options
        declared = [tidy(o) for o in (stated.get(item, []) if isinstance(stated, dict) else stated)]
        blanks = [tidy(code) for code in settings.blanks.codes]
        keys = sets.key.answers[item]
        answers = {label: n for label, n in column.counts.items() if label not in blanks}
        kind = _declared_kind(declared) if declared else _apparent_kind(keys, answers, worded)
        readings.append(_read(item, kind, keys, declared, blanks, column.counts))
    return readings


def answers_are_text(sets: ResponseSets) -> bool:
    """Whether most of the test is in words, so that `2` or `N` is likely an answer's text too."""
    kinds = [kind_of(answers[0]) for answers in sets.key.answers.values()]
    return 2 * kinds.count("text") > len(kinds)


def _declared_kind(options: Sequence[str]) -> Kind:
    """Options that differ only in spelling, as `m` and `M` do, are text."""
    kind, *others = set(map(kind_of, options))
    distinct = len({spelling(option, kind) for option in options}) == len(set(options))
    return kind if distinct and not others else "text"


def _apparent_kind(accepted: Sequence[str], answers: Mapping[str, int], worded: bool) -> Kind:
    """That of the key, unless the wrong answers are mostly words that students share."""
    kind = _declared_kind(accepted)
    if kind == "text":
        return kind
    keys = {spelling(key, kind) for key in accepted}
    wrong_codes, words = 0, []
    for label, n in answers.items():
        if kind_of(label) == kind:
            wrong_codes += n * (spelling(label, kind) not in keys)
        elif worded and kind == "numbers" and label != "NA" and not is_plain_blank(label):
            return "text"
        elif not is_blank(label, kind) and not is_several_marks(label, kind, answers):
            words.append(n * (kind_of(label) == "text"))
    shared = sum(n for n in words if n > 1)
    if worded and (shared or (words and not wrong_codes)):
        return "text"
    return "text" if shared > wrong_codes and shared >= MIN_WORDED else kind


def _read(
    item: str,
    kind: Kind,
    keys: Sequence[str],
    declared: Sequence[str],
    blanks: Sequence[str],
    counts: Mapping[str, int],
) -> Reading:
    # Declared options keep their spelling: `2` and `2.0` can be two answers to one question.
    names = {spelling(option, kind): option for option in declared if kind == "text"}

    def name(label: str) -> str:
        if kind == "text" and label in declared:
            return label
        return names.get(spelling(label, kind), spelling(label, kind))

    accepted = tuple(sorted(set(map(name, keys)), key=natural))
    blank_codes = {spelling(code, kind) for code in blanks}
    valid = tuple(dict.fromkeys(name(o) for o in declared if spelling(o, kind) not in blank_codes))
    options, unscorable = {}, {"": BLANK}
    chosen: Counter[str] = Counter()
    for label, n in counts.items():
        option = name(label)
        known = option in valid or option in accepted
        if spelling(label, kind) in blank_codes or (not known and is_blank(label, kind)):
            unscorable[label] = BLANK
        elif not known and is_several_marks(option, kind, counts):
            unscorable[label] = SEVERAL
        elif not known and (declared or kind not in ("text", kind_of(label))):
            unscorable[label] = NOT_AN_OPTION
        else:
            options[label] = option
            chosen[option] += n
    return Reading(item, kind, accepted, valid, options, unscorable, chosen)
