"""`distractors score` and `distractors calibrate`."""

from typer import echo

from analysis.cli.request import Request, analysing, warn
from analysis.output import OutputFolder


@analysing(unused={"reference"})
def score(request: Request) -> None:
    """Write scores.csv, which names students and is private, credit.csv and criterion.csv."""
    folder = OutputFolder(request.out, "score", ["scores.csv", "credit.csv", "criterion.csv"])
    results = request.results(private=True)
    tables = {"scores": results.scores, "credit": results.marking.credit}
    if results.shareable and results.criterion:
        tables["criterion"] = results.criterion.correlations
    folder.write_tables(tables, results.settings.synthetic)
    if len(mismatches := results.marking.mismatches):
        echo(mismatches.to_string(index=False))
    _say_weight(results.scored_by.weight)
    if not (results.modelled or results.settings.calibration):
        echo("With so few students, prefer number_correct, or give a --calibration.")
    echo(f"Wrote {request.out / 'scores.csv'}. Keep it private.")
    warn(results)


@analysing(unused={"reference", "criterion", "calibration"})
def calibrate(request: Request) -> None:
    """Save the fit and its ranking as calibration.json, for scoring other classes."""
    folder = OutputFolder(request.out, "calibrate", ["calibration.json"])
    results = request.results()
    folder.write({"calibration.json": results.own_calibration.text()})
    _say_weight(results.own_calibration.weight)
    echo(f"Wrote {request.out / 'calibration.json'}. It holds no individual data.")
    warn(results)


def _say_weight(weight: float) -> None:
    if weight:
        echo(f"Which wrong answer was chosen counts with a weight of {weight:g}, out of 1.")
    else:
        echo("Wrong answers earn no credit: nothing shows that it would improve the score.")
