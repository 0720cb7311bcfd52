"""Render a report with Quarto in scratch copies of the project, then copy the results out."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from pathlib import Path

import yaml

from analysis.cache import Cache, spare_cache_for
from analysis.display.quarto import SITE_FILES, add_to_site, write_files
from analysis.errors import InputError
from analysis.output import OutputFolder, files_under
from analysis.paths import PROJECT
from analysis.report.book import Book
from analysis.report.cells import Cells
from analysis.report.finish import finish
from analysis.report.prepare import project_files
from analysis.results import Results
from analysis.study import Study

OUTPUTS = {"html": "index.html", "pdf": "report.pdf", "docx": "report.docx"}
OLDEST_QUARTO = (1, 9)
# Quarto takes the first Python kernel that Jupyter lists, which could be another environment's.
KERNEL = {
    "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
    "display_name": "Python 3",
    "language": "python",
}


def copy_project(target: Path) -> None:
    """The chapters and their configuration: those in the wheel, or else those of the checkout."""
    made = shutil.ignore_patterns("own")
    shutil.copytree(PROJECT / "chapters", target / "chapters", False, made, shutil.copyfile)
    for name in ("_quarto.yml", "index.qmd"):
        shutil.copyfile(PROJECT / name, target / name)


def write_report(
    study: Results | Study | str | os.PathLike,
    out: str | os.PathLike,
    *,
    formats: str | Iterable[str] = ("html", "pdf"),
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Path:
    """Write a study's report to the folder `out`, and return the first format's file.

    `formats` are any of "html" (`index.html` and its site), "pdf" (`report.pdf`) and "docx"
    (`report.docx`). The figures and the tables' downloads come with each. The other arguments are
    those of `rank`, and `Results` bring their own. It needs Quarto, and earlier output stays as
    it was if Quarto fails.

        write_report(load_study("study.yml"), "my-report", formats=["html", "docx"])
    """
    formats = list(dict.fromkeys([formats] if isinstance(formats, str) else formats))
    if not formats or set(formats) - set(OUTPUTS):
        raise InputError(f"A report's formats are {', '.join(OUTPUTS)}; got {formats}.")
    quarto = _find_quarto()
    folder = OutputFolder(Path(out), "report", [OUTPUTS[name] for name in formats])
    with tempfile.TemporaryDirectory(prefix="distractors-") as name:
        scratch, documents = Path(name).resolve(), [kind for kind in formats if kind != "html"]
        running: dict = {"jobs": jobs, "cache": cache, "progress": progress, "scheduler": scheduler}
        results = copy(study) if isinstance(study, Results) else Results(study, **running)
        if not results.cache.folder:  # the kernels read the results from a cache
            results.cache = Cache(scratch / "cache")
        write_files(scratch, {"jupyter/kernels/python3/kernel.json": json.dumps(KERNEL)})
        with (
            ThreadPoolExecutor(results.running.jobs) as pool,
            Cells(book := Book(results)) as cells,
        ):
            files = project_files(book, progress) | cells.notebooks()
            if progress:
                kinds = " and ".join(formats)
                print(f"Drawing the figures, and rendering {kinds}...", file=sys.stderr)
            render = partial(_render, quarto, scratch, documents, files)
            # The site only refers to the figures, so Quarto can make it while they are drawn.
            runs = [pool.submit(render, "html", {})] if "html" in formats else []
            drawn = book.site_files() | cells.site_files()
            for run in [*runs, *(pool.submit(render, kind, drawn) for kind in documents)]:
                run.result()
        site = scratch / "html/_site"
        add_to_site(scratch / "html", drawn)
        if "html" in formats:
            finish(scratch / "html", site)
        else:
            for part in ("figures", "downloads"):
                (made := scratch / documents[0] / SITE_FILES / part).mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copytree(made, site / part)
        for kind in documents:
            shutil.copy(scratch / kind / "_site" / OUTPUTS[kind], site)
        folder.write(files_under(site))
    return Path(out) / OUTPUTS[formats[0]]


def _run(command: list[str], folder: Path | None = None, **settings: str) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as spare:
        variables = (
            os.environ | {"NO_COLOR": "1"} | settings | spare_cache_for("quarto", Path(spare))
        )
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True)
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def _find_quarto() -> str:
    quarto = shutil.which("quarto")
    said = _run([quarto, "--version"])[1].strip() if quarto else ""
    found = re.match(r"(\d+)\.(\d+)", said)
    if not (quarto and found and tuple(map(int, found.groups())) >= OLDEST_QUARTO):
        has = f", but `{quarto} --version` says {said[-300:]}" if quarto else ""
        raise InputError(
            f"A report needs Quarto 1.9 or later on the PATH{has}. Get it from "
            "https://quarto.org/docs/get-started/ or with `conda install -c conda-forge quarto`, "
            "and activate its environment. `distractors rank` works without it."
        )
    return quarto


def _render(
    quarto: str,
    scratch: Path,
    documents: list[str],
    files: Mapping[str, str | bytes],
    kind: str,
    drawn: Mapping[str, str | bytes],
) -> None:
    copy_project(project := scratch / kind)
    write_files(project, files)
    add_to_site(project, drawn)
    # The steps around the render run in this process, since the PATH's `python` may be another.
    configuration = yaml.safe_load((project / "_quarto.yml").read_text(encoding="utf-8"))
    del configuration["project"]["pre-render"], configuration["project"]["post-render"]
    configuration["book"]["downloads"] = documents
    (project / "_quarto.yml").write_text(yaml.safe_dump(configuration, sort_keys=False))
    failed, said = _run(
        [quarto, "render", "--to", kind.replace("pdf", "typst")],
        project,
        QUARTO_PYTHON=sys.executable,
        JUPYTER_PATH=str(scratch / "jupyter"),
    )
    if unknown := re.findall(r"resolve crossref (@[\w-]+)|citation (\S+) not found", said):
        names = sorted({label or f"@{citation}" for label, citation in unknown})
        raise InputError(f"A chapter refers to {', '.join(names)}, which nothing defines.")
    if failed or not (project / "_site" / OUTPUTS[kind]).is_file():
        raise InputError(
            f"Quarto did not make {OUTPUTS[kind]}, and earlier output is as it was. It said:\n"
            f"{said[-2500:]}"
        )
