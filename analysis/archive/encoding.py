"""Results as JSON, with their tables as CSV, and back again with nothing lost.

Reading builds only the kinds that are listed here, from plain values, so a file can run nothing.
"""

import json
import re
from collections.abc import Mapping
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
    "Item": "study.data",
    "Cleaning": "study.data",
    "Thresholds": "study.settings",
    "Profiles": "core.profiles",
    "Module": "models.calibration",
    "Order": "ranking.order",
    "Screen": "ranking.anomaly",
    "DummyExperiment": "ranking.anomaly",
    "Agreement": "ranking.published",
    "Dimensionality": "quality.dependence",
    "Reliability": "quality.summary",
    "ModelFit": "quality.summary",
    "Fairness": "quality.summary",
    "Modules": "meaning.modules",
    "Reason": "meaning.reasons",
    "Revision": "meaning.revise",
    "Criterion": "learning.criterion",
    "Scoring": "learning.scoring",
    "Transitions": "learning.transitions",
    "Comparison": "comparison.compare",
    "Replication": "comparison.stability",
}
_NUMBERS = re.compile(r"bool(ean)?|[iI]nt(8|16|32|64)|[fF]loat(32|64)")
MISSING = "NA"  # as R reads it
# Text that a spreadsheet would run, or that would be taken for a missing value, gets an apostrophe.
_NEEDS_APOSTROPHE = re.compile(rf"\A(?=\s*[=+\-@]|[\t\r']|{MISSING}\Z)")


def to_files(name: str, value: object, synthetic: bool = False) -> dict[str, str]:
    """`name`.json, and a CSV file for each of the value's tables."""
    files: dict[str, str] = {}

    def plain(value: Any, stem: str = "") -> Any:
        """A table with a `stem` gets a CSV file. Others, such as each item's, stay in JSON."""
        kind = type(value).__name__
        match value:
            case np.generic():
                return plain(value.item())
            case float() if not np.isfinite(value):
                return {"float": str(value)}
            case None | str() | int() | float():
                return value
            case pd.DataFrame() if stem:
                file, index = f"{stem}.csv", value.index.name
                files[file], types = _csv(value.reset_index(drop=not index), synthetic)
                return {"table": file, "columns": types, "index": index}
            case pd.DataFrame():
                return {"grid": each(value.to_dict("split") | {"data": value.to_numpy()})}
            case pd.Series():
                return {"series": plain(value.to_dict())}
            case np.ndarray():
                return {"array": plain(value.tolist()), "type": value.dtype.name}
            case dict():
                return {"mapping": each(value)}
            case list():
                return list(map(plain, value))
            case tuple() if kind == "tuple":
                return {"tuple": plain(list(value))}
            case analysis.Calibration():  # in its own format, so the file works alone
                return value.model_dump(mode="json")
            case _ if kind not in KINDS:
                raise TypeError(f"An archive cannot hold a {kind} until it is listed in KINDS.")
            case BaseModel():
                return {"kind": kind, "fields": value.model_dump(mode="json")}
        # A dataclass and a named tuple both list their fields there.
        own = {
            name: plain(getattr(value, name), stem and f"{stem}-{name}")
            for name in value.__match_args__
        }
        return {"kind": kind, "fields": own}

    def each(parts: dict) -> dict:
        return {key: plain(part) for key, part in parts.items()}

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
                made = getattr(import_module(f"analysis.{KINDS[kind]}"), kind)
                return made(**parts if issubclass(made, BaseModel) else built({"mapping": parts}))
            case {"format": "distractor-ranking calibration"}:
                return analysis.Calibration.model_validate(plain)
            case dict():
                raise ValueError(f"it has an unknown kind of value, with {list(plain)}")
        return plain

    return built(json.loads(files[f"{name}.json"]))


def _csv(table: pd.DataFrame, synthetic: bool) -> tuple[str, dict[str, str]]:
    """The text, and each column's type."""
    table, types = table.infer_objects(), {}
    for name, column in table.items():
        types[name] = column.dtype.name
        if not _NUMBERS.fullmatch(types[name]):
            cells = column.dropna().astype(object)
            # Before Python 3.13, a lone carriage return would go unquoted and end the row.
            is_text = all(isinstance(cell, str) and "\r" not in cell for cell in cells)
            types[name], write = ("text", str) if is_text else ("json", json.dumps)
            table[name] = cells.map(write).replace(_NEEDS_APOSTROPHE, "'", regex=True)
    if synthetic:
        table["responses"] = "synthetic"
    return table.to_csv(index=False, na_rep=MISSING, lineterminator="\n"), types


def _table(text: str, types: dict[str, str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    numbers = {name: kind for name, kind in types.items() if _NUMBERS.fullmatch(kind)}
    table = pd.read_csv(
        StringIO(text),
        usecols=list(types),
        dtype=dict.fromkeys(types, str) | numbers,
        na_values=MISSING,
        keep_default_na=False,
        skip_blank_lines=False,
        float_precision="round_trip",
    )
    for name in types.keys() - numbers:
        cells = table[name].str.removeprefix("'")
        table[name] = cells if types[name] == "text" else cells.map(json.loads, na_action="ignore")
    return table
