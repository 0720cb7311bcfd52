"""Error rates and power of `compare`, its pooling and `plan`, in simulation and on real halves.

python -m benchmarks.comparison
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.comparison.compare import compare
from analysis.comparison.planning import plan
from analysis.learning.calibrate import calibrate
from analysis.models import Curves
from analysis.models.calibration import Calibration
from analysis.models.draw import random_curves
from analysis.models.simulation import simulate
from analysis.ranking.rank import Ranking, rank
from analysis.study.data import Study, study_from_codes
from benchmarks import real_data

ITEMS, REPLICATES = 30, 300


def ranked(study: Study) -> Ranking:
    return rank(study, jobs=1, cache=False, progress=False)


def sample(students: int, curves: Curves, seed: int, **design: Any) -> Study:
    return simulate(students, curves, seed, resampling={"replicates": REPLICATES}, **design)


def calibrated(study: Study) -> Calibration:
    return calibrate(ranked(study), weight=1.0, modules=[])


def true_gaps(curves: Curves, pairs: pd.DataFrame) -> np.ndarray:
    items = pd.Index([item.name for item in curves.items]).get_indexer(pairs["item"])
    options = pd.Index(curves.items[0].options)
    higher, lower = (options.get_indexer(pairs[side]) for side in ("higher", "lower"))
    return curves.slopes[items, higher] - curves.slopes[items, lower]


def changes(students: int, seed: int) -> dict[str, float]:
    """The second sample is 1 SD abler and half again as varied. In five items, two options that
    were 0.8 apart swap places."""
    curves = random_curves(np.random.default_rng(seed), ITEMS + 5)
    curves.slopes[:5, 1:3] = 0.4, -0.4
    swapped = replace(curves, slopes=curves.slopes.copy())
    swapped.slopes[:5, 1:3] *= -1
    one = calibrated(sample(students, curves, 2 * seed, mean=-0.5))
    other = calibrated(sample(students, swapped, 2 * seed + 1, mean=0.5, sd=1.5))
    verdicts = compare(one, other).table()["verdict"]
    changed = verdicts.isin(["differs", "reversed"])
    return {
        "unchanged items said to differ": changed[5:].mean(),
        "reversals said to differ": changed[:5].mean(),
        "reversals called reversed": (verdicts[:5] == "reversed").mean(),
    }


def pooling(tau: float, seed: int) -> dict[str, float]:
    """Five sites of 1,000, whose true slopes vary about the common ones with SD `tau`."""
    rng = np.random.default_rng(seed)
    curves, means = random_curves(rng, ITEMS), np.linspace(-0.4, 0.4, 5)
    sites = []
    for site, mean in enumerate(means):
        own = replace(curves, slopes=curves.slopes.copy())
        own.slopes[:, 1:] += rng.normal(0, tau, own.slopes[:, 1:].shape)
        sites.append(sample(1000, own, 5 * seed + site, mean=mean, sd=np.sqrt(1 - means.var())))
    pooled = compare(*map(calibrated, sites)).pooled
    truth = true_gaps(curves, pooled)
    covered = (pooled["low"] <= truth) & (truth <= pooled["high"])
    rows = study_from_codes(np.vstack([s.codes for s in sites]), curves.items, sites[0].settings)
    whole = ranked(rows).pairs
    ours, theirs = (
        set(table.query("verdict == 'better'")[["item", "higher", "lower"]].itertuples(index=False))
        for table in (pooled, whole)
    )
    return {
        "items wholly covered": covered.groupby(pooled["item"]).all().mean(),
        "tau": pooled["tau"].mean(),
        "pairs better, pooled": len(ours) / len(pooled),
        "pairs better, all rows": len(theirs) / len(whole),
        "pairs that agree on better": 1 - len(ours ^ theirs) / len(whole),
    }


def planning(slope_sd: float, seed: int) -> dict[str, float]:
    """A pilot of 500's prediction less what new samples then give, in points."""
    curves = random_curves(np.random.default_rng(seed), ITEMS, slope_sd=slope_sd)
    predicted = plan(calibrated(sample(500, curves, 3 * seed)), [2000, 5000]).table()
    misses = {}
    for offset, (students, share) in enumerate(predicted[["students", "share"]].to_numpy(), 1):
        neighbours = ranked(sample(int(students), curves, 3 * seed + offset)).neighbours()
        misses[f"{students:,.0f}"] = 100 * (share - (neighbours["verdict"] == "better").mean())
    return misses


def halves(name: str) -> str:
    """Split at random by class where there are classes, and otherwise by student."""
    study = real_data.real_study(name)
    units = np.arange(len(study)) if study.classes is None else study.classes.codes
    first = (np.random.default_rng(0).permutation(units.max() + 1) % 2 == 0)[units]
    rankings = [ranked(study.select(half)) for half in (first, ~first)]
    signs = []
    for one, other in (rankings, rankings[::-1]):
        slopes = other.options.set_index(["item", "option"])["slope"].dropna()
        better = one.pairs.query("verdict == 'better'")
        higher, lower = (
            slopes.reindex(zip(better["item"], better[side], strict=True)).to_numpy()
            for side in ("higher", "lower")
        )
        signs += list(higher > lower)
    verdicts = compare(*rankings).table()["verdict"].value_counts().to_dict()
    return f"{name}: {sum(signs)} of {len(signs)} `better` keep their sign; items: {verdicts}"


def main(tests: int = 35) -> None:
    for students in (1000, 5000):
        rates = pd.DataFrame([changes(students, seed) for seed in range(tests)]).mean()
        print(f"Two samples of {students:,}:", rates.round(3).to_dict(), flush=True)
    for tau in (0.0, 0.15, 0.3):
        rates = pd.DataFrame([pooling(tau, seed) for seed in range(tests)]).mean()
        print(f"Five sites, tau {tau}:", rates.round(3).to_dict(), flush=True)
    for slope_sd in (0.0, 0.2, 0.5, 1.0):
        misses = pd.DataFrame([planning(slope_sd, seed) for seed in range(20)])
        summary = {
            "mean": misses.mean(),
            "worst": misses.abs().max(),
            "over 10": (misses.abs() > 10).sum(),
        }
        print(f"Plan, slope SD {slope_sd}:", pd.DataFrame(summary).round(1).to_dict(), flush=True)
    curves = random_curves(np.random.default_rng(0), 47, (0.3, 0.25, 0.2, 0.1, 0.1, 0.05))
    ten = [calibrated(sample(2000, curves, seed)) for seed in range(10)]
    began = time.process_time()
    compare(*ten)
    print(f"Ten calibrations of 47 items: {time.process_time() - began:.1f} s")
    for name in ("swesat", "credential") if real_data.FOLDER.is_dir() else ():
        print(halves(name))


if __name__ == "__main__":
    main()
