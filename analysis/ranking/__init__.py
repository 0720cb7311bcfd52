"""Resampling, and the ranking of wrong answers that rests on it."""

from analysis.ranking.rank import Ranking, rank

__all__ = ["Ranking", "rank"]
