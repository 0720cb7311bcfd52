"""A reader who adds and subtracts published figures, to learn about a few students.

The reader has the shareable files and the roll: who is in which wave, group, class and site, who
left which item blank, and how the students rank by total score. From a figure's labels and size
they work out whom it adds up. They then look for a combination of figures in which all but a few
students, or all but one class, cancel. The answers serve only to check what the reader found.

    PYTHONPATH=CHECKOUT python -P tests/subtracting_reader.py   # read another version's output
"""

import json
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.linalg import null_space, qr
from typer.testing import CliRunner

from analysis import InputError, Results, load_study, simulate
from analysis.cli import app
from analysis.core.totals import total_scores
from analysis.display.table import Table
from analysis.report.book import Book

COMMANDS = ["rank", "fairness", "modules", "calibrate", "compare --by site", "plan", "archive"]
ITEMS = 8
CASES = ["left early", "class by subtraction", "one moved"]
CASES += ["small last wave", "one absent", "class absent"]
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
    return _write(rows, folder, floor)


def _write(rows, folder, floor=10):
    rows.to_csv(folder / "responses.csv", index=False)
    (folder / "text.csv").write_text("item,option,label\nQ1,B,one\nQ2,B,one\nQ6,B,two\n")
    settings = {
        "responses": "responses.csv",
        "key": dict.fromkeys(rows.filter(regex=r"^Q\d"), "A"),
        "text": "text.csv",
        "group": {"column": "gender", "reference": "f"},
        "classroom": "class",
        "synthetic": True,
        "resampling": {"replicates": 40},
        "privacy": {"min_group": floor},
    }
    (folder / "study.yml").write_text(yaml.safe_dump(settings))
    return folder / "study.yml"


def write_case(case, folder):
    """A synthetic study of 240 students in eight classes, which is plain but for one thing."""
    waves = 1 if case in ("class by subtraction", "one moved") else 2
    drawn = simulate(240, ITEMS, 7, waves=waves)
    rows = pd.DataFrame(np.array(list("ABCDE"))[drawn.codes], columns=drawn.item_names)
    room = drawn.students % 8
    rows["id"] = [f"PRIVATE-ID-{number}" for number in drawn.students]
    rows["class"] = [f"PRIVATE-CLASS-{number}" for number in room]
    rows["gender"], rows["site"] = np.array(["f", "m"])[drawn.students // 120], "north"
    if waves > 1:
        rows["wave"] = np.repeat(["T1", "T2"], 240)
    if case == "left early":
        rows.loc[479, drawn.item_names[2:]] = ""
    elif case == "class by subtraction":
        rows["gender"] = np.array(list("ffffmmmx"))[room]
    elif case == "one moved":
        rows["gender"] = np.array(list("ffffmmxy"))[np.append(room[:-1], 6)]
    elif case == "small last wave":
        rows = pd.concat([rows, rows[:3].assign(wave="T3")])
    elif case == "one absent":
        rows = rows[:-1]
    elif case == "class absent":
        rows = rows[(rows["wave"] == "T1") | (room > 0)]
    return _write(rows, folder)


def arguments(command, path):
    name, *flags = command.split()
    return [name, str(path), "--out", str(path.parent / "out" / name), "--jobs", "1", *flags]


def write_report_tables(path):
    """What the report shows and offers for download, without Quarto."""
    results, folder = Results(path, jobs=1, progress=False), path.parent / "out/report"
    book = Book(results)
    files = {f"{name}.md": text for name, text in book.pages().items()} | book.files
    tables = [shown.to_csv() for shown in book.shown if isinstance(shown, Table)]
    tables += [results.shares.to_csv(), results.reliability.alpha.to_csv()]
    if changes := results.transitions:  # the margins of the grids, and the means of the gain
        rounded = changes.options.assign(rounded=changes.options.get("rounded", False))
        rows = [
            (item, option, end, count, grid.to_numpy().sum())
            for item, grid in changes.counts.items()
            for end in (0, 1)
            for option, count in grid.sum(axis=1 - end).items()
            if not rounded.query("item == @item")["rounded"].any()
        ]
        grids = pd.DataFrame(rows, columns=["item", "option", "followed", "count", "respondents"])
        means = changes.gain[["before", "after", "change"]].to_numpy(float) * ITEMS / 100
        gain = pd.DataFrame({"followed": [0, 1, 2], "students": changes.matched, "score": means})
        gain["rounded"] = [bool(changes.gain.get("rounded"))] * 2 + [False]
        tables += [grids.to_csv(), gain.to_csv()]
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
    # Bins come from a random draw of ability, so the reader cannot tell who is in one.
    named = {str(path.relative_to(folder)): table for path, table in tables.items()}
    return {name: table for name, table in named.items() if "bin" not in table}


def sums_in(table):
    """Each (labels, what was added up, over how many rows, the sum) that a table gives."""
    if {"count", "percent"} <= set(table) and table["item"].is_unique:  # the keys alone
        table = table.assign(respondents=(100 * table["count"] / table["percent"]).round())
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
        labels["rounded"] = row.get("rounded") in (True, "rounded for privacy")
        if "ability" in labels:
            labels["ability"] = row["students"]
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
        self.floor = study.settings.privacy.min_group
        roll = pd.read_csv(path.parent / "responses.csv").iloc[study.positions]
        self.roll = roll.rename(columns={"gender": "group"}).reset_index(drop=True)
        self.totals = total_scores(study)

    def truth(self, what):
        """Each row's part in a sum, and whether the row counts towards its size."""
        if what == "total":
            return self.totals, np.ones(len(self.roll), bool)
        answers = self.roll[what[0]]
        return (answers == what[1]).to_numpy(float), answers.notna().to_numpy()

    def guesses(self, labels, what):
        """What a figure with these labels might add up, as a weight for each row."""
        roll, (_, counted) = self.roll, self.truth(what)
        if "followed" in labels:
            first, last = (roll["wave"] == wave for wave in roll["wave"].unique()[:2])
            for answered in (True, counted):
                both = set(roll["id"][first & answered]) & set(roll["id"][last & answered])
                before, after = (1.0 * (end & roll["id"].isin(both)) for end in (first, last))
                yield (before, after, after - before)[int(labels["followed"])].to_numpy()
            return
        columns = [name for name in labels if name in roll]
        named = (roll[columns] == pd.Series(labels)[columns]).all(axis=1).to_numpy()
        if "ability" not in labels:
            yield from (1.0 * named, 1.0 * (named & (roll["site"] != "east").to_numpy()))
            return
        totals = self.totals.round(3)
        ordered = np.sort(totals[named])
        for low, high in set(zip(ordered, ordered[int(labels["ability"]) - 1 :], strict=False)):
            band = named & (totals >= low) & (totals <= high)
            if band.sum() == labels["ability"]:
                yield 1.0 * band

    def read(self, tables):
        """The exact figures as {what: [(weights, sum, file)]}, and the figures that are not about
        all the students whom they name, exactly or as rounded.
        """
        known, unexplained, guesses = defaultdict(dict), [], {}
        for name, table in tables.items():
            for labels, what, size, value in sums_in(table):
                parts, counted = self.truth(what)
                slack = 0.01
                if rounded := labels["rounded"]:
                    slack += (size + 40) * ITEMS / 200 if what == "total" else 2.5
                if (key := str((labels, what[0] * ("followed" in labels)))) not in guesses:
                    guesses[key] = list(self.guesses(labels, what))
                fitting = [
                    rows
                    for rows in guesses[key]
                    if counted[rows > 0].sum() == size and abs(parts @ rows - value) < slack
                ]
                if not fitting:
                    unexplained.append((name, labels, what))
                elif not rounded and (len(fitting) == 1 or "ability" not in labels):
                    known[what][fitting[0].tobytes()] = fitting[0] * counted, value, name
        return {what: list(found.values()) for what, found in known.items()}, unexplained

    def attack(self, known):
        """Each (what, how many students, the files used) that subtraction gives away."""
        rooms = pd.factorize(self.roll["class"])[0]
        for what, figures in known.items():
            rows, values, files = map(np.array, zip(*figures, strict=True))
            for room in range(-1, rooms.max() + 1):
                for weights in self._sparsest(rows, rooms == room):
                    inside = np.abs(weights @ rows) > 1e-6
                    students, own = (set(self.study.students[x]) for x in (inside, rooms == room))
                    error = weights @ values - weights @ rows @ self.truth(what)[0]
                    few = room < 0 and len(students) < self.floor
                    a_class = len(students & own) > 0.8 * len(students | own)
                    if (few or a_class) and abs(error) < 0.05:
                        yield what, len(students), sorted(set(files[abs(weights) > 1e-6].tolist()))

    def _sparsest(self, rows, spared):
        """Combinations that cancel every large set of rows that no figure tells apart."""
        alike = np.unique([*rows, spared], axis=1, return_inverse=True)[1]
        many = pd.Series(self.study.students).groupby(alike).transform("nunique") >= self.floor
        cancelling = null_space(np.unique(rows[:, many & ~spared], axis=1).T).T
        left = cancelling @ rows
        if not (rank := np.linalg.matrix_rank(left, 1e-6) if left.size else 0):
            return []
        pivots = qr(left, pivoting=True)[2][:rank]  # eliminating leaves the sparsest ones
        return np.linalg.pinv(left[:, pivots]) @ cancelling


def findings(path, commands=COMMANDS):
    """Publish a study. Returns the sums that it gives away, its figures that leave out students
    whom they name, and the exact figures.
    """
    offered = {command.name for command in app.registered_commands}
    for command in (one for one in commands if one.split()[0] in offered):
        run = CliRunner().invoke(app, arguments(command, path))
        assert run.exit_code == 0 or isinstance(run.exception, InputError), run.exception
    write_report_tables(path)
    reader = Reader(path)
    known, unexplained = reader.read(published_tables(path.parent / "out"))
    return list(reader.attack(known)), unexplained, known


if __name__ == "__main__":
    studies = {case: partial(write_case, case) for case in CASES}
    for name, write in (studies | {f"seed {n}": partial(write_study, n) for n in range(6)}).items():
        with tempfile.TemporaryDirectory() as folder:
            leaks, unexplained, _ = findings(write(Path(folder)))
        whole = [figure for figure in unexplained if "ability" not in figure[1]]
        print(f"{name}: {len(leaks)} sums given away, {len(whole)} figures that leave someone out")
        for what, students, files in sorted(leaks, key=lambda leak: leak[1])[:1]:
            print(f"  {what} of {students}, from {', '.join(files)}")
