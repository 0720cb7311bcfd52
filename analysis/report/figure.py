"""A figure that is described at once and drawn later, and only if the cache lacks it."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from html import escape
from io import BytesIO

import matplotlib.style
from matplotlib.figure import Figure

from analysis.plots import canvas
from analysis.plots.labels import titled

KINDS = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # undated, so that reruns are equal


@dataclass(frozen=True)
class Plot:
    draw: partial[Figure]  # a function of `analysis.plots`, with its arguments
    part: str = ""  # a label that tells this one from the others of its series
    halves: bool = False  # its left and right halves stand alone, so a phone can stack them

    def to_html(self, source: str, alt: str) -> str:
        image = f'<img src="{source}" alt="{escape(alt)}" class="plot">'
        image += f'<img src="{source}" alt="" class="half">' * self.halves
        return f'<div class="picture"><a href="{source}">{image}</a></div>'

    def files(self, synthetic: bool) -> dict[str, bytes]:
        with matplotlib.style.context(["default", canvas.STYLE]):
            figure = self.draw()
            if synthetic:
                figure.text(
                    0.998, 0.004, "Synthetic data", ha="right", va="bottom", size=6, c="0.4"
                )
            files = {kind: BytesIO() for kind in KINDS}
            for kind, file in files.items():
                figure.savefig(file, format=kind, metadata=KINDS[kind], dpi=300)
        return {kind: file.getvalue() for kind, file in files.items()}


def paged(draw: Callable[..., Figure], pages: Iterable[Sequence[str]]) -> Iterator[Plot]:
    """A plot for each page of items, which `draw` takes as its next argument."""
    pages = list(pages)
    for page in pages:
        span = f"Items {page[0]} to {page[-1]}" if len(page) > 1 else titled(page[0])
        yield Plot(partial(draw, page), span if len(pages) > 1 else "")


@cache
def code_html(draw: Callable) -> str:
    """A function's source, and that of the helpers in its file that it names."""
    draw = inspect.unwrap(draw)
    sources = [inspect.getsource(draw)]
    sources += [
        inspect.getsource(helper)
        for name, helper in draw.__globals__.items()
        if name[0] == "_" and inspect.isfunction(helper) and f"{name}(" in sources[0]
    ]
    path, code = draw.__module__.replace(".", "/") + ".py", escape("\n".join(sources))
    return (
        '<details class="code"><summary>The code behind this figure</summary>'
        f'<p>{path}</p><pre tabindex="0">{code}</pre></details>'
    )
