"""False claims, coverage and power of the supported reading, on synthetic tests of known truth."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.models.simulation import random_curves, simulate
from analysis.ranking.rank import rank

ITEMS = 40  # in a test: half with tied distractors, half with slopes of SD 0.5
SHARES = {"common": (0.4, 0.3, 0.2, 0.1), "rare": (0.7, 0.2, 0.06, 0.03, 0.009, 0.001)}


def one_test(
    respondents: int, shares: tuple[float, ...], seed: int, replicates: int, estimation: str
) -> pd.DataFrame:
    """For each item with a pair to compare: whether it is tied, got a `better`, and was covered."""
    rng = np.random.default_rng([respondents, len(shares), seed])
    curves = random_curves(rng, ITEMS, shares)
    slopes = curves.slopes.copy()
    slopes[::2, 1:] = 0.0
    study = simulate(
        respondents,
        replace(curves, slopes=slopes),
        seed,
        model={"estimation": estimation},
        resampling={"replicates": replicates, "seed": seed},
    )
    pairs = rank(study, jobs=1, cache=False, progress=False).pairs
    truth = pd.DataFrame(slopes, study.item_names, list(study.items[0].options)).stack()
    gap = truth[zip(pairs["item"], pairs["higher"], strict=True)].to_numpy()
    gap = gap - truth[zip(pairs["item"], pairs["lower"], strict=True)].to_numpy()
    pairs = pairs.assign(
        tied=gap == 0,
        better=pairs["verdict"] == "better",
        covered=(pairs["low"] <= gap) & (gap <= pairs["high"]),
    )
    return pairs.groupby("item").agg({"tied": "all", "better": "any", "covered": "all"})


def rates(
    respondents: int,
    shares: tuple[float, ...],
    tests: int,
    replicates: int,
    estimation: str = "two-stage",
) -> dict[str, float]:
    items = pd.concat(
        one_test(respondents, shares, seed, replicates, estimation) for seed in range(tests)
    )
    tied, differing = items[items["tied"]], items[~items["tied"]]
    return {
        "tied items": len(tied),
        "false better": tied["better"].mean(),
        "differing items": len(differing),
        "covered": differing["covered"].mean(),
        "power": differing["better"].mean(),
    }


def main(tests: int = 55, replicates: int = 500) -> None:
    for respondents in (650, 200, 5000):
        columns = {
            (name, estimation): rates(respondents, shares, tests, replicates, estimation)
            for name, shares in SHARES.items()
            for estimation in ("two-stage", "joint")
        }
        table = pd.DataFrame(columns).round(3)
        print(f"{respondents:,} respondents", table.to_string(), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
