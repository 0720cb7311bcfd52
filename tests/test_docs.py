"""Run the guide's commands, and the Python examples, as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from analysis.meaning.reasons import WORDS
from tests.report.reading import needs_quarto, read_site
from tests.shared_data import ROOT


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def write_examples(folder):
    answers = (
        pd.read_csv(ROOT / "data/demo/synthetic-responses.csv").query("id < 's0300'").iloc[:, :11]
    )
    answers.query("wave == 'pre'").drop(columns="wave").to_excel(
        folder / "answers.xlsx", index=False
    )
    answers.query("id < 's0030'").to_csv(folder / "class.csv", index=False)
    answers.to_csv(folder / "answers.csv", index=False)
    pd.read_csv(ROOT / "data/demo/key.csv").head(8).to_csv(folder / "key.csv", index=False)


@needs_quarto
@pytest.mark.slow
def test_the_guide(tmp_path):
    write_examples(tmp_path)
    commands = [
        line
        for block in blocks("guide.md", "sh")
        for line in block.splitlines()
        if line.startswith("distractors")
    ]
    assert len(commands) >= 7
    for command in commands:
        done = subprocess.run(
            [sys.executable, "-m", "analysis", *shlex.split(command)[1:]],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, (command, done.stderr)
    assert (tmp_path / "my-report/chapters/ranking.html").is_file()
    small = read_site(tmp_path / "class-report")
    assert {"class", "learning", "score"} <= set(small)
    assert "saved calibration" in small["score"]
    assert "ranking" not in small


@pytest.mark.slow
def test_the_python_examples(tmp_path, monkeypatch):
    write_examples(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert "<table" in names["ranking"]._repr_html_()
    assert len(names["scores"]) == len(pd.read_csv("class.csv"))


@pytest.mark.slow
def test_the_pages_on_misconceptions_and_items_run_and_name_every_code_and_column(monkeypatch):
    monkeypatch.chdir(ROOT)
    names, pages = {}, ["meaning.md", "items-and-classes.md"]
    exec("\n".join(block for page in pages for block in blocks(page, "python")), names)
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    assert [code for code in WORDS if f"`{code}`" not in text] == []
    for table in names["found"].members, names["found"].labels, names["found"].prevalence:
        assert [column for column in table if f"`{column}`" not in text] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("data/*/README.md")]:
        for target in re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / Path(target)).exists(), (page, target)


def test_the_lock_file_keeps_the_environments_versions():
    wanted, locked = (
        yaml.safe_load((ROOT / name).read_text())["dependencies"]
        for name in ("environment.yml", "environment.lock.yml")
    )
    assert set(wanted[:-1]) <= {entry.rsplit("=", 1)[0] for entry in locked[:-1]}
    assert set(wanted[-1]["pip"]) <= set(locked[-1]["pip"])
