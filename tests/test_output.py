import io
import json
import shutil

import pandas as pd
import pytest

from analysis import InputError
from analysis.output import MANIFEST, OutputFolder, csv_text


def contents(folder):
    return {
        path.name: path.read_text()
        for path in folder.rglob("*")
        if path.is_file() and path.name != MANIFEST
    }


def write(folder, texts, command="rank"):
    OutputFolder(folder, command, []).write(texts)


def test_only_a_commands_own_files_are_replaced_or_removed(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, {"dif": "1"}, "fairness")
    write(tmp_path, {"kept": "1", "stale": "1", "edited": "1"})
    (tmp_path / "edited").write_text("mine now")
    write(tmp_path, {"kept": "2"})
    assert contents(tmp_path) == {"notes": "mine", "dif": "1", "kept": "2", "edited": "mine now"}


@pytest.mark.parametrize("written_before", [False, True])
def test_a_users_file_is_never_overwritten(tmp_path, written_before):
    if written_before:
        write(tmp_path, {"b": "ours"})
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match="another --out"):
        write(tmp_path, {"a": "new", "b": "new"})
    assert contents(tmp_path) == {"b": "mine"}


def test_a_failure_while_copying_leaves_the_last_output_whole(tmp_path, monkeypatch):
    write(tmp_path, {"a": "1", "b": "1"})
    copies, copy = [], shutil.copyfile

    def full_disk(source, target):
        if copies:
            raise OSError("No space left")
        copies.append(copy(source, target))

    monkeypatch.setattr(shutil, "copyfile", full_disk)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    write(tmp_path / "out", {"a": "same"})
    (tmp_path / "outside").write_text("same")
    manifest = json.loads((tmp_path / "out" / MANIFEST).read_text())
    manifest["rank"]["../outside"] = manifest["rank"]["a"]
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(manifest))
    write(tmp_path / "out", {"a": "new"})
    assert (tmp_path / "outside").read_text() == "same"


@pytest.mark.parametrize("commands", [("report", "score"), ("score", "report")])
def test_scores_never_share_a_folder_with_a_report(tmp_path, commands):
    write(tmp_path, {"a": "1"}, commands[0])
    with pytest.raises(InputError, match="scores"):
        write(tmp_path, {"b": "1"}, commands[1])


def test_formulas_stay_text_and_numbers_stay_numbers():
    labels = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "=", "-5", "a=b"]
    read = pd.read_csv(io.StringIO(csv_text(pd.DataFrame({"label": labels, "slope": -1.5}))))
    assert read["label"].tolist() == [
        "'=1+1",
        "'+A1",
        "'-2+3",
        "'@SUM(A1)",
        "' =A1",
        "=",
        "-5",
        "a=b",
    ]
    assert (read["slope"] == -1.5).all()
