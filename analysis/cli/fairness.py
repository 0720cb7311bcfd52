"""`distractors fairness`."""

from typer import echo

import analysis
from analysis.cli.request import REFITTING, Request, analysing, warn
from analysis.output import OutputFolder


@analysing(unused={"criterion", "calibration", *REFITTING})
def fairness(request: Request) -> None:
    """Compare groups item by item in dif.csv, and write tables of fit and reliability."""
    from analysis.quality.groups import FEWEST_TO_COMPARE
    from analysis.results.cautions import named

    folder = OutputFolder(request.out, "fairness", ["dif.csv"])
    results = request.results()
    # Where there is no result, asking for one directly raises an error that says why.
    found = results.fairness or analysis.fairness(results.study)
    consistency, checks = results.reliability, results.fit_checks
    tables = {
        "dif": found.dif,
        "distractor-dif": found.distractors,
        "difficulties": found.difficulties,
        "removed": found.removed,
        "gaps": found.gaps,
        "blanks": results.blanks,
        "alpha": consistency.alpha,
        "classical": consistency.items,
        "correlations": consistency.correlations,
        "models": checks.models,
        "item-fit": checks.parameters.merge(checks.key_fit),
        "distractor-fit": checks.distractor_fit,
        "grouped-fit": checks.grouped,
        "q3": checks.q3,
    }
    folder.write_tables(tables, results.settings.synthetic)
    tests = found.dif
    flagged = tests.loc[
        tests["flagged"], ["item", "wave", "focal", "delta_mh", "ets_class", "favours"]
    ]
    if len(flagged):
        echo(flagged.round(2).to_string(index=False))
    elif found.share_tested:
        echo("No item that could be tested is flagged as unfair.")
    else:
        echo("No item could be tested.")
    if untested := named(tests.loc[~tests["tested"], "item"]):
        echo(
            f"Not every comparison could be made for {untested}. One takes {FEWEST_TO_COMPARE} "
            "students of each group who answered the item, some at equal scores and not all alike."
        )
    if drawing := named(found.unfair_distractors):
        echo(f"Groups of equal score choose different wrong answers in {drawing}.")
    warn(results)
