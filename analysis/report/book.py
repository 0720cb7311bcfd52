"""Choose a study's chapters, and fill in their tags. Quarto runs their cells afterwards."""

import inspect
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from textwrap import dedent
from typing import Any

import pandas as pd
from jinja2 import TemplateError

from analysis.archive.folder import Lacking
from analysis.display.pictures import Pictures
from analysis.display.quarto import raw_blocks
from analysis.display.table import Table
from analysis.display.text import html, interval
from analysis.errors import InputError
from analysis.output import csv_text
from analysis.paths import Contents
from analysis.report.chapter import SUMMARY, Chapter, Chapters, named_chapter, our_chapters
from analysis.report.template import BREAK, Language, Markdown, as_text, own_lines, tidy
from analysis.results import Results

GATHERED = "headline", "warning", "advice", "limit", "detail"  # macros that other pages collect
_LABEL = re.compile(r"(?:\{#|#\| label: )([\w-]+)")
_MARKUP = re.compile(r" \(@[\w-]+\)|\*")  # means nothing in a caption that is downloaded
_REFERENCE = re.compile(r"(\s\()?(?<![\w\\])@((sec|tbl|fig|eq)-[\w-]*\w)(?(1)\))")
_SENTENCE_ENDS = re.compile(r"(\A|[.?!]\**\s+|\n\n)\Z")


class Book:
    """`pages()` fills in the chapters, and gathers the tables, figures and `files` they show."""

    def __init__(self, found: Results) -> None:
        self.found, self.ours = found, our_chapters()
        self.files: Contents = {}  # for the site, by path
        self.shown: list[Table | Pictures] = []
        listed = [named_chapter(entry, self.ours) for entry in found.settings.chapters]
        if twice := _repeated(chapter.name for chapter in listed):
            raise InputError(f"`chapters` has two called {twice}. Remove or rename one.")
        self.listed = {chapter.name: chapter for chapter in listed}
        self.language = Language(found.names, [chapter.path.parent for chapter in listed])
        known = self.language.globals
        known.update(
            vars(found.report),
            found=found,
            settings=found.settings,
            interval=interval,
            table=partial(self._float, "tbl"),
            figure=partial(self._float, "fig"),
            has=self.has,
            gathered=self.gathered,
            site_file=self.site_file,
            site_html=site_html,
        )
        self.words: Any = self.language.get_template("_words.qmd").module
        known["words"] = self.words

    def _holds(self, chapter: Chapter, expression: str) -> bool:
        with suppress(Lacking), _located(chapter):
            return bool(self.language.compile_expression(str(expression))())
        return False

    def _applies(self, chapter: Chapter) -> bool:
        """Also false where it uses an analysis that an archive lacks. The first page says so."""
        if not self._holds(chapter, chapter.needs):
            return False
        if self.found.lacking and chapter.name != SUMMARY:
            trial = Book(self.found)
            trial.usual = trial.chapters = {chapter.name: chapter}
            try:
                trial.page(chapter)
                for macro in GATHERED:
                    trial.gathered(macro)
            except Lacking:
                return False
        return True

    @cached_property
    def usual(self) -> Chapters:
        """Those of ours that the study would have if it listed none."""
        return {
            name: each
            for name, each in self.ours.items()
            if each.order is not None and self._holds(each, each.default) and self._applies(each)
        }

    @cached_property
    def chapters(self) -> Chapters:
        listed = {name: each for name, each in self.listed.items() if self._applies(each)}
        return {SUMMARY: self.ours[SUMMARY]} | (listed if self.listed else self.usual)

    def has(self, name: str) -> bool:
        """Whether the report has that chapter."""
        return name in self.chapters

    def gathered(self, macro: str, paragraphs: bool = False, left_out: bool = False) -> Markdown:
        """What the chapters say in their macros of this name, and perhaps those `left_out` too."""
        said = []
        for chapter in ((self.usual if left_out else {}) | self.chapters).values():
            if f"macro {macro}(" in chapter.text:
                with _located(chapter):
                    macros = self.language.template(chapter, macros_only=True)
                    said.append(getattr(macros.module, macro)())
        return Markdown((f"\n{BREAK}\n" if paragraphs else "\n").join(filter(None, said)))

    def page(self, chapter: Chapter) -> str:
        with _located(chapter):
            return tidy(self.language.template(chapter).render())

    def pages(self, progress: bool = False) -> dict[str, str]:
        """Each chapter's Markdown, without references to what this report leaves out."""
        pages = {}
        for name in sorted(self.chapters, key=SUMMARY.__eq__):
            if progress:
                print(f"Chapter: {name}", file=sys.stderr)
            pages[name] = self.page(self.chapters[name])
        present = _LABEL.findall("".join(pages.values()))
        if twice := _repeated(present):
            raise InputError(
                f'The report has #{twice} twice. Give one another label, as label="mine".'
            )
        possible = _LABEL.findall("".join(chapter.text for chapter in self.ours.values())) + [
            f"{kind}-{name.replace('_', '-')}"
            for kind in ("tbl", "fig")
            for topic in vars(self.found.report).values()
            for name in dir(topic)
        ]

        def resolved(found: re.Match) -> str:
            bracket, label, kind = found.groups()
            if label in present or label not in possible:
                return found[0]
            opens = _SENTENCE_ENDS.search(found.string, 0, found.start())
            return "" if bracket else self.words.left_out(kind, opens)

        return {name: _REFERENCE.sub(resolved, pages[name]) for name in self.chapters}

    def text(self, name: str) -> str:
        """One chapter as text, with its tables. Nothing is drawn, and no cell is run."""
        chapter = self.listed.get(name.removesuffix(".qmd")) or named_chapter(name, self.ours)
        if not self._holds(chapter, chapter.needs):
            raise InputError(f"This study has nothing for {name}, which needs {chapter.needs}.")
        return as_text(self.page(chapter))

    def site_files(self) -> Contents:
        """The downloads and the figures of the pages that were filled in. This draws them."""
        files = self.files.copy()
        for shown in self.shown:
            files |= shown.site_files()
        return files

    def site_file(self, path: str, content: str | pd.DataFrame) -> str:
        """Add a file to the site: text, or a table as CSV."""
        if isinstance(content, pd.DataFrame):
            content = csv_text(content, self.found.settings.synthetic)
        if self.files.setdefault(path, content) != content:
            raise InputError(f"The report has {path} already. Give yours another label.")
        return ""

    def _float(
        self, kind: str, source: Any, *arguments: Any, label: str = "", caller: Callable
    ) -> Markdown:
        """A topic's table or figure, or any DataFrame, with the caller's caption; or nothing."""
        name, caption = _name(source, label), " ".join(caller().split())
        shown = source(*arguments) if callable(source) else source
        if isinstance(shown, pd.DataFrame):
            shown = self.found.table(shown)
        if isinstance(shown, Table):
            empty = shown.frame.empty
            shown = shown.with_downloads(name, as_text(_MARKUP.sub("", caption)))
        else:
            empty = not shown.pages
            shown = replace(shown, name=name)
        if empty:
            return Markdown()
        self.shown.append(shown)
        code = raw_blocks(_code(source, kind)) if inspect.ismethod(source) else "\n"
        return own_lines(f"\n\n::: {{#{kind}-{name}}}{shown.for_report()}{caption}\n:::\n{code}")


def site_html(markup: str) -> Markdown:
    """Add HTML to a page of the site. Any text in it must be escaped already."""
    return own_lines(raw_blocks(markup))


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)


def _name(source: Any, label: str) -> str:
    name = label or getattr(source, "__name__", "")
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise TypeError('give a label of letters, digits and hyphens, as label="gains"')
    return name.replace("_", "-")


def _code(method: Any, kind: str) -> str:
    """How to get a table or figure from `Results`, and the method that makes it."""
    topic = method.__module__.rpartition(".")[2]
    call = f"# results.report.{topic}.{method.__name__}()\n"
    code = "\n".join(map(html, (call + dedent(inspect.getsource(method))).splitlines()))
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
        if chapter in our_chapters().values() and not isinstance(error, TemplateError):
            raise
        place = str(chapter.path)
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename.endswith(".qmd"):
                place = f"{frame.filename}, line {frame.lineno}"
        raise InputError(f"{place}: {error} ({type(error).__name__})") from error
