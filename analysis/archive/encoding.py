"""Results as JSON, with their tables as CSV, and back again with nothing lost.

Reading builds only the kinds that are listed here, from plain values, so a file can run nothing.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from importlib import import_module
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

import analysis

# Stored archives use these names and their fields. A new field needs a default, and a class that is
# renamed needs a migration.
KINDS = {
    "study.data": ["Item", "Cleaning"],
    "study.settings": ["Thresholds"],
    "core.profiles": ["Profiles"],
    "models.calibration": ["Module"],
    "ranking.order": ["Order"],
    "ranking.anomaly": ["Screen", "DummyExperiment"],
    "ranking.published": ["Agreement"],
    "quality.dependence": ["Dimensionality"],
    "quality.summary": ["Reliability", "ModelFit", "Fairness"],
    "meaning.modules": ["Modules"],
    "meaning.reasons": ["Reason"],
    "meaning.revise": ["Revision"],
    "learning.criterion": ["Criterion"],
    "learning.scoring": ["Scoring"],
    "learning.transitions": ["Transitions"],
    "comparison.compare": ["Comparison"],
    "comparison.stability": ["Replication"],
}
_MODULES = {name: f"analysis.{module}" for module, names in KINDS.items() for name in names}
_NUMBERS = re.compile(r"bool(ean)?|[iI]nt(8|16|32|64)|[fF]loat(32|64)")
MISSING = "NA"  # as R reads it
# Text that a spreadsheet would run, or that would be taken for a missing value, gets an apostrophe.
_NEEDS_APOSTROPHE = re.compile(rf"\A(?=\s*[=+\-@]|[\t\r']|{MISSING}\Z)")


def to_files(name: str, value: object, synthetic: bool = False) -> dict[str, str]:
    """`name`.json, and a CSV file for each of the value's tables."""
    files: dict[str, str] = {}

    def plain(value: Any, stem: str | None) -> Any:
        """A table with a `stem` gets a CSV file. Others, such as each item's, stay in JSON."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, pd.DataFrame) and stem:
            files[f"{stem}.csv"], types = _csv(
                value.reset_index(drop=not value.index.name), synthetic
            )
            return {"table": f"{stem}.csv", "columns": types, "index": value.index.name}
        if isinstance(value, pd.DataFrame):
            labels = {"index": list(value.index), "columns": list(value.columns)}
            return _tagged("grid", labels | {"data": value.to_numpy()})
        if isinstance(value, pd.Series):
            return {"series": plain(value.to_dict(), None)}
        if isinstance(value, np.ndarray):
            return {"array": plain(value.tolist(), None), "type": value.dtype.name}
        if isinstance(value, dict):
            return _tagged("mapping", value)
        if type(value) in (list, tuple):
            parts = [plain(part, None) for part in value]
            return parts if isinstance(value, list) else {"tuple": parts}
        if isinstance(value, analysis.Calibration):  # in its own format, so the file works alone
            return value.model_dump(mode="json")
        if (kind := type(value).__name__) not in _MODULES:
            raise TypeError(f"An archive cannot hold a {kind} until it is listed in KINDS.")
        if isinstance(value, BaseModel):
            return {"kind": kind, "fields": value.model_dump(mode="json")}
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        own = {name: plain(getattr(value, name), stem and f"{stem}-{name}") for name in names}
        return {"kind": kind, "fields": own}

    def _tagged(tag: str, parts: Mapping[str, object]) -> dict:
        return {tag: {key: plain(part, None) for key, part in parts.items()}}

    text = json.dumps(plain(value, name), ensure_ascii=False, separators=(",", ":"))
    return files | {f"{name}.json": text + "\n"}


def from_files(name: str, files: Mapping[str, str]) -> Any:
    def built(plain: Any) -> Any:
        match plain:
            case list():
                return [*map(built, plain)]
            case {"float": text}:
                return float(text)
            case {"table": file, "columns": types, "index": index}:
                table = _table(files[file], types)
                return table.set_index(index) if index else table
            case {"grid": parts}:
                return pd.DataFrame(**built({"mapping": parts}))
            case {"series": parts}:
                return pd.Series(built(parts))
            case {"array": values, "type": kind} if _NUMBERS.fullmatch(kind):
                return np.array(built(values), kind)
            case {"mapping": parts}:
                return {key: built(part) for key, part in parts.items()}
            case {"tuple": parts}:
                return tuple(built(parts))
            case {"kind": kind, "fields": parts}:
                made = getattr(import_module(_MODULES[kind]), kind)
                return made(**parts if issubclass(made, BaseModel) else built({"mapping": parts}))
            case {"format": "distractor-ranking calibration"}:
                return analysis.Calibration.model_validate(plain)
            case dict():
                raise ValueError(f"it has an unknown kind of value, with {list(plain)}")
        return plain

    return built(json.loads(files[f"{name}.json"]))


def _csv(table: pd.DataFrame, synthetic: bool) -> tuple[str, dict[str, str]]:
    """The text, and each column's type."""
    table, types, words = table.infer_objects(), {}, {}
    for name, column in table.items():
        if _NUMBERS.fullmatch(column.dtype.name):
            types[name] = column.dtype.name
        else:
            # Before Python 3.13, a lone carriage return would go unquoted and end the row.
            is_text = all(isinstance(cell, str) and "\r" not in cell for cell in column.dropna())
            types[name], write = ("text", str) if is_text else ("json", json.dumps)
            cells = column.astype(object).map(write, na_action="ignore")
            words[name] = cells.map(partial(_NEEDS_APOSTROPHE.sub, "'"), na_action="ignore")
    table = table.assign(**words, **{"responses": "synthetic"} if synthetic else {})
    return table.to_csv(index=False, na_rep=MISSING, lineterminator="\n"), types


def _table(text: str, types: dict[str, str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    table = pd.read_csv(
        StringIO(text),
        usecols=list(types),
        dtype={name: kind if _NUMBERS.fullmatch(kind) else str for name, kind in types.items()},
        na_values=[MISSING],
        keep_default_na=False,
        skip_blank_lines=False,
        float_precision="round_trip",
    )
    for name, kind in types.items():
        if not _NUMBERS.fullmatch(kind):
            cells = table[name].str.removeprefix("'")
            table[name] = cells if kind == "text" else cells.map(json.loads, na_action="ignore")
    return table
