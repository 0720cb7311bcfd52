"""`distractors rank`."""

import json

import typer

import analysis
from analysis.cli.request import Request, analysing, describe
from analysis.output import OutputFolder, csv_text


@analysing
def rank(request: Request) -> None:
    """Print the ranking, and write options.csv, pairs.csv and fit.json."""
    from analysis.cli.cautions import warn

    folder = OutputFolder(request.out, "rank", ["options.csv", "pairs.csv", "fit.json"])
    results = analysis.Results(request.study(), **request.running())
    describe(results.study)
    ranking, settings = results.ranking, results.settings
    folder.write(
        {
            "options.csv": csv_text(ranking.options, settings.synthetic),
            "pairs.csv": csv_text(ranking.pairs, settings.synthetic),
            "fit.json": json.dumps(ranking.summary(), indent=1) + "\n",
        }
    )
    typer.echo("What the data support. A better wrong answer is one that abler students prefer.")
    for item, paper, supported in ranking.table().to_numpy():
        typer.echo(f"{item}: {supported}")
        if settings.published and results.modelled:
            typer.echo(f"  paper's rule: {paper}")
    if failed := ranking.replicates.failed:
        typer.echo(f"\nRefits that did not converge, and are left out: {failed}.")
    warn(results.study, results.fit)
