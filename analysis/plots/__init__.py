"""Figures from results, for notebooks and for the report alike.

Each function returns a matplotlib figure. Given `ax`, an Axes or one for each panel, it draws
there instead of on a figure of its own.
"""

from analysis.plots.comparison import sample_sizes, source_gaps
from analysis.plots.curves import curves_by_score, key_curves, option_curves
from analysis.plots.learning import information, transition_grids
from analysis.plots.meaning import class_differences, module_map, prevalence
from analysis.plots.quality import dependence, group_difficulties, key_fit
from analysis.plots.slopes import slope_densities
from analysis.plots.whole import overview

__all__ = [
    "class_differences",
    "curves_by_score",
    "dependence",
    "group_difficulties",
    "information",
    "key_curves",
    "key_fit",
    "module_map",
    "option_curves",
    "overview",
    "prevalence",
    "sample_sizes",
    "slope_densities",
    "source_gaps",
    "transition_grids",
]
