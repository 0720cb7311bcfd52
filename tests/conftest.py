import numpy as np
import pytest

from analysis import load_study, rank
from analysis.models.draw import draw_study, random_curves
from analysis.study.settings import Resampling, Settings
from tests.shared_data import ROOT


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DISTRACTORS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def small():
    """A synthetic study of 400 students and 8 items."""
    rng = np.random.default_rng(1)
    settings = Settings(resampling=Resampling(replicates=150))
    return draw_study(random_curves(rng, 8), 400, rng, settings)[0]


@pytest.fixture(scope="session")
def demo():
    return load_study(ROOT / "data/demo/study.yml", resampling={"replicates": 300})


@pytest.fixture(scope="session")
def demo_ranking(demo):
    return rank(demo, progress=False)
