"""Users' text, made to stay text in Markdown, HTML, Typst and LaTeX."""

import re
import string
from collections.abc import Iterable

from analysis.ranking.order import quoted

_PLAIN = re.compile(r"[A-Za-z0-9]+( [A-Za-z0-9]+)*")
_SPECIAL = re.compile(r"[!-+/:-@\[-`{-~]")  # ASCII punctuation but for , - .
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "<": "$<$",
    ">": "$>$",
    "≥": r"$\geq$",
    "−": "$-$",
    "–": "--",
    "†": r"$\dagger$",
}


class Markdown(str):
    """Text that is already safe, and that a chapter shows as it is."""

    def _repr_markdown_(self) -> str:
        return str(self) or "<!-- -->"  # for an empty result, Quarto would print the code


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def html(text: str) -> str:
    # Character references, as Quarto expands {{< shortcodes >}} even in raw HTML.
    return _SPECIAL.sub(lambda found: f"&#{ord(found[0])};", one_line(text))


def typst(text: str) -> str:
    """A string literal."""
    return '"' + _SPECIAL.sub(lambda found: f"\\u{{{ord(found[0]):x}}}", one_line(text)) + '"'


def latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def escape(text: str) -> Markdown:
    """Inline text for both formats. Backslashes and entities would not survive in the PDF."""
    if isinstance(text, Markdown) or not text or _PLAIN.fullmatch(text):
        return Markdown(text)
    return Markdown(f"`{html(text)}`{{=html}}`#({typst(text)});`{{=typst}}")


def number(value: object, spec: str = "") -> str:
    """With a true minus sign, and no minus before a zero. The spec "p" is for p-values."""
    if spec == "p":
        return "<0.001" if float(str(value)) < 0.001 else format(value, ".3f")
    shown = format(value, spec).replace("inf", "∞")
    return re.sub(r"^-(?=[0.%]*$)", "", shown).replace("-", "−")


class _Sentence(string.Formatter):
    def format_field(self, value: object, spec: str) -> str:
        if isinstance(value, str) and spec.casefold() == "item":
            return escape(titled(value, spec))
        if isinstance(value, str):
            return escape(quoted(value) if spec == "option" else value)
        if spec.isalpha() and len(spec) > 1:
            return f"{value:,} {spec.replace('set', 'response set')}{'' if value == 1 else 's'}"
        return number(value, spec)


def say(template: str, *values: object, **named: object) -> Markdown:
    """`str.format` that escapes every string. `{n:item}` gives "1 item" or "2 items",
    `{name:Item}` gives "Item 3", and `{label:option}` puts answer text in quotes.
    """
    return Markdown(_Sentence().format(template, *values, **named))


def listing(names: Iterable[str], most: int = 8) -> Markdown:
    """As "A, B and C", cut short with a count."""
    parts: list[str] = [escape(name) for name in dict.fromkeys(names)]
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1} more"]
    return Markdown(" and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])))


def titled(item: str, word: str = "Item") -> str:
    """As "Item 3", but a name such as "item_3" or "Question 3" says what it is already."""
    return item if item.casefold().startswith(("item", "question")) else f"{word} {item}"


def items_named(names: Iterable[str]) -> Markdown:
    """As "item 3" or "items 3 and 4"."""
    names = list(dict.fromkeys(names))
    return escape(titled(names[0], "item")) if len(names) == 1 else say("items {}", listing(names))


def sentences(*parts: str | bool | None) -> Markdown:
    """Join those parts that are there. They must be safe already."""
    return Markdown(" ".join(part for part in parts if isinstance(part, str) and part))


def bullets(parts: Iterable[str]) -> Markdown:
    return Markdown("\n" + "".join(f"- {part}\n" for part in parts) + "\n")
