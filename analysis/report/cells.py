"""A chapter's Python cells. They run in this process, so no kernel is started or chosen."""

import ast
import re
from typing import Any

import yaml
from matplotlib.figure import Figure

from analysis.report.chapter import Chapter

_CELL = re.compile(r"^```\{python\}[ \t]*\n(.*?)^```[ \t]*$|`\{python\} ([^`\n]+)`", re.M | re.S)


def run_cells(chapter: Chapter, scope: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Run the cells and inline expressions in order. Returns tags in their place, and their names.

    A cell shows its last value if it has Quarto's `#| label:` of a figure or a table.
    """
    shown: list[object] = []
    names = scope | {"shown": shown}

    def run(found: re.Match) -> str:
        code = found[2] or found[1]
        above = "\n" * chapter.text.count("\n", 0, found.start(found.lastindex or 0))
        body = ast.parse(above + code, chapter.path).body
        last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
        exec(compile(ast.Module(body, []), chapter.path, "exec"), names)
        value = last.value if isinstance(last, ast.Expr) else ast.parse("None", mode="eval").body
        result = eval(compile(ast.Expression(value), chapter.path, "eval"), names)
        options = yaml.safe_load("\n".join(re.findall(r"(?m)^#\| ?(.*)", code))) or {}
        kind, _, label = str(options.get("label")).partition("-")
        place, lines = f"shown[{len(shown)}]", "\n" * found[0].count("\n")
        shown.append(_figure(result) if kind == "fig" else result)
        if kind not in ("fig", "tbl"):
            return f"{{{{ {place} }}}}" if found[2] else f"<!--{lines}-->"
        call = (
            f"figure({place}, alt={options.get('fig-alt', '')!r}"
            if kind == "fig"
            else f"table({place}"
        )
        caption = " ".join(str(options.get(f"{kind}-cap", "")).split())
        return f"{{% call {call}, label={label!r}) %}}{caption}{{% endcall %}}<!--{lines}-->"

    return _CELL.sub(run, chapter.text), names


def _figure(result: object) -> Figure:
    """The figure that a cell ends with, or else the one that it drew through pyplot."""
    from matplotlib import pyplot

    figure = getattr(result, "figure", None) or pyplot.gcf()
    pyplot.close(figure)
    return figure
