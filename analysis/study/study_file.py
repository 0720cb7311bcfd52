"""From a study file and overrides to validated settings."""

import difflib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from analysis.errors import InputError
from analysis.study.files import read_text
from analysis.study.settings import FORMAT_VERSION, Settings

STUDY_SUFFIXES = (".yml", ".yaml")
PATH_SETTINGS = ("responses", "key", "published", "calibration", "text", "compare", "bibliography")
REPLACED_WHOLE = ("responses", "key")  # half of one key and half of another is no key


class LabelLoader(yaml.BaseLoader):
    """Reads scalars as text, so `no`, `01` and `1.10` stay labels; pydantic makes the numbers."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style is None and node.value in ("", "~", "null"):
            return None
        return node.value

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
    for name in PATH_SETTINGS:
        if not (name == "key" and isinstance(given.get(name), dict)):
            given[name] = _beside(path, given.get(name))
    if isinstance(versions := given.get("versions"), dict):
        versions["map"] = _beside(path, versions.get("map"))
    chapters = given.get("chapters")
    given["chapters"] = [
        str(_beside(path, name)) if str(name).endswith(".qmd") else name
        for name in (chapters if isinstance(chapters, list) else filter(None, [chapters]))
    ]
    for name in REPLACED_WHOLE:
        if overrides.get(name) is not None:
            del given[name]
    return validate_settings(merged(given, overrides), str(path))


def validate_settings(given: Mapping[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(dict(given))
    except ValidationError as error:
        # Of the errors that a union of types gives, the deepest is about the form that was meant.
        first = error.errors()[0]["loc"][:1]
        related = [problem for problem in error.errors() if problem["loc"][:1] == first]
        deepest = max(related, key=lambda p: (p["type"] == "extra_forbidden", len(p["loc"])))
        raise InputError(f"{source}: {_explain(deepest)}") from None


def _parse(path: Path) -> dict[str, Any]:
    try:
        given = yaml.load(read_text(path)[0], LabelLoader)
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


def _beside(study_file: Path, value: Any) -> Any:
    if isinstance(value, dict):
        return {wave: _beside(study_file, file) for wave, file in value.items()}
    if isinstance(value, list):
        return [_beside(study_file, file) for file in value]
    if not isinstance(value, str):
        return value
    return study_file.absolute().parent / Path(value).expanduser()


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for name, value in overrides.items():
        below = result.get(str(name))
        both = isinstance(value, Mapping) and isinstance(below, Mapping)
        result[str(name)] = merged(result[str(name)], value) if both else value
    return result


def _section(name: str) -> type[BaseModel] | None:
    annotation = Settings.model_fields[name].annotation
    for kind in (annotation, *get_args(annotation)):
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
    return None


def _explain(problem: Any) -> str:
    steps = [str(step) for step in problem["loc"]]
    if problem["type"] not in ("extra_forbidden", "invalid_key"):
        # pydantic names the branch of a union, such as dict[str,...], among the steps to a value.
        steps = [step for step in problem["loc"] if isinstance(step, str) and "[" not in step]
    name = ".".join(steps)
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        section = (_section(steps[0]) if len(steps) > 1 else None) or Settings
        known = list(section.model_fields)
        close = difflib.get_close_matches(steps[-1].lower(), known, n=1)
        remedy = f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(known)}."
        return f"`{name}` is not a setting. {remedy}"
    if problem["type"] == "missing":
        return f"`{name}` is needed. Add it, or leave out `{steps[0]}`."
    if problem["type"] == "model_type" and (holder := _section(steps[0])):
        return (
            f"`{name}` holds settings of its own. Put under it: {', '.join(holder.model_fields)}."
        )
    if problem["type"] == "value_error":
        return f"under `{name}`, {problem['ctx']['error']}."
    if problem["type"] == "path_type":
        return f"`{name}` cannot be {problem['input']!r}. Give the name of a file."
    return f"`{name}` cannot be {problem['input']!r}. {problem['msg'].replace('Input', 'It', 1)}."
