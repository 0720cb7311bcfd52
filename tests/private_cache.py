"""A plugin, since conftest.py reaches neither the doctests in `analysis` nor the notebooks."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from ipykernel.kernelspec import write_kernel_spec


def pytest_configure(config):
    """Give the run a cache and settings of its own, which its workers and kernels inherit."""
    if not hasattr(config, "workerinput"):
        folder, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
        patch.setenv("DISTRACTORS_CACHE", folder.name)
        patch.setenv("XDG_STATE_HOME", folder.name)  # where manuscripts' studies are noted
        patch.delenv("STUDY", raising=False)
        # The user's own kernels, start-up scripts and plot settings stay out.
        write_kernel_spec(Path(folder.name, "jupyter/kernels/python3"))
        for name in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(Path(folder.name, "jupyter")))
        patch.delenv("JUPYTER_PATH", raising=False)
        patch.setenv("QUARTO_PYTHON", sys.executable)
        patch.setenv("MATPLOTLIBRC", os.devnull)
        config.add_cleanup(folder.cleanup)
        config.add_cleanup(patch.undo)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb":
            item.add_marker("slow")
