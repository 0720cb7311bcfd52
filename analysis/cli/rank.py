"""`distractors rank`."""

import json

import typer

from analysis.cli.request import Request, analysing, describe
from analysis.output import OutputFolder, csv_text


@analysing
def rank(request: Request) -> None:
    """Print the ranking, and write options.csv, pairs.csv and fit.json."""
    from analysis.cli.cautions import cautions

    folder = OutputFolder(request.out, "rank", ["options.csv", "pairs.csv", "fit.json"])
    results = request.results()
    describe(results.study)
    order, summary, settings = results.order, results.estimation, results.settings
    folder.write(
        {
            "options.csv": csv_text(order.options, settings.synthetic),
            "pairs.csv": csv_text(order.pairs, settings.synthetic),
            "fit.json": json.dumps(summary, indent=1) + "\n",
        }
    )
    typer.echo("What the data support. A better wrong answer is one that abler students prefer.")
    for item, paper, supported in order.table().to_numpy():
        typer.echo(f"{item}: {supported}")
        if settings.published and results.modelled:
            typer.echo(f"  paper's rule: {paper}")
    if failed := summary["failed_replicates"]:
        typer.echo(f"\nRefits that did not converge, and are left out: {failed}.")
    # Kept with the results, so that a second run fits nothing.
    typer.echo(
        results.cache.get("cautions", lambda: cautions(results.study, results.fit)), nl=False
    )
