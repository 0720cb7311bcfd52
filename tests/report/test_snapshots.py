import os
import re
import subprocess
import sys

import nbformat
import pytest

from tests.report.snapshots import DEMO, HERE, ROOT, WITH_CELLS, cells_of


@pytest.mark.parametrize("chapter", WITH_CELLS)
def test_a_notebook_holds_its_chapters_own_cells_and_the_chapter_no_tags(chapter):
    stored = nbformat.read(HERE / f"{chapter}.ipynb", 4).cells
    assert [cell.source for cell in stored] == cells_of(chapter), "run `make snapshots`"
    assert any(cell.outputs for cell in stored)
    assert not re.search(r"\{[{%]", (ROOT / f"chapters/{chapter}.qmd").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_nbval_fails_where_a_result_changes():
    environment = os.environ | {"STUDY": str(DEMO / "study.yml")}
    command = [sys.executable, "-m", "pytest", "-o", "addopts=--nbval --nbval-current-env"]
    command += ["-p", "no:cacheprovider", "--noconftest", HERE / "ranking.ipynb"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Cell outputs differ" in done.stdout
    assert "ranking.full_ranking(options, columns)" in done.stdout
