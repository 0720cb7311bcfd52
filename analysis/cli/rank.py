"""`distractors rank`."""

import json

import typer

import analysis
from analysis.cli.cautions import warn
from analysis.cli.request import Request, analysing, describe
from analysis.core.hidden_wording import publishable
from analysis.output import OutputFolder, csv_text


@analysing
def rank(request: Request) -> None:
    """Print the ranking, and write options.csv, pairs.csv and fit.json."""
    from analysis.study.data import ENOUGH_TO_ORDER

    folder = OutputFolder(request.out, "rank", ["options.csv", "pairs.csv", "fit.json"])
    describe(study := publishable(request.study()))
    ranking, synthetic = analysis.rank(study, **request.running()), study.settings.synthetic
    folder.write(
        {
            "options.csv": csv_text(ranking.options, synthetic),
            "pairs.csv": csv_text(ranking.pairs, synthetic),
            "fit.json": json.dumps(ranking.summary(), indent=1) + "\n",
        }
    )
    enough = len(set(study.students)) >= ENOUGH_TO_ORDER
    if not enough:
        typer.echo(
            f"With fewer than {ENOUGH_TO_ORDER} students the order of the slopes is mostly "
            "chance, and is not printed.\n"
        )
    for item, paper, supported in ranking.table().to_numpy():
        typer.echo(
            f"{item}\n" + f"  paper's rule: {paper}\n" * enough + f"  supported:    {supported}"
        )
    if ranking.replicates.failed:
        typer.echo(
            f"\nRefits that did not converge, and are left out: {ranking.replicates.failed}."
        )
    warn(study, ranking.fit)
