"""Changes between waves, partial-credit scores and saved calibrations."""

from analysis.learning.calibrate import calibrate
from analysis.learning.held_out import held_out_comparison
from analysis.learning.scores import credit_table, score
from analysis.learning.transitions import transitions
from analysis.models.calibration import Calibration

__all__ = [
    "Calibration",
    "calibrate",
    "credit_table",
    "held_out_comparison",
    "score",
    "transitions",
]
