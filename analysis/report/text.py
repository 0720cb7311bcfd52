"""How items and options are shown, and how any text stays text in HTML, Typst and LaTeX.

Text is an ordinary string until it meets a format. Unicode's non-characters mark the two things in
it that are more than text: an item's name, which the site links, and maths in a question's wording.
"""

import re
from collections.abc import Callable, Iterable
from html import escape
from urllib.parse import quote

from analysis.plots.labels import marked_maths, one_line, titled
from analysis.ranking.order import quoted
from analysis.study.data import Item

_MARKED = re.compile("\ufdd0(.*?)\ufdd1(.*?)\ufdd2|\ufdd3(.*?)\ufdd4")
_WORDS = re.compile("\ufdd3.*?\ufdd4|[!-~]{1,20}|.")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "[": "{[}", "*": "{*}", "<": "$<$", ">": "$>$", "≥": r"$\geq$"}
    | {"−": "$-$", "–": "--", "†": r"$\dagger$", "χ": r"$\chi$", "²": "$^2$", "→": r"$\to$"}
)


class Names:
    """Every item and option in a sentence or a table is shown through these."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = {item.name: item for item in items}

    def item(self, name: str, word: str = "") -> str:
        """The name, after `word` if it needs one, as a link to the explorer."""
        shown = titled(name, word)
        return f"\ufdd0{name}\ufdd1{shown}\ufdd2" if name in self._items else shown

    def items(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.item, names))

    def question(self, item: str, most: int = 10_000) -> str:
        """The question's wording, if the study gives it, cut to about `most` characters."""
        return _wording(self._items[item].text, most) if item in self._items else ""

    def option(self, item: str, option: str, most: int = 10_000) -> str:
        """As `B “Its speed doubles”`, with at most about `most` characters of wording."""
        texts = dict(self._items[item].option_texts) if item in self._items else {}
        words = " / ".join(filter(None, map(texts.get, option.split(" / "))))
        shown = most and words and words != option
        return f"{quoted(option)} “{_wording(words, most)}”" if shown else quoted(option)

    def misconception(self, item: str, option: str) -> str:
        return dict(self._items[item].misconceptions).get(option, "")


def _wording(text: str, most: int) -> str:
    text, kept = marked_maths(text), ""
    for word in _WORDS.findall(text):
        if most <= len(kept) < len(text) - 12:  # a word or two is not worth cutting
            return kept.rstrip(" .,") + "…"
        kept += word
    return kept


def _written(
    text: str, words: Callable[[str], str], maths: Callable[[str], str], link: str = "{1}"
) -> str:
    first, *rest = _MARKED.split(one_line(text))
    parts = [words(first)]
    for item, shown, tex, after in zip(*[iter(rest)] * 4, strict=True):
        parts.append(maths(tex) if item is None else link.format(quote(item, ""), words(shown)))
        parts.append(words(after))
    return "".join(parts)


def _for_pandoc(tex: str) -> str:
    """`chapters/theme/parts.lua` turns this into each format's maths."""
    return f"\ufdd3{quote(tex, '')}\ufdd4"


def plain(text: str) -> str:
    return _written(text, str, "${}$".format)


def html(text: str) -> str:
    link = '<a class="item" data-item="{0}">{1}</a>'  # Quarto would decode an address: see finish
    return _written(text, escape, _for_pandoc, link)


def typst(text: str) -> str:
    """An expression: a string, or content where there is maths."""

    def literal(words: str) -> str:
        return re.sub(r'["\\]', r"\\\g<0>", words)

    return '("' + _written(text, literal, lambda tex: f'" + [{_for_pandoc(tex)}] + "') + '")'


def latex(text: str) -> str:
    return _written(text, lambda words: words.translate(_LATEX), "${}$".format)


def number(value: object, spec: str = "") -> str:
    """With a true minus sign, and no minus before a zero. The spec "p" is for p-values."""
    if spec == "p":
        return "<0.001" if float(str(value)) < 0.001 else format(value, ".3f")
    shown = format(value, spec).replace("inf", "∞")
    return re.sub(r"^-(?=[0.%]*$)", "", shown).replace("-", "−")
