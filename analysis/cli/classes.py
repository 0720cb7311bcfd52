"""`distractors classes`."""

from typer import echo

from analysis.cli.request import Request, analysing
from analysis.output import OutputFolder


@analysing(unused={"criterion"})
def classes(request: Request) -> None:
    """Write a private page for each class's teacher: what to reteach, its gain and each item."""
    from analysis.report.class_page import class_pages

    folder = OutputFolder(request.out, "classes")
    results = request.results(private=True)
    folder.write(pages := class_pages(results))
    labels = results.classes.study.classes
    if labels is not None and (unplaced := labels.isna().sum()):
        echo(f"Response sets in no class, and so on no page: {unplaced:,}.")
    echo(f"Pages written to {request.out}: {len(pages):,}. Give each to its own teacher only.")
