"""A reader who adds and subtracts published figures, to learn about a few students.

The reader has the shareable files, the roll (who is in which wave, group, class and site, and who
left which item blank) and this package's code. From a figure's labels and size they work out whom
it adds up. They then look for a combination of figures in which all but a few students cancel.
The answers themselves serve only to check what the reader found.

    python -m tests.subtracting_reader CHECKOUT   # attack the commands of another version
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.linalg import null_space, qr

from analysis import Results, load_study, simulate
from analysis.core.disclosure import Cells
from analysis.core.totals import total_scores
from analysis.display.table import Table
from analysis.report.book import Book

COMMANDS = ["rank", "fairness", "modules", "calibrate", "compare --by site", "plan"]
ITEMS = 8
EVERYONE = "", "all students"


def write_study(seed, folder, floor=10):
    """A synthetic study in which a few students differ from the rest in every way there is."""
    rng = np.random.default_rng(seed)
    size, waves = int(rng.integers(225, 260)), 1 + seed % 2
    drawn = simulate(size, ITEMS, seed, waves=waves)
    rows = pd.DataFrame(np.array(list("ABCDE"))[drawn.codes], columns=drawn.item_names)

    def few():
        return rng.choice(size, rng.choice([0, 1, 1, 2, 6, 14]), replace=False)

    def labels(large, small):
        chosen = rng.permutation(np.resize(np.array(large, object), size))
        for label in small:
            chosen[few()] = label
        return chosen[drawn.students]

    rows.insert(0, "id", [f"PRIVATE-ID-{number}" for number in drawn.students])
    rows["gender"] = labels(["f", "m"], ["x", ""])
    rows["class"] = labels([f"PRIVATE-CLASS-{n}" for n in range(6)], ["PRIVATE-CLASS-6"])
    rows["site"] = labels(["north", "south"], ["east"])
    rows.loc[few(), "Q5"] = rows.loc[few(), ["Q7", "Q8"]] = ""
    rows.loc[rng.integers(size), "Q6"] = ""
    if waves > 1:
        rows["wave"] = np.repeat(["pre", "post"], size)
        rows = rows.drop([*few(), *(size + few())])
    rows.to_csv(folder / "responses.csv", index=False)
    (folder / "text.csv").write_text("item,option,label\nQ1,B,one\nQ2,B,one\nQ6,B,two\n")
    settings = {
        "responses": "responses.csv",
        "key": dict.fromkeys(drawn.item_names, "A"),
        "text": "text.csv",
        "group": {"column": "gender", "reference": "f"},
        "classroom": "class",
        "name_classes": True,
        "synthetic": True,
        "resampling": {"replicates": 40},
    } | ({} if floor == 10 else {"privacy": {"min_group": floor}})
    (folder / "study.yml").write_text(yaml.safe_dump(settings))
    return folder / "study.yml"


def arguments(command, path):
    name, *flags = command.split()
    return [name, str(path), "--out", str(path.parent / "out" / name), "--jobs", "1", *flags]


def write_report_tables(path):
    """What the report shows and offers for download, without Quarto."""
    results, folder = Results(path, jobs=1, progress=False), path.parent / "out/report"
    book = Book(results)
    files = {f"{name}.md": text for name, text in book.pages().items()} | book.files
    tables = [shown.to_csv() for shown in book.shown if isinstance(shown, Table)]
    if changes := results.transitions:  # the margins of the grids, on items with no blanks
        rows = [
            (item, option, end, count)
            for item in ("Q1", "Q2")
            for end in (0, 1)
            for option, count in changes.counts[item].sum(axis=1 - end).items()
        ]
        grids = pd.DataFrame(rows, columns=["item", "option", "followed", "count"])
        size = changes.matched - changes.withheld
        means = changes.gain[["before", "after"]].to_numpy() * ITEMS / 100
        gain = pd.DataFrame({"followed": [0, 1], "students": size, "score": means})
        tables += [grids.assign(respondents=size).to_csv(), gain.to_csv()]
    files |= {f"table-{number}.csv": text for number, text in enumerate(tables)}
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / Path(name).name).write_text(text, "utf-8")


def published_tables(folder):
    tables = {path: pd.read_csv(path, dtype={"level": str}) for path in folder.rglob("*.csv")}
    for path in folder.rglob("calibration.json"):
        rows = [
            (item["item"], wrong["option"], wrong["count"], item["key_count"])
            for item in json.loads(path.read_text())["items"]
            for wrong in item["distractors"]
        ]
        table = pd.DataFrame(rows, columns=["item", "option", "count", "key"]).dropna()
        wrong = table.groupby("item")["count"].transform("sum")
        tables[path] = table.assign(respondents=wrong + table["key"])
    return {str(path.relative_to(folder)): table for path, table in tables.items()}


def sums_in(table):
    """Each (labels, what was added up, over how many rows, the sum) that a table gives."""
    if {"item", "option", "count"} <= set(table) and "respondents" not in table:
        whole = table.groupby([name for name in ("item", "wave") if name in table], dropna=False)
        table = table.assign(respondents=whole["count"].transform("sum"))
    for row in table.to_dict("records"):
        row = {
            name: value for name, value in row.items() if pd.notna(value) and value not in EVERYONE
        }
        labels = {name: row[name] for name in ("wave", "group", "followed") if name in row}
        if "level" in row and "by" in row:
            labels[row["by"]] = row["level"]
        size = row.get("students", row.get("respondents"))
        if {"item", "option", "count"} <= set(row):
            yield labels, (row["item"], row["option"]), row["respondents"], row["count"]
        if "share_correct" in row and size:
            yield labels, (row["item"], "A"), size, size * row["share_correct"]
        for name in ("mean_score", "score"):
            if size and isinstance(row.get(name), float):
                in_percent = name == "score" and "offered" in row
                yield labels, "total", size, size * row[name] * (ITEMS / 100 if in_percent else 1)
        if "chosen" in row and row.get("label") == "two":  # a label on one option alone
            yield labels, ("Q6", "B"), row["offered"], row["chosen"]


class Reader:
    def __init__(self, path):
        self.study = study = load_study(path)
        self.floor, self.cells = study.settings.privacy.min_group, Cells(study)
        roll = pd.read_csv(path.parent / "responses.csv").iloc[study.positions]
        self.roll = roll.rename(columns={"gender": "group"}).reset_index(drop=True)
        self.slices = list(self.cells.slices("all", "group", "ability"))
        self.totals = total_scores(study)

    def truth(self, what):
        """Each row's part in a sum, and whether the row counts towards its size."""
        if what == "total":
            return self.totals, np.ones(len(self.roll), bool)
        answers = self.roll[what[0]]
        return (answers == what[1]).to_numpy(float), answers.notna().to_numpy()

    def guesses(self, labels):
        """The sets of rows that a figure with these labels might add up."""
        rows = np.arange(len(self.roll))
        if "followed" in labels:
            yield np.isin(rows, self.cells.followed[labels["followed"]])
        for wave, by, level, sets in self.slices:
            if labels == ({"wave": wave} if wave else {}) | ({by: level} if level else {}):
                yield np.isin(rows, sets)
        if set(labels) <= set(self.roll):
            named = (self.roll[list(labels)] == pd.Series(labels)).all(axis=1).to_numpy()
            yield named
            yield named & (self.roll["site"] != "east").to_numpy()
            yield from (
                named & self.roll[item].notna().to_numpy() for item in self.study.item_names
            )

    def read(self, tables):
        """{what: [(rows, sum, file)]}, and the figures whose rows could not be worked out."""
        known, unexplained, guesses = defaultdict(dict), [], {}
        for name, table in tables.items():
            for labels, what, size, value in sums_in(table):
                parts, counted = self.truth(what)
                if str(labels) not in guesses:
                    guesses[str(labels)] = list(self.guesses(labels))
                for rows in guesses[str(labels)]:
                    if counted[rows].sum() == size and abs(parts @ rows - value) < 0.01:
                        known[what][rows.tobytes()] = rows, value, name
                        break
                else:
                    unexplained.append((name, labels, what))
        return {what: list(found.values()) for what, found in known.items()}, unexplained

    def attack(self, known):
        """Each (what, how many students, the files used) that subtraction gives away."""
        for what, figures in known.items():
            rows, values, files = map(np.array, zip(*figures, strict=True))
            alike = np.unique(rows, axis=1, return_inverse=True)[1]
            many = pd.Series(self.study.students).groupby(alike).transform("nunique") >= self.floor
            # These combinations cancel every large set of rows that no figure tells apart.
            cancelling = null_space(np.unique(rows[:, many], axis=1).T.astype(float)).T
            left = cancelling @ rows
            if not (rank := np.linalg.matrix_rank(left, 1e-6) if left.size else 0):
                continue
            pivots = qr(left, pivoting=True)[2][:rank]  # eliminating leaves the sparsest ones
            for weights in np.linalg.pinv(left[:, pivots]) @ cancelling:
                students = len(set(self.study.students[np.abs(weights @ rows) > 1e-6]))
                error = weights @ values - weights @ rows @ self.truth(what)[0]
                if students < self.floor and abs(error) < 0.05:
                    yield what, students, sorted(set(files[np.abs(weights) > 1e-6].tolist()))


if __name__ == "__main__":
    for seed in range(6):
        with tempfile.TemporaryDirectory() as name:
            path = write_study(seed, Path(name))
            for command in COMMANDS:
                run = [sys.executable, "-E", "-m", "analysis", *arguments(command, path)]
                subprocess.run(run, cwd=sys.argv[1], check=True, capture_output=True)
            reader = Reader(path)
            leaks = list(reader.attack(reader.read(published_tables(Path(name, "out")))[0]))
            print(f"Study {seed}: {len(leaks)} sums over fewer than {reader.floor} students")
            for what, students, files in sorted(leaks, key=lambda leak: leak[1])[:3]:
                print(f"  {what} of {students}, from {', '.join(files)}")
