"""From files or a DataFrame to a Study."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.study.data import BLANK_WRONG, MISSING, Cleaning, Item, Study
from analysis.study.study_file import read_settings, validate_settings


def load_study(
    source: Any, key: Any = None, *, keep_constant_items: bool = False, **overrides: Any
) -> Study:
    if isinstance(source, pd.DataFrame):
        settings = validate_settings(overrides, "Settings")
        frame = source.astype(object).fillna("").astype(str).rename(columns=str)
    else:
        settings = read_settings(source, **overrides)
        frame = pd.read_csv(str(settings.responses), dtype=str, keep_default_na=False)
    key = settings.key if key is None else key
    if isinstance(key, str | Path):
        key = pd.read_csv(key, dtype=str)
    if isinstance(key, pd.DataFrame):
        key = key.groupby("item", sort=False)["key"].agg(list)
    keys = {str(n): [str(a) for a in (k if isinstance(k, list) else [k])] for n, k in key.items()}
    clusters = {item: name for name, members in settings.clusters.items() for item in members}
    items, columns, set_aside = [], [], {}
    unscored = {"blank": 0, "not an option of the item": 0}
    for name, accepted in keys.items():
        patterns = [*settings.columns.answer, "{item}"]
        header = next(h for p in patterns if (h := p.replace("{item}", name)) in frame)
        cells = frame[header].str.strip().str.upper()
        options = settings.options
        valid = options.get(name, []) if isinstance(options, dict) else options
        blank = cells.isin(["", *settings.blanks.codes])
        outside = ~blank & ~cells.isin(valid) & bool(valid)
        unscored["blank"] += int(blank.sum())
        unscored["not an option of the item"] += int(outside.sum())
        wrong = sorted(set(cells[~blank & ~outside]) - set(accepted))
        coding = dict.fromkeys(accepted, 0) | {label: n for n, label in enumerate(wrong, 1)}
        columns.append(cells.map(coding).fillna(MISSING).to_numpy(np.int8))
        unranked = tuple(label for label in wrong if label in settings.unranked)
        unchosen = tuple(label for label in valid if label not in coding)
        items.append(
            Item(name, tuple(accepted), tuple(wrong), unranked, unchosen, clusters.get(name))
        )
    codes = np.column_stack(columns)
    status = np.full(len(codes), "kept", dtype=object)
    if limit := settings.blanks.drop_at:
        status[(codes < 0).sum(axis=1) >= limit] = f"{limit} or more blank or unscorable answers"
    status[(codes < 0).all(axis=1)] = "no answers"
    kept = status == "kept"
    roster = pd.DataFrame(
        {
            "row": np.arange(len(codes)) + 1,
            "id": frame[settings.id].to_numpy() if settings.id else None,
            "wave": frame[settings.wave].to_numpy() if settings.wave else None,
            "status": status,
            "number_correct": pd.Series((codes == 0).sum(axis=1), dtype="Int64").where(kept),
        }
    )
    codes = codes[kept]
    for item, column in zip(items, codes.T, strict=True):
        if not keep_constant_items and not ((column == 0).any() and (column > 0).any()):
            set_aside[item.name] = "everyone or no one got it right"
    if settings.blanks.score == "wrong":
        codes[codes == MISSING] = BLANK_WRONG
    waves = groups = None
    if settings.wave:
        order = sorted(set(roster["wave"]), key=lambda wave: (wave != "pre", wave))
        waves = pd.Categorical(roster["wave"][kept], categories=order)
    if settings.group:
        values = frame[settings.group.column][kept]
        values = values.mask(values.isin(["", "none", *settings.group.unknown]))
        reference = settings.group.reference or values.mode()[0]
        order = sorted(set(values.dropna()), key=lambda group: (group != reference, group))
        groups = pd.Categorical(values, categories=order)
    students = pd.factorize(roster["id"])[0] if settings.id else np.arange(len(roster))
    dropped = {str(k): int(n) for k, n in roster["status"][~kept].value_counts().items()}
    cleaning = Cleaning(len(roster), dropped, {k: n for k, n in unscored.items() if n}, set_aside)
    study = Study(
        settings,
        tuple(items),
        codes,
        students[kept],
        roster,
        np.flatnonzero(kept),
        cleaning,
        waves,
        groups,
    )
    return study.select_items([name for name in keys if name not in set_aside])
