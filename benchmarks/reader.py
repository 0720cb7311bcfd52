"""How fast files are read, and how often versions and disguised blanks show in the answers.

Run `python -m benchmarks.reader`. The real data sets are skipped where they are absent.
"""

import resource
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study import Study, load_study
from benchmarks import real_data

STAND_IN = Path(__file__).parents[1] / "data" / "fmce" / "study.yml"
TRIALS = 20


def as_frame(study: Study, codes: np.ndarray) -> pd.DataFrame:
    cells = zip(study.items, codes.T, strict=True)
    return pd.DataFrame({i.name: pd.Categorical.from_codes(c, i.options) for i, c in cells})


def is_refused(study: Study, codes: np.ndarray, sheets: np.ndarray) -> bool:
    key = {item.name: item.options[0] for item in study.items}
    options = {item.name: list(item.options) for item in study.items}
    try:
        load_study(as_frame(study, codes).assign(sheet=sheets), key, options=options)
    except InputError as error:
        return "another answer key" in str(error)
    return False


def versions(study: Study, random: np.random.Generator) -> dict[str, object]:
    """Half the rows get every item's options in a random order, or are just weaker students."""
    found: dict[str, object] = {}
    for (moved, fixed), rows in product({"all": 0, "wrong": 1}.items(), (30, 100, 300)):
        seen = 0
        for _ in range(TRIALS):
            codes = study.codes[random.choice(len(study), 2 * rows)]
            for number, item in enumerate(study.items):
                order = np.append(np.arange(len(item.options)), -1)
                random.shuffle(order[fixed:-1])
                codes[rows:, number] = order[codes[rows:, number]]
            seen += is_refused(study, codes, np.arange(2 * rows) // rows)
        found[f"{moved} {rows}"] = seen
    score = study.number_correct + random.normal(0, 0.7 * study.number_correct.std(), len(study))
    parts = [np.asarray(pd.qcut(score, count, labels=False)) for count in (2, 5)]
    return found | {"false alarms of 2": sum(is_refused(study, study.codes, p) for p in parts)}


def is_asked_about(frame: pd.DataFrame, study: Study) -> bool:
    try:
        load_study(frame, {item.name: item.keys for item in study.items if item.name in frame})
    except InputError as error:
        return "may stand for a blank" in str(error)
    return False


def blanks(study: Study, random: np.random.Generator) -> dict[str, object]:
    """Short tests whose last option is never the key, and blanks written as the next option."""
    frame = as_frame(study, study.codes).astype(object)
    last = max(option for item in study.items for option in item.options)
    others = [item.name for item in study.items if last in item.distractors]
    found = dict.fromkeys(["false alarms", "5% at random", "its own blanks"], 0)
    for _ in range(TRIALS):
        rows = frame.sample(400, random_state=random)
        short = random.permutation(others)[: random.integers(5, 13)]
        found["false alarms"] += is_asked_about(rows[short], study)
        blank = chr(ord(last) + 1)
        skipped = random.random(rows.shape) < 0.05
        found["5% at random"] += is_asked_about(rows.mask(skipped, blank), study)
        found["its own blanks"] += is_asked_about(rows.fillna(blank), study)
    return dict(found)


def main() -> None:
    random, stand_in = np.random.default_rng(0), load_study(STAND_IN)
    with tempfile.TemporaryDirectory() as folder:
        codes = stand_in.codes[random.integers(len(stand_in), size=1_000_000)]
        as_frame(stand_in, codes).to_csv(path := Path(folder) / "million.csv", index_label="id")
        start = time.process_time()
        study = load_study(path, STAND_IN.with_name("key.csv"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{study}: {time.process_time() - start:.1f} s of CPU, {peak} MB at most")
    studies = {"FMCE stand-in (synthetic)": stand_in}
    if real_data.FOLDER.is_dir():
        studies |= {name: real_data.real_study(name) for name in ("hci", "sat12", "sphere-tce")}
    print(pd.DataFrame({name: versions(s, random) for name, s in studies.items()}).T.to_string())
    if real_data.FOLDER.is_dir():
        names = ("hci", "sat12", "sphere-fci", "sphere-tce", "sphere-stpfasl", "swesat")
        table = {name: blanks(real_data.real_study(name), random) for name in names}
        print(pd.DataFrame(table).T.to_string())


if __name__ == "__main__":
    main()
