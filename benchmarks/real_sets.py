"""The real data sets: screening, and how well each score predicts for students held out."""

import pandas as pd

from analysis.core.copies import copied_rows
from analysis.learning import held_out_comparison
from analysis.quality.screening import doubtful_keys, weak_keys
from benchmarks.real_data import SETTINGS, real_study

SHOWN = ["number_correct", "two_pl", "nested", "gain", "gain_low", "gain_high", "weight", "verdict"]


def main() -> None:
    screened, predicted = {}, {}
    for name in SETTINGS:
        study = real_study(name)
        screened[name] = {
            "doubtful keys": " ".join(doubtful_keys(study)["item"]),
            "weak keys": " ".join(weak_keys(study)["item"]),
            "copied rows": copied_rows(study),
        }
        predicted[name] = held_out_comparison(study).set_index("wave")[SHOWN]
    print(pd.DataFrame(screened).T.to_string())
    print(pd.concat(predicted).round(4).to_string())


if __name__ == "__main__":
    main()
