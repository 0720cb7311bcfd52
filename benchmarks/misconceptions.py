"""Measure the search for misconceptions, beside the field's plain method.

    python -m benchmarks.misconceptions PART [TESTS] [--checkout ../earlier-release]

The parts are recovery, weak, false_links, mimics, labels, stability, coverage and real. With
`--checkout`, recovery, weak and real also run that checkout's search on the same answers.
`python -m benchmarks.threats --columns module` gives the modules' false rates under the threats.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from analysis import Modules, Study, modules, random_curves, simulate
from analysis.core.inference import ALPHA, adjust, normal_above
from analysis.core.strata import sittings
from analysis.meaning.prevalence import misconceptions, prevalence
from benchmarks import planting
from benchmarks.planting import Answers, overlap, weak_groups, with_misconceptions
from benchmarks.real_data import real_study
from benchmarks.threats import THREATS, in_checkout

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


def plain_links(study: Study) -> list[Answers]:
    """The same idea for weak groups: pairs of answers, each chosen by 3%, whose residuals correlate
    over 0.15 at a false discovery rate of 5%. It also allows for class and wave.
    """
    every = [
        (index, code)
        for index, item in enumerate(study.items)
        for code in range(1, len(item.options))
    ]
    common = [one for one in every if (study.codes[:, one[0]] == one[1]).mean() >= 0.03]
    items, codes = np.transpose(common)
    chosen = (study.codes[:, items] == codes).astype(float)
    cubic = np.vander(study.number_correct / len(study.items), 4)
    known = np.hstack([cubic, pd.get_dummies(sittings(study))])
    a, b = np.nonzero(items[:, None] < items)
    r = np.corrcoef((chosen - known @ np.linalg.lstsq(known, chosen)[0]).T)[a, b]
    linked = (r > 0.15) & (adjust(2 * ndtr(-abs(r) * np.sqrt(len(study)))) < ALPHA)
    names = [(study.items[index].name, study.items[index].options[code]) for index, code in common]
    return [{names[one], names[other]} for one, other in zip(a[linked], b[linked], strict=True)]


def links_of(result: Modules) -> list[Answers]:
    return [{(a, b), (c, d)} for a, b, c, d, *_ in result.links.itertuples(index=False)]


def earlier_modules(checkout: Path, studies: Iterable[Study]) -> list[list[Any]]:
    """The modules that another checkout finds in each study."""
    tests: list[tuple] = []
    for study in studies:
        answers = pd.DataFrame(
            {
                item.name: np.array([*item.options, "", ""])[codes]
                for item, codes in zip(study.items, study.codes.T, strict=True)
            }
        )
        people = {"id": study.students, "wave": study.waves, "class": study.classes}
        answers = answers.assign(**{name: one for name, one in people.items() if one is not None})
        key = {item.name: item.keys[0] for item in study.items}
        tests.append(({"ideas": (answers, key, {})}, ["module"]))
    return [
        [
            SimpleNamespace(members=[SimpleNamespace(item=a, option=b) for a, b in module])
            for module in found["module"]
        ]
        for found in in_checkout(checkout, tests)
    ]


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


def recovery(tests: int = 20, checkout: Path | None = None) -> None:
    for design in DESIGNS:
        studies, truths = zip(
            *(with_misconceptions(s, **design) for s in seeds(tests)), strict=True
        )
        found = {
            "Jaccard": [modules(study).found for study in studies],
            "plain method": map(plain_method, studies),
        } | ({"checkout": earlier_modules(checkout, studies)} if checkout else {})
        means = (
            f"{name} {np.mean([*map(overlap, own, truths)]):.2f}" for name, own in found.items()
        )
        print(f"{design}:", ", ".join(means), flush=True)


def groups_found(sets: list[Answers], planted: list[Answers]) -> int:
    """A group is found if two of its answers are linked, or are over half of a module."""
    return sum(any(2 * len(one & group) > len(one) for one in sets) for group in planted)


def weak(tests: int = 20, checkout: Path | None = None) -> None:
    """Twelve small, weak groups in a hard test of 780 students."""
    studies, truths, correlations = zip(*map(weak_groups, seeds(tests)), strict=True)
    print("planted correlations:", np.sort(correlations).mean(axis=0).round(2))
    results = [modules(study) for study in studies]
    found = {
        "modules or links": [[*map(answers_of, one.found), *links_of(one)] for one in results],
        "modules alone": [[*map(answers_of, one.found)] for one in results],
        "plain links": [plain_links(study) for study in studies],
    }
    if checkout:
        found["checkout"] = [[*map(answers_of, one)] for one in earlier_modules(checkout, studies)]
    for name, runs in found.items():
        pairs = list(zip(runs, truths, strict=True))
        every = np.mean([groups_found(sets, truth) for sets, truth in pairs])
        dominant = np.mean([groups_found(sets, truth[::3]) for sets, truth in pairs])
        false = np.mean([not groups_found([one], truth) for sets, truth in pairs for one in sets])
        print(f"{name}: {every:.1f} of 12, {dominant:.1f} of the 4 dominant; {false:.0%} false")


def false_links(tests: int = 40) -> None:
    """With nothing planted, the tests that have any link: ours, and then the plain method's."""
    threats: dict[str, dict] = {"none": {}}
    threats |= {name: one for name, one in THREATS.items() if "planting" not in one}
    threats["gap"] = threats["gap"] | {"groups": 2}
    threats["hard, with habits"] = {"mean": -1, "guessing": 0.15, "letter_habits": 0.5}
    threats["easy"] = {"mean": 1.5}
    threats |= {name: {"design": name, "given": 0.4} for name in ("booklets", "bank", "adaptive")}
    for number, (name, threat) in enumerate(threats.items()):
        cells = []
        for students in 250, 780, 6000:
            own = (seed + 10_000 * number for seed in seeds(tests))
            studies = (with_misconceptions(seed, students, threats=threat)[0] for seed in own)
            false = np.sum([[len(modules(s).links) > 0, bool(plain_links(s))] for s in studies], 0)
            cells.append(f"{students}: {false[0]} ({false[1]})")
        print(f"{name}, of {tests} tests at", ", ".join(cells), flush=True)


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
            results = ((modules(study), plain_method(study)) for study in studies)
            counts = np.sum([[bool(r.found), len(r.links) > 0, bool(p)] for r, p in results], 0)
            said = "modules in {}, links in {}, plain method {}".format(*counts)
            print(f"{name}, {students}, of {tests}: {said}", flush=True)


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


def real(checkout: Path | None = None) -> None:
    for name in "hci", "swesat", "sphere-fci", "enem-maths":
        study = real_study(name)
        result = modules(study)
        print(f"\n{name}: {result.examined} of {len(study)} rows searched")
        for module in result.found:
            members = (f"{m.item}:{m.option} ({m.loading}, {m.stability})" for m in module.members)
            print(f"  {module.kind}", *members)
        for link in result.links.itertuples(index=False):
            print("  link {}:{} {}:{}, r {:.2f}, adjusted p {:.2g}".format(*link))
        pairs = [" ".join(map(":".join, sorted(pair))) for pair in plain_links(study)]
        print(f"  {len(pairs)} plain links:", ", ".join(pairs[:5]))
        for module in earlier_modules(checkout, [study])[0] if checkout else ():
            print("  checkout's module", *map(":".join, sorted(answers_of(module))))
        plain = plain_method(study)
        named = {" ".join(map(":".join, sorted(answers_of(g)))): answers_of(g) for g in plain}
        for row in modules(labelled(study, named)).labels.itertuples():
            print(f"  plain method, {row.options} answers, as a label {row.verdict}: {row.label}")


if __name__ == "__main__":
    parts = recovery, weak, false_links, mimics, labels, stability, coverage, real
    by_name: dict[str, Any] = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("part", choices=by_name)
    parser.add_argument("tests", nargs="?", type=int, default=None)
    parser.add_argument("--checkout", type=Path)
    asked = {name: value for name, value in vars(parser.parse_args()).items() if value}
    by_name[asked.pop("part")](**asked)
