"""`distractors compare` and `distractors plan`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import analysis
from analysis.cli.request import Request, analysing
from analysis.errors import InputError
from analysis.output import OutputFolder, csv_text

MOST_LISTED = 12


@dataclass(frozen=True)
class CompareRequest(Request):
    others: Annotated[
        list[Path] | None,
        Argument(metavar="OTHER...", help="More studies or calibrations, or a published ranking."),
    ] = None
    by: Annotated[str | None, Option(metavar="COLUMN", help="Compare the parts of one study.")] = (
        None
    )


@dataclass(frozen=True)
class PlanRequest(Request):
    students: Annotated[
        list[int] | None, Option(min=1, help="A sample size to predict for; may be repeated.")
    ] = None


def _sources(request: Request, others: list[Path], **overrides: Any) -> dict[str, Any]:
    """By name: the `Results` of each study, and any saved calibration or published ranking."""
    from analysis.comparison.sources import named, read_source

    def load(path: Path) -> Any:
        typer.echo(f"{path}:")
        return replace(request, source=path).results(**overrides)

    paths = named((request.source, *others))
    sources = {name: read_source(path, load) for name, path in paths.items()}
    if not any(isinstance(source, analysis.Results) for source in sources.values()):
        request.refuse_settings(**overrides)
    return sources


@analysing(unused={"reference", "criterion", "calibration"})
def compare(request: CompareRequest) -> None:
    """Test whether rankings replicate, in comparison.csv, and pool them into a calibration."""
    from analysis.plots import source_gaps

    folder = OutputFolder(
        request.out, "compare", ["comparison.csv", "pooled.csv", "calibration.json"]
    )
    sources = _sources(request, request.others or [], compare_by=request.by)
    if request.by and len(sources) > 1:
        raise InputError("--by compares the parts of one study, so give just that study.")
    (name, first), *others = sources.items()
    if isinstance(first, analysis.Results):
        found = first.compare(dict(others), name)
    else:
        found = analysis.compare(sources, **request.running())
    tables = {
        "comparison": found.pairs,
        "rankings": found.table(),
        "sources": found.sources,
        "mismatches": found.mismatches,
        "pooled": found.pooled,
    }
    files: dict[str, str | bytes] = {
        f"{name}.csv": csv_text(table, found.synthetic)
        for name, table in tables.items()
        if len(table) or name == "comparison"
    }
    if found.calibration:
        files["calibration.json"] = found.calibration.text()
    folder.write({**files, **_pictures("comparison", partial(source_gaps, found), found.synthetic)})
    for name in ("sources", "mismatches", "rankings"):
        if len(tables[name]):
            most = MOST_LISTED if name == "mismatches" else None
            typer.echo(tables[name].round(2).to_string(index=False, max_rows=most) + "\n")
    if found.replication.pairs:
        typer.echo(
            "Of {1:,} pairs whose order some source supports, {0:,} are the same way round in the "
            "others.".format(*found.replication)
        )
    typer.echo("\n".join(found.notes))


@analysing(unused={"reference", "criterion", "calibration"})
def plan(request: PlanRequest) -> None:
    """Predict from a pilot or a calibration what more students would settle, in plan.csv."""
    from analysis.plots import sample_sizes

    folder = OutputFolder(request.out, "plan", ["plan.csv", "plan.svg", "plan.pdf"])
    (pilot,) = _sources(request, []).values()
    found = analysis.plan(pilot, request.students or (), **request.running())
    pictures = _pictures("plan", partial(sample_sizes, found), found.synthetic)
    folder.write({"plan.csv": csv_text(found.shares, found.synthetic), **pictures})
    typer.echo("The share of neighbouring wrong answers told apart, with an 80% range:")
    typer.echo(
        found.table().drop(columns="pairs").to_string(index=False, float_format="{:.0%}".format)
    )


def _pictures(name: str, draw: partial, synthetic: bool) -> dict[str, bytes]:
    from analysis.display.pictures import picture_files

    return {f"{name}.{kind}": file for kind, file in picture_files(draw, synthetic).items()}
