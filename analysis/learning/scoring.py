"""What a report says of the partial-credit score."""

from dataclasses import dataclass

import pandas as pd

from analysis.learning.scores import credit_agreement, credit_table
from analysis.meaning.classes import percent_correct
from analysis.models.calibration import Calibration, match
from analysis.study.data import Study


@dataclass(frozen=True, eq=False)
class Scoring:
    calibration: Calibration  # for this study's items
    borrowed: bool  # whether it was made from other students
    credit: pd.DataFrame
    agreement: dict[str, float]
    mismatches: pd.DataFrame
    share_correct: pd.Series  # by item, among the calibration's students

    @classmethod
    def of(cls, study: Study, calibration: Calibration, borrowed: bool) -> "Scoring":
        matched = match(study, calibration)
        credit, agreement = credit_table(matched.calibration), credit_agreement(matched)
        correct = percent_correct(matched.calibration) / 100
        return cls(matched.calibration, borrowed, credit, agreement, matched.mismatches, correct)
