"""`distractors score` and `distractors calibrate`."""

import typer

import analysis
from analysis.cli.request import Request, analysing, describe
from analysis.core.hidden_wording import withhold_one_offs
from analysis.output import OutputFolder, csv_text
from analysis.study.data import ENOUGH_TO_ORDER


@analysing
def score(request: Request) -> None:
    """Write scores.csv, which names students and is private, credit.csv and criterion.csv."""
    from analysis.cli.cautions import warn
    from analysis.learning.scores import own_calibration, score_matched
    from analysis.models.calibration import match

    folder = OutputFolder(request.out, "score", ["scores.csv", "credit.csv", "criterion.csv"])
    # Results begins by withholding what may not be shared. Scores are private, and need it all.
    study, nested = request.study(against_calibration=True), None
    describe(withhold_one_offs(study))
    if saved := study.settings.calibration:
        matched = match(study, saved)
    else:
        nested = analysis.fit(study := withhold_one_offs(study))
        matched = match(study, own_calibration(nested))
    calibration = matched.calibration
    tables = {
        "scores.csv": score_matched(study, matched),
        "credit.csv": analysis.credit_table(calibration),
    }
    if study.criterion is not None:
        tables["criterion.csv"] = analysis.criterion_validity(study, calibration).correlations
    folder.write(
        {name: csv_text(table, study.settings.synthetic) for name, table in tables.items()}
    )
    if len(matched.mismatches):
        typer.echo(matched.mismatches.to_string(index=False))
    _say_weight(calibration.weight)
    if nested and study.student_count < ENOUGH_TO_ORDER:
        typer.echo("With so few students, prefer number_correct, or give a --calibration.")
    typer.echo(f"Wrote {request.out / 'scores.csv'}. Keep it private.")
    warn(study, nested)


@analysing
def calibrate(request: Request) -> None:
    """Save the fit and its ranking as calibration.json, for scoring other classes."""
    from analysis.cli.cautions import warn

    folder = OutputFolder(request.out, "calibrate", ["calibration.json"])
    results = request.results()
    describe(results.study)
    calibration = results.own_calibration
    folder.write({"calibration.json": calibration.text()})
    _say_weight(calibration.weight)
    typer.echo(f"Wrote {request.out / 'calibration.json'}. It holds no individual data.")
    warn(results.study, results.fit)


def _say_weight(weight: float) -> None:
    if weight:
        typer.echo(f"Which wrong answer was chosen counts with a weight of {weight:g}, out of 1.")
    else:
        typer.echo("Wrong answers earn no credit: nothing shows that it would improve the score.")
