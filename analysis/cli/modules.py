"""`distractors modules`."""

from typer import echo

from analysis.cli.request import REFITTING, Request, analysing
from analysis.output import OutputFolder


@analysing(unused={"criterion", *REFITTING})
def modules(request: Request) -> None:
    """Find misconceptions (wrong answers that go together), and how common each is."""
    from analysis.meaning.modules import EVIDENCE

    folder = OutputFolder(request.out, "modules", ["modules.csv", "links.csv"])
    results = request.results()
    result = results.modules
    tables = {
        "modules": result.members,
        "links": result.links,
        "labels": result.labels,
        "prevalence": result.prevalence,
        "prevalence-change": result.change,
    }
    folder.write_tables(tables, results.settings.synthetic)
    if result.source == "none":
        echo(
            "Misconceptions were not looked for: that needs 100 students whose rows are not "
            "copies. Give a --calibration that has some, or label wrong answers in a --text file."
        )
    elif results.report.meaning.nothing_found():
        echo("No wrong answers go together beyond what ability explains.")
    sets = result.answers.fillna({"label": "", "cluster": ""})
    for (number, kind, label, cluster), own in sets.groupby(["number", "kind", "label", "cluster"]):
        name = "Misconception" if number <= len(result.found) else "Linked set"
        answers = ", ".join(own["item"] + " " + own["option"])
        echo(f"{name} {number}{label and ', '}{label}: {answers}")
        within = cluster and f" They are all in {cluster}, so a shared stem may explain it."
        echo(f"  {EVIDENCE[kind]}{within}")
    for row in result.labels.itertuples():
        echo(f'Label "{row.label}": {row.verdict}.')
