"""A manuscript, rendered by Quarto alone, in a journal's citation style."""

import os
import re
import shutil
import subprocess
import zipfile
from html import unescape

import pandas as pd
import pytest
import yaml
from pypdf import PdfReader
from typer.testing import CliRunner

from analysis import InputError, Results, load_study
from analysis.cli import app
from tests.report.reading import needs_quarto
from tests.shared_data import ROOT

ITEM = "$x$ @bar *a* | {{< env HOME >}} -- 5%"
TITLE = "Wrong answers: costs in $ and $ *really*"
NUMBERED = """<style xmlns="http://purl.org/net/xbiblio/csl" class="in-text" version="1.0">
<info><title>Numbered</title><id>numbered</id><updated>2020-01-01T00:00:00+00:00</updated></info>
<citation><layout prefix="[ref " suffix="]"><text variable="citation-number"/></layout></citation>
<bibliography><layout><text variable="title"/></layout></bibliography></style>"""


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manuscript")
    answers = pd.read_csv(ROOT / "data/demo/synthetic-responses.csv").query("id < 's0400'")
    answers.iloc[:, :11].rename(columns={"Q1": ITEM}).to_csv(folder / "answers.csv", index=False)
    pd.read_csv(ROOT / "data/demo/key.csv").head(8).replace("Q1", ITEM).to_csv(
        folder / "key.csv", index=False
    )
    study = {"title": TITLE, "authors": ["Our group"], "responses": "answers.csv", "key": "key.csv"}
    study |= {"classroom": "none"}
    study |= {"synthetic": True, "group": {"column": "section"}, "resampling": {"replicates": 50}}
    (folder / "study.yml").write_text(yaml.safe_dump(study))
    run("manuscript", folder / "study.yml", "--out", folder / "paper")
    return folder


@pytest.fixture(scope="module")
def paper(folder):
    shutil.copytree(folder / "paper", paper := folder / "edited")
    (paper / "apa.csl").write_text(NUMBERED)
    source = (paper / "paper.qmd").read_text(encoding="utf-8").replace("# csl:", "csl:")
    (paper / "paper.qmd").write_text(source, encoding="utf-8")
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        ["quarto", "render", "paper.qmd"], cwd=paper, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Unable to resolve" not in done.stderr
    return paper


def test_it_is_plain_quarto_and_is_never_overwritten(folder):
    assert {path.name for path in (folder / "paper").iterdir()} == {"paper.qmd", "references.bib"}
    source = (folder / "paper/paper.qmd").read_text(encoding="utf-8")
    header = yaml.safe_load(source.split("---\n")[1])
    assert header["author"][0]["affiliations"] and header["abstract"] and header["keywords"]
    assert not {"engine", "engines", "filters"} & set(header)
    assert 'Results("../study.yml")' in source
    assert not re.search(r"\{[{%]", source)
    with pytest.raises(InputError, match="exists"):
        run("manuscript", folder / "study.yml", "--out", folder / "paper")


def test_flags_and_a_bare_file_become_a_study_file(folder):
    flags = "--key", folder / "key.csv", "--seed", 7, "--group", "section"
    run("manuscript", folder / "answers.csv", *flags, "--out", folder / "bare")
    again = load_study(folder / "bare/study.yml")
    assert again.digest() == load_study(folder / "study.yml").digest()
    assert (again.settings.resampling.seed, len(again.groups.categories)) == (7, 3)


@needs_quarto
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pdf", "docx", "html"])
def test_each_format_has_live_numbers_the_journals_style_and_text_as_text(folder, paper, kind):
    if kind == "pdf":
        text = " ".join(page.extract_text() for page in PdfReader(paper / "paper.pdf").pages)
    else:
        is_word = kind == "docx"
        markup = (
            zipfile.ZipFile(paper / "paper.docx").read("word/document.xml")
            if is_word
            else (paper / "paper.html").read_bytes()
        )
        text = unescape(re.sub(r"<[^>]*>", "", markup.decode()))
    results = Results(folder / "study.yml", progress=False)
    better = results.report.ranking.verdicts().better
    for words in (TITLE, ITEM, f"{better} were ordered", "[ref 2]", "The responses are synthetic"):
        assert "".join(words.split()) in re.sub(r"\s|\u00ad", "", text), words
    assert "{python}" not in text


@needs_quarto
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("xelatex"), reason="xelatex is not on the PATH")
def test_its_latex_compiles(paper):
    command = ["xelatex", "-interaction=nonstopmode", "-jobname=compiled", "paper.tex"]
    done = subprocess.run(command, cwd=paper, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Supported orders" in " ".join(
        page.extract_text() for page in PdfReader(paper / "compiled.pdf").pages
    )
