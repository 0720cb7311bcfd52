"""What the text of one cell can be: a code, a blank, several marks, or words."""

import re
from collections.abc import Collection, Mapping
from typing import Literal

from analysis.study.labels import plain_number
from analysis.study.settings import MAX_OPTIONS
from analysis.study.vocabulary import NO_VALUE

Kind = Literal["letters", "numbers", "text"]

LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
NUMBER = re.compile(r"-?\d+(\.\d+)?")
PLAIN_BLANKS = {"", "BLANK", "-", "--", "–", "—", "*"}
BLANKS_AMONG_CODES = NO_VALUE | {"blank", "omit", "omitted", "missing", "_"}
SEVERAL_MARKS = {"MULT", "MULTI", "MULTIPLE"}
SEPARATED_CODES = re.compile(r"([A-Za-z]|\d\d?)( ?[,;|/+& ] ?([A-Za-z]|\d\d?))+")


def kind_of(label: str) -> Kind:
    if LETTER.fullmatch(label):
        return "letters"
    return "numbers" if NUMBER.fullmatch(plain_number(label)) else "text"


def is_code(label: str) -> bool:
    """A letter, or a number too short to be an id or a telephone number."""
    return bool(re.fullmatch(r"[^\W\d_]|-?\d{1,4}(\.\d+)?|True|False", label))


def spelling(label: str, kind: Kind = "letters") -> str:
    """The one spelling of an answer. Case is ignored in letter codes, never in answer text."""
    if kind == "letters" and (letter := LETTER.fullmatch(label)):
        return letter[1].upper()
    if label.casefold() in ("true", "false"):  # spreadsheets rewrite these in capitals
        return label.capitalize()
    return plain_number(label)


def is_plain_blank(label: str) -> bool:
    return label in PLAIN_BLANKS


def is_blank(label: str, kind: Kind) -> bool:
    return is_plain_blank(label) or (kind != "text" and label.casefold() in BLANKS_AMONG_CODES)


def is_several_marks(label: str, kind: Kind, answers: Collection[str]) -> bool:
    """`answers` are the other texts in the item's column."""
    if kind == "text":
        parts = re.split(r"; ?|,(?![ \d])", label)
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


def is_free_text(counts: Mapping[str, int]) -> bool:
    """Names, ids and typed answers: too many values, or hardly any that two rows share."""
    words = [n for label, n in counts.items() if len(label) > 2 and not is_plain_blank(label)]
    rows = sum(counts.values())
    unshared = words.count(1)
    return (unshared >= 8 and 2 * unshared > rows) or (
        len(words) > MAX_OPTIONS and 2 * sum(words) > rows
    )
