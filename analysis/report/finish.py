"""After a render: add the downloads, and the study's title, to the site.

The title goes in last because Quarto would run any {{< shortcode >}} in it.
"""

import json
import os
import re
import shutil
from html import escape
from pathlib import Path

# Browsers refuse modules from a folder on disk, and the pages need nothing that these do.
_MODULES = re.compile(r'<script src="[^"]*site_libs/[^"]*" type="module"></script>\n?')
_HOME = re.compile(r'href="((?:\.\.?/)+)"')  # on disk, that would list the folder


def finish(project: Path, site: Path) -> None:
    build = project / "_build"
    written = json.loads((build / "written.json").read_bytes())
    shown = [name for name in written if name.startswith(("_build/site/", "figures/"))]
    for name in [*shown, "chapters/theme/explorer.js"]:
        target = site / name.removeprefix("_build/site/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project / name, target)

    cover = json.loads((build / "cover.json").read_text())
    values = {
        "STUDYTITLE": escape(cover["title"]),
        "STUDYAUTHORS": escape(", ".join(cover["authors"])),
    }
    for page in [*site.glob("*.html"), *site.glob("chapters/**/*.html")]:
        text = re.sub(
            "|".join(values), lambda found: values[found[0]], page.read_text(encoding="utf-8")
        )
        text = _HOME.sub(r'href="\1index.html"', text)
        page.write_text(_MODULES.sub("", text), encoding="utf-8")


if __name__ == "__main__":
    finish(Path(), Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
