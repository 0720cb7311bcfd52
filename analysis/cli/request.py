"""The arguments that the commands share."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import analysis
from analysis.errors import InputError
from analysis.study import read_settings

app = typer.Typer(
    help="Rank the wrong answers of a multiple-choice test.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback must not print variables that hold students' rows
    rich_markup_mode=None,
)

REFITTING = {"replicates", "scheduler"}  # flags that only a command with refits uses


@dataclass(frozen=True)
class Request:
    """The arguments that the analysing commands share. A flag overrides the study file."""

    source: Annotated[
        Path, Argument(metavar="INPUT", help="A study.yml, a file of responses or an archive.")
    ]
    out: Annotated[Path, Option(help="The folder to write to.")]
    key: Annotated[Path | None, Option(help="A file with the columns item and key.")] = None
    missing: Annotated[
        list[str] | None, Option(metavar="CODE", help="A code for a blank; may be repeated.")
    ] = None
    id: Annotated[str | None, Option(metavar="COLUMN", help="The column that names a student.")] = (
        None
    )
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
        Path | None, Option(help="A saved calibration, to score by and compare with.")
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

    def reading(self, **overrides: Any) -> dict[str, Any]:
        """The arguments of `open_study`. `overrides` are the settings of a command's own flags."""
        sections: dict[str, dict[str, Any]] = {
            "group": {"column": self.group, "reference": self.reference},
            "model": {"penalty": self.penalty, "nodes": self.nodes, "estimation": self.estimation},
            "resampling": {"replicates": self.replicates, "seed": self.seed},
        }
        given: dict[str, Any] = {
            name: _given(section) for name, section in sections.items() if _given(section)
        }
        plain = ("id", "calibration", "classroom", "criterion", "text")
        given |= _given({name: getattr(self, name) for name in plain} | overrides)
        stated = read_settings(self.source).group if self.group else None
        if stated and stated.column != self.group:  # its reference belongs to the other column
            given["group"]["reference"] = self.reference
        return given | {"source": self.source, "key": self.key, "missing": self.missing or ()}

    def results(self, private: bool = False, **overrides: Any) -> "analysis.Results":
        """It first says what was read. Only a `private` command takes a study below the floor."""
        from analysis.results.origin import open_study

        if self.source.is_dir():
            self.refuse_settings(**overrides)
        source = self.source if self.source.is_dir() else open_study(**self.reading(**overrides))
        results = analysis.Results(source, progress=True, **self.running())
        describe(results, private)
        return results

    def refuse_settings(self, **overrides: Any) -> None:
        """Saved results hold no responses, so no flag can change how those are read or fitted."""
        flags = _given(
            {field.name: getattr(self, field.name) for field in fields(Request)} | overrides
        )
        if unused := flags.keys() - {"source", "out", "jobs", "no_cache"}:
            flag = min(unused).removeprefix("compare_")
            raise InputError(f"--{flag} applies to responses, and {self.source} holds none.")

    def running(self) -> dict[str, Any]:
        return {"jobs": self.jobs, "cache": not self.no_cache, "scheduler": self.scheduler}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def analysing(unused: Collection[str] = ()) -> Callable[[Callable[[Any], None]], None]:
    """Register a command that takes the fields of its argument, a `Request`, as its own.

    It has no flags for the `unused` ones, so those are refused.
    """

    def register(command: Callable[[Any], None]) -> None:
        kind = command.__annotations__["request"]

        def run(**arguments: Any) -> None:
            command(kind(**arguments))

        used = [
            one for one in inspect.signature(kind).parameters.values() if one.name not in unused
        ]
        run.__signature__ = inspect.Signature(used)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in used}
        app.command(command.__name__, help=command.__doc__)(run)

    return register


def describe(results: "analysis.Results", private: bool) -> None:
    """Raise any doubt of the test or its keys, and then say what was read, dropped and decided."""
    study = results.adjustments.study if private else results
    cleaning = study.cleaning
    lines = [f"Warning: {results.measures_nothing}"] * bool(results.measures_nothing)
    lines += [
        f"Check the key of {row.item}: could {row.likelier} be right, and not {row.key}? If so, "
        f"put `rescore: {{{row.item}: {row.likelier}}}` in the study."
        for row in results.doubtful_keys.itertuples()
    ]
    lines += [
        f"Kept {results.sets:,} of {cleaning.read:,} response sets, and {len(study.items)} items."
    ]
    lines += ["The responses are synthetic."] * study.settings.synthetic
    typer.echo("\n".join([*lines, *cleaning.left_out, *cleaning.notes, ""]))


def warn(results: "analysis.Results") -> None:
    """Say what casts doubt on a command's result."""
    if results.shareable and len(texts := results.cautions["text"]):
        typer.echo("".join(f"\nWarning: {text}" for text in texts))
