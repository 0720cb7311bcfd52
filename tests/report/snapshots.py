"""Notebooks with a cell for each chapter's text and tables, which nbval checks.

`make snapshots` stores their outputs again. Pictures are left out; their alt text stays.
"""

import os
from pathlib import Path

import nbformat
import pandas as pd
from nbclient import NotebookClient

from analysis import load_study
from analysis.ranking.resample import Running
from analysis.report.book import Book
from analysis.report.findings import Findings

HERE = Path(__file__).parent
DEMO = HERE.parents[1] / "data/demo"
STUDIES = ["fmce", "demo", "class"]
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
        answers = os.environ.get("SNAPSHOT_ANSWERS") or class_answers()
        study = load_study(answers, DEMO / "key.csv", text=DEMO / "text.csv", synthetic=True)
    else:
        study = load_study(DEMO.parent / name / "study.yml")
    found = Findings(study, Running(cache=False, progress=False))
    # Only a changed result may fail a snapshot.
    found.digest, found.versions = "0" * 64, {"distractor-ranking": "VERSION"}
    return Book(found)


def store(name):
    shown = [f'print(book.text("{chapter}"))' for chapter in book_of(name).chapters]
    sources = enumerate([_START.format(name), *shown])
    cells = [nbformat.v4.new_code_cell(source, id=str(number)) for number, source in sources]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=HERE)
    notebook.metadata = {}
    nbformat.write(notebook, HERE / f"{name}.ipynb")


if __name__ == "__main__":
    for study_name in STUDIES:
        store(study_name)
