"""The chapters' language: Jinja, in which every value is written as text, whatever it holds."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from types import CodeType
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, Template, Undefined, nodes, pass_context
from jinja2.ext import Extension
from jinja2.sandbox import SandboxedEnvironment

from analysis.paths import PROJECT
from analysis.report.text import Names, html, number, plain, typst

BREAK = "\ufdd5"  # stands for a blank line, so that lines which tags leave empty can be dropped
_HARMLESS = re.compile(r"[^\W_]+( [^\W_]+)*|")
# A value that opens a line, as "28." or "B)", would begin a list if its mark were Markdown.
_LIKE_A_LIST = re.compile(r"(?m)^([ \t(]*(?:\{%[^%]*%\})*\{\{[^}\n]*\}\})([.)])")
_PART = re.compile(r"`(\w+)`\{=part\}|```\{=part\}\n(\w+)\n```")


class Markdown(str):
    """A chapter's own words, or text that has been made safe."""


class _QuartoSyntax(Extension):
    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        source = _LIKE_A_LIST.sub(r'\1{{ "\2" }}', source)
        source = re.sub(r"\{\{<.*?>\}\}", r"{% raw %}\g<0>{% endraw %}", source)
        return re.sub(r"(?m)^[ \t]*(?=\n)", BREAK, source)


class Language(SandboxedEnvironment):
    """Anything that Markdown could misread goes round it, as a numbered part in each format."""

    def __init__(self, names: Names, folders: Iterable[Path]) -> None:
        super().__init__(
            comment_start_string="<!--",  # Quarto's labels begin as Jinja's comments do
            comment_end_string="-->",
            extensions=[_QuartoSyntax],
            # With a context, so that no part is made while compiling, which is cached.
            finalize=pass_context(lambda _, value: self.written(value)),
            loader=FileSystemLoader([PROJECT / "chapters", *folders]),
            undefined=StrictUndefined,
            optimized=False,
        )
        self.names = names
        self.parts: dict[str, dict[str, Any]] = {}
        self.globals["constant"] = constant
        self.filters |= {
            "number": lambda value, spec="g": Markdown(number(value, spec)),
            "counted": counted,
            "listing": self.listing,
            "rows": lambda frame: frame.to_dict("records"),
            "item": lambda name, word="item": names.item(name, word),
            "Item": lambda name: names.item(name, "Item"),
            "items": self.items,
            "option": self.option,
        }

    @staticmethod
    def concat(parts: Iterable[str]) -> Markdown:
        """What a macro or a caption writes is the chapter's own."""
        return Markdown("".join(parts).strip(" \n"))

    def template(self, text: str, path: Path, macros_only: bool = False) -> Template:
        return self.template_class.from_code(self, _compiled(text, path, macros_only), self.globals)

    def written(self, value: object) -> Markdown:
        if isinstance(value, Markdown):
            return value
        if isinstance(value, Real):
            return Markdown(number(value, "," if isinstance(value, Integral) else "g"))
        if callable(value) and not isinstance(value, Undefined):
            raise TypeError("a function cannot be written: call it, with ()")
        if _HARMLESS.fullmatch(text := str(value)):
            return Markdown(text)
        name = self._part(text=plain(text), html=html(text), typst=f"#{typst(text)};")
        return Markdown(f"`{name}`{{=part}}")

    def block(self, **formats: Any) -> str:
        """A block as `text`, `html`, `typst` and `docx`; any may be left out."""
        return f"\n{BREAK}\n```{{=part}}\n{self._part(**formats)}\n```\n{BREAK}\n"

    def _part(self, **formats: Any) -> str:
        name = hashlib.sha256(repr(formats).encode()).hexdigest()[:16]
        self.parts[name] = formats
        return name

    def as_text(self, markdown: str) -> str:
        text = _PART.sub(lambda found: self.parts[found[1] or found[2]].get("text", ""), markdown)
        return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?s)```\{=\w+\}.*?```", "", text))

    def listing(self, values: Iterable[object], most: int = 8) -> Markdown:
        """As "A, B and C", cut short with a count."""
        parts: list[str] = list(dict.fromkeys(map(self.written, values)))
        if len(parts) > most:
            parts[most - 1 :] = [f"{len(parts) - most + 1} more"]
        return Markdown(" and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])))

    def option(self, label: str, item: str, most: int = 70) -> str:
        """In a sentence, a bare number would not read as an option."""
        return "option " * label.isdigit() + self.names.option(item, label, most)

    def items(self, names: Iterable[str], most: int = 8) -> Markdown:
        """As "item 3" or "items 3 and 4"."""
        names = list(dict.fromkeys(names))
        if len(names) == 1:
            return self.written(self.names.item(names[0], "item"))
        return Markdown(f"items {self.listing(map(self.names.item, names), most)}")


@cache
def _compiled(text: str, path: Path, macros_only: bool) -> CodeType:
    language = Language(Names([]), [])
    tree = language.parse(text, filename=str(path))
    if macros_only:
        tree = nodes.Template(list(tree.find_all(nodes.Macro)), lineno=1)
    return language.compile(tree, path.name, str(path))


def counted(count: int, noun: str, plural: str = "") -> Markdown:
    """As "1 item" or "2,000 items"."""
    return Markdown(f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}")


def constant(name: str) -> Any:
    """A cut-off of the package, such as "quality.item_fit.NOTABLE_RMSD"."""
    module, _, name = name.rpartition(".")
    return getattr(import_module(f"analysis.{module}"), name)


def tidy(written: str) -> str:
    """Only a line that the chapter left blank ends a paragraph."""
    return re.sub(r"\n\s*\n", "\n", written).replace(BREAK, "").strip() + "\n"
