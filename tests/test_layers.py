"""Imports point one way, so that each part can be read without those that use it."""

import ast
from graphlib import TopologicalSorter

from analysis.paths import PACKAGE

# A part may import only those before it.
LAYERS = [
    *("errors", "paths", "cache", "output", "publish", "study", "core", "plots", "models"),
    *("ranking", "quality", "meaning", "learning", "comparison", "display", "archive"),
    *("results", "report", "app", "cli", "__main__"),
]


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


MODULES = {module_of(path): path for path in PACKAGE.rglob("*.py")}


def imported(path):
    """Every module that a file imports, also inside functions and for type checking."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inside = [f"{node.module}.{alias.name}" for alias in node.names]
            names |= {name if name in MODULES else node.module for name in inside}
    return (names & set(MODULES)) - {module_of(path)}


def test_no_files_import_each_other_in_a_circle():
    graph = {name: imported(path) for name, path in MODULES.items()}
    assert "analysis.results.analyses" in graph["analysis.results"]
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_part_imports_a_later_one():
    def layer(name):
        return LAYERS.index(name.split(".")[1]) if "." in name else -1

    upwards = [
        (name, other)
        for name, path in MODULES.items()
        for other in imported(path)
        if layer(other) > layer(name)
    ]
    assert upwards == []
