"""From a study file and overrides to validated settings."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from analysis.errors import InputError
from analysis.study.files import read_text
from analysis.study.settings import FORMAT_VERSION, Settings, Written

STUDY_SUFFIXES = (".yml", ".yaml")


class LabelLoader(yaml.BaseLoader):
    """Reads scalars as text, so `no`, `01` and `1.10` stay labels; pydantic makes the numbers."""

    def __init__(self, path: Path) -> None:
        super().__init__(read_text(path)[0])
        self.folder = path.absolute().parent

    def construct_scalar(self, node: Any) -> Any:
        text = Written(node.value)
        text.folder = self.folder
        return None if node.style is None and text in ("", "~", "null") else text

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for name, _ in node.value:
            if str(name.value) in seen:
                problem = f"`{name.value}` is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=name.start_mark)
            seen.add(str(name.value))
        return super().construct_mapping(node, deep)


def read_settings(path: str | PathLike, **overrides: Any) -> Settings:
    """The settings of a study file, with overrides merged over them.

    Paths in the file resolve against its folder, and paths in overrides against the working
    directory. Any other file than a `.yml` or `.yaml` is taken as the responses of a study with
    default settings.
    """
    path = Path(path)
    if path.suffix.lower() not in STUDY_SUFFIXES:
        return validate_settings({"responses": path} | overrides, "Settings")
    given = _parse(path)
    version = given.pop("version", None) or FORMAT_VERSION
    if str(version) != str(FORMAT_VERSION):
        raise InputError(
            f"{path}: `version: {version}` is a study format that this release cannot read. It "
            f"reads `version: {FORMAT_VERSION}`. Upgrade distractor-ranking, or correct the line."
        )
    for name in ("responses", "key"):  # half of one key and half of another is no key
        if overrides.get(name) is not None:
            given.pop(name, None)
    return validate_settings(merged(given, overrides), str(path))


def validate_settings(given: dict[str, Any], source: str) -> Settings:
    given.pop("name_classes", None)  # format 1 has it, but no report names a class any longer
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        # Of the errors that a union of types gives, the deepest is about the form that was meant.
        deepest = max(error.errors(), key=lambda problem: len(problem["loc"]))
        raise InputError(f"{source}: {_explain(deepest)}") from None


def _parse(path: Path) -> dict[str, Any]:
    try:
        given = LabelLoader(path).get_single_data()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "this is not YAML"
        raise InputError(
            f"{path}{place}: {problem}. Give each setting once, indent with spaces, and put "
            "quotes around text that holds any of : # * { } [ ]"
        ) from None
    if not isinstance(given, dict):
        raise InputError(
            f"{path}: expected settings such as `responses: answers.csv`, one a line. "
            "`distractors init RESPONSES` writes a study file to start from."
        )
    return given


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for name, value in overrides.items():
        if isinstance(value, Mapping) and isinstance(below := result.get(str(name)), Mapping):
            value = merged(below, value)
        result[str(name)] = value
    return result


def _explain(problem: Any) -> str:
    # pydantic names the branch of a union, such as dict[str,...], among the steps to a value.
    steps = [step for step in problem["loc"] if isinstance(step, str) and "[" not in step]
    name = ".".join(steps)
    if problem["type"] == "value_error":
        return f"under `{name}`, " * bool(name) + str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return f"`{name}` is needed. Add it, or leave out `{steps[0]}`."
    remedy = "Give the name of a file" if problem["type"] == "path_type" else problem["msg"]
    return f"`{name}` cannot be {problem['input']!r}. {remedy.replace('Input', 'It', 1)}."
