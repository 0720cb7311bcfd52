"""What each of the estimator's adjustments buys: false orders with it and without, and power.

python -m benchmarks.adjustments [TESTS [ADJUSTMENT ...]]

Each row is one adjustment under the threat that it is for, or all at once, in the tests of
`benchmarks.threats`, which are synthetic. A false order is any `better` among tied wrong answers.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis import Fit, Study, fit, load_study
from analysis.models.adjustments import Adjustments
from analysis.ranking.rank import rank_fit
from analysis.ranking.resample import Running
from benchmarks.threats import Trial


def _with(**known: Callable[[int], Any]) -> Callable[[Study], Fit]:
    def fitted(study: Study) -> Fit:
        values = {name: make(len(study)) for name, make in known.items()}
        return fit(study, adjustments=Adjustments(study, **values))

    return fitted


def _not_widened(study: Study) -> Fit:
    whole = fit(study)
    stage, found = whole.second  # type: ignore[misc]
    return replace(whole, second=(replace(stage, widening=0 * stage.widening + 1), found))


# Each adjustment's threat, and the fit without it.
WITHOUT: dict[str, tuple[str, Callable[[Study], Fit]]] = {
    "two stages": ("all", lambda study: fit(study, estimation="joint")),
    "two stages alone": ("misconceptions", lambda study: fit(study, estimation="joint")),
    "sittings": ("classes", _with(sittings=lambda rows: np.zeros(rows, int))),
    "random rows": ("random_rows", _with(random=np.zeros)),
    "widening": ("all", _not_widened),
    "copies drawn together": ("copies", _with(copies=np.arange)),
    "copies weighted once": ("copies", _with(once=np.ones)),
    "letter order": ("letter_habits", _with(undo_letter_order=lambda _: False)),
}


def outcomes(trial: Trial, fitted: Fit) -> dict[str, float]:
    pairs = rank_fit(fitted, Running(cache=False, progress=False), check=False).pairs
    better = pairs["verdict"].eq("better").groupby(pairs["item"], sort=False)
    tied = [item for (item,) in trial.false_claims("order")]
    return {"false": better.any()[tied].mean(), "power": better.mean()[1::2].mean()}


def main(tests: int, names: list[str]) -> None:
    rows = []
    for name in names:
        threat, without = WITHOUT[name]
        for students in (650, 6000):
            for seed in range(100, 100 + tests):
                answers, key, settings = (trial := Trial(threat, students, seed)).main()
                study = load_study(answers, key, **settings)
                for kind, estimator in (("with", fit), ("without", without)):
                    place = {"adjustment": name, "students": students, "kind": kind}
                    rows.append(place | outcomes(trial, estimator(study)))
    table = pd.DataFrame(rows).pivot_table(["false", "power"], "adjustment", ["students", "kind"])
    print((100 * table.loc[names]).round(1).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20, sys.argv[2:] or list(WITHOUT))
