"""Rank the wrong answers of a multiple-choice test.

>>> from analysis import rank, simulate
>>> study = simulate(500, 10, resampling={"replicates": 200})  # or load_study("study.yml")
>>> list(rank(study, progress=False).table().columns)
['item', 'paper', 'supported']
"""

import lazy_loader

__version__ = "0.4.0"

# __init__.pyi lists the public names. Each is imported on first use, so that a chapter or
# `distractors --help` need not load the estimator.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
