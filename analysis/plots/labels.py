"""What an item and its options are called, and their colours, in every figure."""

import re
from collections.abc import Collection, Iterable, Sequence
from unicodedata import east_asian_width

from analysis.errors import InputError
from analysis.study.data import Item

LONGEST_TAG = 3
SHORT_LINE = 30  # characters, which fit under the narrowest panel
# From the palettes of Okabe and Ito and of Paul Tol, which colour-blind readers can tell apart.
PALETTE = [
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"),
    *("#332288", "#56B4E9", "#882255", "#666666", "#999933"),
]
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Pandoc's rule, by which "$5 or $6" is money.
_MATHS = re.compile(r"(?<!\\)\$(?!\s)((?:\\.|[^$\\])+?)(?<!\s)\$(?!\d)")
# TeX that could reach for files, or break the table around it, stays text.
_UNSAFE_TEX = re.compile(
    r"(?<!\\)[%#]|\^\^|\\(?:input|include|write|open|read|csname|catcode|directlua|[egx]?def|let|scantokens|verbatim|lstinput|UseName|@)"
)


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def marked_maths(wording: str, maths: bool = True) -> str:
    """If the study has `maths`, with two of Unicode's non-characters around each piece of TeX."""

    def marked(found: re.Match) -> str:
        return found[0] if _UNSAFE_TEX.search(found[1]) else f"\ufdd3{found[1]}\ufdd4"

    return _MATHS.sub(marked, one_line(wording)) if maths else one_line(wording)


def titled(item: str, word: str = "Item") -> str:
    """As "Item 3", but a name such as "item_3" or "Question 3" says what it is already."""
    return item if item.casefold().startswith(("item", "question")) else f"{word} {item}".lstrip()


def shorten(text: str, most: int) -> str:
    """Cut to the width of `most` Latin letters, from the middle, as labels often begin alike."""
    text = one_line(text)
    wide = sum(east_asian_width(character) in "WF" for character in text)
    most = most * len(text) // max(len(text) + wide, 1)
    head = most * 3 // 5
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def chosen(
    names: str | Iterable[str] | None,
    known: Collection[str],
    refusal: str = "No item {name} to plot. The items are {known}.",
) -> list[str]:
    """One name, several, or all that are known."""
    names = known if names is None else [names] if isinstance(names, str | int) else names
    names = [str(name) for name in names]
    for name in names:
        if name not in known:
            raise InputError(refusal.format(name=name, known=", ".join(filter(None, known))))
    return names


def tags(options: Sequence[str]) -> dict[str, str]:
    """Short labels stand for themselves; answer texts get a letter, which the key explains."""
    if all(len(option) <= LONGEST_TAG for option in options):
        return {option: option for option in options}
    return {option: chr(ord("a") + index) for index, option in enumerate(options)}


def key_lines(options: Sequence[str], item: Item | None = None) -> list[str]:
    """What the tags stand for, where they do not say it themselves. Short ones share a line."""
    words = (
        {option: marked_maths(text, item.maths) for option, text in item.option_texts}
        if item
        else {}
    )
    lines: list[str] = []
    for option, tag in tags(options).items():
        if tag != option or words.get(option):
            entry = f"{tag}: {words.get(option) or option}"
            joined = f"{lines[-1]}    {entry}" if lines else ""
            if joined and "\ufdd3" not in joined and shorten(joined, SHORT_LINE) == joined:
                lines[-1] = joined
            else:
                lines.append(entry)
    return lines


def option_colours(items: Iterable[Item], item: Item) -> dict[str, str]:
    """Where the whole test uses few labels, such as A to E, a label has one colour throughout."""
    labels = {label for each in items for label in (each.keys[0], *each.distractors)}
    mine = [item.keys[0], *item.distractors]
    ordered = sorted(labels if len(labels) <= len(PALETTE) else mine)
    return {
        option: PALETTE[ordered.index(label) % len(PALETTE)]
        for option, label in zip(item.options, mine, strict=True)
    }
