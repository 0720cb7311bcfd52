import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from tests.report.snapshots import HERE, ROOT, STUDIES, sources


@pytest.mark.parametrize("name", STUDIES)
def test_the_snapshots_hold_the_chapters_code(name):
    stored = [cell.source for cell in nbformat.read(HERE / f"{name}.ipynb", 4).cells]
    assert stored == sources(name), "A chapter changed: run `make snapshots`."


def test_nbval_fails_when_one_response_changes(tmp_path):
    folder = shutil.copytree(ROOT / "data/demo", tmp_path / "demo")
    header, first, *rest = (folder / "synthetic-responses.csv").read_text().splitlines()
    changed = first[:-1] + ("A" if first[-1] != "A" else "B")
    (folder / "synthetic-responses.csv").write_text("\n".join([header, changed, *rest]))
    environment = os.environ | {"SNAPSHOT_STUDY": str(folder / "study.yml")}
    command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", HERE / "demo.ipynb"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Cell outputs differ" in done.stdout
