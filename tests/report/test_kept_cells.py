"""Our own chapters' cells run once, and run again whenever their outputs could have changed."""

import json
from concurrent.futures import Future
from dataclasses import replace

import pytest

from analysis import InputError, Results
from analysis.display.quarto import write_files
from analysis.paths import PROJECT
from analysis.report import cells
from analysis.report.book import Book
from analysis.report.cells import OURS
from analysis.report.chapter import our_chapters

CURVES = "_build/pages/chapters/curves.qmd.json"
CHAPTER = """# Curves

```{python}
from analysis import Results
from analysis.display.text import Text

results = Results()
```

Ability in `{python} len(results.items)` items. `{python} Text()`

```{python}
results.report.ranking.option_curves(["Q8"])
```
"""


@pytest.fixture(autouse=True)
def vouched_for(monkeypatch):
    short = replace(our_chapters()["curves"], text=CHAPTER)
    monkeypatch.setattr(cells, "OURS", {"curves": cells.checksum(short)})


def book_of(study, old="", new="", **settings):
    """With one short chapter in place of our curves, perhaps edited as in a fork."""
    settings = study.settings.model_copy(update={"chapters": ["curves"], **settings})
    book = Book(Results(replace(study, settings=settings), jobs=1, progress=False))
    edited = replace(book.ours["curves"], text=CHAPTER.replace(old, new))
    book.ours["curves"] = book.listed["curves"] = edited
    return book


def run(book, project=PROJECT):
    (wanted := Future()).set_result(["curves"])
    notebooks, shown = cells.run_cells(book, project, book.found.handover(), wanted)
    return notebooks, {name: file for each in shown for name, file in each.site_files().items()}


@pytest.fixture
def no_kernel(monkeypatch):
    def refuse(*_):
        raise LookupError("a kernel was asked for")

    return lambda: monkeypatch.setattr(cells, "_in_jupyter", refuse)


def test_the_checksums_are_those_of_our_cells():
    """After editing a cell, make sure that it reads only `Results`, and copy the new checksum."""
    chapters = our_chapters()
    assert {name: cells.checksum(chapters[name]) for name in OURS} == OURS


@pytest.mark.slow
def test_outputs_are_kept_until_the_data_settings_prose_or_code_change(
    small, no_kernel, monkeypatch
):
    notebooks, files = first = run(book_of(small))
    values = json.loads(notebooks[CURVES])["cells"][2]["metadata"]["user_expressions"]
    blank = " "  # for an empty value, Quarto would print the expression
    count, nothing = (each["result"]["data"] for each in values)
    assert (count, nothing["text/markdown"]) == ({"text/plain": "8"}, blank)
    assert all(f"/{path}" in notebooks[CURVES] for path in files)
    assert b"Item Q8" in b"".join(files.values())

    no_kernel()
    assert run(book_of(small)) == first
    for changed in (
        book_of(replace(small, codes=small.codes[::-1])),
        book_of(small, synthetic=True),
        book_of(small, "Ability", "Skill"),
    ):
        with pytest.raises(LookupError):
            run(changed)
    monkeypatch.setattr(cells, "package_digest", lambda: "of other code")
    with pytest.raises(LookupError):
        run(book_of(small))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("results = Results()", "results = Results(); open('grades.csv')"),
        ("len(results.items)", "open('grades.csv').read()"),
        ("Ability", "{{< include _mine.qmd >}}"),
        ("Ability", "{{ found.students }}"),
    ],
)
def test_cells_that_a_fork_has_edited_are_left_to_quarto(small, no_kernel, old, new):
    no_kernel()
    assert run(book_of(small, old, new)) == ({}, {})


def test_an_edit_in_a_copy_of_the_project_is_left_to_quarto(small, no_kernel, tmp_path):
    no_kernel()
    write_files(tmp_path, {"chapters/curves.qmd": "# Mine"})
    assert run(book_of(small), tmp_path) == ({}, {})


@pytest.mark.slow
@pytest.mark.parametrize("code", ["Results()", "results.items"])
def test_a_failing_cell_or_value_stops_the_render_and_says_why(small, monkeypatch, code):
    book = book_of(small, code, "nothing")
    monkeypatch.setitem(cells.OURS, "curves", cells.checksum(book.ours["curves"]))
    with pytest.raises(InputError, match="'nothing' is not defined") as refused:
        run(book)
    assert "\x1b" not in str(refused.value)
