"""These have moved to `analysis.models.dichotomous`."""

from analysis.models.dichotomous import compare_models, fit_3pl, fit_rasch, rasch_difficulties

__all__ = ["compare_models", "fit_3pl", "fit_rasch", "rasch_difficulties"]
