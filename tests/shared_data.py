"""The real data sets, which are not part of the project."""

from pathlib import Path

import pytest

from benchmarks import real_data

ROOT = Path(__file__).parents[1]
REAL_SETS = list(real_data.MIRT)


def real_folder(name):
    folder = real_data.FOLDER / name
    if not folder.is_dir():
        pytest.skip(f"the real data set {name} is not in ../shared/data")
    return folder


def real_study(name, **overrides):
    real_folder(name)
    return real_data.real_study(name, **overrides)
