"""Put several calibrations on one scale of ability, through the keys that they share."""

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models.calibration import CalibratedItem, Calibration, same_items
from analysis.models.linking import link_keys
from analysis.study.settings import MIN_ITEMS


def match_items(
    sources: dict[str, Calibration],
) -> tuple[dict[str, dict[str, CalibratedItem]], pd.DataFrame]:
    """Each item's version in each source that has it with the same key, and what did not match."""
    versions: dict[str, dict[str, CalibratedItem]] = {}
    problems = []
    for name, source in sources.items():
        known = [next(iter(found.values())).as_item() for found in versions.values()]
        same = same_items(known, source.as_items())
        for item in source.items:
            if item.item in same or item.item not in versions:
                versions.setdefault(item.item, {})[name] = item
            else:
                problems.append((name, item.item, " / ".join(item.keys), "another key"))
    keyed_otherwise = {problem[:2] for problem in problems}
    for item_name, found in versions.items():
        ranked = [wrong.option for one in found.values() for wrong in one.distractors if wrong.rank]
        for name in sources:
            if name in found:
                own = {wrong.option: wrong.rank for wrong in found[name].distractors}
                problems += [
                    (name, item_name, label, "not ranked" if label in own else "not chosen")
                    for label in dict.fromkeys(ranked)
                    if not own.get(label)
                ]
            elif (name, item_name) not in keyed_otherwise:
                problems.append((name, item_name, "", "no such item"))
    return versions, pd.DataFrame(problems, columns=["source", "item", "option", "problem"])


def link(
    sources: dict[str, Calibration], versions: dict[str, dict[str, CalibratedItem]]
) -> pd.DataFrame:
    """Each source's `mean` and `sd` of ability on the scale of all their students together.

    A key's slope is proportional to its sample's SD, and its intercept moves with the mean. Both
    are matched to the first source's by precision-weighted means. `sd_error` is the relative
    standard error that a source's own keys give its SD, enlarged where the keys disagree by more
    than chance.
    """
    first = next(iter(sources))
    rows = {first: (0.0, 1.0, 0.0, len(sources[first].items))}
    for name in list(sources)[1:]:
        shared = [found for found in versions.values() if first in found and name in found]
        if len(shared) < MIN_ITEMS:
            raise InputError(
                f"{name} and {first} share {len(shared)} items with the same name and key, and "
                f"linking their scales takes {MIN_ITEMS}. Name the items and options alike."
            )
        keys = [[_key(found[side]) for found in shared] for side in (first, name)]
        mean, sd, errors = link_keys(*np.transpose(keys, (2, 0, 1)))
        rows[first] = (0.0, 1.0, max(rows[first][2], errors[0]), rows[first][3])
        rows[name] = (mean, sd, errors[1], len(shared))

    table = pd.DataFrame.from_dict(rows, "index", columns=["mean", "sd", "sd_error", "items"])
    table.insert(0, "respondents", [source.respondents for source in sources.values()])
    table["mean"] -= np.average(table["mean"], weights=table["respondents"])
    variance = np.average(table["mean"] ** 2 + table["sd"] ** 2, weights=table["respondents"])
    table[["mean", "sd"]] /= np.sqrt(variance)
    return table.rename_axis("source")


def _key(item: CalibratedItem) -> tuple[float, float, float]:
    return item.key.slope, item.key.intercept, float(np.array(item.covariance, float)[0, 0])
