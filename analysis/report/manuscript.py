"""Start a researcher's article: plain Quarto, which from then on is their own."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis.display.text import markdown
from analysis.output import OutputFolder
from analysis.paths import PROJECT, Contents, files_under
from analysis.report.own import read
from analysis.report.template import Language, Markdown, tidy
from analysis.results import Results
from analysis.results.origin import remember

ARCHIVE = "results"  # the folder of a manuscript's results
DOCUMENTS = "supplement.qmd", "paper.qmd"  # the last to be written marks a finished folder
PROJECT_FILES = {
    "_quarto.yml": "project:\n  render: [paper.qmd, supplement.qmd]\n",
    # Quarto reads this only in a project.
    "_environment": "# Use this environment's Python, even if you have another kernel called "
    "python3.\nJUPYTER_PREFER_ENV_PATH=1\n",
}


def write_manuscript(found: Results, out: Path, reading: dict[str, Any] | None = None) -> Path:
    """Write the article, its supplement, their references and an archive of the results: all or
    none of them. Nothing of the user's is ever overwritten.

    With `reading`, the arguments of `open_study`, a render on this machine follows that study.
    """
    design, own = found.report.paper.design(), found.settings.bibliography
    language = Language(found.names)
    language.filters["yaml"] = _in_header
    files: Contents = {"references.bib": PROJECT / "chapters/references.bib"}
    files |= {f"own{own.suffix}": read(own)} if own else {}
    values = design | {
        "settings": found.settings,
        "sources": Markdown(json.dumps([*files])),
        "token": reading and remember(out / ARCHIVE, reading),
        "described": Markdown("".join(f"    {name}={design[name]!r},\n" for name in design)),
    }
    with TemporaryDirectory() as scratch:
        found.archive(Path(scratch, ARCHIVE))
        files |= {**files_under(Path(scratch)), **PROJECT_FILES}
        files |= {
            name: tidy(language.get_template(f"_{name}").render(values)) for name in DOCUMENTS
        }
        OutputFolder(out, "manuscript").write(files)
    return out / "paper.qmd"


def _in_header(text: str) -> Markdown:
    """Quoted for YAML, with everyday punctuation left bare so that it is easy to edit."""
    escaped = re.sub(r"\\(.)", lambda mark: mark[mark[1] in ",;:?!()'/"], markdown(text))
    # Quarto runs a shortcode in a header even if it is escaped, but not if word joiners split it.
    split = re.sub(r"\\[{}]", r"&#x2060;\g<0>&#x2060;", escaped)
    return Markdown(json.dumps(split, ensure_ascii=False))
