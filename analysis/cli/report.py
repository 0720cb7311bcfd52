"""`distractors report`."""

import typer

import analysis
from analysis.cli.request import Request, analysing, describe


@analysing
def report(request: Request) -> None:
    """Write the report as a site (index.html) and a PDF (report.pdf). Needs Quarto."""
    describe(study := request.study(against_calibration=True))
    typer.echo(f"Open {analysis.write_report(study, request.out, **request.running())}")
