"""Measure modules, their prevalence, what to revise and the comparison of classes.

python -m benchmarks.meaning {recovery,none,labels,coverage,revise,classes,speed,real} [TESTS]
"""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.learning.calibrate import calibration_of
from analysis.meaning.classes import compare_classes
from analysis.meaning.modules import modules
from analysis.meaning.prevalence import prevalence
from analysis.meaning.revise import what_to_revise
from analysis.meaning.search import search
from analysis.meaning.shown import class_names
from analysis.models import fit
from analysis.ranking.rank import rank
from analysis.study import load_study
from analysis.study.data import Study, study_from_codes
from benchmarks.planted import FAULTS, Design, Test, faulty_study, labelled, overlap, planted_study
from benchmarks.real_data import FOLDER, SETTINGS

FIRST_SEED = 2000
EVERYTHING = {"classes": 20, "waves": 2, "repeated": 0.3, "copied": 1 / 3, "favourite": 0.05}
HABITS: dict[str, dict[str, Any]] = {
    "the model holds": {},
    "guessing and 5% blanks": {"guessing": 0.5, "blank": 0.05},
    "2 classes": {"classes": 2, "habit": 1.0},
    "100 classes": {"classes": 100},
    "300 classes": {"classes": 300},
    "two waves": {"waves": 2, "habit": 1.0, "repeated": 0.3},
    "a third copied": {"copied": 1 / 3},
    "a third copied from 5 sheets": {"copied": 1 / 3, "sources": 5},
    "the same, a fifth of each changed": {"copied": 1 / 3, "sources": 5, "miscopied": 0.2},
    "10% have a favourite letter": {"favourite": 0.1},
    "classes, waves, copies and letters": EVERYTHING,
}


def seeds(tests: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + tests)


def recovery(tests: int = 20) -> None:
    designs: list[dict[str, Any]] = [
        {"students": students, "modules": count}
        for students in (650, 2000, 5000)
        for count in (4, 8)
    ]
    designs += [{"students": students, "modules": 6, "strength": 1.0} for students in (2000, 5000)]
    harder: list[dict[str, Any]] = [
        {"with_ability": -0.5},
        {"together": 0.4},
        {"one_letter": True, "modules": 4},
        {"members": 18, "modules": 2, "strength": 2.0},
        {"distractors": 3},
        {"distractors": 2, "modules": 4},
        EVERYTHING,
    ]
    for design in designs + [{"students": 2000, "modules": 6} | more for more in harder]:
        studies = (planted_study(seed, **design) for seed in seeds(tests))
        runs = [(search(study)[0], planted) for study, planted in studies]
        print(
            f"{design}: {np.mean([len(found) for found, _ in runs]):.1f} found, "
            f"Jaccard {np.mean([overlap(*run) for run in runs]):.2f}"
        )


def none(tests: int = 100) -> None:
    for name, design in HABITS.items():
        for students, count in (650, tests), (5000, tests // 2):
            studies = (planted_study(seed, students=students, **design) for seed in seeds(count))
            false = sum(bool(search(study)[0]) for study, _ in studies)
            print(f"{name}, {students}: a module in {false} of {count}")


def labels(tests: int = 30) -> None:
    for students in 650, 2000:
        tables = []
        for seed in seeds(tests):
            study, (true, half) = planted_study(seed, students=students, modules=2)
            free = [(item.name, item.distractors[seed % 2]) for item in study.items]
            free = [one for one in free if one[0] not in {item for item, _ in true | half}]
            named = {
                "true": true,
                "half true": {*sorted(half)[:3], *free[:3]},
                "false": {*free[3:9]},
            }
            tables.append(modules(labelled(study, named)).labels)
        table = pd.concat(tables, ignore_index=True)
        print(students, pd.crosstab(table["label"], table["verdict"]), sep="\n")


def coverage(tests: int = 200) -> None:
    """The truth is the same test given to 200,000, in 20,000 classes where there are classes."""
    crowded = Design(650, modules=2, classes=20, waves=2, copied=1 / 3)
    designs = {
        "independent": Design(650, modules=2),
        "a third copied": Design(650, modules=2, copied=1 / 3),
        "two waves": Design(650, modules=2, waves=2, repeated=0.3),
        "6 classes": Design(650, modules=2, classes=6),
        "20 classes, waves, copies from classmates": replace(crowded, classmates=True),
        "20 classes, waves, copies from any class": crowded,
        "classes of 30 that do not differ": Design(660, modules=2),
    }
    for name, design in designs.items():
        rng = np.random.default_rng(FIRST_SEED)
        test = Test.of(design, rng)
        named = dict(zip("ab", test.modules(), strict=True))
        large = replace(design, students=200_000, classes=20_000 * bool(design.classes), copied=0)
        truth, change = prevalence(labelled(replace(test, design=large).draw(rng), named), [])
        truth = truth.set_index(["label", "wave", "by", "level"])["percent"].to_dict()
        change = change.set_index("label")["change"].to_dict()
        covered = []
        for _ in range(tests):
            study = labelled(test.draw(rng), named)
            study = replace(study, groups=pd.Categorical((study.students % 3).astype(str)))
            if "do not differ" in name:
                study = replace(study, classes=pd.Categorical((study.students // 30).astype(str)))
            table, changes = prevalence(study, [])
            for row in table.itertuples():
                level = (row.by, row.level) if row.by == "ability" else ("all", "")
                if row.by != "class" or "do not differ" in name:
                    covered.append(
                        (row.by, row.low <= truth[row.label, row.wave, *level] <= row.high)
                    )
            covered += [
                ("change", r.low <= change[r.label] <= r.high) for r in changes.itertuples()
            ]
        print(name, pd.DataFrame(covered).groupby(0)[1].mean().round(3).to_dict())


def revise(tests: int = 10) -> None:
    for students in 650, 5000:
        for faults in False, True:
            verdicts, found = [], []
            for seed in seeds(tests):
                study = faulty_study(seed, students, faults=faults)
                result = what_to_revise(rank(study, jobs=1, cache=False, progress=False))
                planted = {*FAULTS.values(), "Q10"} if faults else set()
                verdicts += list(result.items["verdict"][~result.items["item"].isin(planted)])
                pairs = set(zip(result.reasons["code"], result.reasons["item"], strict=True))
                found.append({code: (code, item) in pairs for code, item in FAULTS.items()})
            shares = pd.Series(verdicts).value_counts(normalize=True).round(3).to_dict()
            print(f"{students}, faults {faults}: {len(verdicts)} sound items {shares}")
            if faults:
                print(pd.DataFrame(found).sum().to_dict(), f"of {tests}")


def taught(study: Study, sets: np.ndarray, rng: np.random.Generator) -> Study:
    """Two in five of these sets now give the second wrong answer of the first item."""
    codes = study.codes.copy()
    codes[sets & (rng.random(len(study)) < 0.4), 0] = 2
    return replace(study, codes=codes)


def classes(tests: int = 30) -> None:
    """Classes of 30 that differ in ability alone, but for one that was taught a wrong answer."""
    rng, rows = np.random.default_rng(FIRST_SEED), []
    for seed in seeds(tests):
        study, _ = planted_study(seed, students=600, classes=20, habit=0.0)
        study = taught(study, np.asarray(study.classes == "0"), rng)
        drawn, name = compare_classes(study).drawn, class_names(study)["0"]
        row = {"found": ((drawn["class"] == name) & (drawn["item"] == "Q1")).any()}
        row["false"] = drawn.loc[drawn["class"] != name, "class"].nunique() / 19

        study, _ = planted_study(seed, students=600, waves=2, repeated=0.3)
        alike = compare_classes(replace(study, classes=pd.Categorical(study.students // 30)))
        for kind, table in ("score", alike.scores), ("gain", alike.gains):
            row[f"{kind} covers"] = (table["difference_low"] * table["difference_high"] <= 0).mean()

        test = Test.of(Design(3000), rng)
        saved = calibration_of(fit(test.draw(rng)), weight=0)
        lone = [replace(test, design=Design(30, classes=1, habit=0.0)).draw(rng) for _ in range(5)]
        row["false, calibration"] = np.mean(
            [len(compare_classes(s, saved).drawn) > 0 for s in lone]
        )
        lone = [taught(one, np.ones(30, bool), rng) for one in lone]
        found = ["Q1" in set(compare_classes(one, saved).drawn["item"]) for one in lone]
        rows.append(row | {"found, calibration": np.mean(found)})
    print(pd.DataFrame(rows).mean().round(3).to_string())


def _seconds(work: Callable[..., object], *arguments: Any, **named: Any) -> float:
    start = time.process_time()
    work(*arguments, **named)
    return time.process_time() - start


def speed(_: int = 0) -> None:
    """CPU seconds. Each call gets a new study, so that it fits and looks for copies itself."""
    running = {"jobs": 1, "cache": False, "progress": False}
    rank(planted_study(0, students=300)[0], **running)  # type: ignore[arg-type]
    for items, count in (40, 8), (400, 20):
        study, planted = planted_study(FIRST_SEED, students=5000, items=items, modules=count)
        ranking = f"{_seconds(rank, replace(study), **running):.1f}" if items == 40 else "not timed"
        print(f"5000 x {items}: modules {_seconds(modules, replace(study)):.2f}, ranking {ranking}")
        print(f"  Jaccard {overlap(search(study)[0], planted):.2f}")
    rng = np.random.default_rng(FIRST_SEED)
    test = Test.of(Design(20_000, 40, modules=8, classes=600), rng)
    parts = [test.draw(rng) for _ in range(50)]
    rooms = np.concatenate(
        [600 * n + np.asarray(part.classes).astype(int) for n, part in enumerate(parts)]
    )
    codes = np.vstack([part.codes for part in parts])
    study = study_from_codes(codes, test.curves.items, classes=pd.Categorical(rooms.astype(str)))
    start, fitted = time.process_time(), fit(study)
    middle, result = time.process_time(), modules(study, fitted=fitted)
    print(
        f"1,000,000 x 40 in 30,000 classes: fit {middle - start:.0f}, modules "
        f"{time.process_time() - middle:.0f}, classes {_seconds(compare_classes, study):.0f}, "
        f"Jaccard {overlap(result.found, test.modules()):.2f}, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
    )


def real(_: int = 0) -> None:
    for name in ["spm-ls", "swesat", "hci", "sphere-fci"]:
        files = FOLDER / name / "responses.csv", FOLDER / name / "key.csv"
        study = load_study(*files, **SETTINGS.get(name, {}))
        result, keys = modules(study), {item.name: item.options[0] for item in study.items}
        print(f"\n{name}: {result.examined} of {len(study)} rows examined")
        for module, percent in zip(
            result.found, result.prevalence.query("by == 'all'")["percent"], strict=True
        ):
            members = (
                f"{one.item}:{one.option} (key {keys[one.item]} {one.loading:.2f}, {one.stability})"
                for one in module.members
            )
            print(f"  {percent:.0f}%", *members)
        if result.found:
            halves = [study.select(np.arange(start, len(study), 2)) for start in (0, 1)]
            for one, other in halves, halves[::-1]:
                sets = [{(m.item, m.option) for m in each.members} for each in search(one)[0]]
                named = {str(number): members for number, members in enumerate(sets)}
                verdicts = modules(labelled(other, named)).labels["verdict"]
                print("  one half's modules in the other:", verdicts.value_counts().to_dict())
        items = what_to_revise(rank(study, jobs=1, progress=False)).items
        print(items["verdict"].value_counts().to_dict())
        print(items["codes"].str.split().explode().value_counts().to_dict())
        print(items.query("verdict == 'revise'")[["item", "reasons"]].to_csv(index=False))


if __name__ == "__main__":
    parts = [recovery, none, labels, coverage, revise, classes, speed, real]
    for part in parts:
        if sys.argv[1:2] in ([], [part.__name__]):
            part(*map(int, sys.argv[2:]))
