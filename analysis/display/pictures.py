"""One figure of the report. It is described at once, and drawn only if the cache lacks it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING

from analysis.cache import Cache
from analysis.display.quarto import book_folder, cell_output, raw_blocks
from analysis.display.text import html, markdown, typst
from analysis.paths import STYLE, Contents, package_digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # undated, so that reruns are equal
_ON_SITE = (
    '<div class="picture"><a href="/{stem}.svg"><img src="/{stem}.svg" alt="{alt}" class="plot">'
    "{half}</a></div>"
    '<p class="files">Download this figure: <a href="/{stem}.pdf" download>PDF</a></p>'
)


@dataclass(frozen=True, eq=False, repr=False)
class Pictures:
    """A figure that shows in Jupyter and in every Quarto format. A large one has several pages.

    `figures()` gives them as matplotlib figures, to change or to save.
    """

    pages: list[partial[Figure]]  # each a function of `analysis.plots`, with its arguments
    name: str  # of its files
    alt: str  # what it shows, for those who cannot see it
    synthetic: bool
    cache: Cache
    key: str = ""  # tells it from the study's other figures in the cache
    halves: bool = False  # its left and right halves stand alone, so a phone can stack them

    def figures(self) -> list[Figure]:
        return [marked(draw(), self.synthetic) for draw in self.pages]

    def _stems(self) -> dict[str, partial[Figure]]:
        """Each page by the path of its files, without their ending."""
        return {
            f"figures/{self.name}" + f"-{number}" * (number > 1): draw
            for number, draw in enumerate(self.pages, 1)
        }

    def site_files(self) -> Contents:
        return self.cache.get(f"figure-{self.key}-{self.name}-{package_digest()}", self._drawn)

    def _drawn(self) -> Contents:
        return {
            f"{stem}.{kind}": content
            for stem, draw in self._stems().items()
            for kind, content in picture_files(draw, self.synthetic).items()
        }

    def for_report(self) -> str:
        """Markdown that has the figure in each of the report's formats."""
        blocks = ""
        for stem, draw in self._stems().items():
            half = f'<img src="/{stem}.svg" alt="" class="half">' * self.halves
            last = json.dumps(draw is self.pages[-1])
            blocks += raw_blocks(
                _ON_SITE.format(stem=stem, alt=html(self.alt), half=half),
                f'#picture("/_build/site/{stem}.svg", {typst(self.alt)}, last: {last})',
                f"![{markdown(self.alt)}](/{stem}.svg)\\ ",
            )
        return blocks

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if book := book_folder():
            display(cell_output(self, book), raw=True)
        else:
            display(*self.figures())

    def __repr__(self) -> str:
        return f"[{self.alt}]"


def marked(figure: Figure, synthetic: bool) -> Figure:
    """A figure can be copied out of its report, so it says itself that its data are synthetic."""
    if synthetic:
        figure.text(0.998, 0.004, "Synthetic data", ha="right", va="bottom", size=6, c="0.4")
    return figure


def picture_files(draw: partial[Figure], synthetic: bool) -> dict[str, bytes]:
    """The contents of its file of each kind."""
    import matplotlib.style

    files = {}
    with matplotlib.style.context(["default", STYLE]):
        figure = marked(draw(), synthetic)
        for kind, metadata in KINDS.items():
            figure.savefig(file := BytesIO(), format=kind, metadata=metadata, dpi=300)
            files[kind] = file.getvalue()
    return files
