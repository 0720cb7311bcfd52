from dataclasses import replace

import pytest

from analysis import load_study, rank, simulate
from analysis.study.settings import Resampling, Settings
from tests.shared_data import ROOT


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DISTRACTORS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def small():
    """A synthetic study of 400 students and 8 items, which the product takes for a real one."""
    settings = Settings(resampling=Resampling(replicates=150))
    return replace(simulate(400, 8, seed=1), settings=settings)


@pytest.fixture(scope="session")
def demo():
    return load_study(ROOT / "data/demo/study.yml", resampling={"replicates": 300})


@pytest.fixture(scope="session")
def demo_ranking(demo):
    return rank(demo, progress=False)
