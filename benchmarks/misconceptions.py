"""Measure the search for misconceptions, beside the field's plain method.

    python -m benchmarks.misconceptions {recovery,mimics,labels,stability,coverage,real} [TESTS]

`python -m benchmarks.threats --columns module` gives the false rates under the usual threats.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from analysis import Study, load_study, modules, random_curves, simulate
from analysis.core.inference import ALPHA, normal_above
from analysis.meaning.prevalence import misconceptions, prevalence
from benchmarks import planting
from benchmarks.planting import Answers, overlap, with_misconceptions
from benchmarks.real_data import FOLDER, SETTINGS

FIRST_SEED = 2000
CROWDED = {"classes": 20, "waves": 2, "copied": 0.3, "letter_habits": 0.3, "random_rows": 0.1}
DESIGNS: list[dict[str, Any]] = [
    {"students": 800, "dominant": 4},
    {"students": 800, "dominant": 4, "threats": {"guessing": 0.2}},
    {"students": 4000, "dominant": 4},
    {"students": 650, "choice": 4},
    {"students": 650, "choice": 8},
    {"choice": 8},
    {"choice": 6, "strength": 1.0},
    {"choice": 6, "with_ability": -0.5},
    {"choice": 6, "together": 0.4},
    {"choice": 4, "one_letter": True},
    {"choice": 2, "members": 18, "strength": 2.0},
    {"choice": 4, "dominant": 2, "threats": CROWDED},
]


def plain_method(study: Study) -> list[Any]:
    """Wells et al. (2019), with partial correlations: link two wrong answers whose indicators, net
    of a cubic in the score on the other items, correlate over 0.18 and pass Bonferroni's bound.
    """
    answers, columns = [], []
    for item, codes in zip(study.items, study.codes.T, strict=True):
        rest = study.number_correct - (codes == 0)
        cubic = np.vander((rest - rest.mean()) / rest.std(), 4)
        for code, option in enumerate(item.distractors, start=1):
            if (chosen := codes == code).mean() >= 0.05:
                answers.append(SimpleNamespace(item=item.name, option=option))
                columns.append(chosen - cubic @ np.linalg.lstsq(cubic, chosen)[0])
    z = normal_above(ALPHA / (len(answers) * (len(answers) - 1) / 2))
    part = connected_components(np.corrcoef(columns) > max(0.18, z / np.sqrt(len(study))))[1]
    groups = [[answers[n] for n in np.flatnonzero(part == one)] for one in np.unique(part)]
    return [SimpleNamespace(members=group) for group in groups if len(group) > 1]


def answers_of(module: Any) -> Answers:
    return {(member.item, member.option) for member in module.members}


def labelled(study: Study, labels: dict[str, Answers]) -> Study:
    pairs = [(*answer, label) for label, answers in labels.items() for answer in sorted(answers)]
    items = [
        replace(item, misconceptions=tuple(one[1:] for one in pairs if one[0] == item.name))
        for item in study.items
    ]
    return replace(study, items=tuple(items))


def topics_with_dominant_answers(seed: int, students: int, topics: int = 5) -> Study:
    """No misconception, but abilities by topic, and one answer with 90% of each item's errors."""
    curves = random_curves(np.random.default_rng(seed), 30, (0.9, 0.05, 0.03, 0.02), shuffled=True)
    return simulate(students, curves, seed, topics=topics)


def shared_sheets(seed: int, students: int, changed: float = 0.0) -> Study:
    """A third of the rows follow one of five sheets, but for a share `changed` of their answers."""
    study, rng = with_misconceptions(seed, students)[0], np.random.default_rng(seed)
    codes, copiers = study.codes.copy(), students // 3
    copies = codes[-1 - rng.integers(5, size=copiers)]
    codes[:copiers] = np.where(rng.random(copies.shape) < changed, codes[:copiers], copies)
    return replace(study, codes=codes)


def seeds(tests: int) -> Iterable[int]:
    return range(FIRST_SEED, FIRST_SEED + tests)


def recovery(tests: int = 20) -> None:
    for design in DESIGNS:
        runs = [with_misconceptions(seed, **design) for seed in seeds(tests)]
        ours = np.mean([overlap(modules(study).found, truth) for study, truth in runs])
        plain = np.mean([overlap(plain_method(study), truth) for study, truth in runs])
        print(f"{design}: Jaccard {ours:.2f}, plain method {plain:.2f}", flush=True)


def mimics(tests: int = 40) -> None:
    designs: dict[str, Any] = {
        "topics with dominant answers": topics_with_dominant_answers,
        "ten small topics with dominant answers": partial(topics_with_dominant_answers, topics=10),
        "five shared sheets": shared_sheets,
        "the same, a fifth of each changed": partial(shared_sheets, changed=0.2),
    }
    for name, draw in designs.items():
        for students in 650, 6000:
            studies = (draw(seed, students) for seed in seeds(tests))
            false = np.sum([[bool(modules(s).found), bool(plain_method(s))] for s in studies], 0)
            print(f"{name}, {students}: {false[0]} of {tests}, plain method {false[1]}", flush=True)


def labels(tests: int = 30) -> None:
    for students in 650, 2000:
        tables = []
        for seed in seeds(tests):
            study, (error, true, half) = with_misconceptions(seed, students, choice=2, dominant=1)
            used = {item for item, _ in error | true | half}
            free = [(one.name, one.distractors[0]) for one in study.items if one.name not in used]
            named = {"choice": true, "error": error, "half true": {*sorted(half)[:3], *free[:3]}}
            tables.append(modules(labelled(study, named | {"false": {*free[3:9]}})).labels)
            by_topic = topics_with_dominant_answers(seed, students)
            topic = {(item.name, item.distractors[0]) for item in by_topic.items[::5]}
            tables.append(modules(labelled(by_topic, {"topic": topic})).labels)
        table = pd.concat(tables, ignore_index=True)
        print(students, pd.crosstab(table["label"], table["verdict"]), sep="\n")


def stability(tests: int = 20) -> None:
    """How often a member is found again in a new sample, by the stability that it was given."""
    rows = []
    for seed in seeds(tests):
        rng = np.random.default_rng(seed)
        curves = random_curves(rng, 30, shuffled=True)
        effects, _ = planting.misconceptions(curves, 1300, rng, choice=4, dominant=2)
        study = simulate(1300, curves, seed, effects=effects)
        one, other = (modules(study.select(half)).members for half in np.split(np.arange(1300), 2))
        rows.append(
            one.assign(again=(one["item"] + one["option"]).isin(other["item"] + other["option"]))
        )
    table = pd.concat(rows)
    bands = pd.cut(table["stability"], [0, 0.8, 0.95, 1])
    print(table.groupby(bands)[["stability", "again"]].agg(["mean", "size"]).round(2))


def coverage(tests: int = 100) -> None:
    """The truth is the mean over the studies, which share their items and their misconceptions."""
    curves = random_curves(np.random.default_rng(FIRST_SEED), 20, shuffled=True)
    named = {"label": {(item.name, item.distractors[0]) for item in curves.items[:6]}}
    for design in {}, {"copied": 0.3}, {"classes": 6}, {"classes": 20, "copied": 0.3}:
        studies = (
            labelled(simulate(650, curves, seed, groups=3, **design), named)
            for seed in seeds(tests)
        )
        table = pd.concat(prevalence(study, misconceptions(study, []))[0] for study in studies)
        truth = table.groupby(["by", "level"])["percent"].transform("mean")
        covers = truth.between(table["low"], table["high"]).groupby(table["by"].to_numpy()).mean()
        print(design, covers.round(2).to_dict())


def real(_: int = 0) -> None:
    for name in "hci", "swesat", "sphere-fci", "enem-maths":
        files = FOLDER / name / "responses.csv", FOLDER / name / "key.csv"
        study = load_study(*files, **SETTINGS.get(name, {}))
        result = modules(study)
        print(f"\n{name}: {result.examined} of {len(study)} rows searched")
        for module in result.found:
            members = (f"{m.item}:{m.option} ({m.loading}, {m.stability})" for m in module.members)
            print(f"  {module.kind}", *members)
        plain = plain_method(study)
        named = {" ".join(map(":".join, sorted(answers_of(g)))): answers_of(g) for g in plain}
        for row in modules(labelled(study, named)).labels.itertuples():
            print(f"  plain method, {row.options} answers, as a label {row.verdict}: {row.label}")


if __name__ == "__main__":
    for part in recovery, mimics, labels, stability, coverage, real:
        if sys.argv[1:2] in ([], [part.__name__]):
            part(*map(int, sys.argv[2:]))
