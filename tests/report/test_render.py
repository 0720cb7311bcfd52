"""A Quarto that is old or fails, and the guide to writing one's own paper."""

import os
import re
import shlex
import zipfile
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from analysis import InputError, write_report
from analysis.cli import app
from analysis.report import render
from tests.report.reading import needs_quarto
from tests.shared_data import ROOT
from tests.test_docs import write_examples


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Put a shell script in Quarto's place."""
    if os.name == "nt":
        pytest.skip("needs a POSIX shell")

    def install(version, rendering):
        script = f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\n{rendering}\n'
        (tmp_path / "quarto").write_text(script)
        (tmp_path / "quarto").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setattr(
            render.Book, "site_files", lambda _: {"figures/one.pdf": b"", "downloads/one.csv": ""}
        )

    return install


def test_word_alone_comes_with_figures_and_downloads_and_no_site(small, tmp_path, stand_in):
    stand_in("1.9.0", "mkdir _site && touch _site/report.docx")
    assert write_report(small, tmp_path / "out", formats="docx", progress=False).is_file()
    assert {path.name for path in tmp_path.glob("out/[!.]*")} == {
        "report.docx",
        "figures",
        "downloads",
    }


@pytest.mark.parametrize(
    ("version", "rendering", "message"),
    [
        ("1.8.27", "exit 0", "1.9 or later.*says 1.8.27"),
        ("1.10.2", "echo out of cheese >&2; exit 1", "did not make report.pdf.*\nout of cheese"),
        ("1.9.0", "exit 0", "did not make report.pdf"),
        ("1.9.0", "echo WARN: Unable to resolve crossref @sec-typo", "refers to @sec-typo"),
    ],
)
def test_a_failing_quarto_leaves_earlier_output(
    small, tmp_path, stand_in, version, rendering, message
):
    stand_in(version, rendering)
    render.OutputFolder(tmp_path / "out", "report", []).write({"report.pdf": "earlier"})
    with pytest.raises(InputError, match=message):
        write_report(small, tmp_path / "out", formats="pdf", progress=False)
    assert (tmp_path / "out/report.pdf").read_text() == "earlier"


@needs_quarto
def test_a_bad_folder_or_format_is_refused_before_the_work(small, tmp_path, monkeypatch):
    monkeypatch.setattr(render, "Results", None)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="--out"):
        write_report(small, tmp_path / "file/out")
    with pytest.raises(InputError, match="html, pdf, docx"):
        write_report(small, tmp_path / "out", formats=["word"])


@needs_quarto
@pytest.mark.slow
def test_a_mistake_in_a_chapter_ends_the_quarto_that_waits_for_it(small, tmp_path):
    (tmp_path / "mine.qmd").write_text("# Mine\n\n{{ nothing }}")
    listed = small.settings.model_copy(update={"chapters": ["curves", str(tmp_path / "mine.qmd")]})
    with pytest.raises(InputError, match="line 3: 'nothing'"):
        write_report(replace(small, settings=listed), tmp_path / "out", jobs=1, progress=False)
    assert not (tmp_path / "out").exists()


@needs_quarto
@pytest.mark.slow
def test_the_guide_to_ones_own_paper(tmp_path, monkeypatch):
    guide = (ROOT / "docs/paper.md").read_text(encoding="utf-8")
    write_examples(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name, _, content in re.findall(r"Save as `(.*?)`:\n\n(`+)\w+\n(.*?)\2\n", guide, re.DOTALL):
        (tmp_path / name).write_text(content, encoding="utf-8")
    said = ""
    for command in re.findall(r"^distractors (.*)", guide, re.MULTILINE):
        done = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        said += done.stdout
        assert done.exit_code == 0, done.output
        for method in tmp_path.glob("method.qmd"):
            method.write_text(method.read_text("utf-8").replace("# Method", "# Our way"), "utf-8")
    assert (tmp_path / "article/paper.qmd").is_file()
    assert "chapters: [data, method.qmd, ranking, discussion.qmd, references]" in said
    assert re.search(r"the data put\s\d+ in order", said)

    site = tmp_path / "paper"
    pages = {
        path.stem: path.read_text(encoding="utf-8") for path in site.glob("chapters/**/*.html")
    }
    assert set(pages) == {"data", "method", "ranking", "discussion", "references"}
    assert "Our way" in pages["method"]
    assert 'href="../ranking.html#tbl-full-ranking"' in pages["discussion"]
    assert "Course Handbook" in pages["references"]
    assert re.search(r"answered correctly by \d+% of students", pages["discussion"])
    assert not (site / "report.pdf").exists()
    assert "report.pdf" not in pages["data"]

    with zipfile.ZipFile(site / "report.docx") as word:
        document = word.read("word/document.xml").decode()
        assert b"STUDYNOTICE" not in word.read("word/footer1.xml")
        pictures = [name for name in word.namelist() if name.endswith(".png")]
    text = re.sub(r"<[^>]*>", "", document)
    assert document.count("<w:tbl>") == len(list(site.glob("downloads/*.tex"))) + 2  # two have none
    drawn = {path.stem for path in site.glob("figures/*.pdf")}
    assert len(pictures) == len(drawn) == document.count("<w:drawing>")
    assert re.search(
        r"^Wrong answers in our first-year test.*Our way.*Item Q8.*4\. Discussion",
        text.strip(),
        re.S,
    )
    assert "<m:oMath>" in document
    assert "Results" not in text
    assert "compared_options" in pages["ranking"]
