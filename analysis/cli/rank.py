"""`distractors rank`."""

import json

from typer import echo

from analysis.cli.request import Request, analysing, warn
from analysis.output import OutputFolder


@analysing(unused={"reference", "criterion", "calibration"})
def rank(request: Request) -> None:
    """Print the ranking, and write options.csv, pairs.csv and fit.json."""
    folder = OutputFolder(request.out, "rank", ["options.csv", "pairs.csv", "fit.json"])
    results = request.results()
    order, summary = results.order, results.estimation
    folder.write_tables(
        {"options": order.options, "pairs": order.pairs},
        results.settings.synthetic,
        {"fit.json": json.dumps(summary, indent=1) + "\n"},
    )
    echo("What the data support. A better wrong answer is one that abler students prefer.")
    for item, paper, supported in order.table().to_numpy():
        echo(f"{item}: {supported}")
        if results.settings.published and results.modelled:
            echo(f"  paper's rule: {paper}")
    if failed := summary["failed_replicates"]:
        echo(f"\nRefits that did not converge, and are left out: {failed}.")
    warn(results)
