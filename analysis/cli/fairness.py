"""`distractors fairness`."""

import typer

import analysis
from analysis.cli.request import Request, analysing, describe
from analysis.core.hidden_wording import publishable
from analysis.output import OutputFolder, csv_text


@analysing
def fairness(request: Request) -> None:
    """Compare groups item by item in dif.csv, and write tables of fit and reliability."""
    from analysis.cli.cautions import named, warn
    from analysis.quality import blank_table
    from analysis.quality.groups import FEWEST_TO_COMPARE

    folder = OutputFolder(request.out, "fairness", ["dif.csv"])
    describe(study := publishable(request.study()))
    found, consistency = analysis.fairness(study), analysis.reliability(study)
    checks = analysis.model_fit(nested := analysis.fit(study), analysis.fit(study, "2pl"))
    tables = {
        "dif": found.dif,
        "distractor-dif": found.distractors,
        "difficulties": found.difficulties,
        "removed": found.removed,
        "gaps": found.gaps,
        "blanks": blank_table(study),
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
    items, untested = len(study.items), found.untested
    if len(flagged):
        typer.echo(flagged.round(2).to_string(index=False))
    elif len(untested) < items:
        tested = f"Of the {items - len(untested)} that could be tested, no" if untested else "No"
        typer.echo(f"{tested} item is flagged as unfair.")
    if untested:
        which = "No item could" if len(untested) == items else f"{named(untested)} could not"
        typer.echo(
            f"{which} be tested: that takes {FEWEST_TO_COMPARE} students of each group who "
            "answered it, some at equal scores and not all alike."
        )
    gaps = found.dif[~found.dif["tested"] & ~found.dif["item"].isin(untested)]
    if len(gaps):
        typer.echo(f"Not every comparison could be made for {named(gaps['item'])}.")
    if drawing := named(found.distractors.loc[found.distractors["flagged"], "item"]):
        typer.echo(f"Groups of equal score choose different wrong answers in {drawing}.")
    warn(study, nested)
