"""A plugin, since conftest.py reaches neither the doctests in `analysis` nor the notebooks."""

import tempfile

import pytest


def pytest_configure(config):
    """Give the run a cache of its own, which its workers and kernels inherit."""
    if not hasattr(config, "workerinput"):
        folder, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        patch.setenv("DISTRACTORS_CACHE", folder.name)
        patch.setenv("XDG_STATE_HOME", folder.name)  # where manuscripts' studies are noted
        patch.delenv("STUDY", raising=False)
        config.add_cleanup(folder.cleanup)
        config.add_cleanup(patch.undo)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker("slow")
