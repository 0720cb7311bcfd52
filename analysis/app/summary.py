"""The report's first page as HTML, without the wait for Quarto."""

import re
from typing import Any

from markdown_it import MarkdownIt

from analysis.report.book import Book
from analysis.report.chapter import SUMMARY
from analysis.results import Results

# From Quarto's Markdown to the plain kind. Users' text is escaped, and so never matches.
REWRITES = {
    r"(?ms)^## Where to go next.*?(?=^## |^:::)|^(# |:::)[^\n]*| \{\.unnumbered\}": "",
    r"(?m)^## ": "### ",
    r'`<a class="item" data-item="([^"]*)">`\{=html\}(.*?)`</a>`\{=html\}': r"[\2](#item-\1)",
    r"`/\*\*/`\{=typst\}| \(@[\w-]+\)|\s\[@[^]]*\]": "",
    r"\[-@[a-z]+(\d+)\]": r"(\1)",
    r"(?<!\\)@(sec|tbl|fig)-[\w-]+": "the full report",
}


def summary_html(results: Results) -> str:
    book = Book(results)
    page = book.page(book.ours[SUMMARY])
    for pattern, replacement in REWRITES.items():
        page = re.sub(pattern, replacement, page)
    markdown = MarkdownIt(options_update={"html": False}).disable("image")
    markdown.add_render_rule("fence", _site_block)
    return markdown.render(page)


def _site_block(_: object, tokens: list[Any], at: int, *__: object) -> str:
    """The page holds each table once for every format, so keep only the site's copy."""
    return tokens[at].content if tokens[at].info == "{=site}" else ""
