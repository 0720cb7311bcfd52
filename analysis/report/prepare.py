"""Before a render: analyse the study, and tell Quarto which chapters apply.

Quarto runs this as `python -m analysis.report.prepare`, on the study named by `STUDY`.
"""

import json
import os
import pickle
import shutil
import sys
from pathlib import Path

from analysis.errors import InputError
from analysis.output import csv_text
from analysis.ranking.resample import Running
from analysis.report.analyse import findings_of
from analysis.report.explorer import explorer_script
from analysis.report.findings import Findings
from analysis.report.page import BUILD, DOWNLOADS, DRAWN, FINDINGS, drawn_files
from analysis.report.text import html, one_line
from analysis.study import load_study

SYNTHETIC = "The responses in this report are synthetic. They are no evidence about real students."


def chapter_files(found: Findings) -> tuple[list[str], list[str]]:
    """The chapters, and the appendices, that this study has results for."""
    model = found.modelled
    chapters = {
        "question": True,
        "data": True,
        "class": not model,
        "method": model,
        "ranking": model,
        "explorer": model,
        "published": model and model.published,
        "anomaly": model and model.anomaly,
        "fit": model,
        "reliability": not model,
        "fairness": found.fairness,
        "learning": found.transitions,
        "score": found.scoring,
        "limits": True,
        "references": True,
    }
    appendices = {"curves": model, "details": model, "provenance": not model}
    main, extra = (
        [f"chapters/{name}.qmd" for name, applies in part.items() if applies]
        for part in (chapters, appendices)
    )
    return ["index.qmd", *main], extra


def prepare(found: Findings, project: Path = Path()) -> None:
    """Write into the project's build folder all that the chapters and templates read."""
    settings, model = found.settings, found.modelled
    shutil.rmtree(project / BUILD, ignore_errors=True)
    for folder in (DOWNLOADS, DRAWN):
        (project / folder).mkdir(parents=True)
    (project / FINDINGS).write_bytes(pickle.dumps(found))

    chapters, appendices = chapter_files(found)
    has = {
        "model": bool(model),
        "ranking": bool(found.scoring),
        "fairness": bool(found.fairness),
        "learning": bool(found.transitions),
    }
    notice = SYNTHETIC if settings.synthetic else ""
    cover = {
        "title": one_line(settings.title),
        "authors": [*map(one_line, settings.authors)],
        "notice": notice,
    }
    files = {
        "study.yml": json.dumps(
            {"book": {"chapters": chapters, "appendices": appendices}, "has": has}
        ),
        "cover.json": json.dumps(cover),
        "notice.html": f'<p class="synthetic" role="note">{html(notice)}</p>' if notice else "",
    }
    if model:
        files["site/explorer-data.js"] = explorer_script(found)
        files["site/downloads/options.csv"] = csv_text(model.order.options, settings.synthetic)
        files["site/downloads/pairs.csv"] = csv_text(model.order.pairs, settings.synthetic)
    for name, text in files.items():
        (project / BUILD / name).write_text(text, encoding="utf-8", newline="")


def main(default_study: str) -> None:
    try:
        found = findings_of(load_study(os.environ.get("STUDY") or default_study), Running())
    except InputError as error:
        sys.exit(f"Error: {error}")
    for path in drawn_files():
        path.unlink(missing_ok=True)
    prepare(found)


if __name__ == "__main__":
    main(sys.argv[1])
