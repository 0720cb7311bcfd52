"""The arguments that the commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import analysis
from analysis.study import Study, load_study, read_settings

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
    classroom: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of classes, schools or centres.")
    ] = None
    criterion: Annotated[
        str | None, Option(metavar="COLUMN", help="An outside measure, such as a course grade.")
    ] = None
    text: Annotated[
        Path | None, Option(help="A file with the columns item, option, text and label.")
    ] = None
    estimation: Annotated[
        str | None, Option(metavar="two-stage|joint", help="How the model is fitted.")
    ] = None
    calibration: Annotated[
        Path | None, Option(help="A saved calibration, for score, modules and report.")
    ] = None
    replicates: Annotated[int | None, Option(help="How many refits.")] = None
    seed: Annotated[int | None, Option(help="The seed of every random draw.")] = None
    penalty: Annotated[float | None, Option(help="Its strength; 1 is a prior of SD 3.")] = None
    nodes: Annotated[int | None, Option(help="Nodes of the ability grid.")] = None
    jobs: Annotated[int | None, Option(min=1, help="Cores to use; all by default.")] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor keep results.")] = False
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Refit on the workers of this Dask scheduler.")
    ] = None

    def study(self, against_calibration: bool = False, **overrides: Any) -> Study:
        """`overrides` are the settings that a command has flags of its own for."""
        sections: dict[str, dict[str, Any]] = {
            "group": {"column": self.group, "reference": self.reference},
            "model": {"penalty": self.penalty, "nodes": self.nodes, "estimation": self.estimation},
            "resampling": {"replicates": self.replicates, "seed": self.seed},
        }
        given: dict[str, Any] = {
            name: _given(section) for name, section in sections.items() if _given(section)
        }
        plain = ("calibration", "classroom", "criterion", "text")
        given |= _given({name: getattr(self, name) for name in plain} | overrides)
        stated = read_settings(self.source).group if self.group else None
        if stated and stated.column != self.group:  # its reference belongs to the other column
            given["group"]["reference"] = self.reference
        settings, missing = read_settings(self.source, **given), self.missing or ()
        if not (against_calibration and settings.calibration):
            return load_study(self.source, self.key, missing=missing, **given)
        own_key = self.key or settings.key or settings.columns.key
        key = self.key if own_key else analysis.Calibration.load(settings.calibration).key()
        return load_study(self.source, key, keep_constant_items=True, missing=missing, **given)

    def results(self, against_calibration: bool = False, **overrides: Any) -> "analysis.Results":
        return analysis.Results(self.study(against_calibration, **overrides), **self.running())

    def running(self) -> dict[str, Any]:
        return {"jobs": self.jobs, "cache": not self.no_cache, "scheduler": self.scheduler}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def analysing(command: Callable[[Any], None]) -> None:
    """Register a command that takes the fields of its argument, a `Request`, as its own."""
    kind = command.__annotations__["request"]

    def run(**arguments: Any) -> None:
        command(kind(**arguments))

    run.__signature__ = inspect.signature(kind)  # type: ignore[attr-defined]
    run.__annotations__ = {field.name: field.type for field in fields(kind)}
    app.command(command.__name__, help=command.__doc__)(run)


def describe(study: Study) -> None:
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
