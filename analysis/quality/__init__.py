"""Screening, item fit, reliability and fairness."""

from analysis.quality.summary import blank_table, fairness, model_fit, reliability

__all__ = ["blank_table", "fairness", "model_fit", "reliability"]
