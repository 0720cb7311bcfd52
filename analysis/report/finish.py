"""After a render: give the site its title, downloads and search, and mend Quarto's navigation.

The title goes in last because Quarto would run any {{< shortcode >}} in it. A preview renders one
page at a time, so each step leaves a finished page as it is.
"""

import json
import os
import re
import shutil
from collections.abc import Callable
from html import escape
from pathlib import Path

from analysis.report.search import index_script

EXPLORER = "chapters/explorer.html"
SCRIPTS = ["chapters/theme/site.js", "chapters/theme/explorer.js"]
_ITEM_LINK = re.compile(r'<a class="item" href="([./]*)chapters/explorer.html(\?[^"]*)">(.*?)</a>')
_BY_ITEM = re.compile(r'<div id="(tbl-[^"]*)"(?:(?!</figure>).)*?<table class="[^"]*by-item', re.S)
_MENDS: dict[str, str | Callable[[re.Match], str]] = {
    # Browsers refuse modules from a folder on disk, and a bar that slides away would uncover the
    # tables' headers. `site.js` does what the pages need of them.
    r'<script src="[^"]*site_libs/[^"]*(" type="module|headroom.min.js)"></script>\n?': "",
    r'href="((?:\.\.?/)+)"': r'href="\1index.html"',  # on disk, that would list the folder
    r"(<body [^>]*>)\n": r'\1<a class="skip" href="#quarto-document-content">Skip to content</a>\n',
    r'(<main [^>]*)id="quarto-document-content">': r'\1id="quarto-document-content" tabindex="-1">',
    r'(class="pagination-link") aria-label="[^"]*"': r"\1",  # it differs from the visible words
    # From a page with no number, Quarto refers to a chapter as "4  The ranking".
    r'(class="quarto-xref"><span>)(\d+)&nbsp; [^<]*': r"\1Chapter&nbsp;\2",
    # Each download is a link with a label, in place of an icon or a menu of them.
    r'(?s)<div class="sidebar-tools-main">.*?\n</div>': lambda tools: _downloads(tools[0]),
}
_DOCUMENTS = {"pdf": "Download the PDF", "docx": "Download for Word"}


def finish(project: Path, site: Path) -> None:
    build = project / "_build"
    written = json.loads((build / "written.json").read_bytes())
    shown = [name for name in written if name.startswith(("_build/site/", "figures/"))]
    for name in [*shown, *SCRIPTS]:
        target = site / name.removeprefix("_build/site/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project / name, target)
    (site / "search.json").unlink(missing_ok=True)  # Quarto's own, which no page reads

    parts = json.loads((build / "study.yml").read_bytes())["book"].values()
    paths = [name.removesuffix("qmd") + "html" for part in parts for name in part]
    pages = {
        path: (site / path).read_text(encoding="utf-8") for path in paths if (site / path).is_file()
    }
    cover = json.loads((build / "cover.json").read_text())
    values = {
        "STUDYTITLE": escape(cover["title"]),
        "STUDYAUTHORS": escape(", ".join(cover["authors"])),
    }
    if EXPLORER not in paths:
        pages = _linked_to_a_table(pages)
    for path, page in pages.items():
        for pattern, replacement in _MENDS.items():
            page = re.sub(pattern, replacement, page)
        pages[path] = re.sub("|".join(values), lambda found: values[found[0]], page)
        (site / path).write_text(pages[path], encoding="utf-8")
    if pages:
        (site / "search-index.js").write_text(index_script(pages), encoding="utf-8")


def _downloads(tools: str) -> str:
    found = re.findall(r'href="([./]*report\.(pdf|docx))"', tools)
    links = "".join(f'<a href="{address}">{_DOCUMENTS[kind]}</a>' for address, kind in found)
    return f'<div class="documents">{links}</div>'


def _linked_to_a_table(pages: dict[str, str]) -> dict[str, str]:
    """With no explorer, an item leads to its rows in the first table that has some for each."""
    homes = (
        rf'<a class="item" href="\1{path}\2#{found[1]}">\3</a>'
        for path, page in pages.items()
        if (found := _BY_ITEM.search(page))
    )
    link = next(homes, r"\3")
    return {path: _ITEM_LINK.sub(link, page) for path, page in pages.items()}


if __name__ == "__main__":
    finish(Path(), Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
