"""What `git add` takes in a fork."""

import os
import shutil
import subprocess

import pytest

from tests.shared_data import ROOT

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="Git is not on the PATH")
pytestmark = needs_git
KINDS = "csv tsv txt dat json xls xlsx xlsm xlsb ods sav zsav por dta sas7bdat rds rda RData"
KINDS += " parquet feather sqlite zip csv.gz tar 7z csv.bak csv~"


def git(folder, *arguments):
    """With no settings of this user or repository, and with Windows' default for line ends."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ["core.autocrlf=true", "core.ignorecase=false", f"core.excludesfile={os.devnull}"]
    settings += ["user.name=Test", "user.email=test@example.org"]
    command = ["git", *(part for setting in settings for part in ("-c", setting)), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return done.stdout.decode()


def new_fork(folder):
    folder.mkdir()
    git(folder, "init")
    for name in (".gitignore", ".gitattributes"):
        shutil.copyfile(ROOT / name, folder / name)
    return folder


def add_all(fork, names=()):
    for name in names:
        (fork / name).parent.mkdir(parents=True, exist_ok=True)
        (fork / name).write_bytes(b"a\nb\n")
    git(fork, "add", "--all")
    return set(git(fork, "ls-files", "-z").split("\0")) - {"", ".gitignore", ".gitattributes"}


def test_no_usual_kind_of_response_file_is_added_anywhere(tmp_path):
    folders = [".", "exports/2026", "data", "data/mine", "data/mine/raw", "data/demo", "docs"]
    folders += ["chapters", "tests", "tests/study", "published", "published/mine/downloads"]
    names = [
        f"{folder}/answers{number}.{case(kind)}"
        for folder in folders
        for kind in KINDS.split()
        for number, case in enumerate([str, str.lower, str.upper, str.title])
    ]
    names += ["data/mine/export", "data/mine/raw/sheet.pdf", "data/fmce/responses.csv"]
    assert add_all(new_fork(tmp_path / "fork"), names) == set()


def test_what_authors_write_is_added(tmp_path):
    beside = ["study.yml", "README.md", "intro.qmd", "chapters/discussion.qmd", "references.bib"]
    names = {f"data/mine/{name}" for name in beside}
    names |= {"data/demo/text.csv", "tests/reference/new.csv", "tests/study/fixtures/export.sav"}
    assert add_all(new_fork(tmp_path / "fork"), names) == names


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="Not a clone")
def test_none_of_the_projects_own_files_is_ignored():
    listed = ["ls-files", "--cached", "--ignored", "--exclude-per-directory=.gitignore"]
    folders = ["analysis", "benchmarks", "tests", ".ci", "data/demo", "data/fmce"]
    assert git(ROOT, "-c", "safe.directory=*", *listed, *folders) == ""


def test_a_windows_clone_has_the_same_line_ends(tmp_path):
    fork = new_fork(tmp_path / "fork")
    names = add_all(fork, [".ci/run", "analysis/models/logits.py", "data/demo/key.csv"])
    git(fork, "commit", "-m", "Start")
    git(tmp_path, "clone", "fork", "clone")
    assert [(tmp_path / "clone" / name).read_bytes() for name in names] == [b"a\nb\n"] * 3
