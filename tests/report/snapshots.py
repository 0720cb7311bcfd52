"""The notebooks that nbval checks. `make snapshots` stores their outputs again.

A chapter with cells has a notebook of those very cells and of its inline values, on the FMCE
stand-in. The chapters that are templates have one notebook for each study, with their text and
tables. Pictures are kept only in the tour, which is for people to read.
"""

import re
from pathlib import Path

import nbformat
import pandas as pd
from nbclient import NotebookClient

from analysis import Results, load_study
from analysis.report.book import Book
from analysis.report.own import HAS_CODE

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
DEMO = ROOT / "data/demo"
STUDIES = ["fmce", "demo", "class"]
WITH_CELLS = ["ranking", "curves", "anomaly"]
_CODE = re.compile(r"(?s)```\{python\}\n(.*?)\n```|`\{python\} ([^`]*)`")
_START = """import sys

sys.path.insert(0, "../..")
from tests.report.snapshots import book_of

book = book_of("{}")
print(*book.chapters)"""


def class_answers():
    """45 students of the demo, most of them tested twice."""
    answers = pd.read_csv(DEMO / "synthetic-responses.csv").drop(columns=["section", "class"])
    return answers[answers["id"].isin(answers["id"].unique()[:45])]


def book_of(name):
    if name == "class":
        study = load_study(
            class_answers(), DEMO / "key.csv", text=DEMO / "text.csv", synthetic=True
        )
    else:
        study = load_study(DEMO.parent / name / "study.yml")
    found = Results(study, progress=False)
    assert found.cache.folder  # keyed on the true versions, before they are replaced
    # Only a changed result may fail a snapshot.
    found.digest, found.versions = "0" * 64, {"distractor-ranking": "VERSION"}
    return Book(found)


def cells_of(chapter):
    """A chapter's cells and inline expressions, in order."""
    text = (ROOT / f"chapters/{chapter}.qmd").read_text(encoding="utf-8")
    return [cell or f"print({inline})" for cell, inline in _CODE.findall(text)]


def notebook_of(sources):
    cells = [nbformat.v4.new_code_cell(code, id=str(place)) for place, code in enumerate(sources)]
    return nbformat.v4.new_notebook(cells=cells)


def store(notebook, path, pictures=False):
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=path.parent)
    notebook.metadata.pop("language_info", None)
    for cell in [] if pictures else notebook.cells:
        for output in cell.outputs:
            output.get("data", {}).pop("image/png", None)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in STUDIES:
        chapters = book_of(name).chapters
        templates = [
            each
            for each in chapters
            if each != "explorer" and not HAS_CODE.search(chapters[each].text)
        ]
        shown = [f'print(book.text("{chapter}"))' for chapter in templates]
        store(notebook_of([_START.format(name), *shown]), HERE / f"{name}.ipynb")
    for name in WITH_CELLS:
        store(notebook_of(cells_of(name)), HERE / f"{name}.ipynb")
    store(nbformat.read(ROOT / "docs/tour.ipynb", 4), ROOT / "docs/tour.ipynb", pictures=True)
