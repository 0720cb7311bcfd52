"""Gather finished reports in one folder that is safe to commit and to put on the web."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from jinja2 import Template
from markupsafe import Markup

from analysis.errors import InputError
from analysis.output import MANIFEST, OutputFolder, private_files_under, unchanged_files, written_by
from analysis.paths import PACKAGE, files_under

INDEX, GITIGNORE = "index.html", ".gitignore"
_LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}
_SYNTHETIC_NOTICE = re.compile(r'<[^<>]* class="([^"]* )?synthetic[ "]')
_FOREIGN = (
    "holds files that `distractors report` did not write, or that have changed since, so they "
    "may be responses or scores. Move them away, and write the report again if it needs them"
)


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
    for name in earlier.keys() & given:  # a copy that is being replaced need not be whole
        _refuse_other_files(earlier[name])
    contents = {out / name: _report_files(folder) for name, folder in (earlier | given).items()}
    if not contents:
        raise InputError(f"{out} holds no report yet. Name one: `distractors publish my-report`.")
    copies = {OutputFolder(copy, "report", files): files for copy, files in contents.items()}
    for copy, files in copies.items():
        copy.write({**files, GITIGNORE: _gitignore([*files, MANIFEST, GITIGNORE])})
    site.write({INDEX: _index(contents)})
    return sorted(contents)


def _files(folder: Path) -> set[str]:
    """All but the manifest, and what a file manager leaves in any folder that it opens."""
    names = files_under(folder).keys() - {MANIFEST}
    return {name for name in names if Path(name).name not in _LEFT_BY_FILE_MANAGERS}


def _reports_in(out: Path) -> dict[str, Path]:
    names = _files(out) - {INDEX}
    tops = {name.split("/")[0] for name in names}
    _refuse(out, names & tops, _FOREIGN)
    return {name: out / name for name in sorted(tops)}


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
    written = written_by("report", folder)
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
    _refuse_other_files(folder)
    needed = written.keys() - {GITIGNORE}
    _refuse(
        folder, needed - _files(folder), "lacks files of its report. Write and publish it again"
    )
    return {name: folder / name for name in needed}


def _refuse_other_files(folder: Path) -> None:
    """Any that a report did not write as it now is."""
    private = {os.path.relpath(path, folder) for path in private_files_under(folder)}
    _refuse(folder, private, "holds students' scores or class pages. Move them away")
    _refuse(folder, _files(folder) - unchanged_files("report", folder), _FOREIGN)


def _refuse(folder: Path, names: set[str], problem: str) -> None:
    if names:
        listed = shorten(", ".join(sorted(names)), 1000)
        raise InputError(f"Nothing was published. {folder} {problem}:\n  {listed}")


def _gitignore(names: list[str]) -> str:
    """Let these files through whatever the repository ignores, and no other."""
    rules = ["!/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) for name in sorted(names)]
    heading = "# Written by `distractors publish`: git takes the report's own files and no other."
    return "\n".join([heading, "*", "!*/", *rules, ""])


def _index(contents: dict[Path, dict[str, Path]]) -> str:
    reports = []
    for folder, files in sorted(contents.items()):
        page = (folder / INDEX).read_text(encoding="utf-8")
        title = page.partition("<title>")[2].partition("</title>")[0]
        reports.append(
            {
                "name": folder.name,
                "title": Markup(title).striptags() or folder.name,
                "synthetic": bool(_SYNTHETIC_NOTICE.search(page)),
                "files": files,
            }
        )
    layout = (PACKAGE / "publish.html").read_text(encoding="utf-8")
    return Template(layout, autoescape=True, trim_blocks=True).render(reports=reports)
