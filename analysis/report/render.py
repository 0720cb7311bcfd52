"""Render a report with Quarto in a scratch copy of the project, then copy the site out."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from analysis.errors import InputError
from analysis.output import OutputFolder
from analysis.ranking.resample import Running
from analysis.report.analyse import findings_of
from analysis.report.finish import finish
from analysis.report.prepare import prepare
from analysis.study import Study

PACKAGE = Path(__file__).parents[1]
PROJECT_FILES = ["_quarto.yml", "index.qmd", "figures/style.mplstyle"]


def copy_project(target: Path) -> None:
    """The chapters and their configuration: those in the wheel, or else those of the checkout."""
    source = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent
    shutil.copytree(source / "chapters", target / "chapters", copy_function=shutil.copyfile)
    (target / "figures").mkdir()
    for name in PROJECT_FILES:
        shutil.copyfile(source / name, target / name)


def write_report(
    study: Study,
    out: str | os.PathLike,
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Path:
    """Write `index.html`, `report.pdf` and the rest of the site to `out`, and return the first."""
    quarto = shutil.which("quarto")
    if quarto is None:
        raise InputError(
            "A report needs Quarto 1.9 or later on the PATH. Get it from "
            "https://quarto.org/docs/get-started/ or with `conda install -c conda-forge quarto`. "
            "`distractors rank` works without it."
        )
    folder = OutputFolder(Path(out), "report", ["index.html", "report.pdf"])
    found = findings_of(study, Running(jobs, cache, progress, scheduler))
    with tempfile.TemporaryDirectory(prefix="distractors-") as scratch:
        project = Path(scratch).resolve()
        copy_project(project)
        # The two steps around the render run here, since the `python` on the PATH may be another.
        configuration = yaml.safe_load((project / "_quarto.yml").read_text(encoding="utf-8"))
        del configuration["project"]["pre-render"], configuration["project"]["post-render"]
        (project / "_quarto.yml").write_text(yaml.safe_dump(configuration, sort_keys=False))
        prepare(found, project)
        if progress:
            print("Rendering the site and the PDF...", file=sys.stderr)
        _run_quarto(quarto, project)
        finish(project, project / "_site")
        folder.copy_from(project / "_site")
    return Path(out) / "index.html"


def _run_quarto(quarto: str, project: Path) -> None:
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {
        "QUARTO_PYTHON": sys.executable,
        "PYTHONPATH": paths,
        "JUPYTER_PREFER_ENV_PATH": "1",
    }
    done = subprocess.run(
        [quarto, "render"],
        cwd=project,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode or "Unable to resolve" in done.stderr:
        raise InputError(
            "Quarto could not render the report, and earlier output is as it was. It needs "
            "version 1.9 or later, with its conda environment activated if it has one. It "
            f"said:\n{done.stderr[-2500:]}"
        )
