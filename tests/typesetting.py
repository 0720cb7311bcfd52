"""Try what this machine can typeset, since a program on the PATH may lack packages or fonts."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

TABLE_PACKAGES = r"\documentclass{article}\usepackage{amsmath,amssymb,array,booktabs,longtable}"
TABLE_NEEDS = {
    "pdflatex": TABLE_PACKAGES + r"\usepackage[T1]{fontenc}",
    "lualatex": TABLE_PACKAGES + r"\usepackage{fontspec}",
}
TRIAL = r"\begin{document}Plain, \textbf{bold}, \emph{italic}, 5\textdegree, $x^2$.\end{document}"


def compile_latex(program, path, needs=None):
    """Compile a file, and return the log. Skips unless a trial with the preamble `needs` compiles.

    A fault in that preamble would skip the test, so it should hold nothing that is under test.
    """
    if not shutil.which(program):
        pytest.skip(f"{program} is not on the PATH")
    trial = path.with_name("trial.tex")
    trial.write_text((needs or TABLE_NEEDS[program]) + TRIAL, encoding="utf-8")
    if (tried := _run_latex(program, trial)).returncode:
        errors = [line for line in tried.stdout.splitlines() if line.startswith("!")]
        pytest.skip(f"{program} lacks a package or a font: {errors[:1]}")
    done = _run_latex(program, path)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def _run_latex(program, path):
    command = [program, "-interaction=nonstopmode", "-halt-on-error", path.name]
    return subprocess.run(
        command, cwd=path.parent, capture_output=True, encoding="utf-8", errors="replace"
    )


def typst_has_a_font_for(text):
    """PDF/A refuses a character that no font has."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trial.typ").write_text(text, encoding="utf-8")
        command = [shutil.which("quarto"), "typst", "compile", "--pdf-standard=a-2b", "trial.typ"]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0
