"""`distractors fairness`."""

import typer

import analysis
from analysis.cli.request import Request, analysing, describe
from analysis.output import OutputFolder, csv_text


@analysing
def fairness(request: Request) -> None:
    """Compare groups item by item in dif.csv, and write tables of fit and reliability."""
    folder = OutputFolder(request.out, "fairness", ["dif.csv"])
    describe(study := request.study())
    found, consistency = analysis.fairness(study), analysis.reliability(study)
    checks = analysis.model_fit(analysis.fit(study), analysis.fit(study, "2pl"))
    tables = {
        "dif": found.dif,
        "distractor-dif": found.distractors,
        "difficulties": found.difficulties,
        "removed": found.removed,
        "gaps": found.gaps,
        "alpha": consistency.alpha,
        "classical": consistency.items,
        "correlations": consistency.correlations,
        "models": checks.models,
        "item-fit": checks.parameters.merge(checks.key_fit),
        "distractor-fit": checks.distractor_fit,
        "grouped-fit": checks.grouped,
        "q3": checks.q3,
    }
    synthetic = study.settings.synthetic
    folder.write(
        {f"{name}.csv": csv_text(table, synthetic) for name, table in tables.items() if len(table)}
    )
    flagged = found.dif.loc[
        found.dif["flagged"], ["item", "wave", "focal", "delta_mh", "ets_class", "favours"]
    ]
    typer.echo(
        flagged.round(2).to_string(index=False) if len(flagged) else "No item is flagged as unfair."
    )
