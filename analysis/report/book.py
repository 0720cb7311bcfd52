"""Choose a study's chapters, and fill in their tags. Quarto runs their cells afterwards."""

import inspect
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from textwrap import dedent
from typing import Any

import pandas as pd
from jinja2 import TemplateError

from analysis.archive.folder import Lacking
from analysis.cache import Cache
from analysis.display.pictures import Pictures
from analysis.display.quarto import raw_blocks
from analysis.display.table import Table
from analysis.display.text import html, interval
from analysis.errors import InputError
from analysis.output import csv_text
from analysis.report.chapter import SUMMARY, Chapter, named_chapter, our_chapters
from analysis.report.template import BREAK, Language, Markdown, as_text, own_lines, tidy
from analysis.results import Results

GATHERED = "headline", "warning", "advice", "limit", "detail"  # macros that other pages collect
_LABEL = re.compile(r"(?:\{#|#\| label: )([\w-]+)")
_MARKUP = re.compile(r" \(@[\w-]+\)|\*")  # means nothing in a caption that is downloaded
_REFERENCE = re.compile(r"(\s\()?(?<![\w\\])@((sec|tbl|fig|eq)-[\w-]*\w)(?(1)\))")


class Book:
    """`pages()` fills in the chapters, and gathers the tables, figures and `files` they show."""

    def __init__(self, found: Results) -> None:
        self.found, self.ours = found, our_chapters()
        self.files: dict[str, str | bytes] = {}  # for the site, by path
        self.shown: list[Table | Pictures] = []
        listed = [named_chapter(entry, self.ours) for entry in found.settings.chapters]
        names = [chapter.name for chapter in listed]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"`chapters` has two called {twice[0]}. Remove or rename one.")
        self.listed = {chapter.name: chapter for chapter in listed}
        self.language = Language(found.names, [chapter.path.parent for chapter in listed])
        calls = self.table, self.figure, self.has, self.gathered, self.site_file, self.site_html
        self.language.globals |= vars(found.report) | {call.__name__: call for call in calls}
        self.language.globals |= {"found": found, "settings": found.settings, "interval": interval}
        self.words: Any = self.language.get_template("_words.qmd").module
        self.language.globals["words"] = self.words

    def _holds(self, chapter: Chapter, expression: str) -> bool:
        with suppress(Lacking), _located(chapter):
            return bool(self.language.compile_expression(str(expression))())
        return False

    def _can_be_filled(self, chapter: Chapter) -> bool:
        """False where it needs an analysis that an archive lacks. The first page says so."""
        if not self.found.lacking or chapter.name == SUMMARY:
            return True
        trial = Book(self.found)
        trial.usual = trial.chapters = {chapter.name: chapter}
        with suppress(Lacking):
            trial.page(chapter)
            for macro in GATHERED:
                trial.gathered(macro)
            return True
        return False

    @cached_property
    def usual(self) -> dict[str, Chapter]:
        """Those of ours that the study would have if it listed none."""
        return {
            name: chapter
            for name, chapter in self.ours.items()
            if chapter.order is not None
            and self._holds(chapter, chapter.default)
            and self._holds(chapter, chapter.needs)
            and self._can_be_filled(chapter)
        }

    @cached_property
    def chapters(self) -> dict[str, Chapter]:
        wanted = {SUMMARY: self.ours[SUMMARY]} | (self.listed or self.usual)
        return {
            name: each
            for name, each in wanted.items()
            if self._holds(each, each.needs) and self._can_be_filled(each)
        }

    def has(self, name: str) -> bool:
        """Whether the report has that chapter."""
        return name in self.chapters

    def gathered(self, macro: str, paragraphs: bool = False, left_out: bool = False) -> Markdown:
        """What the chapters say in their macros of this name, and perhaps those `left_out` too."""
        said = []
        for chapter in ((self.usual if left_out else {}) | self.chapters).values():
            if f"macro {macro}(" in chapter.text:
                with _located(chapter):
                    macros = self.language.template(chapter.text, chapter.path, macros_only=True)
                    said.append(getattr(macros.module, macro)())
        return Markdown((f"\n{BREAK}\n" if paragraphs else "\n").join(filter(None, said)))

    def page(self, chapter: Chapter) -> str:
        with _located(chapter):
            return tidy(self.language.template(chapter.text, chapter.path).render())

    def pages(self, progress: bool = False) -> dict[str, str]:
        """Each chapter's Markdown, without references to what this report leaves out."""
        pages = {}
        for name in sorted(self.chapters, key=SUMMARY.__eq__):
            if progress:
                print(f"Chapter: {name}", file=sys.stderr)
            pages[name] = self.page(self.chapters[name])
        present = Counter(_LABEL.findall("".join(pages.values())))
        if twice := [label for label, times in present.items() if times > 1]:
            raise InputError(
                f'The report has #{twice[0]} twice. Give one another label, as label="mine".'
            )
        possible = {
            label for chapter in self.ours.values() for label in _LABEL.findall(chapter.text)
        } | {
            f"{kind}-{name.replace('_', '-')}"
            for kind in ("tbl", "fig")
            for topic in vars(self.found.report).values()
            for name in dir(topic)
        }

        def resolved(found: re.Match) -> str:
            if found[2] in present or found[2] not in possible:
                return found[0]
            opens = re.search(r"(\A|[.?!]\**\s+|\n\n)\Z", found.string[: found.start()][-8:])
            return "" if found[1] else self.words.left_out(found[3], bool(opens))

        return {name: _REFERENCE.sub(resolved, pages[name]) for name in self.chapters}

    def text(self, name: str) -> str:
        """One chapter as text, with its tables. Nothing is drawn, and no cell is run."""
        chapter = self.listed.get(name.removesuffix(".qmd")) or named_chapter(name, self.ours)
        if not self._holds(chapter, chapter.needs):
            raise InputError(f"This study has nothing for {name}, which needs {chapter.needs}.")
        return as_text(self.page(chapter))

    def site_files(self) -> dict[str, str | bytes]:
        """The downloads and the figures of the pages that were filled in. This draws them."""
        return self.files | {
            path: content for shown in self.shown for path, content in shown.site_files().items()
        }

    def site_file(self, path: str, content: str | pd.DataFrame) -> str:
        """Add a file to the site: text, or a table as CSV."""
        if isinstance(content, pd.DataFrame):
            content = csv_text(content, self.found.settings.synthetic)
        if self.files.setdefault(path, content) != content:
            raise InputError(f"The report has {path} already. Give yours another label.")
        return ""

    def site_html(self, markup: str) -> Markdown:
        """Add HTML to a page of the site. Any text in it must be escaped already."""
        return own_lines(raw_blocks(markup))

    def table(
        self, source: Any, *arguments: Any, label: str = "", caller: Callable[[], str]
    ) -> Markdown:
        """A topic's table, or any DataFrame, under the caller's caption. Nothing if it is empty."""
        name, caption = _name(source, label), " ".join(caller().split())
        table = source(*arguments) if callable(source) else source
        table = self.found.table(table) if isinstance(table, pd.DataFrame) else table
        if table.frame.empty:
            return Markdown()
        table = table.with_downloads(name, as_text(_MARKUP.sub("", caption)))
        return self._float("tbl", table, caption, source)

    def figure(
        self,
        source: Any,
        *arguments: Any,
        alt: str = "",
        label: str = "",
        caller: Callable[[], str],
    ) -> Markdown:
        """A topic's figure, or any of matplotlib's, over the caller's caption."""
        name, caption, found = _name(source, label), " ".join(caller().split()), self.found
        if callable(source):
            pictures = source(*arguments)
        else:
            draw = [partial(copy, source)]
            pictures = Pictures(draw, name, as_text(caption), found.settings.synthetic, Cache(None))
        pictures = replace(pictures, name=name, alt=alt or pictures.alt)
        return self._float("fig", pictures, caption, source) if pictures.pages else Markdown()

    def _float(self, kind: str, shown: Table | Pictures, caption: str, source: Any) -> Markdown:
        self.shown.append(shown)
        code = raw_blocks(_code(source, kind)) if inspect.ismethod(source) else "\n"
        return own_lines(
            f"\n\n::: {{#{kind}-{shown.name}}}{shown.for_report()}{caption}\n:::\n{code}"
        )


def _name(source: Any, label: str) -> str:
    name = label or getattr(source, "__name__", "")
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise TypeError('give a label of letters, digits and hyphens, as label="gains"')
    return name.replace("_", "-")


def _code(method: Any, kind: str) -> str:
    """How to get a table or figure from `Results`, and the method that makes it."""
    topic = method.__module__.rpartition(".")[2]
    lines = [
        f"# results.report.{topic}.{method.__name__}()",
        *dedent(inspect.getsource(method)).splitlines(),
    ]
    code = "\n".join(map(html, lines))
    what = "table" if kind == "tbl" else "figure"
    return (
        f'<details class="code"><summary>The code behind this {what}</summary>'
        f'<pre tabindex="0">{code}</pre></details>'
    )


@contextmanager
def _located(chapter: Chapter) -> Iterator[None]:
    """Tell an author the line of their mistake. A fault in the package keeps its traceback."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        if chapter in our_chapters().values() and not isinstance(error, TemplateError):
            raise
        places = [
            f"{at.filename}, line {at.lineno}" for at in frames if at.filename.endswith(".qmd")
        ]
        place = places[-1] if places else f"{chapter.path}, line {getattr(error, 'lineno', 1)}"
        raise InputError(f"{place}: {error} ({type(error).__name__})") from error
