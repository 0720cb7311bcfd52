"""The five real data sets: agreement with mirt, screening and held-out prediction."""

import pandas as pd

from analysis.learning import held_out_comparison
from analysis.models import fit
from analysis.quality.dependence import Replicas
from analysis.quality.screening import doubtful_keys, twins
from benchmarks.real_data import MIRT, real_study


def main() -> None:
    rows = {}
    for name, (log_likelihood, _) in MIRT.items():
        study = real_study(name)
        alike = twins(Replicas.of(fit(study)))
        rows[name] = {
            "log-likelihood less mirt's": fit(study, penalty=0, nodes=61).log_likelihood
            - log_likelihood,
            "doubtful keys": len(doubtful_keys(study)),
            "look-alikes sharing errors": alike.telling,
            "expected": alike.expected_telling,
            "flagged": alike.flagged,
            **held_out_comparison(study).iloc[0].drop("wave"),
        }
    print(pd.DataFrame(rows).to_string(float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
