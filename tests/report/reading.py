"""Read a rendered report as its readers do."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from pypdf import PdfReader

from tests.shared_data import ROOT

SYNTHETIC = "The responses in this report are synthetic. They are no evidence about real students."
ODD_NAME = '<b>8 & #"%41'
ODD_WORDS = "Größe <img src=x onerror=alert(1)> 速度 (a+b)*"
needs_quarto = pytest.mark.skipif(not shutil.which("quarto"), reason="Quarto is not on the PATH")
LEAKED_MARKUP = [
    "{python}",
    "?@",
    "np.float",
    "STUDYTITLE",
    "{=part}",
    "\ufdd0",
    "\ufdd3",
    "{%",
    ":::",
    " nan",
]


def quarto_render(project, **variables):
    """`quarto render` as a fork runs it. Returns the site."""
    environment = {name: value for name, value in os.environ.items() if name != "STUDY"}
    environment |= {"PYTHONPATH": str(ROOT), **variables}
    done = subprocess.run(
        ["quarto", "render"], cwd=project, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Unable to resolve" not in done.stderr
    return project / "_site"


def pages_of(site):
    return [site / "index.html", *sorted(site.glob("chapters/**/*.html"))]


def pdf_pages(site):
    return [" ".join(page.extract_text().split()) for page in PdfReader(site / "report.pdf").pages]


@contextmanager
def browser(site, width=1280, keeps_pages=False, missing=None):
    """A Chromium page that fails the test on any error, or any request that leaves the site.

    `site` is a folder or an address. `keeps_pages` turns the back/forward cache on. The file
    `missing` may fail to load.
    """
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    faults, on_disk = [], isinstance(site, Path)
    own = (site.as_uri() if on_disk else site, "data:")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=program,
            ignore_default_args=["--disable-back-forward-cache"] * keeps_pages,
        ).new_page(viewport={"width": width, "height": 800}, offline=on_disk)
        page.on(
            "console",
            lambda said: said.type == "error" and faults.append((said.text, said.location["url"])),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on(
            "requestfailed",  # leaving a page cancels what it was still loading
            lambda request: "ABORTED" in request.failure or faults.append(request.url),
        )
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        yield page
    assert [fault for fault in faults if not (missing and missing in str(fault))] == []


def check_rows_in_view(page, table):
    """Every cell of every row lies within the window's width, and a row within a few lines."""
    rows = page.locator(f"{table} tbody tr").evaluate_all(
        """rows => rows.map(row => [...row.cells].filter(cell => cell.innerText)
            .map(cell => cell.getBoundingClientRect().toJSON()))"""
    )
    assert max(map(len, rows)) >= 4
    for cells in rows:
        assert all(cell["left"] >= 0 and cell["right"] <= 390 for cell in cells)
        assert max(cell["bottom"] for cell in cells) - min(cell["top"] for cell in cells) < 200


def read_site(site):
    """Open every page on a phone, check what every report must keep to, and return their text."""
    texts = {}
    with browser(site, width=375) as page:
        for path in pages_of(site):
            page.goto(path.as_uri())
            texts[path.stem] = page.inner_text("main")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
            assert page.locator("img:not(.half)").evaluate_all(
                "images => images.every(image => image.naturalWidth && image.alt.length > 20)"
            ), path
            # Every table and figure of ours has its code beside it, and every table its download.
            folded = page.locator("details.code, details.code-fold").count()
            assert folded >= page.locator("figure:has(.plot, .findings)").count() or (
                path.parent.name == "own"
            ), path
            assert (
                page.locator("figure table.findings").count()
                == page.locator("p.files a[href$='.csv']").count()
            ), path
            for link in set(page.evaluate("[...document.links].map(link => link.href)")):
                parts = urlsplit(link)
                if parts.scheme == "file":
                    target = Path(url2pathname(parts.path))
                    assert target.is_file(), link
                    assert (
                        not parts.fragment
                        or f'id="{unquote(parts.fragment)}"' in target.read_text(encoding="utf-8")
                    ), link
                else:
                    assert parts.hostname in ("doi.org", "arxiv.org"), link
    printed = pdf_pages(site)
    # A page of pictures has no text, but thousands of strokes.
    for text, sheet in zip(printed, PdfReader(site / "report.pdf").pages, strict=True):
        drawn = len(sheet.get_contents().get_data()) > 20_000
        assert drawn or len(text.removeprefix(SYNTHETIC)) > 30, "a blank page"
    assert [
        mark for mark in LEAKED_MARKUP for text in [*texts.values(), *printed] if mark in text
    ] == []
    return texts
