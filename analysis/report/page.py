"""What a chapter calls: place a figure or a table, with its caption, its files and its code."""

import inspect
import json
import os
import pickle
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.output import csv_text
from analysis.report.findings import Findings
from analysis.report.table import Table
from analysis.report.text import Markdown, escape, html, sentences, typst

if TYPE_CHECKING:
    from analysis.report.plots.canvas import Plot

BUILD = Path("_build")
FINDINGS = BUILD / "findings.pickle"
DOWNLOADS = BUILD / "site" / "downloads"
DRAWN = BUILD / "drawn"
FIGURES = Path("figures")


def _raw(format_: str, content: str) -> str:
    """A block for one format. The other's is left out, which spares Pandoc much of its time."""
    return f"\n```{{={format_}}}\n{content}\n```\n" if format_ == _output_format() else ""


@cache
def _output_format() -> str:
    described = os.environ.get("QUARTO_EXECUTE_INFO")
    return (
        json.loads(Path(described).read_bytes())["format"]["identifier"]["base-format"]
        if described
        else "html"
    )


def _one_paragraph(caption: str) -> str:
    return " ".join(line.strip() for line in caption.splitlines())


def _float(label: str, content: str, caption: str, html_after: str) -> str:
    return (
        f"\n::: {{#{label}}}\n{content}\n{_one_paragraph(caption)}\n:::\n{_raw('html', html_after)}"
    )


def _download_links(kind: str, links: dict[str, str]) -> str:
    anchors = ", ".join(f'<a href="{target}" download>{name}</a>' for name, target in links.items())
    return f'<p class="files">Download this {kind}: {anchors}</p>'


class Report:
    """The findings that were prepared for this render. The project is the working folder."""

    def __init__(self) -> None:
        self.found: Findings = pickle.loads(FINDINGS.read_bytes())

    def table(self, build: Callable[[Findings], Table], caption: str) -> Markdown:
        """Labelled `tbl-` and the function's name. A table with no rows is left out."""
        name, table, synthetic = (
            build.__name__.replace("_", "-"),
            build(self.found),
            self.found.settings.synthetic,
        )
        if table.frame.empty:
            return Markdown("")
        (DOWNLOADS / f"{name}.csv").write_text(
            csv_text(table.download(), synthetic), encoding="utf-8-sig", newline=""
        )
        links = {"CSV": f"/downloads/{name}.csv"}
        if table.as_latex:
            plain = _one_paragraph(caption) + " The responses are synthetic." * synthetic
            (DOWNLOADS / f"{name}.tex").write_text(table.to_latex(plain), encoding="utf-8")
            links["LaTeX"] = f"/downloads/{name}.tex"
        content = _raw("html", table.to_html(name.replace("-", " "))) + _raw(
            "typst", table.to_typst()
        )
        may_break = _raw("typst", f"#long-table.update({str(table.is_long).lower()})")
        return Markdown(
            may_break + _float(f"tbl-{name}", content, caption, _download_links("table", links))
        )

    def figure(self, draw: Callable[[Findings], Iterator["Plot"]], caption: str) -> Markdown:
        """Labelled `fig-` and the function's name; further plots of a series add a number."""
        plots = self._drawn(draw)
        blocks: list[str] = []
        for name, alt, part in plots:
            picture = _raw(
                "html", f'<img src="/figures/{name}.svg" alt="{html(alt)}" class="plot">'
            )
            picture += _raw(
                "typst", f'#image("/figures/{name}.svg", width: 100%, alt: {typst(alt)})'
            )
            words = sentences(f"As in @fig-{plots[0][0]}." if blocks else caption, escape(part))
            after = _download_links("figure", {"PDF": f"/figures/{name}.pdf"}) + _code(draw)
            blocks.append(_float(f"fig-{name}", picture, words, after))
        return Markdown("".join(blocks))

    def _drawn(self, draw: Callable[[Findings], Iterator["Plot"]]) -> list[list[str]]:
        """Each plot's file name, alt text and part. The second format reuses the first one's."""
        stem = draw.__name__.replace("_", "-")
        record = DRAWN / f"{stem}.json"
        if not record.exists():
            import matplotlib.style

            plots: list[list[str]] = []
            with matplotlib.style.context(["default", FIGURES / "style.mplstyle"]):
                for plot in draw(self.found):
                    name = f"{stem}-{len(plots) + 1}" if plots else stem
                    if self.found.settings.synthetic:
                        plot.figure.text(
                            0.998,
                            0.004,
                            "Synthetic data",
                            ha="right",
                            va="bottom",
                            size=6,
                            color="#666666",
                        )
                    plot.figure.savefig(FIGURES / f"{name}.svg", metadata={"Date": None})
                    plot.figure.savefig(FIGURES / f"{name}.pdf", metadata={"CreationDate": None})
                    plots.append([name, plot.alt, plot.part])
            record.write_text(json.dumps(plots))
        return json.loads(record.read_text())


def drawn_files() -> list[Path]:
    """The figures that the last render wrote."""
    names = [plot[0] for record in DRAWN.glob("*.json") for plot in json.loads(record.read_text())]
    return [FIGURES / f"{name}.{kind}" for name in names for kind in ("svg", "pdf")]


def _code(draw: Callable) -> str:
    """A function's source, and that of the helpers in its file that it names."""
    sources = [inspect.getsource(draw)]
    helpers = {
        name: value
        for name, value in draw.__globals__.items()
        if name[0] == "_" and inspect.isfunction(value)
    }
    for source in sources:
        sources += [
            inspect.getsource(helpers.pop(name)) for name in list(helpers) if f"{name}(" in source
        ]
    lines = "&#10;".join(html(line) for line in "\n".join(sources).splitlines())
    path = draw.__module__.replace(".", "/") + ".py"
    return (
        '<details class="code"><summary>The code behind this figure</summary>'
        f'<p>{path}</p><pre tabindex="0">{lines}</pre></details>'
    )
