"""One figure of the report. It is described at once, and drawn only if the cache lacks it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.cache import Cache
from analysis.display.quarto import OUR_KERNEL, add_to_site, book_folder, raw_blocks
from analysis.display.text import html, markdown, typst
from analysis.paths import PACKAGE, STYLE, source_digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # undated, so that reruns are equal
_postponed: list[Pictures] = []  # our own kernel draws them last, while Quarto makes the site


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

    def _stems(self) -> list[str]:
        return [
            f"figures/{self.name}" + f"-{page + 1}" * (page > 0) for page in range(len(self.pages))
        ]

    def site_files(self) -> dict[str, str | bytes]:
        files: dict[str, str | bytes] = {}
        for page, (stem, draw) in enumerate(zip(self._stems(), self.pages, strict=True)):
            key = f"figure-{self.key}-{page}-{_drawing_code()[:16]}"
            drawn = self.cache.get(key, partial(picture_files, draw, self.synthetic))
            files |= {f"{stem}.{kind}": content for kind, content in drawn.items()}
        return files

    def for_report(self) -> str:
        """Markdown that has the figure in each of the report's formats."""
        blocks, stems = [], self._stems()
        for stem in stems:
            image = f'<img src="/{stem}.svg" alt="{html(self.alt)}" class="plot">'
            image += f'<img src="/{stem}.svg" alt="" class="half">' * self.halves
            on_site = (
                f'<div class="picture"><a href="/{stem}.svg">{image}</a></div><p class="files">'
                f'Download this figure: <a href="/{stem}.pdf" download>PDF</a></p>'
            )
            last = str(stem == stems[-1]).lower()
            in_pdf = f'#picture("/_build/site/{stem}.svg", {typst(self.alt)}, last: {last})'
            blocks.append(raw_blocks(on_site, in_pdf, f"![{markdown(self.alt)}](/{stem}.svg)\\ "))
        return "".join(blocks)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if book := book_folder():
            if OUR_KERNEL in os.environ:
                _postponed.append(self)
            else:
                add_to_site(book, self.site_files())
            display({"text/markdown": self.for_report()}, raw=True)
        else:
            display(*self.figures())

    def __repr__(self) -> str:
        return f"[{self.alt}]"


def draw_postponed() -> None:
    for pictures in _postponed:
        add_to_site(Path(os.environ[OUR_KERNEL]), pictures.site_files())


def marked(figure: Figure, synthetic: bool) -> Figure:
    """A figure can be copied out of its report, so it says itself that its data are synthetic."""
    if synthetic:
        figure.text(0.998, 0.004, "Synthetic data", ha="right", va="bottom", size=6, c="0.4")
    return figure


def picture_files(draw: partial[Figure], synthetic: bool) -> dict[str, bytes]:
    """The contents of its file of each kind."""
    import matplotlib.style

    with matplotlib.style.context(["default", STYLE]):
        figure, files = marked(draw(), synthetic), {kind: BytesIO() for kind in KINDS}
        for kind, file in files.items():
            figure.savefig(file, format=kind, metadata=KINDS[kind], dpi=300)
    return {kind: file.getvalue() for kind, file in files.items()}


@cache
def _drawing_code() -> str:
    return source_digest(
        STYLE,
        PACKAGE / "display/pictures.py",
        *sorted([*PACKAGE.glob("plots/*.py"), *PACKAGE.glob("results/topics/*.py")]),
    )
