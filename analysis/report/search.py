"""The site's search index: all the visible text of the rendered pages, passage by passage."""

import json
import re
from collections.abc import Iterator, Mapping
from html import unescape
from urllib.parse import unquote

# Patterns are enough here, since all text in a page has its angle brackets escaped.
_UNREAD = re.compile(
    r'<(annotation|nav|script|style|svg)\b.*?</\1>|<details class="code.*?</details>'
    r'|<div class="quarto-title-meta-heading">.*?</div>'
    # Quarto ends each page that cites a work with a hidden copy of its entry.
    r'|<div id="refs"[^>]*display: none.*?</div>\s*</div>',
    re.DOTALL,
)
# A passage lies between two of these tags. `BLOCKS` in site.js has the same ones.
_BLOCKS = re.compile(
    r"(</?(?:article|caption|dd|div|dt|figcaption|h[1-6]|label|li|p|pre|section|summary|tr)\b[^>]*>)"
)
_PLACE = re.compile(r'<(?:section id="|div id="(?=tbl-|fig-|ref-)|article .*data-item=")([^"]*)')
_ITEM = re.compile(r'<a class="item" href="[^"?]*\?item=([^"#]*)')
_BREAKS = re.compile(r"(?=<(?:t[dh]|br)\b)")
_TAG = re.compile(r'<(?:[^>"]+|"[^"]*")*+>')


def places(path: str, page: str) -> Iterator[dict]:
    """Each section, table, figure, reference and item's sheet, with its `passages`.

    A passage is its text, and then the names of the items that it links.
    """
    parts = _BLOCKS.split(_UNREAD.sub("", page.partition("<main")[2].partition("</main>")[0]))
    place: dict = {"page": path, "chapter": "", "heading": "", "anchor": "", "passages": []}
    for tag, markup in zip(parts[1::2], parts[2::2], strict=True):
        text = " ".join(unescape(_TAG.sub("", _BREAKS.sub(" ", markup))).split())
        if found := _PLACE.match(tag):
            yield place
            kind = "item" if tag.startswith("<article") else "anchor"
            place = place | {kind: unquote(found[1]), "passages": []}
        if tag.startswith("<h1"):
            place["chapter"] = text
        if tag.startswith(("<h1", "<h2")):
            place["heading"] = text
        if text:
            place["passages"].append([text, *map(unquote, _ITEM.findall(markup))])
    yield place


def index_script(pages: Mapping[str, str]) -> str:
    """A script rather than JSON, which a page opened from disk could not fetch."""
    entries = [place for path, page in pages.items() for place in places(path, page)]
    return f"window.searchIndex = {json.dumps(entries, separators=(',', ':'))};\n"
