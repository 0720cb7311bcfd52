"""The declared libraries, and the script that continuous integration runs."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from tests.shared_data import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PROJECT = PYPROJECT["project"]
REQUIRED = [
    Requirement(line)
    for lines in (
        PROJECT["dependencies"],
        *PROJECT["optional-dependencies"].values(),
        *PYPROJECT["dependency-groups"].values(),
    )
    for line in lines
]
needs_bash = pytest.mark.skipif(sys.platform == "win32", reason="Needs bash")


def pinned_versions(intel_mac):
    text = (ROOT / "environment.yml").read_text(encoding="utf-8")
    if intel_mac:
        text = re.sub(r"=[0-9.]*  # Intel Mac: ", "=", text)
    *from_conda, from_pip = yaml.safe_load(text)["dependencies"]
    entries = [entry for entry in [*from_conda, *from_pip["pip"]] if entry != "-e ."]
    return dict(re.split("(?:-base)?=+", entry) for entry in entries)


@pytest.mark.parametrize(
    ("system", "machine"),
    [("linux", "x86_64"), ("win32", "AMD64"), ("darwin", "arm64"), ("darwin", "x86_64")],
)
def test_the_environment_pins_each_library_within_its_declared_bounds(system, machine):
    """Otherwise pip replaces what conda has just installed."""
    pins = pinned_versions(intel_mac=(system, machine) == ("darwin", "x86_64"))
    platform = {"sys_platform": system, "platform_machine": machine}
    applying = [found for found in REQUIRED if not found.marker or found.marker.evaluate(platform)]
    assert [found for found in applying if pins[found.name] not in found.specifier] == []
    major, minor, *_ = pins["numba"].split(".")
    later = f"{major}.{int(minor) + 1}"
    admitted = all(later in found.specifier for found in applying if found.name == "numba")
    assert not admitted, "its internals are untested"


def test_make_lowest_takes_the_oldest_python_that_is_admitted():
    oldest = PROJECT["requires-python"].removeprefix(">=")
    assert f" python={oldest}.0 " in (ROOT / "Makefile").read_text(encoding="utf-8")


@needs_bash
@pytest.mark.parametrize(
    ("committed", "rendered"),
    [
        ([], ["fmce/study.yml", "demo/study.yml"]),
        (["data/my test/archive"], ["my test/archive", "fmce/study.yml", "demo/study.yml"]),
        (["data/fmce/archive", "published/demo"], ["fmce/archive"]),
    ],
)
def test_the_workflow_renders_every_archive_and_replaces_no_report(tmp_path, committed, rendered):
    workflow = yaml.safe_load((ROOT / ".github/workflows/publish.yml").read_text(encoding="utf-8"))
    (step,) = (step for step in workflow["jobs"]["build"]["steps"] if "--out" in str(step))
    for path in [*committed, "data/fmce/study.yml", "data/demo/study.yml"]:
        (tmp_path / path).mkdir(parents=True)
    stand_in = 'micromamba() { echo "$6 to $8"; mkdir -p "$8"; }\n'
    command = ["bash", "-ec", stand_in + step["run"]]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines() == [
        f"data/{source} to published/{source.split('/')[0]}" for source in rendered
    ]


@needs_bash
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
    assert done.stdout.endswith("make lint\nmake test\nmake lowest\n")
