"""After a render: add the downloads, and the study's title, to the site.

The title goes in last because Quarto would run any {{< shortcode >}} in it.
"""

import json
import os
import re
import shutil
from pathlib import Path

from analysis.report.text import html

# Browsers refuse modules from a folder on disk, and the pages need nothing that these do.
_MODULES = re.compile(r'<script src="[^"]*site_libs/[^"]*" type="module"></script>\n?')
_HOME = re.compile(r'href="(\.\.?/)"')  # on disk, that would list the folder


def finish(project: Path, site: Path) -> None:
    build = project / "_build"
    shutil.copytree(build / "site", site, dirs_exist_ok=True)
    (site / "figures").mkdir(exist_ok=True)
    for record in (build / "drawn").glob("*.json"):
        for name, *_ in json.loads(record.read_text()):
            for kind in ("svg", "pdf"):
                shutil.copy(project / "figures" / f"{name}.{kind}", site / "figures")

    cover = json.loads((build / "cover.json").read_text())
    values = {"STUDYTITLE": html(cover["title"]), "STUDYAUTHORS": html(", ".join(cover["authors"]))}
    for page in [*site.glob("*.html"), *site.glob("chapters/*.html")]:
        text = re.sub(
            "|".join(values), lambda found: values[found[0]], page.read_text(encoding="utf-8")
        )
        text = _HOME.sub(r'href="\1index.html"', text)
        page.write_text(_MODULES.sub("", text), encoding="utf-8")


if __name__ == "__main__":
    finish(Path(), Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
