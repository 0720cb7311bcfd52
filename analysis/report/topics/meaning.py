"""Modules, what to revise, and each class against the rest."""

from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd

from analysis import plots
from analysis.meaning import classes as comparison
from analysis.meaning import modules as found_modules
from analysis.meaning import revise
from analysis.meaning.labels import labels_for_file
from analysis.meaning.reasons import Reason
from analysis.plots.meaning import MOST_CLASSES, MOST_CLUSTERS, MOST_MODULES, idea_name
from analysis.report.figure import Plot
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table
from analysis.report.text import number

MOST_MEMBERS, MOST_ROWS, MOST_ITEMS = 6, 18, 40


@finding
def modules(work: Work) -> found_modules.Modules:
    return found_modules.modules(work.study, work.saved, work.nested if work.modelled else None)


@finding
def classes(work: Work) -> comparison.Classes | None:
    study = work.study
    if study.classes is None and study.waves is None and work.saved is None:
        return None
    result = comparison.compare_classes(study, work.saved)
    return (
        result
        if len(result.gains) or (len(result.scores) and result.against != "nothing")
        else None
    )


@finding
def own_reasons(work: Work) -> list[Reason]:
    return revise.own_reasons(work.study)


def revision(found: Findings) -> revise.Revision:
    order, checks = (found.order, found.fit_checks) if found.modelled else (None, None)
    return revise.revision(found.items, found.own_reasons, order, checks, found.fairness)


def _number(value: float, spec: str) -> str:
    return "0" if (shown := number(value, spec)) == "+0" else shown


def _with_limits(frame: pd.DataFrame, value: str, low: str, high: str, spec: str) -> list[str]:
    return [
        "{} ({} to {})".format(*(_number(each, spec) for each in row)) if pd.notna(row[0]) else "–"
        for row in frame[[value, low, high]].to_numpy(float)
    ]


def _named(found: Findings, frame: pd.DataFrame) -> pd.DataFrame:
    frame = found.modules.distinct(frame)
    return frame.assign(idea=list(map(idea_name, frame["module"], frame["label"])))


def within_cluster(found: Findings) -> list[int]:
    return [n for n, module in enumerate(found.modules.found, start=1) if module.cluster]


def among_neighbours(found: Findings) -> list[int]:
    """The modules in a run of consecutive items, which the study has not called a cluster."""
    members = found.modules.members[found.modules.members["cluster"].isna()]
    places = members["item"].map(found.modules.items.index).groupby(members["module"])
    return [module for module, part in places if part.max() - part.min() < part.nunique()]


def changes(found: Findings) -> pd.DataFrame:
    """Each idea's first and last percentage, those that the course removed most of first.

    A label that the data do not bear out is no idea.
    """
    table = _named(found, found.modules.prevalence.query("by == 'all'"))
    percent = table.set_index(["idea", "wave"])["percent"]
    frame = _named(found, found.modules.change)
    ends = {
        name: [percent[key] for key in zip(frame["idea"], frame[wave], strict=True)]
        for name, wave in (("before", "first"), ("after", "last"))
    }
    frame = frame.assign(**ends).query("before > 0")
    frame = frame[
        ~frame["idea"].isin(found.modules.labels.query("verdict == 'not borne out'")["label"])
    ]
    return frame.assign(left=frame["after"] / frame["before"]).sort_values("left")


def module_members(found: Findings) -> Table:
    members = found.modules.members
    strongest = members.groupby("module")["loading"].rank(ascending=False, method="first")
    frame = members[strongest <= MOST_MEMBERS]
    whole = frame.groupby("module").size().cumsum() <= MOST_ROWS + MOST_MEMBERS
    frame = frame[frame["module"].map(whole)]
    names = frame["module"].astype(str) + (". " + frame["label"].astype(object)).fillna("")
    frame = frame.assign(
        name=names.mask(names.duplicated(), ""),
        question=[found.names.question(item, 90) for item in frame["item"]],
    )
    columns: dict = {"name": "Module", "item": "Item"}
    columns |= {"question": "Question"} if frame["question"].any() else {}
    columns |= {"option": "Wrong answer", "loading": ("Loading", ".2f")}
    widths = (
        (2.6 if frame["label"].any() else 1, 0.8, 5.4, 1.7, 1, 1.1) if "question" in columns else ()
    )
    return Table(
        frame, columns | {"stability": ("Stability", ".0%")}, widths=widths, instead=members
    )


def label_checks(found: Findings) -> Table:
    labels = found.modules.labels
    frame = labels.query("verdict != 'not tested'").sort_values("correlation", ascending=False)
    frame = frame.head(MOST_ROWS)
    frame = frame.assign(
        correlation=_with_limits(frame, "correlation", "low", "high", ".2f"),
        strays=[
            ", ".join(f"{found.names.item(i)} {found.names.option(i, o, 0)}" for i, o in strays)
            for strays in frame["strays"]
        ],
    )
    columns: dict = {"label": "Label", "tested": ("Answers", "d"), "correlation": "Correlation"}
    columns |= {"verdict": "Verdict"} | ({"strays": "Apart"} if frame["strays"].any() else {})
    return Table(frame, columns, instead=labels_for_file(labels))


def prevalence(found: Findings) -> Table:
    table = _named(found, found.modules.prevalence.query("by == 'all'"))
    table["shown"] = _with_limits(table, "percent", "low", "high", ".0f")
    frame = pd.DataFrame(index=pd.Index(table["idea"].unique()[:MOST_MODULES], name="idea"))
    columns: dict = {"idea": "Module or label"}
    for place, wave in enumerate(dict.fromkeys(table["wave"].iloc[[0, -1]])):
        frame[f"wave_{place}"] = table[table["wave"] == wave].set_index("idea")["shown"]
        columns[f"wave_{place}"] = "% chosen" + f", {wave}" * bool(wave)
    if len(change := _named(found, found.modules.change)):
        shown = _with_limits(change, "change", "low", "high", "+.0f")
        frame["change"], columns["change"] = pd.Series(shown, change["idea"]), "Change"
    return Table(frame.reset_index(), columns, instead=found.modules.prevalence)


def module_map(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(plots.module_map, found.modules))


def prevalence_by(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(plots.prevalence, found.modules))


def to_revise(found: Findings, most_reasons: int = 100, wording: int = 40) -> pd.DataFrame:
    """`Revision.items`, with each option's wording beside its letter."""
    result, names = revision(found), found.names
    said: dict[str, list[str]] = {}
    for row in result.reasons[list(Reason._fields)].itertuples(index=False):
        option = partial(names.option, row.item, most=wording)
        said.setdefault(row.item, []).append(Reason(*row).words(option, names.item))
    reasons = [" ".join(said.get(item, [])[:most_reasons]) for item in result.items["item"]]
    return result.items.assign(reasons=reasons)


def what_to_revise(found: Findings) -> Table:
    """A row for each item that needs attention, and one for all that are kept."""
    every = to_revise(found)
    frame, kept = (
        every.query("verdict != 'keep'").head(MOST_ITEMS),
        every.query("verdict == 'keep'"),
    )
    frame = frame.assign(question=[found.names.question(item, 120) for item in frame["item"]])
    if len(kept):
        names = found.names.items(kept["item"]) if len(kept) <= 2 * MOST_ITEMS else ""
        rest = {"item": ["Others" if len(frame) else "All"], "verdict": "keep", "reasons": names}
        frame = pd.concat([frame, pd.DataFrame(rest).assign(question="")], ignore_index=True)
    columns = {"item": "Item"} | ({"question": "Question"} if frame["question"].any() else {})
    columns |= {"verdict": "Verdict", "reasons": "Why"}
    widths = (0.9, 4.4, 0.9, 5.2) if "question" in columns else ()
    return Table(frame, columns, widths=widths, instead=revision(found).items)


def class_scores(found: Findings) -> Table:
    """A row for each class on the whole test or, for a lone class, for each cluster."""
    result = found.classes
    several = result.against == "classes"
    key = "class" if several else "cluster"
    scores, gains, last = result.scores, result.gains, result.last_scores()
    if several:
        scores, gains, last = (table.query("cluster == ''") for table in (scores, gains, last))
    rows = result.clearest(MOST_CLASSES) if several else scores["cluster"].unique()
    frame = pd.DataFrame(index=pd.Index(rows, name=key))
    columns: dict = {key: "Class" if several else "Items"}

    def add(header: str, table: pd.DataFrame, cells: Iterable, spec: str = "") -> None:
        name = f"column_{len(columns)}"
        frame[name], columns[name] = pd.Series(list(cells), table[key]), (header, spec)

    difference = "difference", "difference_low", "difference_high"
    add("Students", last, last["students"], ",.0f")
    for wave in dict.fromkeys([*gains["first"][:1], last["wave"].iloc[0]]):
        part = scores[scores["wave"] == wave]
        add("% right" + f", {wave}" * bool(wave), part, part["percent"], ".0f")
    if result.against != "nothing":
        add(
            "Above the rest" + f", {wave}" * bool(wave),
            last,
            _with_limits(last, *difference, "+.0f"),
        )
    if len(gains) and several:
        add("Gain", gains, gains["gain"], ".0f")
        add("Gain above the rest's", gains, _with_limits(gains, *difference, "+.0f"))
    elif len(gains):
        add("Gain", gains, _with_limits(gains, "gain", "low", "high", "+.0f"))
    frame = frame.rename(index={"": "Whole test"}).reset_index()
    return Table(frame, columns, instead=result.table())


def class_differences(found: Findings) -> Iterator[Plot]:
    clusters = list(found.classes.last_scores()["cluster"].unique())
    for start in range(0, min(len(clusters), 2 * MOST_CLUSTERS), MOST_CLUSTERS):
        part = clusters[start : start + MOST_CLUSTERS]
        yield Plot(partial(plots.class_differences, found.classes, part))


def class_answers(found: Findings) -> Table:
    drawn = found.classes.drawn
    frame = drawn.loc[drawn["p_adjusted"].sort_values().index[:MOST_ROWS]]
    columns: dict = {"class": "Class"} if found.classes.against == "classes" else {}
    columns |= {"wave": "Wave", "item": "Item", "option": "Wrong answer"}
    columns |= {"label": "Label"} if frame["label"].notna().any() else {}
    columns |= {"percent": ("% chose it", ".0f"), "expected": ("% expected", ".0f")}
    return Table(frame, columns | {"p_adjusted": ("Adjusted p", "p")}, instead=drawn)
