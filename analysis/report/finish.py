"""After a render: give the site its title, downloads and search, and mend Quarto's navigation.

The title goes in last because Quarto would run any {{< shortcode >}} in it. A preview renders one
page at a time, so each step leaves a finished page as it is.
"""

import json
import os
import re
from collections.abc import Callable
from html import escape
from pathlib import Path

from analysis.display.quarto import SITE_FILES, write_files
from analysis.paths import files_under
from analysis.report.search import index_script

EXPLORER = "chapters/explorer.html"
_ITEM = re.compile(r'<a class="item" data-item="([^"]*)">(.*?)</a>')
_TABLE = re.compile(r'<div id="(tbl-[^"]*)"(.*?)</table>', re.DOTALL)
_OPENS_ROW = re.compile(r'<tr>\s*<t[dh][^>]*><a class="item"[^>]*>(.*?)</a>')
_DOCUMENTS = {"pdf": "Download the PDF", "docx": "Download for Word"}


def _downloads(tools: re.Match) -> str:
    found = re.findall(r'href="([./]*report\.(pdf|docx))"', tools[0])
    links = "".join(f'<a href="{address}">{_DOCUMENTS[kind]}</a>' for address, kind in found)
    return f'<div class="documents">{links}</div>'


# Each depends on the HTML that Quarto writes, so a test fails when one no longer matches it.
MENDS: dict[str, str | Callable[[re.Match], str]] = {
    r"<!--(sheets|table)|(sheets|table)-->": "",  # see display/sheet.html and table.py
    # Browsers refuse modules from a folder on disk, and a bar that slides away would uncover the
    # tables' headers. `site.js` does what the pages need of them.
    r'<script src="[^"]*site_libs/[^"]*" type="module"></script>': "",
    r'<script src="[^"]*/headroom.min.js"></script>': "",
    # Quarto loads these from the web for any cell whose output is HTML, such as a DataFrame.
    r'<script src="https://[^"]*/require[^>]*></script>': "",
    r'<script src="https://[^"]*/jquery[^>]*></script>': "",
    r'<script type="application/javascript">define\(.jquery.*?</script>': "",
    r'<a href="((?:\.\.?/)+)"': r'<a href="\1index.html"',  # on disk, that would list the folder
    r'(class="pagination-link") aria-label="[^"]*"': r"\1",  # it differs from the visible words
    # From a page with no number, Quarto refers to a chapter as "4  The ranking".
    r'(class="quarto-xref"><span>)(\d+)&nbsp; [^<]*': r"\1Chapter&nbsp;\2",
    # Each download is a link with a label, in place of an icon or a menu of them.
    r'(?s)<div class="sidebar-tools-main">.*?\n</div>': _downloads,
}


def finish(project: Path, site: Path) -> None:
    write_files(site, files_under(project / SITE_FILES))
    (site / "search.json").unlink(missing_ok=True)  # Quarto's own, which no page reads

    cover = json.loads((project / "_build/cover.json").read_bytes())
    paths = [name.removesuffix("qmd") + "html" for name in cover["pages"]]
    pages = {
        path: (site / path).read_text(encoding="utf-8") for path in paths if (site / path).is_file()
    }
    values = {
        "STUDYTITLE": escape(cover["title"]),
        "STUDYAUTHORS": escape(", ".join(cover["authors"])),
    }
    home = rf"{EXPLORER}?item=\1" if EXPLORER in paths else _table_by_item(pages)
    for path, page in pages.items():
        root = "../" * path.count("/")
        page = _ITEM.sub(rf'<a class="item" href="{root}{home}">\2</a>' if home else r"\2", page)
        for pattern, replacement in MENDS.items():
            page = re.sub(pattern, replacement, page)
        pages[path] = re.sub("|".join(values), lambda found: values[found[0]], page)
        (site / path).write_text(pages[path], encoding="utf-8")
    if pages:
        (site / "search-index.js").write_text(index_script(pages), encoding="utf-8")


def _table_by_item(pages: dict[str, str]) -> str:
    """Where there are no sheets, an item's address: its rows in the table with the most items."""
    counts = {
        rf"{path}?item=\1#{label}": len(items)
        for path, page in pages.items()
        for label, table in _TABLE.findall(page)
        if (items := set(_OPENS_ROW.findall(table)))
    }
    return max(counts, key=counts.__getitem__, default="")


if __name__ == "__main__":
    finish(Path(), Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
