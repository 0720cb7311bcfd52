"""How items and options are named, and how any text stays text in Markdown, HTML, Typst and LaTeX.

Text is an ordinary string until it meets a format. Unicode's non-characters mark the two things in
it that are more than text: an item's name, which the site links, and maths in a question's wording.
"""

import re
from collections.abc import Callable, Iterable
from html import escape
from typing import Any
from urllib.parse import quote

from analysis.display.quarto import book_folder
from analysis.plots.labels import marked_maths, one_line, titled
from analysis.ranking.order import quoted
from analysis.study.data import Item

_PIECE = re.compile("\ufdd0(.*?)\ufdd1(.+?)\ufdd2|\ufdd3(.*?)\ufdd4|(.[^\ufdd0\ufdd3]*)")
_WORDS = re.compile("\ufdd3.*?\ufdd4|[!-~]{1,20}|.")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Typst would join these with the next character, into a dash, a minus sign or an ellipsis.
_TYPST_JOINS = re.compile(r"\\-(?=\\[-?]|\d)|\\\.(?=\\\.)")
_TYPST_TEXT = str.maketrans({'"': r"\u{22}", "\\": r"\u{5c}", "{": r"\u{7b}"})
_LINK = '<a class="item" data-item="{}">'  # `report/finish.py` gives it its address
# Each symbol that pdfLaTeX cannot read, followed by its TeX.
_SYMBOLS = r"""
α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu µ\mu
ν\nu ξ\xi π\pi ρ\rho σ\sigma τ\tau υ\upsilon φ\phi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta ∆\Delta
Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Φ\Phi Ψ\Psi Ω\Omega ≤\leq ≥\geq ≠\neq ≈\approx ≡\equiv ±\pm
×\times ÷\div ·\cdot ∞\infty →\to ←\leftarrow ↔\leftrightarrow ⇒\Rightarrow ∝\propto ∈\in ∑\sum
∫\int ∂\partial ∇\nabla √\surd ′{}' †\dagger −- ⁻{}^- ⁺{}^+ ⁰{}^0 ¹{}^1 ²{}^2 ³{}^3 ⁴{}^4 ⁵{}^5
⁶{}^6 ⁷{}^7 ⁸{}^8 ⁹{}^9 ₀{}_0 ₁{}_1 ₂{}_2 ₃{}_3 ₄{}_4 ₅{}_5 ₆{}_6 ₇{}_7 ₈{}_8 ₉{}_9
"""
_TEX_SYMBOLS = {ord(entry[0]): rf"\ensuremath{{{entry[1:]}}}" for entry in _SYMBOLS.split()}
_TEX_TEXT = _TEX_SYMBOLS | str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"[": "{[}", "*": "{*}", "-": "-{}"}
)
_UNKNOWN = Item("", (), ())  # a name that the study lacks has no wording


class Text(str):
    """Words that Quarto shows exactly as they are, as the value of an inline expression."""

    def _repr_markdown_(self) -> str:
        return markdown(self, linked=bool(book_folder())) or " "  # for nothing, Quarto prints code

    def __repr__(self) -> str:
        return plain(self)


class Names:
    """Every item and option in a sentence or a table is named through these."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = {item.name: item for item in items}

    def item(self, name: str, word: str = "") -> Text:
        """The name, after `word` if it needs one. On the site it leads to the item's sheet."""
        shown = titled(name, word)
        return Text(f"\ufdd0{name}\ufdd1{shown}\ufdd2" if name in self._items else shown)

    def items(self, names: Iterable[str]) -> Text:
        return Text(", ".join(map(self.item, names)))

    def question(self, item: str, most: int = 10_000) -> Text:
        """The question's wording, if the study gives it, cut to about `most` characters."""
        known = self._items.get(item, _UNKNOWN)
        return Text(_cut(marked_maths(known.text, known.maths), most))

    def option(self, item: str, option: str, most: int = 10_000) -> Text:
        """As `B “Its speed doubles”`, with at most about `most` characters of wording."""
        known, shown = self._items.get(item, _UNKNOWN), quoted(option)
        words = " / ".join(filter(None, map(dict(known.option_texts).get, option.split(" / "))))
        if most and words and words != option:
            shown += f" “{_cut(marked_maths(words, known.maths), most)}”"
        return Text(shown)


def _cut(text: str, most: int) -> str:
    kept = ""
    for word in _WORDS.findall(text):
        if most <= len(kept) < len(text) - 12:  # a word or two is not worth cutting
            return kept.rstrip(" .,") + "…"
        kept += word
    return kept


def _written(
    text: str, words: Callable[[str], str], maths: Callable[[str], str], link: str = "{1}"
) -> str:
    """`link` is a format, which gets an item's name for an address and then its words."""

    def write(piece: re.Match) -> str:
        item, shown, tex, other = piece.groups()
        if shown:
            return link.format(quote(item, ""), words(shown))
        return words(other) if other else maths(tex)

    return _PIECE.sub(write, one_line(text))


def _for_filter(tex: str) -> str:
    """`chapters/theme/formats.lua` turns this into each format's maths."""
    return f"\ufdd3{quote(tex, '')}\ufdd4"


def plain(text: str) -> str:
    return _written(text, str, "${}$".format)


def markdown(text: str, linked: bool = False) -> str:
    """Pandoc's Markdown, which needs no filter. Items are `linked` only in the report."""

    def escaped(words: str) -> str:
        return _TYPST_JOINS.sub(r"\g<0>`/**/`{=typst}", _PUNCTUATION.sub(r"\\\g<0>", words))

    def maths(tex: str) -> str:
        # With spaces, which TeX ignores, nothing in it can pass for a shortcode or inline code.
        return "$" + tex.replace("{", "{ ").replace("|", r"\vert ").strip() + "$"

    link = f"`{_LINK}`{{{{=html}}}}{{}}`</a>`{{{{=html}}}}" if linked else "{1}"
    return _written(text, escaped, maths, link)


def html(text: str, in_report: bool = True) -> str:
    """Outside the report, items are not linked, and maths is left to the notebook."""

    def escaped(words: str) -> str:
        return escape(words).replace("{", "&#123;")  # Quarto runs shortcodes even in raw HTML

    if in_report:
        return _written(text, escaped, _for_filter, _LINK + "{}</a>")
    ignored = '<span class="mathjax_ignore tex2jax_ignore">$</span>'
    return _written(
        text, lambda words: escaped(words).replace("$", ignored), lambda tex: f"${escaped(tex)}$"
    )


def typst(text: str) -> str:
    """An expression: a string, or content where there is maths."""
    inside = _written(
        text,
        lambda words: words.translate(_TYPST_TEXT),
        lambda tex: f'" + [{_for_filter(tex)}] + "',
    )
    return f'("{inside}")'


def latex(text: str) -> str:
    return _written(
        text,
        lambda words: words.translate(_TEX_TEXT),
        lambda tex: f"${tex.translate(_TEX_SYMBOLS)}$",
    )


def number(value: Any, spec: str = "") -> str:
    """With a true minus sign, and no minus before a zero.

    Beside Python's own specs, "p" is for p-values, and "auto" keeps a small value's first digits.
    """
    if spec == "p":
        return "<0.001" if value < 0.001 else format(value, ".3f")
    if spec == "auto":
        spec = ".2g" if 0 < abs(value) < 0.1 else ".2f"
    shown = format(value, spec).replace("inf", "∞")
    return re.sub(r"^[-+](?=[0.%]*$)", "", shown).replace("-", "−")


def interval(value: float, low: float, high: float, spec: str) -> str:
    """As "0.31 (0.20 to 0.42)", with up to two more digits where the ends would print alike."""
    for _ in range(2):
        if low < high and number(low, spec) == number(high, spec):
            spec = f"{spec[:-2]}{int(spec[-2]) + 1}{spec[-1]}"
    limits = f" ({number(low, spec)} to {number(high, spec)})" if low <= high else ""
    return number(value, spec) + limits
