"""`distractors score` and `distractors calibrate`."""

import typer

import analysis
from analysis.cli.request import Request, analysing, describe
from analysis.output import OutputFolder, csv_text


@analysing
def score(request: Request) -> None:
    """Write scores.csv, which names students and is not for publishing, and credit.csv."""
    from analysis.learning.calibration import calibration_of, match
    from analysis.learning.scores import score_matched
    from analysis.ranking.rank import ENOUGH_TO_ORDER

    folder = OutputFolder(request.out, "score", ["scores.csv", "credit.csv"])
    describe(study := request.study(against_calibration=True))
    saved, synthetic = study.settings.calibration, study.settings.synthetic
    matched = match(
        study, analysis.Calibration.load(saved) if saved else calibration_of(analysis.fit(study))
    )
    tables = {
        "scores.csv": score_matched(matched),
        "credit.csv": analysis.credit_table(matched.calibration),
    }
    folder.write({name: csv_text(table, synthetic) for name, table in tables.items()})
    for item, option, problem in matched.mismatches.to_numpy():
        typer.echo(f"Item {item}{f', option {option}' if option else ''}: {problem}.")
    if matched.calibration.respondents < ENOUGH_TO_ORDER:
        typer.echo(
            "So few students fix the model poorly. Prefer number_correct, or give a --calibration."
        )
    typer.echo(f"Wrote {request.out / 'scores.csv'}. Keep it private.")


@analysing
def calibrate(request: Request) -> None:
    """Save the fit and its ranking as calibration.json, for scoring other classes."""
    folder = OutputFolder(request.out, "calibrate", ["calibration.json"])
    describe(study := request.study())
    folder.write(
        {"calibration.json": analysis.calibrate(analysis.rank(study, **request.running())).text()}
    )
    typer.echo(f"Wrote {request.out / 'calibration.json'}. It holds no individual data.")
