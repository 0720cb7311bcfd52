"""A plugin, since conftest.py does not reach the doctests in `analysis`."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISTRACTORS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
