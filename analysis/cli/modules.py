"""`distractors modules`."""

import typer

from analysis.cli.request import REFITTING, Request, analysing
from analysis.output import OutputFolder, csv_text


@analysing(unused={"criterion", *REFITTING})
def modules(request: Request) -> None:
    """Find misconceptions (wrong answers that go together), and how common each is."""
    from analysis.meaning.modules import EVIDENCE

    folder = OutputFolder(request.out, "modules", ["modules.csv", "links.csv"])
    results = request.results()
    result = results.modules
    tables = {
        "modules.csv": result.members,
        "links.csv": result.links,
        "labels.csv": result.labels,
        "prevalence.csv": result.prevalence,
        "prevalence-change.csv": result.change,
    }
    folder.write(
        {
            name: csv_text(table, results.settings.synthetic)
            for name, table in tables.items()
            if len(table) or name in ("modules.csv", "links.csv")
        }
    )
    if result.source == "none":
        typer.echo(
            "Misconceptions were not looked for: that needs 100 students whose rows are not "
            "copies. Give a --calibration that has some, or label wrong answers in a --text file."
        )
    elif result.summary["kind"].isna().all() and result.links.empty:
        typer.echo("No wrong answers go together beyond what ability explains.")
    for number, module in enumerate(result.found, start=1):
        named = f", {module.label}" if module.label else ""
        within = f" They are all in {module.cluster}, so a shared stem may explain it."
        members = ", ".join(f"{one.item} {one.option}" for one in module.members)
        typer.echo(f"Misconception {number}{named}: {members}")
        typer.echo(f"  {EVIDENCE[module.kind]}{within * bool(module.cluster)}")
    for (number, kind), own in result.linked.groupby(["number", "kind"]):
        typer.echo(f"Linked set {number}: {', '.join(own['item'] + ' ' + own['option'])}")
        typer.echo(f"  {EVIDENCE[kind]}")
    for row in result.labels.itertuples():
        typer.echo(f'Label "{row.label}": {row.verdict}.')
