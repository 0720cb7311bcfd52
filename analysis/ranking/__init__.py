"""Resampling, and the ranking of wrong answers that rests on it."""
