"""Render a report with Quarto in scratch copies of the project, then copy the results out."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen, run
from tempfile import TemporaryDirectory

import yaml

from analysis.cache import Cache, spare_cache_for
from analysis.display.quarto import SITE_FILES, write_files
from analysis.errors import InputError
from analysis.output import OutputFolder
from analysis.paths import PROJECT, Contents, Files, files_under
from analysis.report.book import Book
from analysis.report.finish import finish
from analysis.report.prepare import prepare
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
# Quarto's programs end within seconds, too soon to gain from collecting garbage often
# or from optimising WebAssembly.
TUNING = {
    "GHCRTS": "-A4m -O128m",
    "QUARTO_DENO_V8_OPTIONS": "--min-semi-space-size=64,--initial-old-space-size=512,"
    "--liftoff-only",
}
# The pages move into the project in this step, so that Quarto never reads one half written.
_AWAIT_PAGES = "import shutil; input(); shutil.copytree('_pages', '.', dirs_exist_ok=True)"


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
    if isinstance(study, Results):
        results = copy(study)
    else:
        results = Results(study, jobs=jobs, cache=cache, progress=progress, scheduler=scheduler)
    documents = [kind for kind in formats if kind != "html"]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="distractors-"))).resolve()
        if not results.cache.folder:  # the kernels read the results from a cache
            results.cache = Cache(scratch / "cache")
        pool = stack.enter_context(ThreadPoolExecutor(results.running.jobs))
        pages: Future[Files] = Future()
        stack.callback(pages.cancel)  # after an error, no Quarto is left waiting for them
        render = partial(_render, quarto, scratch, documents, pages)
        # The site takes longest. It only refers to the figures, so it need not wait for them.
        renders = [pool.submit(render, "html", {})] if "html" in formats else []
        drawn = prepare(Book(results), PROJECT, progress, pages.set_result)
        renders += [pool.submit(render, kind, drawn) for kind in documents]
        made: Contents = {}
        for each in renders:
            made |= each.result()
        folder.write(drawn | made)
    return Path(out) / OUTPUTS[formats[0]]


def _find_quarto() -> str:
    quarto, has = shutil.which("quarto"), ""
    if quarto:
        said = run([quarto, "--version"], stdout=PIPE, stderr=STDOUT, errors="replace").stdout
        found = re.match(r"\s*(\d+)\.(\d+)", said)
        if found and tuple(map(int, found.groups())) >= OLDEST_QUARTO:
            return quarto
        has = f", but `{quarto} --version` says {said.strip()[-300:]}"
    raise InputError(
        f"A report needs Quarto 1.9 or later on the PATH{has}. Get it from "
        "https://quarto.org/docs/get-started/ or with `conda install -c conda-forge quarto`, "
        "and activate its environment. `distractors rank` works without it."
    )


def _render(
    quarto: str, scratch: Path, documents: list[str], pages: Future[Files], kind: str, drawn: Files
) -> dict[str, Path]:
    """One format's files. Quarto starts up at once, and then waits for the `pages`."""
    copy_project(project := scratch / kind)
    write_files(project / SITE_FILES, drawn)
    # The steps around the render run in this process, and Quarto's own only waits for them.
    configuration = yaml.safe_load((project / "_quarto.yml").read_bytes())
    configuration["project"]["pre-render"] = f'"{sys.executable}" -S -c "{_AWAIT_PAGES}"'
    del configuration["project"]["post-render"]
    configuration["book"]["downloads"] = documents
    write_files(
        project,
        {
            "_quarto.yml": yaml.safe_dump(configuration, sort_keys=False),
            "_jupyter/kernels/python3/kernel.json": json.dumps(KERNEL),
        },
    )
    variables = {
        **TUNING,
        **os.environ,
        **spare_cache_for("quarto", project / "_cache"),
        "NO_COLOR": "1",
        "QUARTO_PYTHON": sys.executable,
        "JUPYTER_PATH": str(project / "_jupyter"),
    }
    command = [quarto, "render", "--to", kind.replace("pdf", "typst")]
    with Popen(command, cwd=project, env=variables, stdin=PIPE, stdout=PIPE, stderr=STDOUT) as job:
        write_files(project / "_pages", pages.result())
        said = job.communicate(b"\n")[0].decode(errors="replace")
    if unknown := re.findall(r"resolve crossref (@[\w-]+)|citation (\S+) not found", said):
        names = sorted({label or f"@{citation}" for label, citation in unknown})
        raise InputError(f"A chapter refers to {', '.join(names)}, which nothing defines.")
    made = project / "_site" / OUTPUTS[kind]
    if job.returncode or not made.is_file():
        raise InputError(
            f"Quarto did not make {made.name}, and earlier output is as it was. It said:\n"
            f"{said[-2500:]}"
        )
    if kind != "html":
        return files_under(project / SITE_FILES) | {made.name: made}
    finish(project, made.parent)
    return files_under(made.parent)
