"""The real data sets, which are not part of the project."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
REAL_SETS = ["hci", "sat12", "spm-ls", "sphere-fci", "sphere-fmce"]


def real_folder(name):
    folder = SHARED / name
    if not folder.is_dir():
        pytest.skip(f"the real data set {name} is not in ../shared/data")
    return folder
