"""What the product finds in the real data sets, and how well each score predicts held-out answers.

python -m benchmarks.real_sets [NAME ...]
"""

import sys

import pandas as pd

from analysis import held_out_comparison, modules, rank, what_to_revise
from analysis.core.copies import copied_rows
from analysis.models.random_rows import random_share
from benchmarks.real_data import SETTINGS, real_study

SHOWN = ["number_correct", "two_pl", "nested", "gain", "gain_low", "gain_high", "weight", "verdict"]


def main(names: list[str]) -> None:
    found, predicted = {}, {}
    for name in names:
        study = real_study(name)
        revision = what_to_revise(rank(study, progress=False))
        found[name] = {
            "rows": len(study),
            "items": len(study.items),
            "random": f"{random_share(study):.1%}",
            "copied": copied_rows(study),
            "modules": len(modules(study).found),
            "revise": (revision.items["verdict"] == "revise").sum(),
            "look at": (revision.items["verdict"] == "look at").sum(),
            "doubtful keys": " ".join(revision.reasons.query("code == 'doubtful_key'")["item"]),
        }
        predicted[name] = held_out_comparison(study).set_index("wave")[SHOWN]
    print(pd.DataFrame(found).T.to_string())
    print(pd.concat(predicted).round(4).to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or list(SETTINGS))
