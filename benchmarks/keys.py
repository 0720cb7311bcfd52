"""How often a mistyped key is doubted in one class, and how often a true one, on real answers.

python -m benchmarks.keys [SAMPLES [STUDENTS [SEED]]]

Each sample is a class drawn from a real test, in which one key is replaced by another option at
random. Beside the product stands the usual rule, which doubts a negative item-rest correlation.
"""

import sys

import numpy as np
import pandas as pd

from analysis.quality.classical import item_statistics
from analysis.quality.screening import doubtful_keys
from analysis.study import Study
from benchmarks.drawing import mistyped
from benchmarks.real_data import real_study

TESTS = ["hci", "sat12", "credential"]


def one_class(study: Study, students: int, rng: np.random.Generator) -> dict[str, float]:
    index = int(rng.integers(len(study.items)))
    item, sample = study.items[index], study.select(rng.choice(len(study), students, replace=False))
    sample = mistyped(sample, index, int(rng.integers(1, len(item.options))))
    likelier = doubtful_keys(sample).set_index("item")["likelier"]
    negative = set(item_statistics(sample).query("rest_correlation < 0")["item"])
    true_keys = len(study.items) - 1
    return {
        "mistyped doubted": item.name in likelier,
        "with the true key named": likelier.get(item.name) == item.options[0],
        "true doubted": len(set(likelier.index) - {item.name}) / true_keys,
        "usual rule: mistyped": item.name in negative,
        "usual rule: true": len(negative - {item.name}) / true_keys,
    }


def rates(name: str, samples: int, students: int = 35, seed: int = 0) -> pd.Series:
    study, rng = real_study(name), np.random.default_rng(seed)
    return pd.DataFrame([one_class(study, students, rng) for _ in range(samples)]).mean()


def main(samples: int = 500, students: int = 35, seed: int = 0) -> None:
    table = pd.DataFrame({name: rates(name, samples, students, seed) for name in TESTS})
    print(f"Percent of keys, in {samples} classes of {students}:")
    print((100 * table).round(1).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
