"""A table whose cells have become text, and how each format lays it out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from analysis.display import text
from analysis.display.text import latex, markdown, plain, typst

SHORT_ROWS = 18
LINE = 105  # characters of a table's type that fit across a page
LATEX_LINE = 85  # and across the narrower page of LaTeX's article class
# In characters, on a phone: a line, a column too long to share one, and one short enough to.
PHONE_LINE, PROSE, NARROW = 52, 30, 10
LONGEST_UNBROKEN = 2500  # characters; a longer block might not fit on one page
_BEYOND_PDFLATEX = re.compile(
    "[^\0-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e–—‘’“”„…€]"
)


def _length(rows: Iterable[Iterable[str]]) -> int:
    return sum(len(cell) for row in rows for cell in row)


@dataclass(frozen=True)
class Cells:
    """A table as text. `parts` maps () or an item's (name, heading, question) to its rows."""

    headers: tuple[str, ...]
    numeric: tuple[bool, ...]
    widths: tuple[float, ...]
    parts: dict[tuple[str, ...], list[tuple[str, ...]]]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return [row for rows in self.parts.values() for row in rows]

    @property
    def is_long(self) -> bool:
        """Whether the PDF may break it across pages."""
        return len(self.rows) > SHORT_ROWS or _length(self.rows) > LONGEST_UNBROKEN

    def shares(self, line: int = LINE) -> list[float]:
        """Each column's share of the width, for formats that cannot fit it to the content."""
        least, spare = [], []
        for header, *cells in zip(self.headers, *self.rows, strict=True):
            texts = [plain(cell) for cell in cells]
            words = " ".join([header, *texts]).split()
            least.append(min(max(map(len, words), default=0), 16) + 4)
            spare.append(max(min(max(map(len, texts)), 70) + 4 - least[-1], 0))
        room = max(line - sum(least), 0) / max(sum(spare), 1)
        room = room if any(self.parts) else min(room, 1)  # items' headings need the whole line
        widths = [fewest + more * room for fewest, more in zip(least, spare, strict=True)]
        return [width / max(sum(widths), line) for width in widths]

    def to_text(self) -> str:
        lines = [self.headers]
        for heading, rows in self.parts.items():
            lines += [tuple(filter(None, heading)), *rows]
        return "\n".join(plain(" | ".join(line)) for line in lines if line)

    def to_markdown(self) -> str:
        """A pipe table. Its rule sets the widths. An item's heading takes a row of its own."""

        def line(cells: Iterable[str]) -> str:
            return f"| {' | '.join(cells)} |"

        shares = [width / sum(self.widths) for width in self.widths] or self.shares()
        rule = [
            "-" * round(100 * share + 1) + ":" if numeric else ":" + "-" * round(100 * share + 1)
            for share, numeric in zip(shares, self.numeric, strict=True)
        ]
        lines = [line(map(markdown, self.headers)), line(rule)]
        for heading, rows in self.parts.items():
            if heading:
                name, chain, question = map(markdown, heading)
                lines.append(
                    line(
                        [
                            f"**{name}** {question}",
                            *[""] * (len(rule) - 2),
                            chain and f"**{chain}**",
                        ]
                    )
                )
            lines += [line(map(markdown, row)) for row in rows]
        return "\n".join(lines)

    def _on_a_phone(self) -> tuple[list[str], list[int]]:
        """Each column's attributes, and the widths of those that share a row's one line of figures.

        A column of words gets a line to itself. There are no widths if the rest would still not
        fit, or there is no such column, and the table then slides sideways as it is.
        """
        lengths = [max(map(len, map(plain, column))) for column in zip(*self.rows, strict=True)]
        wide = [length > PROSE for length in lengths]
        if any(wide) or any(self.parts):
            wide[0] = lengths[0] > NARROW
            wide[-1] |= any(self.parts)
        widths = [
            max([min(length, NARROW), *map(len, header.split())]) + 2
            for header, length, own_line in zip(self.headers, lengths, wide, strict=True)
            if not own_line
        ]
        stacks = any(wide) and len(wide) > 3 and 0 < sum(widths) <= PHONE_LINE
        kinds = []
        for column, header in enumerate(self.headers):
            if stacks and wide[column]:
                # Lines one below another need their headers, to be told apart.
                named = column > 0 and sum(wide[1:]) > 1
                kinds.append(' class="wide"' + f' data-label="{text.html(plain(header))}"' * named)
            elif self.numeric[column]:
                kinds.append(' class="number"')
            else:
                kinds.append(' class="brief"' * (lengths[column] <= 2 * NARROW + 2))
        return kinds, widths * stacks

    def to_html(self, label: str, in_report: bool = True) -> str:
        kinds, widths = self._on_a_phone()
        html = partial(text.html, in_report=in_report)

        def row(cells: Iterable[str], tag: str) -> str:
            parts = zip(kinds, map(html, cells), strict=True)
            return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in parts)}</tr>"

        classes = "findings" + " by-item" * any(self.parts) + " stacked" * bool(widths)
        shares = " ".join(f"minmax(0, {width}fr)" for width in widths) or "none"
        lines = [
            f'<div class="scrolls" tabindex="0" role="region" aria-label="{html(label)}">',
            f'<table class="{classes}" style="--columns: {shares}">',
            f"<thead>{row(self.headers, 'th')}</thead>",
        ]
        for heading, rows in self.parts.items():
            lines.append("<tbody>")
            if heading:
                name, chain, question = map(html, heading)
                question = question and f'<br><span class="question">{question}</span>'
                cell = f'<th scope="rowgroup" colspan="{len(self.headers)}">'
                lines.append(f"<tr>{cell}{name} {chain}{question}</th></tr>")
            lines += [*(row(cells, "td") for cells in rows), "</tbody>"]
        return "\n".join([*lines, "</table></div>"])

    def _side_by_side(self) -> "Cells":
        """The second half of the rows beside the first, with an empty column between."""
        rows, half = self.rows, -(-len(self.rows) // 2)
        pairs = zip_longest(rows[:half], rows[half:], fillvalue=("",) * len(self.headers))
        return Cells(
            (*self.headers, "", *self.headers),
            (*self.numeric, False, *self.numeric),
            (),
            {(): [(*left, "", *right) for left, right in pairs]},
        )

    def to_typst(self) -> str:
        """A call of `findings-table`, which the PDF's template defines."""
        if len(self.rows) > 2 * SHORT_ROWS and not self.widths and sum(self.shares()) < 0.58:
            return self._side_by_side().to_typst()

        def array(values: Iterable[str]) -> str:
            return "(" + "".join(f"{value}, " for value in values) + ")"

        parts = [
            f"\n(heading: {array(map(typst, heading))}, "
            f"breakable: {str(_length([heading, *rows]) > LONGEST_UNBROKEN).lower()}, "
            f"cells: {array(typst(cell) for row in rows for cell in row)})"
            for heading, rows in self.parts.items()
        ]
        aligns = array("right" if numeric else "left" for numeric in self.numeric)
        widths = array(f"{width}fr" for width in self.widths)
        headers = array(map(typst, self.headers))
        long = str(self.is_long).lower()
        return f"#findings-table({headers}, {aligns}, {widths}, {array(parts)}, long: {long})"

    def to_latex(self, caption: str) -> str:
        """Columns that share the line's width exactly, so that no table overruns the margin."""
        sides = [r"\raggedleft" if numeric else r"\raggedright" for numeric in self.numeric]
        kinds = "".join(
            f"\n  >{{{side}\\arraybackslash}}"
            rf"p{{\dimexpr {share - 5e-4:.3f}\linewidth-2\tabcolsep}}"
            for side, share in zip(sides, self.shares(LATEX_LINE), strict=True)
        )
        lines = [
            r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{kinds}}}",
            rf"\caption{{{latex(caption)}}}\\",
            rf"\toprule {' & '.join(map(latex, self.headers))} \\ \midrule \endhead",
        ]
        span = rf"\multicolumn{{{len(self.headers)}}}{{p{{\dimexpr\linewidth-2\tabcolsep}}}}"
        for heading, rows in self.parts.items():
            ending = r" \\" + "*" * bool(heading)
            if heading:
                name, chain, question = map(latex, heading)
                question = question and rf"\newline {question}"
                lines.append(rf"{span}{{\textbf{{{name}: {chain}}}{question}}}{ending}")
            lines += [" & ".join(map(latex, cells)) + ending for cells in rows]
            lines[-1] = lines[-1].removesuffix("*")
        table = "\n".join([*lines, r"\bottomrule", r"\end{longtable}\endgroup", ""])
        letters = r"\usepackage[T1]{fontenc}"
        if _BEYOND_PDFLATEX.search(table):
            letters = r"\usepackage{fontspec} % with LuaLaTeX, and a font that has these letters"
        return (
            rf"% Needs \usepackage{{amsmath,amssymb,array,booktabs,longtable}} {letters}"
            + f"\n{table}"
        )
