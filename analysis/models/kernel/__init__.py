"""The estimator's hot loops, compiled by Numba.

Each name in __init__.pyi is imported on first use, so reading a stored fit does not load Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
