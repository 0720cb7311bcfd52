"""How often each claim is made where it is false, under each threat, and where it is true.

    python -m benchmarks.threats
    python -m benchmarks.threats --rows guessing all --columns order --students 650 --effort 0.2
    python -m benchmarks.threats --rows power --checkout ../earlier-release

Each cell is kept in `--folder`, and every run prints all the cells that are there.
docs/validation.md explains the rows and columns.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import Curves, random_curves, simulate
from analysis.models.simulation import Effects, Simulated
from benchmarks import claims
from benchmarks.claims import Claims, Sheets
from benchmarks.drawing import as_sheets
from benchmarks.planting import misconceptions

ITEMS, CLASSES, SHARES = 30, 20, (0.4, 0.3, 0.2, 0.1)
THREATS: dict[str, dict[str, Any]] = {
    "guessing": {"guessing": 0.2},
    "random_rows": {"random_rows": 0.1},
    "letter_habits": {"letter_habits": 0.5},
    "gap": {"gap": 1.0},
    "topics": {"topics": 3},
    "misconceptions": {"planting": {"choice": 2, "members": 12, "dominant": 2}},
    "classes": {"classes": CLASSES},
    "waves": {"waves": 2},
    "dropout": {"waves": 2, "dropout": 0.3},
    "blanks": {"left_blank": 0.3},
    "copies": {"copied": 0.2},
}
EVERY_THREAT = {name: value for threat in THREATS.values() for name, value in threat.items()}
ROWS = {"none": {}, **THREATS, "all": EVERY_THREAT, "power": {}}
# For each claim: the studies that it reads, and how many tests a cell rests on. A claim about a
# whole test needs more tests than a claim about each item or class.
COLUMNS = {
    "order": (["main"], 15),
    "dif": (["main"], 5),
    "distractor_dif": (["main"], 5),
    "module": (["ideas"], 30),
    "sources": (["main", "other"], 10),
    "movement": (["waves"], 25),
    "gain": (["waves"], 25),
    "class_gain": (["classes"], 10),
    "excess": (["classes"], 10),
    "revise": (["main"], 5),
}
DOUBLED, POWER_TESTS = ["none", "random_rows", "all"], 20
TOO_OFTEN, SECOND_LOOK = 0.08, 4
UNFAIR, DRAWING, CHANGED = ["Q1", "Q3"], ["Q5", "Q7"], ["Q2", "Q4", "Q6"]
FAULTY = {"Q9": 0.0, "Q11": -0.5}  # their keys' slopes


class Trial:
    """One test, the studies in which it is given, and the truth about them.

    The wrong answers of Q1, Q3, Q5 and so on are tied, and those of the other items are ordered.
    In the row `power` there is no threat, and something is planted for every claim to find.
    """

    def __init__(self, row: str, students: int, seed: int) -> None:
        rng = np.random.default_rng([list(ROWS).index(row), students, seed])
        self.students, self.power, self.threat = students, row == "power", dict(ROWS[row])
        self.curves = random_curves(rng, ITEMS, SHARES, shuffled=True)
        self.curves.slopes[::2, 1:] = 0
        self.place = {item.name: index for index, item in enumerate(self.curves.items)}
        self.seeds = rng.integers(2**31, size=6).tolist()
        self.planting = self.threat.pop("planting", {})
        self.held = {"choice": 4} if self.power else self.planting
        self.planted = self._misconceptions(self.held, 0)[1]

    def _misconceptions(self, planting: dict, sample: int) -> tuple[Effects, list]:
        rng = np.random.default_rng(self.seeds[5])
        return misconceptions(self.curves, self.students, rng, sample=sample, **planting)

    def _draw(self, seed: int, curves: Curves, effects: Effects, **design: Any) -> Simulated:
        design = {"groups": 2} | self.threat | design
        return simulate(self.students, curves, self.seeds[seed], effects=effects, **design)

    def _faulty(self) -> Curves:
        slopes = self.curves.slopes.copy()
        for name, slope in FAULTY.items() if self.power else ():
            slopes[self.place[name], 0] = slope
        return replace(self.curves, slopes=slopes)

    def main(self) -> Sheets:
        effects = dict(self._misconceptions(self.planting, 0)[0])
        if self.power:
            effects |= {(name, 0): lambda truth: -0.7 * truth["group"] for name in UNFAIR}
            effects |= {(name, 2): lambda truth: 1.0 * truth["group"] for name in DRAWING}
        study = self._draw(0, self._faulty(), effects)
        if "classes" in self.threat and "gap" not in self.threat:
            # Groups made of whole classes inherit their likings, which is the hard case for DIF.
            halves = study.truth["classroom"] % 2 + 1
            study = replace(study, groups=pd.Categorical("group " + halves.astype(str)))
        return as_sheets(study)

    def other(self) -> Sheets:
        """A second source, weaker by the `gap`. For power, two wrong answers move 0.6 apart."""
        curves = self._faulty()
        for name in CHANGED if self.power else ():
            curves.slopes[self.place[name], 1:3] += 0.3, -0.3
        effects = self._misconceptions(self.planting, 1)[0]
        return as_sheets(self._draw(1, curves, effects, mean=-self.threat.get("gap", 0)))

    def ideas(self) -> Sheets:
        return as_sheets(self._draw(2, self.curves, self._misconceptions(self.held, 0)[0]))

    def waves(self) -> Sheets:
        """Nobody learns, though teaching makes one wrong answer of each item rarer."""
        effects = self._misconceptions(self.planting, 0)[0]
        study = self._draw(3, self.curves, effects, waves=2, learnt=0.8 * self.power)
        return as_sheets(study, resampling={"replicates": 50})

    def classes(self) -> Sheets:
        """Nobody learns, and no class has a liking of its own, though they may differ in ability.

        Where classes are not the threat, each is a tenth of one group. For power, everyone learns a
        little, and each of the first five classes is taught a wrong answer.
        """

        def room(truth: pd.DataFrame) -> pd.Series:
            tenth = truth["group"] * CLASSES // 2 + truth["student"] % (CLASSES // 2)
            return truth["classroom"] if "classes" in self.threat else tenth

        def taught(number: int) -> Callable[[pd.DataFrame], pd.Series]:
            return lambda truth: 2.5 * (room(truth) == number)

        effects = dict(self._misconceptions(self.planting, 0)[0])
        effects |= {(f"Q{number + 1}", 2): taught(number) for number in range(5 * self.power)}
        design = {"waves": 2, "learnt": 0.2 * self.power, "class_habits": 0}
        study = self._draw(4, self.curves, effects, **design)
        names = pd.Categorical("class " + room(study.truth.loc[study.index]).astype(str))
        return as_sheets(replace(study, classes=names), name_classes=True)

    def false_claims(self, column: str) -> list[tuple]:
        """The subjects about which this claim would be false."""
        slopes, names = self.curves.slopes, list(self.place)
        # Able students who are wrong mostly hold the misconception, so its answer truly ranks high.
        dominant = {item for one in self.planted[: self.held.get("dominant", 0)] for item, _ in one}
        steepest = slopes[:, 1:].max(axis=1) - slopes[:, 1:] @ SHARES
        rooms = [f"class {number}" for number in range(CLASSES)]
        if column == "excess":
            return list(product(rooms, ["wave 1", "wave 2"]))
        subjects = {
            "order": [name for name in names[::2] if name not in dominant],
            "dif": names,
            "distractor_dif": names,
            "sources": names[1::2],  # a wrong link cannot move tied answers apart
            "class_gain": rooms,
            "revise": np.array(names)[steepest < slopes[:, 0]].tolist(),
        }
        return [(subject,) for subject in subjects.get(column, ["test"])]

    def true_claims(self, column: str) -> list[tuple]:
        options = {item.name: item.options for item in self.curves.items}
        truths: dict[str, list[tuple]] = {
            "order": [
                (name, options[name][higher], options[name][lower])
                for name, slopes in zip(options, self.curves.slopes, strict=True)
                for higher, lower in permutations(range(1, len(slopes)), 2)
                if slopes[higher] > slopes[lower]
            ],
            "dif": [(name, "group 1") for name in UNFAIR],
            "distractor_dif": [(name, options[name][2]) for name in DRAWING],
            "sources": [(name,) for name in CHANGED],
            "class_gain": [(f"class {number}", 1) for number in range(CLASSES)],
            "excess": [
                (f"class {number}", wave, f"Q{number + 1}", options[f"Q{number + 1}"][2])
                for number, wave in product(range(5), ["wave 1", "wave 2"])
            ],
            "revise": [(name,) for name in FAULTY],
        }
        return truths.get(column, [("test", 1)])

    def judge(self, column: str, made: Claims) -> list[bool]:
        """For each claim that is false, or in the row `power` true, whether it was made."""
        if column == "module":  # a module is true if over half its answers are of one planted
            matches = [
                [2 * len(set(one) & true) > len(one) for true in self.planted] for one in made
            ]
            table = np.array(matches, bool).reshape(len(made), len(self.planted))
            return table.any(axis=0).tolist() if self.power else [not table.any(axis=1).all()]
        asked = self.true_claims(column) if self.power else self.false_claims(column)
        return [any(claim[: len(one)] == one for claim in made) for one in asked]


def in_checkout(checkout: Path, tests: list[tuple]) -> list[dict[str, Claims]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tests.pickle")
        path.write_bytes(pickle.dumps(tests))
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        subprocess.run([sys.executable, "-P", claims.__file__, path], env=environment, check=True)
        return pickle.loads(path.read_bytes())


def measure(
    row: str, students: int, tests: dict[str, int], checkout: Path | None = None
) -> pd.DataFrame:
    """For each column and seed, how many claims were `made` of those `asked` about."""
    trials = [Trial(row, students, seed) for seed in range(max(tests.values()))]

    def work(seed: int) -> tuple[dict[str, Sheets], list[str]]:
        columns = [column for column, count in tests.items() if seed < count]
        studies = {name for column in columns for name in COLUMNS[column][0]}
        return {name: getattr(trials[seed], name)() for name in studies}, columns

    jobs = map(work, range(len(trials)))
    found = in_checkout(checkout, list(jobs)) if checkout else (claims.claims(*job) for job in jobs)
    outcomes = [
        (column, seed, sum(hits := trial.judge(column, made)), len(hits))
        for seed, (trial, by_column) in enumerate(zip(trials, found, strict=True))
        for column, made in by_column.items()
    ]
    return pd.DataFrame(outcomes, columns=["column", "seed", "made", "asked"])


def cells(
    row: str, students: int, columns: list[str], effort: float, checkout: Path | None
) -> pd.DataFrame:
    """A row of the table. Few tests put some cells over 8% by chance, so those get more tests."""
    effort *= 2 if row in DOUBLED else 1
    usual = {name: POWER_TESTS if row == "power" else COLUMNS[name][1] for name in columns}
    tests = {name: max(round(effort * count), 1) for name, count in usual.items()}
    first = measure(row, students, tests, checkout)
    sums = first.groupby("column").sum()
    high = sums.index[sums["made"] > TOO_OFTEN * sums["asked"]]
    if row == "power" or checkout or high.empty:
        return first
    again = measure(row, students, {name: SECOND_LOOK * tests[name] for name in high})
    return pd.concat([first[~first["column"].isin(high)], again])


def show(folder: Path) -> None:
    kept = pd.concat(map(pd.read_csv, folder.glob("*.csv")))
    for students, own in kept.groupby("students"):
        sums = own.groupby(["row", "column"])[["made", "asked"]].sum()
        percent = (100 * sums["made"] / sums["asked"]).map("{:.1f}".format)
        table = (percent + " of " + sums["asked"].astype(str)).unstack(fill_value="")
        order = sorted(table.index, key=lambda row: (list(ROWS).index(row.split()[0]), row))
        table = table.loc[order, [column for column in COLUMNS if column in table]]
        print(f"\n{students:,} students: percent, of how many trials", table.to_string(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", nargs="*", choices=list(ROWS), default=list(ROWS))
    parser.add_argument("--columns", nargs="+", choices=list(COLUMNS), default=list(COLUMNS))
    parser.add_argument("--students", nargs="+", type=int, default=[650, 6000])
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of tests")
    parser.add_argument("--checkout", type=Path, help="analyse the same answers with its code")
    parser.add_argument("--folder", type=Path, default=Path("_build/threats"))
    asked = parser.parse_args()

    asked.folder.mkdir(parents=True, exist_ok=True)
    for students, row in product(asked.students, asked.rows):
        name = f"{row} ({asked.checkout.name})" if asked.checkout else row
        outcomes = cells(row, students, asked.columns, asked.effort, asked.checkout)
        outcomes = outcomes.assign(row=name, students=students)
        for column, cell in outcomes.groupby("column"):
            cell.to_csv(asked.folder / f"{name}-{students}-{column}.csv", index=False)
    show(asked.folder)


if __name__ == "__main__":
    main()
