"""What the text of one cell can be: a code, a blank, several marks, or words."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Literal

from analysis.study.labels import folded, number_in, plain_number
from analysis.study.settings import MAX_OPTIONS
from analysis.study.vocabulary import NO_VALUE, SCORES

Kind = Literal["letters", "numbers", "text"]

LETTER = re.compile(r"\(?([A-Za-zΑ-ωЁ-џ])[.)]?")
FULL_WIDTH = re.compile("[\uff01-\uff5e]{1,3}")
NUMBER = re.compile(r"-?\d+(\.\d+)?")
FRACTION = re.compile(r"-?\d+[/,]\d+")
TICKED_NUMBERS = re.compile(r"\d\d?( ?[,;|] ?\d\d?)*")
PLAIN_BLANKS = {"", "BLANK", "-", "--", "–", "—", "*", "<Unanswered>"}
BLANKS_AMONG_CODES = NO_VALUE | {"blank", "omit", "omitted", "missing", "_"}
SEVERAL_MARKS = {"MULT", "MULTI", "MULTIPLE"}
SEPARATED_CODES = re.compile(r"([^\W\d_]|\d\d?)( ?[,;|/+& ] ?([^\W\d_]|\d\d?))+")


def narrow(label: str) -> str:
    """East Asian keyboards type a code at full width."""
    return unicodedata.normalize("NFKC", label) if FULL_WIDTH.fullmatch(label) else label


def kind_of(label: str) -> Kind:
    if LETTER.fullmatch(narrow(label)):
        return "letters"
    return "numbers" if NUMBER.fullmatch(plain_number(label)) else "text"


def spelling(label: str, kind: Kind = "letters") -> str:
    """The one spelling of an answer. Case is ignored in letter codes, not in answer text."""
    if kind == "letters" and (letter := LETTER.fullmatch(narrow(label))):
        return letter[1].upper()
    if label.casefold() in ("true", "false"):  # spreadsheets rewrite these in capitals
        return label.capitalize()
    return plain_number(label if kind == "text" else narrow(label))


def is_code(label: str) -> bool:
    """Letters, or a number with too few digits to be an id. A Chinese character can be a name."""
    if NUMBER.fullmatch(label) or FRACTION.fullmatch(label):
        return len(re.sub(r"\D", "", label).strip("0")) <= 5
    letters = r"(A\W*)?(B\W*)?(C\W*)?(D\W*)?(E\W*)?(F\W*)?|[\u3041-\u30fa]|True|False"
    return bool(LETTER.fullmatch(label) or re.fullmatch(letters, label))


def is_blank(label: str, kind: Kind = "text") -> bool:
    return label in PLAIN_BLANKS or (kind != "text" and label.casefold() in BLANKS_AMONG_CODES)


def unless_blank(label: str) -> str:
    return "" if is_blank(label) else label


def unordered(label: str) -> str:
    """One spelling for several ticked answers, which exports join in the order they were shown."""
    return "; ".join(sorted(re.split(" ?; ?", label)))


def is_several_marks(label: str, kind: Kind, answers: Collection[str] = ()) -> bool:
    """`answers` are the other texts in the item's column."""
    if kind == "text":
        parts = re.split(r" ?; ?|,(?![ \d])", label)
        return label in SEVERAL_MARKS or (len(parts) > 1 and all(p in answers for p in parts))
    inner = label.strip("()[]{}").replace("'", "")
    if inner.upper() in SEVERAL_MARKS or SEPARATED_CODES.fullmatch(inner):
        return True
    marks = inner.upper()
    return (
        kind == "letters"
        and (inner.isupper() or inner.islower())
        and 1 < len(marks) == len(set(marks))
        and all("A" <= mark <= "H" or mark in answers for mark in marks)
    )


def letters_marked(label: str) -> list[str]:
    """The letters of `B`, `bd` or `(B,D)`, as written; none for anything else."""
    marks = kind_of(label) == "letters" or is_several_marks(label, "letters")
    return re.findall(r"[^\W\d_]", narrow(label).upper()) * (marks and "MULT" not in label.upper())


def ticks(label: str) -> list[str]:
    """The letters marked, or the numbers of `3` or `2,1,3`."""
    return re.findall(r"\d+", label) if TICKED_NUMBERS.fullmatch(label) else letters_marked(label)


def is_right_or_wrong(labels: Collection[str]) -> bool:
    return len(labels) < 9 and folded(labels) in SCORES


def is_points(labels: Collection[str]) -> bool:
    """Figures that are 0 for some students and more for others."""
    earned = set(map(number_in, labels))
    return 0 in earned and len(earned) in (2, 3)


def is_all_zero(labels: Collection[str]) -> bool:
    """Marks that were given, unlike `Needs grading`, and were all nothing."""
    return any(label.startswith("0") for label in labels) and not any(map(number_in, labels))


def is_free_text(counts: Mapping[str, int]) -> bool:
    """Names, ids and typed answers: too many values, or hardly any that two rows share."""
    words = [n for label, n in counts.items() if len(label) > 2 and label not in PLAIN_BLANKS]
    rows, unshared = sum(counts.values()), words.count(1)
    return (unshared >= 8 and 2 * unshared > rows) or (
        len(words) > MAX_OPTIONS and 2 * sum(words) > rows
    )
