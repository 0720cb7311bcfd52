"""Item response models and their estimation."""

from analysis.models.curves import Curves
from analysis.models.estimate import Fit, fit

__all__ = ["Curves", "Fit", "fit"]
