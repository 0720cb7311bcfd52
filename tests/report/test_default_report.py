"""`quarto render`, as a fork runs it."""

import os
import re
import subprocess

import pandas as pd
import pytest
from pypdf import PdfReader

from analysis import load_study, rank
from analysis.report.render import copy_project
from tests.report.reading import browser, needs_quarto, pdf_pages, read_site
from tests.shared_data import ROOT

pytestmark = needs_quarto
FMCE = ROOT / "data/fmce/study.yml"


def render(project, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "STUDY"} | {
        "PYTHONPATH": str(ROOT),
        **variables,
    }
    done = subprocess.run(
        ["quarto", "render"], cwd=project, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Unable to resolve" not in done.stderr
    return project / "_site"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = tmp_path_factory.mktemp("fork")
    copy_project(project)
    (project / "data").symlink_to(ROOT / "data")
    return render(project)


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
            page.select_option("#item", label=item)
            assert page.inner_text("#chain") == chain


def test_the_table_leads_to_the_explorer_by_keyboard(site):
    with browser(site) as page:
        page.goto((site / "chapters/ranking.html").as_uri())
        page.get_by_role("link", name="Item 14", exact=True).press("Enter")
        page.wait_for_url("**/explorer.html?item=14")
        assert page.inner_text("#chain").startswith("E > H")
        page.press("#item", "ArrowDown")
        assert page.input_value("#item") == "15"
        page.press("#percent", "End")
        assert page.inner_text("#chain") == "E"


def test_another_study_leaves_nothing_of_the_first(site):
    render(site.parent, STUDY=str(ROOT / "data/demo/study.yml"))
    texts = read_site(site)
    assert {"fairness", "learning", "score"} <= set(texts)
    assert "Item Q4 favours group day" in texts["fairness"]
    assert not (site.parent / "figures/published-slopes.pdf").exists()
    written = [
        path.read_text(encoding="utf-8")
        for path in site.rglob("*")
        if path.suffix in (".html", ".csv", ".json", ".tex")
    ]
    assert not any(
        re.search("FMCE|Force and Motion|s0001", text) for text in [*written, *pdf_pages(site)]
    )
    assert pd.read_csv(site / "downloads/dif.csv")["responses"].eq("synthetic").all()
