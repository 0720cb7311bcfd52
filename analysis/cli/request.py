"""The arguments that the commands share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer import Argument, Option, echo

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


class Flag(NamedTuple):
    """A flag that says how responses are read or fitted, and so overrides the study file."""

    metavar: str
    help: str
    section: str = ""  # of the study file, where its setting is in one
    kind: type = str  # the settings check numbers themselves


FLAGS = {
    "key": Flag("FILE", "A file with the columns item and key.", kind=Path),
    "missing": Flag("CODE", "A code for a blank; may be repeated.", kind=list[str]),
    "id": Flag("COLUMN", "The column that names a student."),
    "group": Flag("COLUMN", "The column of groups to compare."),  # applied before its reference
    "reference": Flag("VALUE", "The group that others are compared with.", "group"),
    "classroom": Flag("COLUMN", "The column of classes, schools or centres."),
    "criterion": Flag("COLUMN", "An outside measure, such as a course grade."),
    "text": Flag("FILE", "A file with the columns item, option, text and label.", kind=Path),
    "calibration": Flag("FILE", "A saved calibration, to score by and compare with.", kind=Path),
    "estimation": Flag("two-stage|joint", "How the model is fitted.", "model"),
    "penalty": Flag("NUMBER", "Its strength; 1 is a prior of SD 3.", "model"),
    "nodes": Flag("N", "Nodes of the ability grid.", "model"),
    "replicates": Flag("N", "How many refits.", "resampling"),
    "seed": Flag("N", "The seed of every random draw.", "resampling"),
}


@dataclass(frozen=True)
class Request:
    """The arguments that the analysing commands share."""

    flags: dict[str, Any]  # those of `FLAGS` that were given
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A study.yml, a file of responses or an archive.")
    ]
    out: Annotated[Path, Option(help="The folder to write to.")]
    jobs: Annotated[int | None, Option(min=1, help="Cores to use; all by default.")] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor keep results.")] = False
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Refit on the workers of this Dask scheduler.")
    ] = None

    def reading(self, **overrides: Any) -> dict[str, Any]:
        """The arguments of `open_study`. `overrides` are the settings of a command's own flags."""
        given: dict = _given(overrides) | {"source": self.source}
        for name, value in self.flags.items():
            if name == "group":
                stated = read_settings(self.source).group
                given["group"] = {"column": value}
                if stated and stated.column != value:  # its reference belongs to the other column
                    given["group"]["reference"] = None
            elif section := FLAGS[name].section:
                given.setdefault(section, {})[name] = value
            else:
                given[name] = value
        return given

    def results(self, private: bool = False, **overrides: Any) -> "analysis.Results":
        """It first says what was read. Only a `private` command takes a study below the floor."""
        from analysis.results.origin import open_study

        source: Any = self.source
        if source.is_dir():
            self.refuse_settings(**overrides)
        else:
            source = open_study(**self.reading(**overrides))
        results = analysis.Results(source, progress=True, **self.running())
        describe(results, private)
        return results

    def refuse_settings(self, **overrides: Any) -> None:
        """Saved results hold no responses, so no flag can change how those are read or fitted."""
        if unused := _given(self.flags | overrides | {"scheduler": self.scheduler}):
            flag = min(unused).removeprefix("compare_")
            raise InputError(f"--{flag} applies to responses, and {self.source} holds none.")

    def running(self) -> dict[str, Any]:
        return {"jobs": self.jobs, "cache": not self.no_cache, "scheduler": self.scheduler}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def analysing(unused: Collection[str] = ()) -> Callable[[Callable[[Any], None]], None]:
    """Register a command that takes `FLAGS` and the other fields of its argument, a `Request`.

    It has no flags for the `unused` ones, so those are refused.
    """

    def register(command: Callable[[Any], None]) -> None:
        kind = command.__annotations__["request"]

        def run(**arguments: Any) -> None:
            flags = _given({name: arguments.pop(name, None) for name in FLAGS})
            command(kind(flags, **arguments))

        _, *parameters = signature(kind).parameters.values()
        for name, flag in FLAGS.items():
            option = Option(None, metavar=flag.metavar, help=flag.help)
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=flag.kind)
            )
        used = [one for one in parameters if one.name not in unused]
        run.__signature__ = Signature(used)  # type: ignore[attr-defined]
        app.command(command.__name__, help=command.__doc__)(run)

    return register


def describe(results: "analysis.Results", private: bool) -> None:
    """Raise any doubt of the test or its keys, and then say what was read, dropped and decided."""
    study = results.adjustments.study if private else results
    cleaning = study.cleaning
    if results.measures_nothing:
        echo(f"Warning: {results.measures_nothing}")
    for row in results.doubtful_keys.itertuples():
        echo(
            f"Check the key of {row.item}: could {row.likelier} be right, and not {row.key}? If "
            f"so, put `rescore: {{{row.item}: {row.likelier}}}` in the study."
        )
    echo(f"Kept {results.sets:,} of {cleaning.read:,} response sets, and {len(study.items)} items.")
    if study.settings.synthetic:
        echo("The responses are synthetic.")
    echo("\n".join([*cleaning.left_out, *cleaning.notes, ""]))


def warn(results: "analysis.Results") -> None:
    """Say what casts doubt on a command's result."""
    if results.shareable and len(texts := results.cautions["text"]):
        echo("".join("\nWarning: " + texts))
