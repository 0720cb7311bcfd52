"""`quarto render`, as a fork runs it."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread
from pypdf import PdfReader

from analysis import load_study, rank
from tests.report.reading import (
    browser,
    check_rows_in_view,
    needs_quarto,
    pdf_pages,
    quarto_render,
    read_site,
)
from tests.shared_data import ROOT

pytestmark = needs_quarto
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
    assert "agree by construction" in texts["published"]
    assert {path.suffix for path in site.glob("downloads/f*-ranking.*")} == {".csv", ".tex"}
    assert (site.parent / "figures/option-curves.pdf").is_file()


def test_only_panels_of_items_are_titled_as_items(site):
    drawn = {
        path.stem: PdfReader(path).pages[0].extract_text() for path in site.glob("figures/*.pdf")
    }
    assert "Item 19" in drawn["option-curves"]
    assert "Eigenvalues of the correlations" in drawn["dependence"]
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
        if "Ranks What the data support" in page
    ]
    assert sum(map(len, marks)) == 2 * 47
    assert all(found[0].startswith("Item") and found[-1] == "not ranked" for found in marks)


@pytest.mark.parametrize(
    "thresholds",
    [
        {"min_percent": 0},
        {"min_percent": 1},
        {"equal_below": 0.9, "greater_from": 2.2, "min_percent": 3.5},
    ],
)
def test_the_explorer_ranks_as_the_package_does(site, thresholds):
    ranking = rank(load_study(FMCE, thresholds=thresholds), progress=False)
    with browser(site) as page:
        page.goto((site / "chapters/explorer.html").as_uri())
        for control, name in (
            ("greater", "greater_from"),
            ("equal", "equal_below"),
            ("percent", "min_percent"),
        ):
            page.fill(f"#{control}", f"{getattr(ranking.thresholds, name):g}")
        for item, chain in ranking.table(filtered=True)[["item", "paper"]].to_numpy():
            page.select_option("#item", item)
            assert page.inner_text("#chain") == chain


def test_the_table_leads_to_the_explorer_by_keyboard(site):
    with browser(site) as page:
        page.goto((site / "chapters/ranking.html").as_uri())
        assert "Table II" in page.inner_text("#TOC")
        assert "Table II" in page.inner_text("#tbl-full-ranking figcaption")
        page.get_by_role("link", name="Item 14", exact=True).press("Enter")
        page.wait_for_url("**/explorer.html?item=14")
        page.wait_for_selector("#rows td")
        assert page.inner_text("#chain").startswith("E > H")
        page.press("#item", "ArrowDown")
        assert page.inner_text("#name") == "Item 15"
        page.press("#percent", "End")
        assert page.inner_text("#chain") == "E"

        # The dagger is explained wherever it shows, and nowhere else.
        shown = page.evaluate(
            """() => explorerData.items.map((_, place) => {
                choose(place);
                return ["#rows", ".terms"].map(part => document.querySelector(part).innerText);
            })"""
        )
        assert {("†" in rows, "†" in terms) for rows, terms in shown} == {(1, 1), (0, 0)}
        assert not any("−0.00" in rows for rows, _ in shown)


def test_an_option_and_its_verdict_are_on_a_phone_together(site):
    with browser(site, width=390) as page:
        page.goto((site / "chapters/ranking.html").as_uri())
        check_rows_in_view(page, "#tbl-full-ranking")


def test_the_latex_of_the_full_ranking_explains_its_daggers_and_keeps_to_the_margins(
    site, tmp_path
):
    table = (site / "downloads/full-ranking.tex").read_text(encoding="utf-8")
    assert r"A dagger ($\dagger$) marks" in table
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")
    tables = "".join(path.read_text(encoding="utf-8") for path in site.glob("downloads/*.tex"))
    start = r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{tables}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"Overfull \hbox" not in done.stdout


def test_another_study_leaves_nothing_of_the_first(site):
    assert not (site.parent / "figures/group-difficulties.pdf").exists()
    written = [
        path.read_text(encoding="utf-8")
        for path in site.rglob("*")
        if path.suffix in (".html", ".csv", ".json", ".tex", ".js")
    ]
    assert not any(re.search("evening|largest\\?", text) for text in [*written, *pdf_pages(site)])
