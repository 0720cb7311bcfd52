"""How well each score of ENEM's mathematics test predicts the candidates' other subjects.

python -m benchmarks.criterion

The `lead` is the partial-credit score's correlation less that of the row's score.
"""

import pandas as pd

from analysis import calibrate, criterion_validity, rank, score
from analysis.learning.criterion import correlations
from benchmarks.real_data import FOLDER, real_study


def main() -> None:
    study = real_study("enem-maths")
    calibration = calibrate(rank(study, progress=False), modules=[])
    official = pd.read_csv(FOLDER / "enem-maths/responses.csv")["official_score"]
    names = ["number_correct", "theta_2pl", "official_score", "theta"]
    scores = score(study, calibration).join(official).loc[study.index, names]
    table = correlations(study, scores.reset_index(drop=True).astype(float))
    print(table.drop(columns="wave").round(4).to_string(index=False))
    found = criterion_validity(study, calibration)
    print(f"The weight of wrong answers is {calibration.weight}.")
    print(f"{found.borne_out} of {found.orders} supported orders are borne out.")


if __name__ == "__main__":
    main()
