import codecs
import errno
import io
import json
import os
import shutil
from pathlib import Path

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
    write_bytes = Path.write_bytes

    def full_disk(path, content):
        write_bytes(path, content[:4] if content == b"too much" else content)
        if content == b"too much":
            raise OSError("No space left")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, {"a": Path(__file__), "new": "2", "b": "too much"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}


def test_an_empty_table_is_written_only_if_it_is_expected(tmp_path):
    empty = pd.DataFrame({"item": []})
    tables = {"main": empty, "extra": empty, "full": pd.DataFrame({"item": ["Q1"]})}
    OutputFolder(tmp_path, "rank", ["main.csv"]).write_tables(tables, False, {"note": "1"})
    assert set(contents(tmp_path)) == {"main.csv", "full.csv", "note"}


def hold_open(monkeypatch, name):
    """Windows refuses to replace or delete a file that Word or a PDF viewer has open."""

    def refusing(real):
        def call(*paths, **options):
            if name in (Path(path).name for path in paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            real(*paths, **options)

        return call

    monkeypatch.setattr(os, "replace", refusing(os.replace))
    monkeypatch.setattr(os, "unlink", refusing(os.unlink))


def test_a_file_that_is_open_is_found_before_the_work(tmp_path, monkeypatch):
    write(tmp_path, {"index.html": "1", "report.pdf": "1"})
    hold_open(monkeypatch, "report.pdf")
    with pytest.raises(InputError, match=r"report\.pdf cannot be replaced\. Close it"):
        OutputFolder(tmp_path, "rank", [])


@pytest.mark.parametrize("held", ["report.pdf", "stale"])
def test_a_replacement_that_fails_part_way_is_undone(tmp_path, monkeypatch, held):
    old = {"index.html": "1", "report.pdf": "1", "stale": "1", "also stale": "1"}
    write(tmp_path, old)
    manifest, folder = (tmp_path / MANIFEST).read_bytes(), OutputFolder(tmp_path, "rank", [])
    with monkeypatch.context() as patch:
        # The file is opened after the last check, while the new ones are being copied.
        patch.setattr(folder, "_check", lambda names: hold_open(patch, held))
        with pytest.raises(InputError, match="cannot be replaced"):
            folder.write({"index.html": "2", "new": "2", "report.pdf": "2"})
    assert (contents(tmp_path), (tmp_path / MANIFEST).read_bytes()) == (old, manifest)
    folder.write({"index.html": "2"})
    assert contents(tmp_path) == {"index.html": "2"}


def test_ctrl_c_part_way_is_undone(tmp_path, monkeypatch):
    write(tmp_path, {"a": "1", "b": "1"})
    copy = shutil.copy2

    def interrupted(source, target):
        if source.name == "b":
            raise KeyboardInterrupt
        copy(source, target)

    monkeypatch.setattr(shutil, "copy2", interrupted)
    with pytest.raises(KeyboardInterrupt):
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


@pytest.mark.parametrize("public", ["report", "publish"])
@pytest.mark.parametrize("inside", [".", "downloads", "a/b/c"])
@pytest.mark.parametrize("private", ["score", "classes"])
def test_private_files_are_never_in_a_report_whichever_is_first(tmp_path, public, inside, private):
    write(tmp_path / "first", {"a": "1"}, public)
    with pytest.raises(InputError, match="scores"):
        OutputFolder(tmp_path / "first" / inside, private, [])
    write(tmp_path / "second" / inside, {"b": "1"}, private)
    with pytest.raises(InputError, match="scores"):
        OutputFolder(tmp_path / "second", public, [])


@pytest.mark.parametrize("out", ["_site", "_site/private", "../work/_Site/a", "link/private"])
def test_scores_are_refused_in_quartos_site_even_before_a_render(tmp_path, monkeypatch, out):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("link").symlink_to("_site")
    with pytest.raises(InputError, match="scores"):
        OutputFolder(Path(out), "score", [])


def test_scores_may_lie_beside_or_above_a_report(tmp_path, monkeypatch):
    write(tmp_path / "report", {"downloads/scores.csv": "a histogram"}, "report")
    monkeypatch.chdir(tmp_path / "report")
    write(Path("../scores"), {"scores.csv": "1"}, "score")
    write(tmp_path, {"scores.csv": "1"}, "score")
    write(tmp_path / "report", {"index.html": "again"}, "report")
    assert contents(tmp_path / "report") == {"index.html": "again"}


def test_a_report_goes_ahead_once_the_scores_are_moved(tmp_path):
    write(tmp_path / "out/private", {"scores.csv": "1"}, "score")
    (tmp_path / "out/private/scores.csv").rename(tmp_path / "out/Scores.CSV")
    with pytest.raises(InputError, match=r"Scores\.CSV"):
        write(tmp_path / "out", {"a": "1"}, "report")
    (tmp_path / "out/Scores.CSV").rename(tmp_path / "scores.csv")
    write(tmp_path / "out", {"a": "1"}, "report")


def test_scores_written_during_a_render_are_noticed(tmp_path):
    report = OutputFolder(tmp_path, "report", [])
    write(tmp_path / "private", {"scores.csv": "1"}, "score")
    with pytest.raises(InputError, match="scores"):
        report.write({"a": "1"})


@pytest.mark.parametrize(
    ("closed", "out"), [("out", "out"), ("out", "out/new/newer"), ("out/tables", "out")]
)
def test_an_unwritable_folder_is_refused_before_the_work(tmp_path, monkeypatch, closed, out):
    write(tmp_path / "out", {"tables/a": "1"})
    mkdir = os.mkdir

    def refusing(path, *rest):  # chmod would not stop root
        if Path(path).parent == tmp_path / closed:
            raise OSError(errno.EROFS, "Read-only file system")
        mkdir(path, *rest)

    monkeypatch.setattr(os, "mkdir", refusing)
    with pytest.raises(InputError, match=r"Read-only file system\. Give another --out"):
        OutputFolder(tmp_path / out, "rank", ["b"])


def test_the_check_leaves_nothing_behind(tmp_path):
    OutputFolder(tmp_path / "new", "rank", ["a"])
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("damage", ["{", "[1]", '{"rank": 1}', '{"rank": {"a": 1}}'])
def test_a_damaged_manifest_gets_a_message(tmp_path, damage):
    (tmp_path / MANIFEST).write_text(damage)
    with pytest.raises(InputError, match="damaged"):
        write(tmp_path, {"a": "1"})


def test_files_are_not_made_in_an_owner_only_folder(tmp_path, monkeypatch):
    """On Windows they would keep its rights after the move."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    write(tmp_path / "out", {"a": "1"})
    assert set(modes) == {0o777}


def test_a_csv_file_has_one_byte_order_mark(tmp_path):
    table = pd.DataFrame({"paper": ["≥"]})
    write(tmp_path, {"pairs.csv": csv_text(table)})
    assert (tmp_path / "pairs.csv").read_bytes() == codecs.BOM_UTF8 + "paper\n≥\n".encode()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "pairs.csv"), table)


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
