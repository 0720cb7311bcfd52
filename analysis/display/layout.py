"""A table whose cells have become text, and how each format lays it out."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from analysis.display.sheet import templates
from analysis.display.text import latex, markdown, plain, typst

Row = tuple[str, ...]
SHORT_ROWS = 18
LINE = 105  # characters of a table's type that fit across a page
LATEX_LINE = 85  # and across the narrower page of LaTeX's article class
# In characters, on a phone: a line, a column too long to share one, and one short enough to.
PHONE_LINE, PROSE, NARROW = 52, 30, 10
BRIEF = 22  # characters; a column no longer than this is not wrapped
LONGEST_WORD, LONGEST_CELL, PADDING = 16, 70, 4  # in characters, for a column's width
LONGEST_UNBROKEN = 2500  # characters; a longer block might not fit on one page
_BEYOND_PDFLATEX = re.compile(
    "[^\0-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e–—‘’“”„…€]"
)


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)


def _fills_a_page(rows: Iterable[Row]) -> bool:
    return len("".join(chain(*rows))) > LONGEST_UNBROKEN


def _array(values: Iterable[str]) -> str:
    """Typst's, in which even a single value needs its comma."""
    return "(" + "".join(f"{value}, " for value in values) + ")"


class Layout:
    """A table as text. `parts` maps () or an item's (name, order, question) to its rows."""

    def __init__(self, headers: Row, numeric: Sequence[bool], parts: dict[Row, list[Row]]) -> None:
        self.headers, self.numeric, self.parts, self.by_item = headers, numeric, parts, any(parts)
        self.rows = rows = [*chain(*parts.values())]
        self.is_long = len(rows) > SHORT_ROWS or _fills_a_page(rows)  # so the PDF may break it
        self.columns = [[*map(plain, column)] for column in zip(headers, *rows, strict=True)]
        self.lengths = np.array([_longest(cells) for _, *cells in self.columns])

    def shares(self, line: int = LINE) -> NDArray:
        """Each column's share of the width, for formats that cannot fit it to the content."""
        words = [_longest(" ".join(column).split()) for column in self.columns]
        least = np.minimum(words, LONGEST_WORD) + PADDING
        spare = (self.lengths.clip(max=LONGEST_CELL) + PADDING - least).clip(0)
        room = max(line - least.sum(), 0) / max(spare.sum(), 1)
        # Items' headings need the whole line.
        widths = least + spare * (room if self.by_item else min(room, 1))
        return widths / max(widths.sum(), line)

    def to_text(self) -> str:
        lines = [self.headers]
        for heading, rows in self.parts.items():
            lines += [tuple(filter(None, heading)), *rows]
        return "\n".join(plain(" | ".join(line)) for line in lines if line)

    def to_markdown(self) -> str:
        """A pipe table. Its rule sets the widths. An item's heading takes a row of its own."""
        dashes = ["-" * round(100 * share + 1) for share in self.shares()]
        rule = map(str.format, self._aligned(":{}", "{}:"), dashes)
        lines: list[Iterable[str]] = [map(markdown, self.headers), rule]
        for heading, rows in self.parts.items():
            if heading:
                name, order, question = map(markdown, heading)
                between = [""] * (len(dashes) - 2)
                lines.append([f"**{name}** {question}", *between, order and f"**{order}**"])
            lines += [map(markdown, row) for row in rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def _aligned(self, left: str, right: str) -> list[str]:
        return [right if numeric else left for numeric in self.numeric]

    def to_html(self, label: str, in_report: bool = True) -> str:
        """On a phone, a column of words is `wide`: it gets a line to itself, and the figures share
        one line. If they would still not fit, the table slides sideways as it is.
        """
        lengths = self.lengths
        wide = lengths > PROSE
        if wide.any() or self.by_item:
            wide[0] = lengths[0] > NARROW
            wide[-1] |= self.by_item
        words = [_longest(header.split()) for header in self.headers]
        widths = np.maximum(lengths.clip(max=NARROW), words)[~wide] + 2
        stacks = wide.any() and len(wide) > 3 and 0 < widths.sum() <= PHONE_LINE
        kinds = np.select(
            [wide & stacks, self.numeric, lengths <= BRIEF], ["wide", "number", "brief"], ""
        )
        layout = templates(in_report).get_template("display/layout.html")
        return layout.render(
            table=self, label=label, kinds=[*kinds], widths=[*widths] if stacks else []
        )

    def _side_by_side(self) -> "Layout":
        """The second half of the rows beside the first, with an empty column between."""
        half = (len(self.rows) + 1) // 2
        pairs = zip_longest(self.rows[:half], self.rows[half:], fillvalue=[""] * len(self.headers))
        return Layout(
            (*self.headers, "", *self.headers),
            (*self.numeric, False, *self.numeric),
            {(): [(*left, "", *right) for left, right in pairs]},
        )

    def to_typst(self) -> str:
        """A call of `findings-table`, which the PDF's template defines."""
        if len(self.rows) > 2 * SHORT_ROWS and self.shares().sum() < 0.58 and not self.by_item:
            return self._side_by_side().to_typst()
        parts = _array(
            f"\n(heading: {_array(map(typst, heading))}, "
            f"breakable: {json.dumps(_fills_a_page([heading, *rows]))}, "
            f"cells: {_array(map(typst, chain(*rows)))})"
            for heading, rows in self.parts.items()
        )
        return (
            f"#findings-table({_array(map(typst, self.headers))}, "
            f"{_array(self._aligned('left', 'right'))}, "
            f"{_array(f'{share:.3f}fr' for share in self.shares() if self.by_item)}, "
            f"{parts}, long: {json.dumps(self.is_long)})"
        )

    def to_latex(self, caption: str) -> str:
        """Columns that share the line's width exactly, so that no table overruns the margin."""
        sides = self._aligned(r"\raggedright", r"\raggedleft")
        kinds = "".join(
            f"\n  >{{{side}\\arraybackslash}}p{{\\dimexpr {share:.3f}\\linewidth-2\\tabcolsep}}"
            for side, share in zip(sides, self.shares(LATEX_LINE) - 5e-4, strict=True)
        )
        body = ""
        for heading, rows in self.parts.items():
            lines = [" & ".join(map(latex, row)) for row in rows]
            if heading:
                name, order, question = map(latex, heading)
                question = question and rf"\newline {question}"
                title = (
                    rf"\multicolumn{{{len(sides)}}}{{p{{\dimexpr\linewidth-2\tabcolsep}}}}"
                    rf"{{\textbf{{{name}: {order}}}{question}}}"
                )
                lines = [" \\\\*\n".join([title, *lines])]  # the star keeps them on one page
            body += " \\\\\n".join([*lines, ""])
        table = (
            "\\begingroup\\footnotesize\\setlength{\\tabcolsep}{3pt}\n"
            f"\\begin{{longtable}}{{{kinds}}}\n\\caption{{{latex(caption)}}}\\\\\n"
            f"\\toprule {' & '.join(map(latex, self.headers))} \\\\ \\midrule \\endhead\n"
            f"{body}\\bottomrule\n\\end{{longtable}}\\endgroup\n"
        )
        letters = r"\usepackage[T1]{fontenc}"
        if _BEYOND_PDFLATEX.search(table):
            letters = r"\usepackage{fontspec} % with LuaLaTeX, and a font that has these letters"
        needs = r"% Needs \usepackage{amsmath,amssymb,array,booktabs,longtable}"
        return f"{needs} {letters}\n{table}"
