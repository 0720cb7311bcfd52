"""Start a researcher's article: plain Quarto, which from then on is their own."""

import json
import re
from pathlib import Path
from typing import Any

from analysis.display.text import markdown
from analysis.errors import InputError
from analysis.output import OutputFolder
from analysis.paths import PROJECT
from analysis.report.own import read
from analysis.report.template import Language, Markdown, tidy
from analysis.results import Results
from analysis.results.origin import remember
from analysis.study.data import ENOUGH_TO_ORDER

ARCHIVE = "results"  # the folder of a manuscript's results


def write_manuscript(found: Results, out: Path, reading: dict[str, Any] | None = None) -> Path:
    """Write paper.qmd, its references and an archive of the results. Nothing is ever overwritten.

    With `reading`, the arguments of `open_study`, a render on this machine follows that study.
    """
    if not found.modelled:
        raise InputError(
            f"A manuscript is about the ranking, which takes {ENOUGH_TO_ORDER} students, and this "
            f"study has {found.students}. `distractors report` describes a smaller class."
        )

    language, own = Language(found.names, []), found.settings.bibliography
    language.filters["yaml"] = _in_header
    files: dict[str, str | bytes] = {
        "references.bib": (PROJECT / "chapters/references.bib").read_bytes()
    }
    files |= {f"own{own.suffix}": read(own)} if own else {}
    token = remember(out / ARCHIVE, reading) if reading else ""
    files["paper.qmd"] = tidy(
        language.get_template("_paper.qmd").render(
            found=found, sources=Markdown(json.dumps([*files]))
        )
    ).replace('"STUDYFILE"', f'"{ARCHIVE}"' + f', follow="{token}"' * bool(token))
    if existing := [name for name in [*files, ARCHIVE] if (out / name).exists()]:
        raise InputError(f"{out / existing[0]} exists, and may hold your work. Give another --out.")
    folder = OutputFolder(out, "manuscript", files)
    found.archive(out / ARCHIVE)
    folder.write(files)
    return out / "paper.qmd"


def _in_header(text: str) -> Markdown:
    """Quoted for YAML, with everyday punctuation left bare so that it is easy to edit."""
    escaped = re.sub(r"\\(.)", lambda mark: mark[mark[1] in ",;:?!()'/"], markdown(text))
    return Markdown(json.dumps(escaped, ensure_ascii=False))
