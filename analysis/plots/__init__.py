"""Figures from results, for notebooks and for the report alike.

Each function returns a matplotlib figure. Given `ax`, an Axes or one for each panel, it draws
there instead of on a figure of its own.
"""

import lazy_loader

# __init__.pyi lists the functions. Each is imported on first use, and matplotlib with it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
