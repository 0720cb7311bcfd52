"""One table, for the site, the PDF and the downloads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

import pandas as pd

from analysis.report.text import html, latex, number, titled, typst

SHORT_ROWS = 18
LONGEST_UNBROKEN = 2500  # characters; a longer block might not fit on one page


@dataclass(frozen=True)
class Table:
    """`columns` maps the frame's columns to a header, or to a header and a number format.

    With `blocks`, which maps each item to a heading, an item's rows stay together under it, in
    columns of the given relative `widths`. A true `<column>_filled` puts a dagger on that cell.
    """

    frame: pd.DataFrame
    columns: dict[str, str | tuple[str, str]]
    blocks: dict[str, str] = field(default_factory=dict)
    widths: tuple[float, ...] = ()
    as_latex: bool = False
    instead: pd.DataFrame | None = None  # to download, where the page's shape suits no spreadsheet

    def shown(self) -> dict[str, tuple[str, str | None]]:
        """Header and format of each column, leaving out an unnamed wave or group."""
        return {
            name: (spec, None) if isinstance(spec, str) else spec
            for name, spec in self.columns.items()
            if name not in ("wave", "group") or (self.frame[name] != "").any()
        }

    @property
    def is_long(self) -> bool:
        """Whether the PDF may break it across pages."""
        return (
            len(self.frame) > SHORT_ROWS
            or sum(map(len, self.cells().to_numpy().ravel())) > LONGEST_UNBROKEN
        )

    def download(self) -> pd.DataFrame:
        if self.instead is not None:
            return self.instead
        names = [*(["item"] if self.blocks else []), *self.shown()]
        return self.frame[names + [name for name in self.frame if name.endswith("_filled")]].round(
            6
        )

    def cells(self) -> pd.DataFrame:
        def cell(value: object, spec: str | None) -> str:
            if pd.isna(value):
                return "" if self.blocks else "–"
            return str(value) if spec is None else number(value, spec)

        cells = {}
        for name, (header, spec) in self.shown().items():
            filled = self.frame.get(f"{name}_filled", [False] * len(self.frame))
            cells[header] = [
                cell(value, spec) + "†" * bool(mark)
                for value, mark in zip(self.frame[name], filled, strict=True)
            ]
        return pd.DataFrame(cells)

    def _parts(self) -> Iterator[tuple[str | None, list[list[str]]]]:
        cells = self.cells()
        if not self.blocks:
            yield None, cells.to_numpy().tolist()
        for item in self.blocks:
            yield item, cells[(self.frame["item"] == item).to_numpy()].to_numpy().tolist()

    def _numeric(self) -> list[bool]:
        return [spec is not None for _, spec in self.shown().values()]

    def to_html(self, label: str) -> str:
        def row(cells: list[str], tag: str) -> str:
            opening = [
                f'<{tag} class="number">' if numeric else f"<{tag}>" for numeric in self._numeric()
            ]
            return (
                "<tr>"
                + "".join(
                    f"{start}{html(text)}</{tag}>"
                    for start, text in zip(opening, cells, strict=True)
                )
                + "</tr>"
            )

        lines = [f"<thead>{row([header for header, _ in self.shown().values()], 'th')}</thead>"]
        for item, rows in self._parts():
            lines.append("<tbody>")
            if item is not None:
                target = f"explorer.html?item={quote(item, safe='')}"
                link = f'<a href="{target}">{html(titled(item))}</a>'
                cell = f'<th scope="rowgroup" colspan="{len(self.shown())}">'
                lines.append(f"<tr>{cell}{link} {html(self.blocks[item])}</th></tr>")
            lines += [*(row(cells, "td") for cells in rows), "</tbody>"]
        return "\n".join(
            [
                f'<div class="scrolls" tabindex="0" role="region" aria-label="{html(label)}">',
                '<table class="findings" data-quarto-disable-processing="true">',
                *lines,
                "</table></div>",
            ]
        )

    def to_typst(self) -> str:
        """A call of `findings-table`, which the PDF's template defines."""

        def array(values: list[str]) -> str:
            return "(" + "".join(f"{value}, " for value in values) + ")"

        parts = []
        for item, rows in self._parts():
            heading = "none" if item is None else typst(f"{titled(item)}   {self.blocks[item]}")
            cells = [text for cells in rows for text in cells]
            breakable = str(sum(map(len, cells)) > LONGEST_UNBROKEN).lower()
            parts.append(
                f"\n(heading: {heading}, breakable: {breakable}, cells: "
                f"{array([*map(typst, cells)])})"
            )
        headers = array([typst(header) for header, _ in self.shown().values()])
        aligns = array(["right" if numeric else "left" for numeric in self._numeric()])
        widths = array([f"{width}fr" for width in self.widths])
        return f"#findings-table({headers}, {aligns}, {widths}, {array(parts)})"

    def to_latex(self, caption: str) -> str:
        """For the `longtable` and `booktabs` packages."""
        headers, numeric = [header for header, _ in self.shown().values()], self._numeric()
        widths = self.widths or (1.0,) * len(headers)
        kinds = [f"p{{{0.78 * width / sum(widths):.2f}\\linewidth}}" for width in widths]
        kinds = ["r" if right else kind for right, kind in zip(numeric, kinds, strict=True)]
        lines = [
            "% Needs \\usepackage{longtable,booktabs}",
            f"\\begin{{longtable}}{{{''.join(kinds)}}}",
            f"\\caption{{{latex(caption)}}}\\\\",
            f"\\toprule {' & '.join(map(latex, headers))} \\\\ \\midrule \\endhead",
        ]
        for item, rows in self._parts():
            ending = " \\\\" if item is None else " \\\\*"
            if item is not None:
                heading = latex(f"{titled(item)}: {self.blocks[item]}")
                lines.append(
                    f"\\multicolumn{{{len(headers)}}}{{p{{0.9\\linewidth}}}}{{\\textbf{{{heading}}}}}{ending}"
                )
            lines += [" & ".join(map(latex, cells)) + ending for cells in rows]
            lines[-1] = lines[-1].removesuffix("*")
        return "\n".join([*lines, "\\bottomrule", "\\end{longtable}", ""])
