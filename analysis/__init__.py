"""Rank the wrong answers of a multiple-choice test.

from analysis import load_study, rank

ranking = rank(load_study("answers.csv", key="key.csv"))
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that a chapter or `distractors --help` need not load the estimator.
_HOMES = {
    "errors": ["InputError"],
    "study": ["Study", "load_study"],
    "models": ["Fit", "fit"],
    "simulation": ["simulate"],
    "ranking.rank": ["Ranking", "rank"],
    "report.render": ["write_report"],
    "quality": ["fairness", "model_fit", "reliability"],
    "learning": [
        "Calibration",
        "calibrate",
        "credit_table",
        "held_out_comparison",
        "score",
        "transitions",
    ],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
