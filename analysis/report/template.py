"""The chapters' tags: Jinja, in which every value is written as text, whatever it holds."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from types import CodeType
from typing import Any
from urllib.parse import quote

from jinja2 import (
    Environment,
    FileSystemLoader,
    StrictUndefined,
    Template,
    Undefined,
    nodes,
    pass_context,
)

from analysis.display.table import Table
from analysis.display.text import Names, markdown, number
from analysis.meaning.reasons import wave_name
from analysis.paths import PROJECT
from analysis.report.chapter import Chapter

BREAK = "\ufdd5"  # stands for a blank line, so that lines which tags leave empty can be dropped
# What belongs to Quarto and may look like a tag: a cell, an inline expression or a shortcode.
QUARTO_CODE = re.compile(
    r"(?ms)^[ \t]*(`{3,}) *\{+python\b.*?^[ \t]*\1[ \t]*$|`\{python\}[^`]*`|\{\{\{?<.*?>\}\}\}?"
)
TAG = re.compile(r"\{[{%]")
# A value that opens a line, as "28." or "B)", would begin a list if its mark were Markdown.
_LIKE_A_LIST = re.compile(r"(?m)^([ \t(]*(?:\{%[^%]*%\})*\{\{[^}\n]*\}\})([.)])")


class Markdown(str):
    """A chapter's own words, or text that has been made safe."""


def own_lines(text: str) -> Markdown:
    """Markdown whose blank lines are meant."""
    return Markdown(re.sub(r"(?m)^[ \t]*(?=\n)", BREAK, text))


class Language(Environment):
    def __init__(self, names: Names, folders: Iterable[Path] = ()) -> None:
        super().__init__(
            comment_start_string="<!--",  # Quarto's labels begin as Jinja's comments do
            comment_end_string="-->",
            finalize=_finalize,
            loader=FileSystemLoader([PROJECT / "chapters", *folders]),
            optimized=False,  # or Jinja would work out items' names before a study is at hand
            undefined=StrictUndefined,
        )
        self.names = names
        self.globals["constant"] = constant
        self.filters |= {
            "number": lambda value, spec="g": written(number(value, spec)),
            "counted": counted,
            "listing": listing,
            "rows": lambda frame: frame.to_dict("records"),
            "item": lambda name, word="item": names.item(name, word),
            "Item": lambda name: names.item(name, "Item"),
            "items": self.items,
            "option": self.option,
            "wave": wave_name,
            "link": lambda name: Markdown(quote(name)),
        }

    def preprocess(self, source: str, name: str | None = None, filename: str | None = None) -> str:
        """Keep Quarto's own syntax from Jinja."""
        source = QUARTO_CODE.sub(r"{% raw %}\g<0>{% endraw %}", source)
        return own_lines(_LIKE_A_LIST.sub(r'\1{{ "\2" }}', source))

    @staticmethod
    def concat(parts: Iterable[str]) -> Markdown:
        """What a macro or a caption writes is the chapter's own. It may begin with a space."""
        return Markdown(re.sub(r"\A *\n[ \n]*", "", "".join(parts)).rstrip(" \n"))

    def template(self, chapter: Chapter, macros_only: bool = False) -> Template:
        return self.template_class.from_code(self, _compiled(chapter, macros_only), self.globals)

    def option(self, label: str, item: str, most: int = 70) -> str:
        """In a sentence, a bare number would not read as an option."""
        return "option " * label.isdigit() + self.names.option(item, label, most)

    def items(self, names: Iterable[str], most: int = 8) -> Markdown:
        """As "item 3" or "items 3 and 4"."""
        names = list(dict.fromkeys(names))
        if len(names) == 1:
            return written(self.names.item(names[0], "item"))
        return Markdown(f"items {listing(map(self.names.item, names), most)}")


@cache
def _compiled(chapter: Chapter, macros_only: bool) -> CodeType:
    language, path = Language(Names([])), str(chapter.path)
    tree = language.parse(chapter.text, filename=path)
    if macros_only:
        tree = nodes.Template(list(tree.find_all(nodes.Macro)), lineno=1)
    return language.compile(tree, filename=path)


@pass_context  # with a context, Jinja leaves every value to be written at run time
def _finalize(_: object, value: object) -> Markdown:
    return written(value)


def written(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    if isinstance(value, Table):  # with no caption or number
        return own_lines(value.for_report())
    if isinstance(value, Real):
        value = number(value, "," if isinstance(value, Integral) else "g")
    if callable(value) and not isinstance(value, Undefined):
        raise TypeError("a function cannot be written: call it, with ()")
    return Markdown(markdown(str(value), linked=True))


def listing(values: Iterable[object], most: int = 8) -> Markdown:
    """As "A, B and C", cut short with a count."""
    parts: list[str] = list(dict.fromkeys(map(written, values)))
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1} more"]
    return Markdown(" and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])))


def counted(count: int, noun: str, plural: str = "") -> Markdown:
    """As "1 item" or "2,000 items"."""
    return Markdown(f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}")


def constant(name: str) -> Any:
    """A cut-off of the package, such as "quality.item_fit.NOTABLE_RMSD"."""
    module, _, name = name.rpartition(".")
    return getattr(import_module(f"analysis.{module}"), name)


def tidy(page: str) -> str:
    """Only a line that the chapter left blank ends a paragraph."""
    return re.sub(r"\n\s*\n", "\n", page).replace(BREAK, "").strip() + "\n"


def as_text(page: str) -> str:
    """A page's words and tables, without what is there for one format alone."""
    page = re.sub(r"(?s)````\{=word\}\n(.*?)\n````", r"\1", page)
    page = re.sub(r"(?ms)^(`{3,})\{=\w+\}.*?^\1$|^\| [-:| ]+ \|\n", "", page)
    # These two undo `markdown`.
    page = re.sub(r"(?<!\\)`[^`\n]*`\{=\w+\}", "", page)
    page = re.sub(r"(?<!\\)(\$\S[^$]*\$)|\\([!-/:-@\[-`{-~])", r"\1\2", page)
    return re.sub(r"\n{3,}", "\n\n", page)
