"""The site's search index: each passage of the rendered pages, and the items that it names."""

import json
import re
from collections.abc import Iterator, Mapping
from html import unescape
from urllib.parse import unquote

# Patterns are enough here, since all text in a page has its angle brackets escaped.
_UNREAD = re.compile(
    r'<(details) class="code">.*?</\1>|<(p) class="(?:files|synthetic)".*?</\2>'
    r'|<(annotation|script|style)\b.*?</\3>|<div id="explorer">.*',
    re.DOTALL,
)
_PASSAGE = re.compile(
    r'<section id="(?P<section>[^"]*)"|<(?P<heading>h[1-6])\b.*?</(?P=heading)>'
    r'|<div id="(?P<float>(?:tbl|fig)-[^"]*)".*?</figure>'
    r'|<div id="(?P<reference>ref-[^"]*)".*?</div>'
    r'|<div data-item="(?P<item>[^"]*)".*?</div>|<(?P<tag>p|li)\b.*?</(?P=tag)>',
    re.DOTALL,
)
_CAPTION = re.compile(r"<figcaption.*?</figcaption>", re.DOTALL)
_ITEM = re.compile(r'<a class="item" href="[^"?]*\?item=([^"#]*)')
_BREAKS = re.compile(r"(?=<(?:t[dh]|br|p|li|dt|dd)\b)")
_TAG = re.compile(r'<(?:[^>"]+|"[^"]*")*+>')


def _text(markup: str) -> str:
    return " ".join(unescape(_TAG.sub("", _BREAKS.sub(" ", markup))).split())


def passages(path: str, page: str) -> Iterator[dict[str, object]]:
    """Each has its `page`, `anchor`, `chapter`, `heading`, `text` and the `items` that it links.

    An item's own wording also has `item`, and a table or figure `float`.
    """
    main = _UNREAD.sub("", page.partition("<main")[2].partition("</main>")[0])
    chapter = heading = section = ""
    for found in _PASSAGE.finditer(main):
        if found["section"]:
            section = found["section"]
            continue
        text = _text(found[0])
        if found["heading"]:
            # The first page begins with the study's title, and has its own heading after that.
            chapter, heading = text if found["heading"] == "h1" else chapter, text
        own: dict[str, object] = {}
        if found["item"]:
            own = {"item": unquote(found["item"]), "heading": _text(found[0].split("</p>")[0])}
        elif found["float"] and (caption := _CAPTION.search(found[0])):
            own = {"float": True, "heading": re.split(r"(?<=\w\w\.) ", _text(caption[0]))[0]}
        yield {
            "page": path,
            "anchor": found["float"] or found["reference"] or section,
            "chapter": chapter,
            "heading": heading,
            "text": text,
            "items": list(dict.fromkeys(map(unquote, _ITEM.findall(found[0])))),
        } | own


def index_script(pages: Mapping[str, str]) -> str:
    """A script rather than JSON, which a page opened from disk could not fetch."""
    entries = [entry for path, page in pages.items() for entry in passages(path, page)]
    return f"window.passages = {json.dumps(entries, separators=(',', ':'))};\n"
