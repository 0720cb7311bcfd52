"""Every verdict, flag and warning, counted wherever it is false, in whole studies drawn at random.

    python -m benchmarks.drawn --studies 300
    python -m benchmarks.drawn --studies 100 --faulty
    python -m benchmarks.drawn --studies 100 --faulty --checkout ../earlier-release

Each study's counts are kept in `--folder`, so a run can be stopped and resumed, and every run
prints all that are there. Thresholds were chosen on the seeds from 1000 up.
"""

import argparse
import json
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.meaning import reasons
from analysis.results.cautions import WORDS as CAUTIONS
from benchmarks import claims
from benchmarks.drawing import FAULTS, THREATS, as_sheets, draw_curves, draw_plan, draw_study
from benchmarks.threats import in_checkout

REFITS, BATCH = 60, 10
ANY = "any revise or look at"
KINDS = [*reasons.WORDS, *(f"caution: {kind}" for kind in CAUTIONS)]
KINDS += ["key_fit", "distractor_fit", "q3", "dif", "distractors", "measures_nothing"]
KINDS += ["module", "link", "clumps", "movement", "gain", "better", "excess"]
# These say what is so of the file or of the run, and draw no inference.
FACTS = {
    "unused_distractor",
    "caution: too_few",
    "caution: not_converged",
    "caution: unlinked_booklets",
}
# The threats under which a claim is true. Every other claim is false wherever it is made.
TRUE_UNDER = {
    "guessing random_rows": ["key_misfit", "key_fit", "caution: key_misfit"],
    "topics": ["shared_stem", "q3", "caution: dimensions"],
    "misconceptions": ["module", "link"],
    "left_blank": ["not_reached", "caution: many_blanks"],
    "copied": ["caution: copies"],
    "random_rows": ["caution: random_rows", "caution: random_rows_in_joint_fit"],
    "class_habits": ["excess"],
}
NEAR_GUESSING, SOME_RELIABILITY = 0.1, 0.5


class Drawn:
    """One study, and the truth about it."""

    def __init__(self, seed: int, faulty: bool = False, **limits: int) -> None:
        self.seed, self.faulty, self.plan = seed, faulty, draw_plan(seed, **limits)
        self.study = draw_study(seed, self.plan, faulty)

    def job(self, *columns: str) -> tuple[dict[str, claims.Sheets], tuple[str, ...]]:
        return {"main": as_sheets(self.study, resampling={"replicates": REFITS})}, columns

    @cached_property
    def chances(self) -> np.ndarray:
        """[row, item]: the true chance of a right answer, apart from topics. NaN for a blank."""
        truth, curves = self.study.truth.loc[self.study.index], draw_curves(self.seed, self.plan)
        known = expit(np.outer(truth["ability"], curves.slopes[:, 0]) + curves.intercepts[:, 0])
        chances = known + self.plan["guessing"] * (1 - known)
        chances[truth["random"]] = 1 / self.plan["options"]
        return np.where(self.study.codes < 0, np.nan, chances)

    @property
    def reliability(self) -> float:
        """The marginal reliability of what each student answered, from the true curves."""
        slopes = draw_curves(self.seed, self.plan).slopes[:, 0]
        known = ((self.chances - self.plan["guessing"]) / self.chances).clip(0)
        odds = (1 - self.chances) * self.chances
        information = np.nansum((slopes * known / (1 - self.plan["guessing"])) ** 2 * odds, axis=1)
        return float(np.mean(information / (1 + information)))

    def is_false(self, subject: Any, kind: str) -> bool:
        if kind == "better":
            return int(subject[1:]) % 2 == 1
        if kind == "too_hard":
            share = np.nanmean(self.chances[:, int(subject[1:]) - 1])
            return bool(share > 1 / self.plan["options"] + NEAR_GUESSING)
        if kind == "measures_nothing":
            return self.reliability > SOME_RELIABILITY
        threats = " ".join(names for names, kinds in TRUE_UNDER.items() if kind in kinds).split()
        return kind not in FACTS and not any(self.plan[name] for name in threats)

    def counts(self, made: dict[str, claims.Claims]) -> dict[str, Any]:
        """The plan, and how many claims of each kind were `false`, or which faults were `found`."""
        given = made.get("reasons", set())
        record = {"seed": self.seed, **self.plan, "refused": not made}
        if self.faulty:
            found = {
                fault: any(one[0] == item and one[1] in codes for one in given)
                for item, (fault, codes) in FAULTS.items()
            }
            judged = {item for item, _, verdict in given if verdict != reasons.NOTE}
            return record | {"found": found | {"mistyped key, by any verdict": "Q1" in judged}}
        said = {one[:2] for one in given} | made.get("flags", set())
        false = Counter(kind for subject, kind in said if self.is_false(subject, kind))
        false[ANY] = sum(verdict != reasons.NOTE for *_, verdict in given)
        return record | {"false": false, "made": Counter(kind for _, kind in said)}


def measure(
    seeds: list[int], faulty: bool = False, checkout: Path | None = None, **limits: int
) -> list[dict[str, Any]]:
    drawn = [Drawn(seed, faulty, **limits) for seed in seeds]
    jobs = [one.job("reasons", *["flags"] * (not faulty and not checkout)) for one in drawn]
    found = in_checkout(checkout, jobs) if checkout else [claims.claims(*job) for job in jobs]
    return [one.counts(made) for one, made in zip(drawn, found, strict=True)]


def false_rates(records: list[dict[str, Any]]) -> pd.DataFrame:
    """[study, kind]: 1 where the study has such a false claim.

    `better` and `excess` promise 95% for each item, or each class in each wave. So they get the
    share of those, and NaN in a study where none could be false.
    """
    plans, false = pd.DataFrame(records), pd.DataFrame([one["false"] for one in records])
    false = false.reindex(columns=list(dict.fromkeys([ANY, *KINDS, *false]))).fillna(0)
    tied = ((plans["items"] + 1) // 2).where((plans["students"] >= 100) & (plans["options"] > 2))
    sittings = (plans["classes"] * plans["waves"]).where(plans["classes"] > 1)
    shares = {
        "better": false["better"] / tied,
        "excess": false["excess"] / sittings.where(plans["class_habits"] == 0),
    }
    return false.clip(upper=1).assign(**shares)


def kinds_of_study(plans: pd.DataFrame) -> dict[str, pd.Series]:
    cuts = {
        "students": [0, 99, 999, np.inf],
        "items": [0, 15, 60, np.inf],
        "options": [0, 2, 5, np.inf],
        "mean": [-np.inf, -1.25, 1.25, np.inf],
    }
    labels = {name: pd.cut(plans[name], edges) for name, edges in cuts.items()}
    labels["design"] = plans["design"]
    kinds = {f"{name} {one}": own == one for name, own in labels.items() for one in own.unique()}
    return kinds | {name: plans[name] > (name in ("waves", "classes")) for name in THREATS}


def show(name: str, records: list[dict[str, Any]]) -> None:
    plans = pd.DataFrame(records)
    print(f"\n{name}: {len(plans)} studies, of which {plans['refused'].sum()} were refused")
    if "found" in plans:
        found, sizes = (
            pd.DataFrame(list(plans["found"])),
            pd.cut(plans["students"], [0, 99, 999, np.inf]),
        )
        table = found.groupby(sizes, observed=True).mean().T.assign(all=found.mean())
        print("Percent of faults found, by students:", (100 * table).round(0).to_string(), sep="\n")
        return
    records = [one for one in records if not one["refused"]]
    rates, kinds = false_rates(records), kinds_of_study(pd.DataFrame(records))
    by_kind = 100 * pd.DataFrame({kind: rates[own].mean() for kind, own in kinds.items()}).fillna(0)
    made = pd.DataFrame([one["made"] for one in records]).notna().mean()
    worst = by_kind.idxmax(axis=1).where(by_kind.max(axis=1) > 0, "")
    columns = {
        "made": 100 * made.reindex(rates.columns, fill_value=0).drop(ANY),
        "false": 100 * rates.mean(),
        "worst kind": worst,
        "false there": by_kind.max(axis=1),
        "of": worst.map({kind: own.sum() for kind, own in kinds.items()}).astype("Int64"),
    }
    table = pd.DataFrame(columns, rates.columns).round(1)
    print("Percent of studies:", table.to_string(na_rep=""), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--faulty", action="store_true", help="plant faults, and measure power")
    parser.add_argument("--checkout", type=Path, help="analyse the same answers with its code")
    parser.add_argument("--folder", type=Path, default=Path("_build/drawn"))
    asked = parser.parse_args()

    name = "faulty" if asked.faulty else "sound"
    folder = asked.folder / (f"{name} ({asked.checkout.name})" if asked.checkout else name)
    folder.mkdir(parents=True, exist_ok=True)
    seeds = range(asked.first, asked.first + asked.studies)
    left = [seed for seed in seeds if not (folder / f"{seed}.json").exists()]
    size = BATCH if asked.checkout else 1  # another checkout's start-up is shared by a batch
    for start in range(0, len(left), size):
        for record in measure(left[start : start + size], asked.faulty, asked.checkout):
            (folder / f"{record['seed']}.json").write_text(json.dumps(record))
    for kept in sorted(asked.folder.iterdir()):
        if records := [json.loads(path.read_text()) for path in sorted(kept.glob("*.json"))]:
            show(kept.name, records)


if __name__ == "__main__":
    main()
