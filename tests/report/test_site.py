"""The site in Chromium, as a reader uses it."""

import json
import re
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from unicodedata import normalize

import pandas as pd
import pytest
from pypdf import PdfReader

from analysis import Results, load_study, simulate
from analysis.display.quarto import write_files
from analysis.display.text import Names, html
from analysis.output import OutputFolder
from analysis.paths import files_under
from analysis.publish import publish
from analysis.report.book import Book
from analysis.report.class_page import class_pages
from analysis.report.finish import MENDS, finish
from analysis.report.prepare import project_files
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
from tests.shared_data import ROOT

pytestmark = [needs_quarto, pytest.mark.slow]
EXPLORER = "chapters/explorer.html"
PUBLISHED = "published/explorer.html"
WIDTHS = 320, 580, 710, 1000  # the narrowest of each layout
PHONE = {"width": 390, "height": 800}
# Further rows are made as the first are, and would take most of the time.
SHORTEN_TABLES = """document
    .querySelectorAll("figure tbody:nth-of-type(n+2), figure tr:nth-child(n+4)")
    .forEach(part => part.remove())"""
SHOWN = """() => Object.fromEntries(
    [...document.querySelectorAll(".chosen, #item, #equal, #percent")]
    .map(element => [element.id || "sheet", element.value ?? element.innerText])
)"""
# The text that a reader can see, once every sheet is shown.
VISIBLE = """() => {
    document.querySelectorAll(".sheet").forEach(sheet => sheet.classList.add("chosen"));
    document.querySelectorAll("main :is(nav, svg, output, .files button, details[class^=code])")
        .forEach(part => part.remove());
    document.querySelectorAll("main math").forEach(maths => {
        maths.querySelector("annotation").remove();
        maths.replaceWith(maths.textContent);
    });
    return document.querySelector("main").innerText;
}"""
SHOW_ALL_SHEETS = 'document.querySelectorAll(".sheet").forEach(one => one.classList.add("chosen"))'
# The site's wide tables slide within their own frames, but nothing on a sheet or a class page may.
OVERFLOWING = """() => [...document.querySelectorAll("html, .sheet, .sheet td, .items *")]
    .filter(part => part.clientWidth && part.scrollWidth > part.clientWidth + 2)
    .map(part => `${innerWidth}: ${part.outerHTML.slice(0, 80)}`)"""
IN_VIEW = """element => {
    const box = element.getClientRects()[0];
    const onTop = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return element.contains(onTop);
}"""


def fmce(**settings):
    study = load_study(ROOT / "data/fmce/study.yml", resampling={"replicates": 50}, **settings)
    return Results(study, jobs=1, progress=False)


@pytest.fixture(scope="module")
def site(course_site):
    """A copy of the course's site, where `PUBLISHED` is the page of sheets with the FMCE's."""
    site = shutil.copytree(course_site, course_site.with_name("_with_sliders"))
    sheets = re.sub("<!--sheets|sheets-->", "", fmce().report.explorer.all_sheets())
    page = (site / EXPLORER).read_text(encoding="utf-8")
    own = re.search(r'(?s)<div id="explorer">.*explorer\.js"></script>', page)[0]
    page = page.replace(own, sheets).replace('"theme/', '"../chapters/theme/')
    write_files(site, {PUBLISHED: page})
    return site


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


def search(page, words):
    """Type into the search, opening it if need be, and return the text of each result."""
    if page.is_hidden("#search"):
        page.get_by_role("button", name="Search").press("Enter")
    page.fill("#search input", " ")
    page.wait_for_function("!document.querySelector('#search [role=status]').innerText")
    page.fill("#search input", words)
    page.wait_for_selector("#search [role=status]:has-text('result')")
    return page.locator("#search li").all_inner_texts()


def overflowing(page):
    found = []
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        # The page lays its tables out again after a resize, and a real overflow outlasts that.
        for _ in range(20):
            if not (parts := page.evaluate(OVERFLOWING)):
                break
            page.wait_for_timeout(100)
        found += parts
    return found


def printed_pages(page):
    """On Letter paper, which is shorter than A4."""
    margins = dict.fromkeys(["top", "right", "bottom", "left"], "0.5in")
    pages = PdfReader(BytesIO(page.pdf(format="Letter", margin=margins))).pages
    return [" ".join(each.extract_text().split()) for each in pages]


class TestFromDisk:
    """These share a browser, which takes longer to start than most of them to run."""

    @pytest.fixture
    def page(self, site, shared_page):
        shared_page.set_viewport_size({"width": 1280, "height": 800})
        shared_page.visit = lambda path: shared_page.goto(f"{site.as_uri()}/{path}")
        return shared_page

    def test_a_link_and_a_reload_show_the_same_item_and_thresholds(self, page):
        page.visit(f"{PUBLISHED}?item=3")
        assert page.is_hidden("#unknown")
        page.click("#next")
        assert page.locator(".sheet:visible h2").all_inner_texts() == ["Item 4"]
        page.get_by_role("slider", name="Write = where g is below").fill("0.21")
        page.get_by_role("slider", name="Leave out options").fill("10")
        seen, address = page.evaluate(SHOWN), page.url
        assert address.endswith("?item=4&equal=0.21&percent=10")
        page.reload()
        assert page.evaluate(SHOWN) == seen
        page.visit("index.html")
        page.goto(address)
        assert page.evaluate(SHOWN) == seen
        page.click("#restore")
        assert page.url.endswith("?item=4")

        page.visit(f"{PUBLISHED}?item=1&equal=soon&greater=-4&percent=99")
        values = [page.input_value(f"#{name}") for name in ("equal", "greater", "percent")]
        assert values == ["0.5", "0.5", "20"]
        assert page.is_disabled("#previous")

        page.visit(f"{PUBLISHED}?item=%3Ci%3EQ99")
        assert "no item called “<i>Q99”" in page.inner_text("#unknown")
        assert page.locator(".sheet:visible, #sliders:visible").count() == 0
        page.select_option("#item", label="Item 1")
        assert page.is_visible(".chosen")
        assert page.is_hidden("#unknown")

    def test_without_a_published_ranking_there_is_no_rule(self, page):
        page.visit(f"{EXPLORER}?item=Q3&equal=0.2")
        assert page.locator(".sheet:visible h2").all_inner_texts() == ["Item Q3"]
        assert page.locator(".rule, #sliders").count() == 0

    @pytest.mark.parametrize(
        ("equal", "greater", "percent"), [(0.5, 1.3, 0), (0.1, 0.4, 9.5), (0.9, 2.2, 14)]
    )
    def test_the_sliders_give_the_packages_rule_and_change_nothing_else(
        self, page, equal, greater, percent
    ):
        thresholds = {"equal_below": equal, "greater_from": greater, "min_percent": percent}
        chains = fmce(thresholds=thresholds).order.table(filtered=True)[["item", "paper"]]
        page.visit(f"{PUBLISHED}?item=1")
        rest = page.locator(".sheet > :not(.rule)")
        before = rest.all_text_contents()
        for name, value in ("greater", greater), ("equal", equal), ("percent", percent):
            page.fill(f"#{name}", f"{value:g}")
        for item, chain in chains.to_numpy()[:10]:
            page.select_option("#item", item)
            assert page.inner_text(".chosen .chain").replace("†", "") == chain
        assert rest.all_text_contents() == before

    def test_a_sheet_prints_alone_on_one_page_at_one_size(self, page):
        for item in "Q1", "Q4", "Q7":
            page.visit(f"{EXPLORER}?item={item}")
            (text,) = printed_pages(page)
            assert text.startswith(f"Item {item} Fractions & <decimals> Synthetic")
            page.emulate_media(media="print")
            size = page.locator(".chosen").evaluate("sheet => getComputedStyle(sheet).fontSize")
            page.emulate_media(media="null")
            assert float(size.removesuffix("px")) == pytest.approx(10 * 96 / 72, abs=0.01)

    def test_a_printed_sheet_says_that_its_thresholds_were_changed(self, page):
        page.visit(f"{PUBLISHED}?item=3")
        assert "were changed" not in printed_pages(page)[0]
        page.fill("#equal", "0.4")
        (text,) = printed_pages(page)
        assert re.search("thresholds were changed.*Write = where g is below 0.4", text)

    def test_each_printed_page_of_a_class_names_it_and_cuts_no_question(self, page):
        study = load_study(ROOT / "data/demo/study.yml", resampling={"replicates": 20})
        markup = class_pages(Results(study, jobs=1, progress=False))["room 101.html"]
        page.goto("about:blank")
        page.set_content(markup)
        printed = printed_pages(page)
        assert [text.split(" A synthetic")[0] for text in printed] == ["room 101"] * 2
        listed = normalize("NFKC", " ".join(printed)).split("Each question")[-1]
        assert all(item.text in listed for item in study.items)

    def test_no_page_of_the_site_overflows(self, site, page):
        for path in pages_of(site):
            page.goto(path.as_uri())
            page.evaluate(SHOW_ALL_SHEETS)
            assert overflowing(page) == [], path.name
        page.visit(PUBLISHED)
        assert overflowing(page) == []

    @pytest.mark.parametrize("wording", ["", "W" * 90], ids=["no wording", "one long word"])
    def test_no_saved_sheet_or_class_page_overflows(self, page, tmp_path, wording):
        study = simulate(90, 6, waves=2, classes=3, title=wording)
        labelled = {"option_texts": (("B", wording),), "misconceptions": (("B", wording),)}
        items = [
            replace(item, text=wording, cluster=wording or None, **labelled) for item in study.items
        ]
        rooms = study.classes.rename_categories(lambda name: name + wording)
        results = Results(replace(study, items=tuple(items), classes=rooms), jobs=1)
        sheet = results.sheet("Q1").save(tmp_path / "sheet.html").read_text("utf-8")
        for markup in sheet, min(class_pages(results).values()):
            page.goto("about:blank")
            page.set_content(markup)
            assert overflowing(page) == []

    def test_an_awkward_name_leads_to_its_sheet(self, page):
        page.visit("chapters/ranking.html")
        page.click("#tbl-full-ranking tbody:last-child a.item")
        assert page.inner_text(".chosen h2") == f"Item {ODD_NAME}"
        assert page.inner_text(".chosen .asked-as") == ODD_WORDS
        assert page.locator(".chosen table").first.locator("math").count() == 1
        assert "<i>é</i>" in page.inner_text(".chosen table")

    def test_next_on_a_phone_brings_the_new_question_into_view(self, page):
        page.set_viewport_size(PHONE)
        page.visit(f"{EXPLORER}?item=Q3")
        page.locator(".chosen svg").scroll_into_view_if_needed()
        assert not page.locator(".chosen h2").evaluate(IN_VIEW)
        page.click("#next")
        assert page.locator(".chosen h2").evaluate(IN_VIEW)
        check_rows_in_view(page, ".chosen")

    def test_search(self, page):
        page.visit("chapters/limits.html")
        assert any("Fit and reliability" in each for each in search(page, "cronbach ALPHA"))
        for hidden in "zebra", "import Results", "STUDYTITLE", '"students these"':
            assert search(page, hidden) == []
        assert search(page, "students these")
        assert all(each.startswith("References") for each in search(page, "Psychometrika"))
        for words in ("große", "速度", "(a+b)*", "<img src=x"):
            assert any(ODD_WORDS in each for each in search(page, words)), words
        assert search(page, ODD_NAME)[0].startswith(f"Item {ODD_NAME}")
        assert page.locator("#search img, #search b").count() == 0
        for words in "5", "q5", "Question 5", "item Q5":
            assert search(page, words)[0].startswith("Item Q5"), words
        assert search(page, "“what students” answered")[0].startswith("Item ")

        page.keyboard.press("Escape")
        assert page.is_hidden("#search")
        assert any("Which items need work?" in each for each in search(page, "question 4"))
        page.keyboard.press("Enter")
        page.wait_for_url(re.compile(r"explorer\.html\?item=Q4&"))

    @pytest.mark.parametrize(
        ("words", "width"),
        [('"24 × 0.9"', 390), ("question 7", 1280), ("Psychometrika", 390), ("understanding", 390)],
    )
    def test_a_hit_leads_to_its_words_marked_and_in_view(self, page, words, width):
        page.set_viewport_size({"width": width, "height": 800})
        page.visit("index.html")
        assert search(page, words)
        hits = page.locator("#search li a").evaluate_all("links => links.map(link => link.href)")
        page.locator("#search li a").first.click()
        page.wait_for_url(hits[0])
        for address in dict.fromkeys([*hits[:2], hits[-1]]):
            if address != page.url:
                page.goto(address)
            marked = page.wait_for_selector("main mark")
            assert marked.evaluate(IN_VIEW), address
            assert marked.inner_text().lower() in (words.strip('"').lower(), "q7")

    def test_the_index_holds_the_visible_text_and_no_other(self, site, page):
        script = (site / "search-index.js").read_text(encoding="utf-8")
        places = json.loads(script.partition("=")[2].rstrip(";\n"))
        for path in pages_of(site):
            page.goto(path.as_uri())
            indexed = [
                passage[0]
                for place in places
                if site / place["page"] == path
                for passage in place["passages"]
            ]
            visible = page.evaluate(VISIBLE)
            assert set(visible.split()) == set(" ".join(indexed).split()), path.name

    def test_the_contents_and_a_tables_header_follow_the_scroll(self, page):
        page.visit("chapters/ranking.html")
        table = page.locator("#tbl-full-ranking")
        downloads, header = table.locator(".files"), table.locator("thead")
        assert downloads.bounding_box()["y"] < header.bounding_box()["y"]
        table.locator("tbody").nth(3).evaluate("rows => rows.scrollIntoView()")
        page.wait_for_selector("#TOC .active:has-text('Item by item')")
        assert header.bounding_box()["y"] == 0
        page.keyboard.press("End")
        page.wait_for_selector("#TOC > ul > li:last-child .active")
        assert page.get_attribute("text=Download the PDF", "href") == "../report.pdf"

    def test_the_ranking_on_a_phone(self, page):
        page.set_viewport_size(PHONE)
        page.visit("chapters/ranking.html")
        check_rows_in_view(page, "#tbl-full-ranking")
        page.locator("#tbl-full-ranking tbody").nth(3).evaluate("rows => rows.scrollIntoView()")
        bar, header = map(page.locator, ("#quarto-header", "#tbl-full-ranking thead"))
        assert header.bounding_box()["y"] == pytest.approx(bar.bounding_box()["height"], abs=1)
        assert page.locator("#fig-whole-ranking img:visible").count() == 2

    def test_a_figure_on_a_phone_shows_whole_and_enlarges_whole(self, page):
        page.set_viewport_size(PHONE)
        page.visit("chapters/ranking.html")
        figure = page.locator("#fig-option-curves img").first
        small = figure.bounding_box()
        assert small["x"] + small["width"] <= 390
        page.locator("#fig-option-curves").get_by_role("button", name="Enlarge").first.press(
            "Enter"
        )
        large = page.locator("#enlarged img").bounding_box()
        assert min(large["x"], large["y"]) >= 0
        assert large["x"] + large["width"] <= 390
        assert 1.5 * small["width"] < large["height"] <= 800 - large["y"]
        page.click("#enlarged >> text=Larger")
        assert page.locator("#enlarged img").bounding_box()["height"] > 1.3 * large["height"]
        page.keyboard.press("Escape")
        assert page.is_hidden("#enlarged")

    def test_code_unfolds_by_keyboard_and_wraps_on_a_phone(self, page):
        page.set_viewport_size(PHONE)
        fits = "blocks => blocks.every(block => block.scrollWidth <= block.clientWidth + 1)"
        for chapter, fold in ("ranking", "details.code-fold"), ("score", "details.code"):
            page.visit(f"chapters/{chapter}.html")
            for summary in page.locator(f"{fold} summary").all():
                summary.press("Enter")
            assert page.locator(f"{fold} pre:visible").count() == page.locator(fold).count() > 0
            assert page.locator("main pre, main div.sourceCode").evaluate_all(fits)

    def test_the_keyboard_on_a_phone(self, page):
        def focused(what):
            return page.evaluate(f"(element => {what})(document.activeElement)")

        page.set_viewport_size(PHONE)
        page.visit("chapters/ranking.html")
        page.keyboard.press("Tab")
        assert focused("element.innerText") == "Skip to content"
        assert focused("element.getBoundingClientRect().top") > 0
        page.keyboard.press("Tab")
        assert focused("getComputedStyle(element).outlineStyle") == "solid"
        page.keyboard.press("Enter")
        page.wait_for_selector("#quarto-sidebar.show")
        assert "For teachers" in page.locator("#quarto-sidebar .part").all_text_contents()
        reached = set()
        for _ in range(30):
            page.keyboard.press("Tab")
            assert focused(
                "!!element.closest('header, #quarto-sidebar') || element.matches('body')"
            )
            reached.add(focused("element.href"))
        assert len(reached) > len(page.locator(".sidebar-link").all())
        page.keyboard.press("Escape")
        page.wait_for_selector("main:not([inert])")
        assert focused("element.matches('.quarto-btn-toggle')")
        page.press(".skip", "Enter")
        page.keyboard.press("Tab")
        assert focused("!!element.closest('main')")

    @needs_axe
    def test_no_page_has_a_serious_barrier(self, site, page):
        found = []
        for number, path in enumerate(pages_of(site)):
            # Each page once, at alternate widths: all but the text of a chapter is common to them.
            page.set_viewport_size({"width": (1280, 390)[number % 2], "height": 800})
            page.goto(path.as_uri())
            page.evaluate(SHORTEN_TABLES)
            found += [f"{path.name}: {line}" for line in violations(page)]
        for width in 1280, 390:
            page.set_viewport_size({"width": width, "height": 800})
            page.visit(f"{PUBLISHED}?item=4&equal=0.4")
            found += violations(page)
        page.visit(EXPLORER)
        search(page, "Q4")
        assert found + violations(page) == []


def test_a_search_without_its_index_says_so(site, tmp_path):
    ignored = shutil.ignore_patterns("search-index.js")
    copy = shutil.copytree(site, tmp_path / "site", ignore=ignored)
    with browser(copy, missing="search-index.js") as page:
        page.goto((copy / "index.html").as_uri())
        page.get_by_role("button", name="Search").click()
        page.wait_for_selector("#search [role=status]:has-text('did not load')")
        shutil.copy(site / "search-index.js", copy)
        assert search(page, "alpha")


@pytest.mark.parametrize("pattern", MENDS)
def test_each_patch_still_matches_what_quarto_writes(site, pattern):
    def matching(folder):
        texts = [path.read_text(encoding="utf-8") for path in pages_of(folder)]
        return [text for text in texts if re.search(pattern, text)]

    assert matching(site.parent / "_unfinished")
    assert not matching(site)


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

        page.goto(f"{served}/{PUBLISHED}?item=2")
        first = page.evaluate(SHOWN)
        page.select_option("#item", label="Item 4")
        page.fill("#equal", "0.3")
        page.fill("#equal", "0.2")
        second = page.evaluate(SHOWN)
        assert (first["item"], second["item"], second["equal"]) == ("2", "4", "0.2")
        page.evaluate("window.kept = true")
        page.click("#quarto-sidebar >> text=Limits")
        page.wait_for_url("**/limits.html")

        assert go(-1, "=4&equal=0.2") == second
        assert bool(value("window.kept")) == keeps_pages
        assert go(-1, "=2") == first
        assert go(1, "=4&equal=0.2") == second


def test_every_item_that_is_named_is_a_link(site):
    # Left out are code and a sheet's own heading. Q3 is also a statistic.
    unread = r'<a class="item".*?</a>|<pre.*?</pre>|<article[^>]*>\s*<h2.*?</h2>'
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
    OutputFolder(tmp_path / "course", "report", []).write(files_under(site))
    publish([tmp_path / "course"], tmp_path / "published")
    index = (tmp_path / "published/index.html").read_text(encoding="utf-8")
    assert re.search("are synthetic.*>Fractions &amp; &lt;decimals&gt;</a>", index, re.DOTALL)


def test_a_restricted_test_has_no_wording_anywhere(site):
    """The search index is made from the pages, and so holds nothing that they do not."""
    study = load_study(site.parents[1] / "study.yml", show_text=False, chapters=["explorer"])
    files = project_files(Book(Results(study, jobs=1, progress=False)))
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
def test_without_the_sheets_an_item_leads_to_its_rows_if_it_has_any(tmp_path, row, link):
    named = html(Names([Item("Q%1", ("A",), ("B",))]).item("Q%1"))
    files = {
        "_build/cover.json": '{"title": "", "authors": [], "pages": ["chapters/a.qmd"]}',
        "_site/chapters/a.html": f'({named})<div id="tbl-a"><table>{row.format(named)}</table>',
    }
    write_files(tmp_path, files)
    for _ in range(2):  # as a preview does
        finish(tmp_path, tmp_path / "_site")
        assert (tmp_path / "_site/chapters/a.html").read_text().startswith(f"({link})")
