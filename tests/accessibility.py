"""Check a page in Chromium with axe-core, which `make test` fetches from npm."""

import sys
from pathlib import Path

import pytest

AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
needs_axe = pytest.mark.skipif(
    not AXE.is_file(), reason=f"axe-core is missing: npm install --prefix {sys.prefix} axe-core"
)


def violations(page, impacts=("serious", "critical")):
    """A line for each element of a Playwright page, as it now stands, that breaks a rule."""
    page.evaluate(AXE.read_text(encoding="utf-8"))
    # With preload, axe would request style sheets, which a page on disk may not do.
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
    return [
        f"{rule['id']} ({node['impact']}) at {node['target']}: {rule['help']}"
        for rule in found["violations"]
        for node in rule["nodes"]
        if node["impact"] in impacts
    ]
