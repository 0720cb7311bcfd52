"""The `distractors` command."""

import inspect
import io
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import analysis
from analysis.errors import InputError
from analysis.output import OutputFolder, csv_text
from analysis.study import Study, load_study, read_settings, write_study_file

app = typer.Typer(
    help="Rank the wrong answers of a multiple-choice test.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback must not print variables that hold students' rows
    rich_markup_mode=None,
)


@dataclass(frozen=True)
class Request:
    """The arguments that the analysing commands share. A flag overrides the study file."""

    source: Annotated[Path, Argument(metavar="INPUT", help="A study.yml, or a file of responses.")]
    out: Annotated[Path, Option(help="The folder to write to.")]
    key: Annotated[Path | None, Option(help="A file with the columns item and key.")] = None
    missing: Annotated[
        list[str] | None, Option(metavar="CODE", help="A code for a blank; may be repeated.")
    ] = None
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of groups to compare.")
    ] = None
    reference: Annotated[
        str | None, Option(metavar="VALUE", help="The group that others are compared with.")
    ] = None
    calibration: Annotated[
        Path | None, Option(help="A saved calibration, for score and report.")
    ] = None
    replicates: Annotated[int | None, Option(help="How many refits.")] = None
    seed: Annotated[int | None, Option(help="The seed of every random draw.")] = None
    penalty: Annotated[float | None, Option(help="0 is plain maximum likelihood.")] = None
    nodes: Annotated[int | None, Option(help="Nodes of the ability grid.")] = None
    jobs: Annotated[int | None, Option(min=1, help="Cores to use; all by default.")] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor keep results.")] = False
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Refit on this Dask cluster.")
    ] = None

    def study(self, against_calibration: bool = False) -> Study:
        sections: dict[str, dict[str, Any]] = {
            "blanks": {"codes": self.missing or None},
            "group": {"column": self.group, "reference": self.reference},
            "model": {"penalty": self.penalty, "nodes": self.nodes},
            "resampling": {"replicates": self.replicates, "seed": self.seed},
        }
        given: dict[str, Any] = {
            name: _given(section) for name, section in sections.items() if _given(section)
        }
        given |= _given({"calibration": self.calibration})
        settings = read_settings(self.source, **given)
        if not (against_calibration and settings.calibration):
            return load_study(self.source, self.key, **given)
        own_key = self.key or settings.key or settings.columns.key
        key = self.key if own_key else analysis.Calibration.load(settings.calibration).key()
        return load_study(self.source, key, keep_constant_items=True, **given)

    def running(self) -> dict[str, Any]:
        return {"jobs": self.jobs, "cache": not self.no_cache, "scheduler": self.scheduler}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def analysing(command: Callable[[Request], None]) -> None:
    """Register a command that takes the fields of `Request` as its arguments."""

    def run(**arguments: Any) -> None:
        command(Request(**arguments))

    run.__signature__ = inspect.signature(Request)  # type: ignore[attr-defined]
    run.__annotations__ = {field.name: field.type for field in fields(Request)}
    app.command(command.__name__, help=command.__doc__)(run)


def _describe(study: Study) -> None:
    """Say what was read, dropped and decided, before any result."""
    from analysis.quality.screening import doubtful_keys

    cleaning = study.cleaning
    lines = [
        f"Kept {len(study):,} of {cleaning.read:,} response sets, and {len(study.items)} items."
    ]
    lines += ["The responses are synthetic."] * study.settings.synthetic
    lines += [f"Dropped {count:,}: {reason}." for reason, count in cleaning.dropped.items()]
    lines += [
        f"Answers with no option, {reason}: {count:,}."
        for reason, count in cleaning.unscored.items()
    ]
    lines += [f"Item {item} is set aside: {reason}." for item, reason in cleaning.set_aside.items()]
    lines += [
        f"Check the key of {row.item}: {row.likelier} looks likelier than {row.key}."
        for row in doubtful_keys(study).itertuples()
    ]
    typer.echo("\n".join([*lines, *cleaning.notes, ""]))


@analysing
def rank(request: Request) -> None:
    """Print the ranking, and write options.csv, pairs.csv and fit.json."""
    from analysis.ranking.rank import ENOUGH_TO_ORDER

    folder = OutputFolder(request.out, "rank", ["options.csv", "pairs.csv", "fit.json"])
    _describe(study := request.study())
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
    if not ranking.fit.converged or ranking.replicates.failed:
        typer.echo(
            f"\nThe fit converged: {ranking.fit.converged}. Refits that did not: "
            f"{ranking.replicates.failed}."
        )


@analysing
def report(request: Request) -> None:
    """Write the report as a site (index.html) and a PDF (report.pdf). Needs Quarto."""
    _describe(study := request.study(against_calibration=True))
    typer.echo(f"Open {analysis.write_report(study, request.out, **request.running())}")


@analysing
def fairness(request: Request) -> None:
    """Compare groups item by item in dif.csv, and write tables of fit and reliability."""
    folder = OutputFolder(request.out, "fairness", ["dif.csv"])
    _describe(study := request.study())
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


@analysing
def score(request: Request) -> None:
    """Write scores.csv, which names students and is not for publishing, and credit.csv."""
    from analysis.learning.calibration import calibration_of, match
    from analysis.learning.scores import score_matched
    from analysis.ranking.rank import ENOUGH_TO_ORDER

    folder = OutputFolder(request.out, "score", ["scores.csv", "credit.csv"])
    _describe(study := request.study(against_calibration=True))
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
    _describe(study := request.study())
    folder.write(
        {"calibration.json": analysis.calibrate(analysis.rank(study, **request.running())).text()}
    )
    typer.echo(f"Wrote {request.out / 'calibration.json'}. It holds no individual data.")


@app.command()
def init(
    responses: Annotated[Path, Argument(help="A file of responses.")],
    key: Annotated[Path | None, Option(help="A file with the columns item and key.")] = None,
    out: Annotated[
        Path | None, Option(help="The file to write; study.yml beside the responses by default.")
    ] = None,
) -> None:
    """Look at a file of responses, and write a commented study.yml to edit."""
    typer.echo(f"Wrote {write_study_file(responses, key, out)}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has "≥"
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
