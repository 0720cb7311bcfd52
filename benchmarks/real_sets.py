"""What the product finds in the real data sets, and how well each score predicts held-out answers.

python -m benchmarks.real_sets [NAME ...]
"""

import sys

import pandas as pd

from analysis import Results
from benchmarks.real_data import SETTINGS, real_study

SHOWN = ["number_correct", "two_pl", "nested", "gain", "gain_low", "gain_high", "weight", "verdict"]


def main(names: list[str]) -> None:
    found, predicted = {}, {}
    for name in names:
        results = Results(real_study(name))
        verdicts, pairs = results.revision.items["verdict"], results.order.pairs
        found[name] = {
            "rows": results.sets,
            "items": len(results.items),
            "random": f"{results.adjustments.random_share:.1%}",
            "copied": results.copies,
            "better": (pairs["verdict"] == "better").sum(),
            "robust": pairs["robust"].sum(),
            "modules": len(results.modules.found),
            "links": len(results.modules.links),
            "revise": (verdicts == "revise").sum(),
            "look at": (verdicts == "look at").sum(),
            "doubtful keys": " ".join(results.doubtful_keys["item"]),
        }
        predicted[name] = results.predictions.set_index("wave")[SHOWN]
    print(pd.DataFrame(found).T.to_string())
    print(pd.concat(predicted).round(4).to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or list(SETTINGS))
