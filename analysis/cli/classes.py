"""`distractors classes`."""

import typer

import analysis
from analysis.cli.request import Request, analysing
from analysis.output import OutputFolder


@analysing(unused={"criterion"})
def classes(request: Request) -> None:
    """Write a private page for each class's teacher: what to reteach, its gain and each item."""
    from analysis.report.class_page import class_pages

    folder = OutputFolder(request.out, "classes", [])
    study = request.results(private=True)._read
    saved = study.settings.calibration
    calibration = analysis.Calibration.load(saved) if saved else None
    folder.write(pages := class_pages(study, calibration))
    if study.classes is not None and (unplaced := study.classes.isna().sum()):
        typer.echo(f"Response sets in no class, and so on no page: {unplaced:,}.")
    typer.echo(
        f"Pages written to {request.out}: {len(pages):,}. Give each to its own teacher only."
    )
