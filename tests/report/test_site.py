"""The site in Chromium, as a reader uses it."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from analysis.report.findings import Findings
from analysis.report.text import Names, html

from analysis import load_study
from analysis.output import OutputFolder
from analysis.publish import publish
from analysis.ranking.resample import Running
from analysis.report.book import Book
from analysis.report.finish import finish
from analysis.report.prepare import project_files, write_files
from analysis.report.render import copy_project
from analysis.study import Item
from tests.accessibility import needs_axe, violations
from tests.report.reading import (
    ODD_NAME,
    ODD_WORDS,
    browser,
    check_rows_in_view,
    needs_quarto,
    pages_of,
    pdf_pages,
    read_site,
)

pytestmark = needs_quarto
EXPLORER = "chapters/explorer.html"
# Further rows are made as the first are, and would take most of the time.
SHORTEN_TABLES = """document
    .querySelectorAll("figure tbody:nth-of-type(n+2), figure tr:nth-child(n+4)")
    .forEach(part => part.remove())"""
SHOWN = """() => Object.fromEntries(
    [...document.querySelectorAll("#name, #item, #rows, #checks, #equal, #percent")]
    .map(element => [element.id, element.value ?? element.innerText])
)"""


@pytest.fixture(scope="module")
def site(course_site):
    return course_site


@pytest.fixture
def served(site):
    """Browsers keep no page from a disk in the back/forward cache."""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="class")
def shared_page(site):
    with browser(site) as page:
        yield page


class TestFromDisk:
    """These share a browser, which takes longer to start than most of them to run."""

    @pytest.fixture
    def page(self, site, shared_page):
        shared_page.set_viewport_size({"width": 1280, "height": 800})
        shared_page.visit = lambda path: shared_page.goto(f"{site.as_uri()}/{path}")
        return shared_page

    def test_a_link_and_a_reload_show_the_same_item_and_thresholds(self, page):
        page.visit(f"{EXPLORER}?item=Q3")
        assert page.is_hidden("#unknown")
        page.click("#next")
        page.fill("#equal", "0.21")
        page.fill("#percent", "10")
        seen, address = page.evaluate(SHOWN), page.url
        assert address.endswith("?item=Q4&equal=0.21&percent=10")
        assert (seen["name"], seen["item"]) == ("Item Q4", "Q4")
        assert page.inner_text("#question") == "Which calculation gives the largest result?"
        assert "B “24 ÷ 0.3”" in seen["rows"]
        assert "below the filter" in seen["rows"]
        page.reload()
        assert page.evaluate(SHOWN) == seen
        page.visit("index.html")
        page.goto(address)
        assert page.evaluate(SHOWN) == seen
        page.click("#restore")
        assert page.url.endswith("?item=Q4")

        page.visit(f"{EXPLORER}?item=Q1&equal=soon&greater=-4&percent=99")
        assert [page.input_value(f"#{name}") for name in ("equal", "greater", "percent")] == [
            "0.5",
            "0.5",
            "20",
        ]
        assert page.is_disabled("#previous")

        page.visit(f"{EXPLORER}?item=%3Ci%3EQ99")
        assert "no item called “<i>Q99”" in page.inner_text("#unknown")
        assert page.is_hidden("#results")
        page.select_option("#item", label="Item Q1")
        assert page.is_visible("#results")
        assert page.is_hidden("#unknown")

    def test_an_awkward_name_leads_to_its_item_and_back(self, page):
        page.visit("chapters/ranking.html")
        page.click("#tbl-full-ranking tbody:last-child a.item")
        page.wait_for_selector("#rows td")
        assert page.inner_text("#name") == f"Item {ODD_NAME}"
        assert page.inner_text("#question") == ODD_WORDS
        assert page.locator("#rows math").count() == 1
        assert "<i>é</i>" in page.inner_text("#rows")

        page.click("#mentions li:has-text('The ranking of every') a")
        page.wait_for_selector(".asked")
        assert ODD_NAME in page.inner_text(".asked")
        assert 0 < page.locator(".asked").bounding_box()["y"] < 800

    def test_search(self, page):
        def results(words):
            page.fill("#search input", "")
            page.wait_for_function("!document.querySelector('#search [role=status]').innerText")
            page.fill("#search input", words)
            page.wait_for_selector("#search [role=status]:has-text('result')")
            return page.locator("#search li").all_inner_texts()

        page.visit("chapters/limits.html")
        page.get_by_role("button", name="Search").press("Enter")
        assert any("Fit and reliability" in each for each in results("cronbach ALPHA"))
        assert results("zebra") == results("import matplotlib") == results("STUDYTITLE") == []
        for words in ("große", "速度", "(a+b)*", "<img src=x", ODD_NAME):
            assert ODD_WORDS in results(words)[0], words
        assert page.locator("#search img, #search b").count() == 0
        assert results("24 ÷ 0.3")[0].startswith("Item Q4")
        assert results("5")[0].startswith("Item Q5")

        page.keyboard.press("Escape")
        assert page.is_hidden("#search")
        page.keyboard.press("Enter")
        assert any("What looks wrong" in each for each in results("item q4"))
        page.keyboard.press("Enter")
        page.wait_for_url("**/explorer.html?item=Q4")

    def test_the_contents_and_a_tables_header_follow_the_scroll(self, page):
        page.visit("chapters/ranking.html")
        table = page.locator("#tbl-full-ranking")
        downloads, header = table.locator(".files"), table.locator("thead")
        assert downloads.bounding_box()["y"] < header.bounding_box()["y"]
        table.locator("tbody").nth(3).evaluate("rows => rows.scrollIntoView()")
        page.wait_for_selector("#TOC .active:has-text('Every item')")
        assert header.bounding_box()["y"] == 0
        page.keyboard.press("End")
        page.wait_for_selector("#TOC .active:has-text('Does the ranking hold?')")
        assert page.get_attribute("text=Download the PDF", "href") == "../report.pdf"

    def test_the_ranking_on_a_phone(self, page):
        page.set_viewport_size({"width": 390, "height": 800})
        page.visit(f"{EXPLORER}?item=Q1")
        check_rows_in_view(page, "#explorer")
        page.visit("chapters/ranking.html")
        check_rows_in_view(page, "#tbl-full-ranking")
        page.locator("#tbl-full-ranking tbody").nth(3).evaluate("rows => rows.scrollIntoView()")
        bar, header = map(page.locator, ("#quarto-header", "#tbl-full-ranking thead"))
        assert header.bounding_box()["y"] == pytest.approx(bar.bounding_box()["height"], abs=1)

        # A figure is 468 points wide, so its type of 7 points comes to 10 pixels.
        assert all(each.bounding_box()["width"] > 660 for each in page.locator("main img").all())
        assert page.locator("#fig-whole-ranking img:visible").count() == 2
        page.click("#fig-option-curves img", position={"x": 50, "y": 50})
        page.click("#enlarged >> text=Larger")
        assert page.locator("#enlarged img").bounding_box()["width"] > 1300
        page.keyboard.press("Escape")
        assert page.is_hidden("#enlarged")

    def test_the_keyboard_on_a_phone(self, page):
        def focused(what):
            return page.evaluate(f"(element => {what})(document.activeElement)")

        page.set_viewport_size({"width": 390, "height": 800})
        page.visit("chapters/limits.html")
        page.keyboard.press("Tab")
        assert focused("element.innerText") == "Skip to content"
        assert focused("element.getBoundingClientRect().top") > 0
        page.keyboard.press("Tab")
        assert focused("getComputedStyle(element).outlineStyle") == "solid"
        page.keyboard.press("Enter")
        page.wait_for_selector("#quarto-sidebar.show")
        page.keyboard.press("Escape")
        page.wait_for_selector("#quarto-sidebar", state="hidden")
        assert focused("element.matches('.quarto-btn-toggle')")
        page.press(".skip", "Enter")
        assert focused("element.tagName") == "MAIN"

    @needs_axe
    def test_no_page_has_a_serious_barrier(self, site, page):
        found = []
        for number, path in enumerate(pages_of(site)):
            # Each page once, at alternate widths: all but the text of a chapter is common to them.
            page.set_viewport_size({"width": (1280, 390)[number % 2], "height": 800})
            page.goto(path.as_uri())
            page.evaluate(SHORTEN_TABLES)
            found += [f"{path.name}: {line}" for line in violations(page)]
        page.get_by_role("button", name="Search").click()
        page.fill("#search input", "Q4")
        page.wait_for_selector("#search li")
        assert found + violations(page) == []


@pytest.mark.parametrize("keeps_pages", [False, True])
def test_back_and_forward_step_through_items(served, keeps_pages):
    with browser(served, keeps_pages=keeps_pages) as page:
        # Playwright loses track of a page that comes from the cache, so ask Chromium itself.
        chromium = page.context.new_cdp_session(page)

        def value(expression):
            answer = chromium.send(
                "Runtime.evaluate", {"expression": expression, "returnByValue": True}
            )
            return answer["result"].get("value")

        def go(step, ending):
            value(f"history.go({step})")
            for _ in range(400):
                page.wait_for_timeout(50)
                if value(
                    f"document.readyState == 'complete' && location.href.endsWith('{ending}')"
                ):
                    return value(f"({SHOWN})()")
            pytest.fail(f"never reached {ending}")

        page.goto(f"{served}/{EXPLORER}?item=Q2")
        first = page.evaluate(SHOWN)
        page.select_option("#item", label="Item Q4")
        page.fill("#equal", "0.3")
        page.fill("#equal", "0.2")
        second = page.evaluate(SHOWN)
        assert "flagged (class" in second["checks"]
        assert "flagged (class" not in first["checks"]
        page.evaluate("window.kept = true")
        page.click("#quarto-sidebar >> text=Limits")
        page.wait_for_url("**/limits.html")

        assert go(-1, "Q4&equal=0.2") == second
        assert bool(value("window.kept")) == keeps_pages
        assert go(-1, "Q2") == first
        assert go(1, "Q4&equal=0.2") == second


def test_every_item_that_is_named_is_a_link(site):
    # Left out are code, the explorer, and the span of a page of figures. Q3 is also a statistic.
    unread = r'<a class="item".*?</a>|<pre.*?</pre>|<div id="wording".*|Items Q\d to [^.]*'
    for path in pages_of(site):
        main = re.search("<main.*</main>", path.read_text(encoding="utf-8"), re.DOTALL)[0]
        text = re.sub(f'{unread}|<(?:[^>"]|"[^"]*")*>', " ", main, flags=re.DOTALL)
        assert re.findall(r".{0,30}\b(?:Q[124-7]\b|8 &amp; #).{0,20}", text) == [], path.name


def test_the_site_holds_nothing_stray(site):
    texts = read_site(site)
    assert {"fairness", "learning", "score", "modules", "classes", "revise"} <= set(texts)
    files = [path for path in site.rglob("*") if path.is_file()]
    assert not [path for path in files if re.search(r"(^|/)[._]", str(path.relative_to(site)))]
    assert not [path for path in files if re.search(rb"STUDY[TA]|s0001", path.read_bytes())]
    assert pd.read_csv(site / "downloads/dif.csv")["responses"].eq("synthetic").all()
    assert "What was found" in pdf_pages(site)[0]


def test_the_published_index_knows_the_title_and_that_it_is_synthetic(site, tmp_path):
    OutputFolder(tmp_path / "course", "report", []).copy_from(site)
    publish([tmp_path / "course"], tmp_path / "published")
    index = (tmp_path / "published/index.html").read_text(encoding="utf-8")
    assert re.search("are synthetic.*>Fractions &amp; &lt;decimals&gt;</a>", index, re.DOTALL)


def test_a_restricted_test_has_no_wording_anywhere(site):
    """The search index is made from the pages, and so holds nothing that they do not."""
    study = load_study(site.parents[1] / "study.yml", show_text=False, chapters=["explorer"])
    files = project_files(Book(Findings(study, Running(jobs=1, progress=False))))
    written = "".join(text for text in files.values() if isinstance(text, str))
    assert "data-item=" in written
    assert not re.search("largest result|onerror|24 (÷|.u00f7)", written)


@pytest.mark.parametrize(
    ("row", "link"),
    [
        (
            "<tr><td>{}</td></tr>",
            '<a class="item" href="../chapters/a.html?item=Q%251#tbl-a">Q%1</a>',
        ),
        ("", "Q%1"),
    ],
)
def test_without_an_explorer_an_item_leads_to_its_rows_if_it_has_any(tmp_path, row, link):
    named = html(Names([Item("Q%1", ("A",), ("B",))]).item("Q%1"))
    files = {
        "_build/study.yml": '{"book": {"chapters": ["chapters/a.qmd"]}}',
        "_build/cover.json": '{"title": "", "authors": []}',
        "_site/chapters/a.html": f'({named})<div id="tbl-a"><table>{row.format(named)}</table>',
    }
    copy_project(tmp_path)
    write_files(tmp_path, files)
    for _ in range(2):  # as a preview does
        finish(tmp_path, tmp_path / "_site")
        assert (tmp_path / "_site/chapters/a.html").read_text().startswith(f"({link})")
