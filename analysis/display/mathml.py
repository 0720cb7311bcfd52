"""Maths for a page that is written outside a report, and may load no script."""

import re
import shutil
import subprocess
from collections.abc import Collection

from analysis.errors import InputError

MATHS = re.compile("\ufdd3(.*?)\ufdd4")


def with_mathml(pages: Collection[str]) -> list[str]:
    """Set the marked TeX, which is already escaped as HTML, with one call of Quarto's Pandoc."""
    if not (formulas := list({tex for page in pages for tex in MATHS.findall(page)})):
        return list(pages)
    if not (quarto := shutil.which("quarto")):
        raise InputError(
            "Setting maths needs Quarto on the PATH. Install it, or set `maths: false`."
        )
    command = [quarto, "pandoc", "--from=html+tex_math_dollars", "--mathml", "--wrap=none"]
    source = "".join(f"<p>${tex}$</p>" for tex in formulas)
    html = subprocess.check_output(command, input=source, encoding="utf-8")
    mathml = dict(zip(formulas, re.findall("<p>(.*?)</p>", html, re.DOTALL), strict=True))
    return [MATHS.sub(lambda found: mathml[found[1]], page) for page in pages]
