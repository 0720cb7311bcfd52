"""Notebooks made of the chapters' cells and inline expressions, which nbval checks.

`make snapshots` stores their outputs again. Pictures are left out; their alt text stays.
"""

import html
import os
import re
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from analysis import load_study
from analysis.ranking.resample import Running
from analysis.report.analyse import findings_of
from analysis.report.prepare import prepare
from analysis.report.render import copy_project

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STUDIES = {
    "fmce": "data method ranking published anomaly fit score curves details",
    "demo": "data method ranking anomaly fit fairness learning score curves details",
}
_CODE = re.compile(r"^```\{python\}\n(.*?)\n```|`\{python\} ([^`]+)`", re.MULTILINE | re.DOTALL)
_UNREADABLE = re.compile(r"`#\(.*?`\{=typst\}|<details.*?</details>|\{=html\}|`", re.DOTALL)
_INCLUDE = re.compile(r"\{\{< include (\S+) >\}\}")
_START = """import sys

sys.path.insert(0, "../..")
from tests.report.snapshots import show, start

start("{}")"""
_scratch = []


def start(name):
    """Prepare a render of the study, from an empty cache, in a scratch folder."""
    study = load_study(os.environ.get("SNAPSHOT_STUDY") or ROOT / "data" / name / "study.yml")
    _scratch.append(tempfile.TemporaryDirectory())
    os.chdir(_scratch[-1].name)
    copy_project(Path())
    prepare(findings_of(study, Running(cache=False, progress=False)))


def show(result):
    text = _UNREADABLE.sub("", result).replace("</td>", " | ").replace("</th>", " | ")
    text = re.sub(r"<[^>]*>", "", re.sub(r'<img [^>]*alt="([^"]*)"[^>]*>', r"\1", text))
    print("\n".join(line.strip() for line in html.unescape(text).splitlines() if line.strip()))


def code_of(chapter):
    """A chapter's cells and inline expressions in order, each showing its result."""
    text = (ROOT / chapter).read_text(encoding="utf-8")
    text = _INCLUDE.sub(
        lambda found: (ROOT / "chapters" / found[1]).read_text(encoding="utf-8"), text
    )
    return [
        cell if "import" in cell.split() else f"show({cell or inline})"
        for cell, inline in _CODE.findall(text)
    ]


def sources(name):
    chapters = ["index.qmd", *(f"chapters/{chapter}.qmd" for chapter in STUDIES[name].split())]
    cells = [code for chapter in chapters for code in code_of(chapter)]
    return [_START.format(name), *(code for code in cells if "versions(" not in code)]


def main():
    for name in STUDIES:
        cells = [
            nbformat.v4.new_code_cell(source, id=str(number))
            for number, source in enumerate(sources(name))
        ]
        notebook = nbformat.v4.new_notebook(cells=cells)
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=HERE)
        notebook.metadata = {}
        nbformat.write(notebook, HERE / f"{name}.ipynb")


if __name__ == "__main__":
    main()
