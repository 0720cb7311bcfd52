"""Screening, item fit, reliability and fairness."""

from analysis.quality.summary import fairness, model_fit, reliability

__all__ = ["fairness", "model_fit", "reliability"]
