"""Gather finished reports in one folder that is safe to commit and to put on the web."""

import os
import re
from collections.abc import Iterable
from html import escape, unescape
from pathlib import Path
from urllib.parse import quote

from analysis.errors import InputError
from analysis.output import (
    MANIFEST,
    OutputFolder,
    files_under,
    is_as_written,
    private_files_under,
    read_manifest,
)

INDEX, GITIGNORE = "index.html", ".gitignore"
_LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}
_DOCUMENTS = {"report.pdf": "PDF", "report.docx": "Word"}
_SYNTHETIC_NOTICE = re.compile(r'<[^<>]* class="([^"]* )?synthetic[ "]')
_FOREIGN = (
    "holds files that `distractors report` did not write, or that have changed since, so they "
    "may be responses or scores. Move them away, and write the report again if it needs them"
)
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Reports</title>
<link rel="icon" href="data:,">
<style>
:root {{ font: 1.1rem/1.5 system-ui, sans-serif; }}
main {{ max-width: 42rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere; }}
h2 {{ margin: 2.5rem 0 0; font-size: 1.25rem; }}
ul {{ padding: 0; list-style: none; }}
li {{ padding: 0.75rem 0; border-top: 1px solid #ccc; }}
li > a {{ font-weight: 600; }}
li p {{ margin: 0.25rem 0 0; }}
li p a {{ display: inline-block; margin-right: 1rem; }}
</style>
</head>
<body>
<main>
<h1>Reports</h1>
<p>Each report looks at the wrong answers of one multiple-choice test.</p>
{sections}
</main>
</body>
</html>
"""
_HEADINGS = {
    False: "<h2>Studies</h2>",
    True: "<h2>Synthetic examples</h2>\n"
    "<p>Their responses are synthetic, and no evidence about real students.</p>",
}


def publish(
    reports: Iterable[str | os.PathLike] = (), out: str | os.PathLike = "published"
) -> list[Path]:
    """Copy reports into `out`, check all that it holds, and write its `index.html`.

    Args:
        reports: Folders from `write_report`. Each keeps its name, and replaces an earlier copy.
        out: The site. Reports that are in it already stay.

    Returns the folder of each report in `out`. Nothing is written unless every file, here and in
    `reports`, is one that a report wrote and is unchanged since.
    """
    out = Path(out)
    site = OutputFolder(out, "publish", [INDEX])
    earlier, given = _reports_in(out), _named(reports, out)
    for name in earlier.keys() & given.keys():  # a copy that is being replaced need not be whole
        _unchanged_files(earlier[name])
    contents = {name: _report_files(folder) for name, folder in (earlier | given).items()}
    if not contents:
        raise InputError(f"{out} holds no report yet. Name one: `distractors publish my-report`.")
    copies = {name: OutputFolder(out / name, "report", files) for name, files in contents.items()}
    for name, files in contents.items():
        copies[name].write({**files, GITIGNORE: _gitignore([*files, MANIFEST, GITIGNORE])})
    folders = [out / name for name in sorted(contents)]
    site.write({INDEX: _index(folders)})
    return folders


def _files(folder: Path) -> set[str]:
    """All but the manifest, and what a file manager leaves in any folder that it opens."""
    names = files_under(folder).keys() - {MANIFEST}
    return {name for name in names if Path(name).name not in _LEFT_BY_FILE_MANAGERS}


def _reports_in(out: Path) -> dict[str, Path]:
    names = _files(out) - {INDEX}
    _refuse(out, {name for name in names if "/" not in name}, _FOREIGN)
    return {name: out / name for name in sorted({name.split("/")[0] for name in names})}


def _named(reports: Iterable[str | os.PathLike], out: Path) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for folder in map(Path, reports):
        name = folder.resolve().name
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} is not outside the report {folder}. Give another --out.")
        if name.startswith(".") or name.lower() in [INDEX, *map(str.lower, named)]:
            raise InputError(
                f"{folder}: a folder's name becomes its address, and {name} is taken or would be "
                "hidden. Rename the folder."
            )
        named[name] = folder
    return named


def _report_files(folder: Path) -> dict[str, Path]:
    """A report's files, if its folder holds exactly those, as they were written."""
    written = read_manifest(folder).get("report", {})
    if not written:
        raise InputError(
            f"{folder} is not a folder written by `distractors report`, or lacks its hidden file "
            f"{MANIFEST}. Write the report again, to a new folder. Nothing was published."
        )
    unfinished = {name for name, checksums in written.items() if len(checksums) > 1}
    _refuse(folder, unfinished, "was left half written. Write the report again")
    if INDEX not in written:
        raise InputError(
            f"{folder} has no web pages. Write the report again, with html as a format."
        )
    needed, present = written.keys() - {GITIGNORE}, _unchanged_files(folder)
    _refuse(folder, needed - present, "lacks files of its report. Write and publish it again")
    return {name: folder / name for name in sorted(needed)}


def _unchanged_files(folder: Path) -> set[str]:
    """All the files in a folder, if a report wrote each as it now is."""
    private = {os.path.relpath(path, folder) for path in private_files_under(folder)}
    _refuse(folder, private, "holds students' scores or class pages. Move them away")
    present, written = _files(folder), read_manifest(folder).get("report", {})
    foreign = {name for name in present if not is_as_written(folder, name, written)}
    _refuse(folder, foreign, _FOREIGN)
    return present


def _refuse(folder: Path, names: set[str], problem: str) -> None:
    if names:
        listed = sorted(names)[:10] + [f"and {len(names) - 10} more"] * (len(names) > 10)
        raise InputError("\n  ".join([f"Nothing was published. {folder} {problem}:", *listed]))


def _gitignore(names: list[str]) -> str:
    """Let these files through whatever the repository ignores, and no other."""
    rules = ["!/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) for name in sorted(names)]
    heading = "# Written by `distractors publish`: git takes the report's own files and no other."
    return "\n".join([heading, "*", "!*/", *rules, ""])


def _index(folders: list[Path]) -> str:
    """Each report under its own title, and those with synthetic responses apart."""
    pages = {folder: (folder / INDEX).read_text(encoding="utf-8") for folder in folders}
    titles = {folder: _title(page) or folder.name for folder, page in pages.items()}
    sections = []
    for synthetic, heading in _HEADINGS.items():
        entries = [
            _entry(folder, title, ambiguous=list(titles.values()).count(title) > 1)
            for folder, title in sorted(titles.items(), key=lambda pair: pair[1].casefold())
            if bool(_SYNTHETIC_NOTICE.search(pages[folder])) == synthetic
        ]
        sections += [heading, "<ul>", *entries, "</ul>"] if entries else []
    return _PAGE.format(sections="\n".join(sections))


def _title(page: str) -> str:
    return " ".join(unescape(page.partition("<title>")[2].partition("</title>")[0]).split())


def _entry(folder: Path, title: str, ambiguous: bool) -> str:
    address, title = quote(folder.name), escape(f"{title} ({folder.name})" if ambiguous else title)
    documents = " ".join(
        f'<a href="{address}/{name}" aria-label="{kind} of {title}">{kind}</a>'
        for name, kind in _DOCUMENTS.items()
        if (folder / name).is_file()
    )
    return f'<li><a href="{address}/{INDEX}" dir="auto">{title}</a><p>{documents}</p></li>'
