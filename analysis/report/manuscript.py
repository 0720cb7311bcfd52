"""Start a researcher's article: plain Quarto, which from then on is their own."""

import json
import os
import re
from pathlib import Path

import yaml

from analysis.display.quarto import write_files
from analysis.display.text import markdown
from analysis.errors import InputError
from analysis.paths import PROJECT
from analysis.report.template import Language, Markdown, tidy
from analysis.results import Results
from analysis.study.data import ENOUGH_TO_ORDER, Study


def write_manuscript(study: Study, out: Path, study_file: Path | None = None) -> Path:
    """Write paper.qmd and references.bib, and the study's settings unless it has a `study_file`.

    Nothing is ever overwritten.
    """
    found, settings = Results(study), study.settings
    if not found.modelled:
        raise InputError(
            f"A manuscript is about the ranking, which takes {ENOUGH_TO_ORDER} students, and this "
            f"study has {found.students}. `distractors report` describes a smaller class."
        )

    def from_out(path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()

    language = Language(found.names, [])
    language.filters["yaml"] = _in_header
    own_sources = [from_out(settings.bibliography)] if settings.bibliography else []
    paper = language.get_template("_paper.qmd").render(
        found=found, sources=Markdown(json.dumps(["references.bib", *own_sources]))
    )
    study_path = json.dumps(from_out(study_file or out / "study.yml"), ensure_ascii=False)
    files = {
        "paper.qmd": tidy(paper).replace('"STUDYFILE"', study_path),
        "references.bib": (PROJECT / "chapters/references.bib").read_text(encoding="utf-8"),
    }
    if study_file is None:
        stated = settings.model_dump(exclude_defaults=True) | {"version": settings.version}
        plain = json.loads(json.dumps(stated, default=from_out))
        files["study.yml"] = yaml.safe_dump(plain, allow_unicode=True, sort_keys=False)
    if existing := [name for name in files if (out / name).exists()]:
        raise InputError(f"{out / existing[0]} exists, and may hold your work. Give another --out.")
    write_files(out, files)
    return out / "paper.qmd"


def _in_header(text: str) -> Markdown:
    """Quoted for YAML, with everyday punctuation left bare so that it is easy to edit."""
    escaped = re.sub(r"\\(.)", lambda mark: mark[mark[1] in ",;:?!()'/"], markdown(text))
    return Markdown(json.dumps(escaped, ensure_ascii=False))
