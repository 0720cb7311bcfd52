"""Choose a study's chapters, and fill them in with its findings, tables and figures."""

import hashlib
import pickle
import pkgutil
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd
from jinja2 import TemplateError
from matplotlib.figure import Figure

from analysis.errors import InputError
from analysis.output import csv_text
from analysis.paths import PACKAGE, source_digest
from analysis.plots.canvas import STYLE
from analysis.report import topics
from analysis.report.cells import run_cells
from analysis.report.chapter import SUMMARY, Chapter, named_chapter, our_chapters
from analysis.report.figure import Plot, code_html
from analysis.report.findings import Findings
from analysis.report.table import Table
from analysis.report.template import BREAK, Language, Markdown, tidy
from analysis.report.text import plain, typst

TOPICS = {
    name: import_module(f"{topics.__name__}.{name}")
    for _, name, _ in pkgutil.iter_modules(topics.__path__)
}
_LABEL = re.compile(r"\{#([\w-]+)")
_MARKUP = re.compile(r" \(@[\w-]+\)|\*")  # means nothing in a caption that is downloaded
_REFERENCE = re.compile(r"(\s\()?(?<!\w)@((sec|tbl|fig|eq)-[\w-]*\w)(?(1)\))")


class _Topic:
    """A module of `topics`, whose functions a chapter calls without passing the findings."""

    def __init__(self, module: ModuleType, found: Findings) -> None:
        self._module, self._found = module, found

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._module, name)
        return partial(value, self._found) if callable(value) else value


class Book:
    """`pages()` fills in the chapters, and gathers the `files` and `plots` that they refer to."""

    def __init__(self, found: Findings) -> None:
        self.found, self.ours = found, our_chapters()
        self.files: dict[str, str] = {}  # for the site, by path
        self.plots: dict[str, Callable[[], dict[str, bytes]]] = {}
        listed = [named_chapter(entry, self.ours) for entry in found.settings.chapters]
        names = [chapter.name for chapter in listed]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"`chapters` has two called {twice[0]}. Remove or rename one.")
        self.listed = {chapter.name: chapter for chapter in listed}
        self.language = Language(found.names, [chapter.path.parent for chapter in listed])
        self.scope: dict[str, Any] = {name: _Topic(topic, found) for name, topic in TOPICS.items()}
        self.scope["found"] = found
        calls = self.table, self.figure, self.has, self.gathered, self.site_file, self.site_html
        self.language.globals |= self.scope | {call.__name__: call for call in calls}
        self.words: Any = self.language.get_template("_words.qmd").module
        self.language.globals["words"] = self.words

    def _holds(self, chapter: Chapter, expression: str) -> bool:
        with _located(chapter):
            return bool(self.language.compile_expression(str(expression))())

    @cached_property
    def usual(self) -> dict[str, Chapter]:
        """Those of ours that the study would have if it listed none."""
        return {
            name: chapter
            for name, chapter in self.ours.items()
            if chapter.order is not None
            and self._holds(chapter, chapter.default)
            and self._holds(chapter, chapter.needs)
        }

    @cached_property
    def chapters(self) -> dict[str, Chapter]:
        wanted = {SUMMARY: self.ours[SUMMARY]} | (self.listed or self.usual)
        return {name: each for name, each in wanted.items() if self._holds(each, each.needs)}

    def has(self, name: str) -> bool:
        """Whether the report has that chapter."""
        return name in self.chapters

    def gathered(self, macro: str, paragraphs: bool = False, left_out: bool = True) -> Markdown:
        """What the chapters say in their macros of this name, with those that the study omits."""
        said = []
        for chapter in ((self.usual if left_out else {}) | self.chapters).values():
            if f"macro {macro}(" in chapter.text:
                with _located(chapter):
                    macros = self.language.template(chapter.text, chapter.path, macros_only=True)
                    said.append(getattr(macros.module, macro)())
        return Markdown((f"\n{BREAK}\n" if paragraphs else "\n").join(filter(None, said)))

    def page(self, chapter: Chapter) -> str:
        with _located(chapter):
            text, defined = run_cells(chapter, self.scope)
            return tidy(self.language.template(text, chapter.path).render(defined))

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
            for topic in TOPICS.values()
            for name in vars(topic)
        }

        def resolved(found: re.Match) -> str:
            if found[2] in present or found[2] not in possible:
                return found[0]
            opens = re.search(r"(\A|[.?!]\**\s+|\n\n)\Z", found.string[: found.start()][-8:])
            return "" if found[1] else self.words.left_out(found[3], bool(opens))

        return {name: _REFERENCE.sub(resolved, pages[name]) for name in self.chapters}

    def text(self, name: str) -> str:
        """One chapter as plain text, with its tables and without drawing anything."""
        chapter = self.listed.get(name.removesuffix(".qmd")) or named_chapter(name, self.ours)
        if not self._holds(chapter, chapter.needs):
            raise InputError(f"This study has nothing for {name}, which needs {chapter.needs}.")
        return self.language.as_text(self.page(chapter))

    def site_file(self, path: str, content: str | pd.DataFrame) -> str:
        """Add a file to the site: text, or a table as CSV."""
        if isinstance(content, pd.DataFrame):
            content = csv_text(content, self.found.settings.synthetic)
        if self.files.setdefault(path, content) != content:
            raise InputError(f"The report has {path} already. Give yours another label.")
        return ""

    def site_html(self, markup: str) -> Markdown:
        """Add HTML to a page of the site. Any text in it must be escaped already."""
        return Markdown(self.language.block(html=markup))

    def table(
        self, source: Any, *arguments: Any, label: str = "", caller: Callable[[], str]
    ) -> Markdown:
        """A topic's table, or any DataFrame, under the caller's caption. Nothing if it is empty."""
        name, caption = self._name(source, label), " ".join(caller().split())
        table = source(*arguments) if callable(source) else source
        table = Table.of(table) if isinstance(table, pd.DataFrame) else table
        if table.frame.empty:
            return Markdown()
        cells, block = table.cells(self.found.names), self.language.block
        self.site_file(f"downloads/{name}.csv", table.download())
        alone = self.words.apart(Markdown(caption), "†" in cells.to_text())
        alone = self.language.as_text(" ".join(_MARKUP.sub("", alone).split()))
        self.site_file(f"downloads/{name}.tex", cells.to_latex(alone))
        on_site = cells.to_html(name.replace("-", " "))
        word = {"table": on_site, "numeric": cells.numeric, "shares": cells.shares()}
        links = _links("table", CSV=f"downloads/{name}.csv", LaTeX=f"downloads/{name}.tex")
        on_site = links + on_site if cells.is_long else on_site + links
        content = block(text=cells.to_text(), html=on_site, typst=cells.to_typst(), docx=word)
        return Markdown(
            block(typst=f"#long-table.update({str(cells.is_long).lower()})")
            + _float(f"tbl-{name}", content, caption)
        )

    def figure(
        self,
        source: Any,
        *arguments: Any,
        alt: str = "",
        label: str = "",
        caller: Callable[[], str],
    ) -> Markdown:
        """A topic's plots, or any matplotlib figure. Further plots of a series add a number."""
        stem, caption, blocks = self._name(source, label), " ".join(caller().split()), ""
        own = isinstance(source, Figure)
        plots = [Plot(partial(lambda: source))] if own else list(source(*arguments))
        for count, plot in enumerate(plots, start=1):
            name = f"{stem}-{count}" if count > 1 else stem
            draw = partial(plot.files, self.found.settings.synthetic)
            self.plots[name] = (
                draw if own else partial(self._cached, draw, source, arguments, count)
            )
            part = plot.part and f"{plot.part}."
            said = f"{alt or self.language.as_text(caption)} {part}".strip()
            picture = self.language.block(
                text=f"[{said}]",
                html=plot.to_html(f"/figures/{name}.svg", plain(said)),
                typst=f'#image("/figures/{name}.svg", width: 100%, alt: {typst(said)})',
                docx={"picture": f"figures/{name}", "alt": said},
            )
            words = self.words.continued(Markdown(f"@fig-{stem}")) if count > 1 else caption
            blocks += _float(f"fig-{name}", picture, f"{words} {self.language.written(part)}")
            code = "" if own else code_html(plot.draw.func)
            blocks += self.language.block(html=_links("figure", PDF=f"figures/{name}.pdf") + code)
        return Markdown(blocks)

    def _name(self, source: Any, label: str) -> str:
        name = label or (source.func.__name__ if isinstance(source, partial) else "")
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise TypeError('give a label of letters, digits and hyphens, as label="gains"')
        return name.replace("_", "-")

    @cached_property
    def _drawing_code(self) -> str:
        sources = [*PACKAGE.glob("plots/*.py"), *PACKAGE.glob("report/topics/*.py")]
        return source_digest(STYLE, PACKAGE / "report/figure.py", *sorted(sources))

    def _cached(self, draw: Callable[[], Any], source: partial, *which: object) -> Any:
        key = pickle.dumps((self._drawing_code, source.func, which))
        return self.found._cache.get(f"figure-{hashlib.sha256(key).hexdigest()}", draw)


def _float(label: str, content: str, caption: str) -> str:
    return f"\n{BREAK}\n::: {{#{label}}}{content}{caption}\n:::\n{BREAK}\n"


def _links(kind: str, **targets: str) -> str:
    links = ", ".join(f'<a href="/{path}" download>{name}</a>' for name, path in targets.items())
    return f'<p class="files">Download this {kind}: {links}</p>'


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
