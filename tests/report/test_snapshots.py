import os
import subprocess
import sys

from tests.report.snapshots import HERE, class_answers


def test_nbval_fails_where_a_result_changes_and_sees_no_checksum(tmp_path):
    answers = class_answers()
    answers.loc[answers.index[0], "Q1"] = "A" if answers["Q1"].iloc[0] != "A" else "B"
    answers.to_csv(tmp_path / "answers.csv", index=False)
    environment = os.environ | {"SNAPSHOT_ANSWERS": str(tmp_path / "answers.csv")}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", HERE / "class.ipynb"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Cell outputs differ" in done.stdout
    assert 'book.text("class")' in done.stdout
    assert 'book.text("limits")' not in done.stdout
    assert "0000000000000000 0000000000000000" in (HERE / "class.ipynb").read_text(encoding="utf-8")
