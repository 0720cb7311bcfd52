"""Line up several calibrations' items, and put them all on one scale of ability."""

import numpy as np
import pandas as pd

from analysis.comparison.gaps import Slopes
from analysis.errors import InputError
from analysis.models.calibration import CalibratedItem, Calibration, same_items
from analysis.models.linking import Link, link_keys, refined_by_gaps
from analysis.study.settings import MIN_ITEMS

Versions = dict[str, dict[str, CalibratedItem]]  # item -> source -> the item in that source


def line_up(sources: dict[str, Calibration]) -> tuple[Versions, list[tuple]]:
    """Each item in every source that has it with the same key, and what did not match, as rows of
    (source, item, option, problem).
    """
    versions: Versions = {}
    other_keys = {}
    for name, source in sources.items():
        known = [next(iter(found.values())).as_item() for found in versions.values()]
        same = same_items(known, source.as_items())
        for item in source.items:
            if item.item in same or item.item not in versions:
                versions.setdefault(item.item, {})[name] = item
            else:
                other_keys[name, item.item] = " / ".join(item.keys), "another key"
    problems = []
    for title, found in versions.items():
        ranked = [wrong.option for one in found.values() for wrong in one.distractors if wrong.rank]
        for name in sources:
            if name in found:
                own = {wrong.option: wrong.rank for wrong in found[name].distractors}
                problems += [
                    (name, title, label, "not ranked" if label in own else "not chosen")
                    for label in dict.fromkeys(ranked)
                    if not own.get(label)
                ]
            else:
                problems.append((name, title, *other_keys.get((name, title), ("", "no such item"))))
    return versions, problems


def common_scale(sources: dict[str, Calibration], versions: Versions) -> pd.DataFrame:
    """Each source's `mean` and `sd` of ability, on the scale of all their students together.

    Every source is linked to the first through the `items` that they share. `sd_error` is the
    relative error of that link.
    """
    first, *others = sources
    rows = {first: (0.0, 1.0, 0.0, len(sources[first].items))}
    for name in others:
        shared = [(it[first], it[name]) for it in versions.values() if first in it and name in it]
        if len(shared) < MIN_ITEMS:
            raise InputError(
                f"{name} and {first} share {len(shared)} items with the same name and key, and "
                f"linking their scales takes {MIN_ITEMS}. Name the items and options alike."
            )
        rows[name] = *_link(shared), len(shared)
    table = pd.DataFrame.from_dict(rows, "index", columns=["mean", "sd", "sd_error", "items"])
    table.insert(0, "respondents", sizes := np.array([s.respondents for s in sources.values()]))
    table["mean"] -= np.average(table["mean"], weights=sizes)
    table[["mean", "sd"]] /= np.average(table["mean"] ** 2 + table["sd"] ** 2, weights=sizes) ** 0.5
    return table.rename_axis("source")


def _link(shared: list[tuple[CalibratedItem, CalibratedItem]]) -> Link:
    keys = [[(item.key.slope, item.key.intercept) for item in both] for both in shared]
    figures, weights = [], []
    for both in shared:
        labels, gaps = Slopes.beside(*map(Slopes.of, both))
        figures.append(gaps)
        weights += [2 / len(labels) for _ in gaps.T]  # k options have k - 1 independent gaps
    return refined_by_gaps(link_keys(*np.transpose(keys)), *np.dstack(figures), weights)  # type: ignore[call-arg]
