"""`quarto render`, as a fork runs it."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread
from pypdf import PdfReader

from tests.report.reading import (
    browser,
    check_rows_in_view,
    needs_quarto,
    pdf_pages,
    quarto_render,
    read_site,
)
from tests.shared_data import ROOT
from tests.typesetting import compile_latex

pytestmark = [needs_quarto, pytest.mark.slow]
FMCE = ROOT / "data/fmce/study.yml"


@pytest.fixture(scope="module")
def site(course_site, tmp_path_factory):
    """The default study, rendered over another."""
    project = tmp_path_factory.mktemp("fork") / "project"
    shutil.copytree(course_site.parent, project)
    (project / "data").symlink_to(ROOT / "data")
    return quarto_render(project)


def test_every_page_works_and_says_that_it_is_synthetic(site):
    texts = read_site(site)
    assert {"published", "anomaly", "explorer"} <= set(texts)
    assert not {"fairness", "learning", "class"} & set(texts)
    assert all(
        "responses in this report are synthetic" in text
        for text in [*texts.values(), *pdf_pages(site)]
    )
    assert "12,388" in texts["index"]
    assert "Force and Motion Conceptual Evaluation" in texts["index"]
    assert all("model-transcribed" in texts[name] for name in ("ranking", "published"))
    assert "model-transcribed" in texts["index"] and "The paper’s anomaly" in texts["index"]
    assert "agree by construction" in texts["published"]
    assert {path.suffix for path in site.glob("downloads/f*-ranking.*")} == {".csv", ".tex"}
    assert (site / "figures/option-curves.pdf").is_file()


def test_only_panels_of_items_are_titled_as_items(site):
    drawn = {
        path.stem: PdfReader(path).pages[0].extract_text() for path in site.glob("figures/*.pdf")
    }
    assert "Item 18" in drawn["option-curves"]
    assert "Mean of the slopes" in drawn["replicate-screen"]
    assert not [name for name, text in drawn.items() if re.search("Item [A-Za-z]", text)]


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="pdftoppm is not on the PATH")
def test_no_page_of_the_pdf_but_the_last_is_half_empty(site, tmp_path):
    command = ["pdftoppm", "-r", "20", "-gray", "-png", site / "report.pdf", tmp_path / "page"]
    subprocess.run(command, check=True)
    *pages, _ = sorted(tmp_path.glob("*.png"))
    assert len(pages) > 20
    for path in pages:
        body = imread(path)[18:-17]  # within the margins
        inked = np.flatnonzero(body.reshape(len(body), -1).min(axis=1) < 0.95)
        assert np.diff([0, *inked, len(body)]).max() < len(body) / 2, path.name


def test_no_item_of_the_full_ranking_is_split_across_pages(site):
    """Every block runs from its heading to option J, which is not ranked."""
    marks = [
        re.findall(r"Item \d+ [A-H] >|not ranked", page)
        for page in pdf_pages(site)
        if "What the data support" in page and "Slope Rule" in page
    ]
    assert sum(map(len, marks)) == 2 * 47
    assert all(found[0].startswith("Item") and found[-1] == "not ranked" for found in marks)


def test_figures_stay_in_their_sections_and_none_interrupts_table_ii(site):
    printed = " ".join(pdf_pages(site))
    table = printed[printed.index("Table II, after") : printed.index("Table III, after")]
    assert table.count("not ranked") == 47
    assert not re.search(r"Figure \d+\.\d+\. ", table)
    assert printed.index("Figure A.1. ") < printed.index("This appendix has the methods")


def test_the_papers_chapters_show_their_code_folded(site):
    with browser(site) as page:
        page.goto((site / "chapters/ranking.html").as_uri())
        assert "Table II" in page.inner_text("#TOC")
        assert "compared_options" not in page.inner_text("main")
        page.locator("details.code-fold:has-text('compared_options') summary").click()
        assert "compared_options" in page.inner_text("main")


def test_an_option_and_its_verdict_are_on_a_phone_together(site):
    with browser(site, width=390) as page:
        page.goto((site / "chapters/ranking.html").as_uri())
        check_rows_in_view(page, "#tbl-full-ranking")


def test_the_latex_of_the_full_ranking_explains_its_daggers_and_keeps_to_the_margins(
    site, tmp_path
):
    table = (site / "downloads/full-ranking.tex").read_text(encoding="utf-8")
    assert r"A dagger (\ensuremath{\dagger}) marks" in table
    tables = "".join(path.read_text(encoding="utf-8") for path in site.glob("downloads/*.tex"))
    preamble = table.splitlines()[0].removeprefix("% Needs ")
    start = rf"\documentclass{{article}}{preamble}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{tables}\\end{{document}}", encoding="utf-8")
    assert r"Overfull \hbox" not in compile_latex("pdflatex", tmp_path / "paper.tex")


def test_another_study_leaves_nothing_of_the_first(site):
    assert not (site / "figures/prevalence-by.pdf").exists()
    written = [
        path.read_text(encoding="utf-8")
        for path in site.rglob("*")
        if path.suffix in (".html", ".csv", ".json", ".tex", ".js")
    ]
    assert not any(re.search("evening|largest\\?", text) for text in [*written, *pdf_pages(site)])
