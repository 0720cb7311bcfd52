"""What a `Job` runs. Like the commands, it starts from a study file."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from analysis import Results, rank, simulate, write_report
from analysis.app.summary import summary_html
from analysis.app.templating import macros
from analysis.display.quarto import write_files
from analysis.display.sheet import standalone
from analysis.output import OutputFolder
from analysis.report.class_page import class_pages
from analysis.report.manuscript import write_manuscript


def write_results(results: Results, out: Path) -> None:
    """The parts of the page, the quickest first, and the files that they link to."""

    def part(name: str, then: str, *facts: object) -> None:
        (html,) = standalone([getattr(macros("made"), name)(results, url, *facts)])
        (out / "next").write_text(html, "utf-8")
        (out / "next").replace(out / f"{name}.part")  # the page never sees half of one
        print(then)

    url = f"made/{out.parent.name}/{out.name}"
    print("Marking the answers")
    marks = OutputFolder(out / "private-marks", "score", [])
    marks.write_tables({"scores": results.scores}, results.settings.synthetic)
    part("marks", "Comparing the wrong answers")
    if results.shareable:
        part("ranking", "Checking the items")
        part("summary", "Writing each item's sheet", summary_html(results))
        (out / "sheets").mkdir()
        for number, item in enumerate(results.items, 1):
            results.sheet(item.name).save(out / f"sheets/{number}.html")
        part("sheets", "Writing the class pages")
    else:
        part("summary", "Writing the class pages", "")
    write_files(out / "private-class-pages", pages := class_pages(results))
    part("classes", "Finishing", pages)


MAKERS: dict[str, Callable[[Results, Path], object]] = {
    "results": write_results,
    "report": write_report,
    "word": partial(write_report, formats="docx"),
    "manuscript": write_manuscript,
    "archive": Results.archive,
}


def main() -> None:
    # While the user looks at what was read, this loads the estimator, or compiles it.
    rank(simulate(100, 4, resampling={"replicates": 20}), cache=False, progress=False)
    try:
        name, study, out = json.load(sys.stdin)
        print("Working")
        MAKERS[name](Results(study, progress=True), Path(out))
        if name != "results":
            shutil.make_archive(out, "zip", out)
    except Exception as error:
        sys.exit(f"\f{error}")
    os._exit(0)  # unloading the libraries would keep the user waiting


if __name__ == "__main__":
    main()
