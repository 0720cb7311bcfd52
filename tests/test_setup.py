"""The declared libraries, and the script that continuous integration runs."""

import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from tests.shared_data import ROOT


def test_the_environment_pins_each_library_within_its_declared_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    entries = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][:-1]
    pins = dict(entry.replace("-base=", "=").split("=") for entry in entries)
    required = map(Requirement, project["dependencies"])
    bounds = {found.name: found.specifier for found in required if not found.marker}
    assert [name for name, allowed in bounds.items() if pins[name] not in allowed] == []
    major, minor, *_ = pins["numba"].split(".")
    assert f"{major}.{int(minor) + 1}" not in bounds["numba"], "its internals are untested"


@pytest.mark.skipif(sys.platform == "win32", reason="Needs bash")
@pytest.mark.parametrize(
    ("user", "debian", "installs"), [(0, True, True), (1000, True, False), (0, False, False)]
)
def test_only_root_on_debian_installs_chromium(tmp_path, user, debian, installs):
    stand_ins = {
        "id": f"echo {user}",
        "grep": f"exit {int(not debian)}",
        "dirname": "echo .",
        "apt-get": "echo apt-get",
        "make": 'echo make "$1"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    done = subprocess.run(
        [shutil.which("bash"), ROOT / ".ci/run"],
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert ("apt-get" in done.stdout) == installs
    assert ("will be skipped" in done.stderr) != installs
    assert done.stdout.endswith("make lint\nmake test\n")
