"""The text of cells and headers: tidying, comparing, ordering and quoting it."""

import re
import unicodedata
from collections.abc import Iterable
from typing import SupportsInt

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+|,00?|(?:\.0+)?[eE]\+00)")


def tidy(text: str) -> str:
    """Remove the differences that nobody sees: spacing, and how accents are composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(INVISIBLE))
    elif text.isalnum():  # as most ids are, of which there may be millions
        return text
    # Exports put an apostrophe before what a spreadsheet would take for a formula.
    return " ".join(text[text.startswith(("'-", "'+", "'=", "'@")) :].split())


def cell_text(value: object) -> str:
    """A value of a workbook or a DataFrame as a CSV file would hold it."""
    return plain_number(str(value)) if not isinstance(value, str) else value


def plain_number(text: str) -> str:
    """`2` for `2.0` or `2.0e+00`; anything else as it is."""
    match = WHOLE_NUMBER.fullmatch(text) if text.endswith("0") else None
    return match[1] if match else text


def number_in(score: str) -> float:
    """The figure that a score such as `1,00 / 2` starts with, and 0 if there is none."""
    if match := re.match(r"\d+([.,]\d+)?", score):
        return float(match[0].replace(",", "."))
    return float(score.casefold() in ("true", "yes", "correct", "right"))


def fold(text: str) -> str:
    """Equal for names that differ only in case, spacing or a trailing `.0`."""
    return plain_number(tidy(text)).casefold()


def folded(names: Iterable[str]) -> set[str]:
    return set(map(fold, names))


def squash(text: str) -> str:
    """Letters and digits alone, so that `Student_ID` and `student id` are one word."""
    return re.sub(r"[\W_]+", "", text).casefold()


def stem(text: str) -> str:
    """Equal for names that differ only in their numbers."""
    return re.sub(r"\d+", "#", text).casefold()


def natural(label: str) -> tuple:
    """A sort key: numbers by value, then text with `Q2` before `Q10`."""
    if re.fullmatch(r"-?\d+(\.\d+)?", label):
        return (0, float(label), label)
    parts = re.split(r"(\d+)", label.casefold())
    return (1, [float(part) if n % 2 else part for n, part in enumerate(parts)], label)


def listing(labels: Iterable[str], limit: int = 6) -> str:
    """The first few labels, quoted for a message."""
    labels = list(labels)
    shown = [f"'{label if len(label) <= 40 else label[:39] + '…'}'" for label in labels[:limit]]
    rest = f" and {len(labels) - limit:,} more" if len(labels) > limit else ""
    return ", ".join(shown) + rest


def counted(number: SupportsInt, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
