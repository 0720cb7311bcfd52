"""The aggregates that the site's item explorer draws from."""

import json

import numpy as np
import pandas as pd

from analysis.plots.profiles import THETA
from analysis.ranking.order import quoted
from analysis.report.findings import Findings
from analysis.report.topics.ranking import marked_options


def _records(table: pd.DataFrame, item: str, columns: list[str], digits: int = 4) -> list[dict]:
    if table.empty:
        return []
    return json.loads(
        table.loc[table["item"] == item, columns].to_json(orient="records", double_precision=digits)
    )


def script(found: Findings) -> str:
    """A script rather than JSON, which a page opened from disk could not fetch."""
    model, options, none = found.profiles, marked_options(found), pd.DataFrame()
    options["quoted"] = options["option"].map(quoted)
    dif, drawn = (
        (found.fairness.dif, found.fairness.distractors) if found.fairness else (none, none)
    )
    fit_columns, contrast = ["p_adjusted", "rmsd", "flagged"], ["wave", "reference", "focal"]
    items = [
        {
            "name": name,
            "colours": list(model.colours(name).items()),
            "options": _records(
                options,
                name,
                [
                    "option",
                    "quoted",
                    "status",
                    "count",
                    "percent",
                    "slope",
                    "rank",
                    "rank_low",
                    "rank_high",
                    "filled",
                ],
                12,
            ),
            "pairs": _records(
                found.order.pairs, name, ["higher", "lower", "g", "verdict", "slight"], 12
            ),
            "curves": [[option, curve.round(4).tolist()] for option, curve in chances.items()],
            "observed": _records(
                model.observed, name, ["option", "level", "respondents", "share", "low", "high"]
            ),
            "densities": [
                [option, np.round(points, 3).tolist()]
                for option, points in model.densities.get(name, {}).items()
            ],
            "keyFit": _records(found.fit_checks.key_fit, name, fit_columns)[0],
            "distractorFit": _records(found.fit_checks.distractor_fit, name, fit_columns)[0],
            "dif": _records(dif, name, [*contrast, "delta_mh", "ets_class", "favours", "flagged"]),
            "distractorDif": _records(drawn, name, [*contrast, "option", "draws", "flagged"]),
        }
        for name, chances in model.chances.items()
    ]
    data = {
        "theta": THETA.tolist(),
        "thresholds": found.settings.thresholds.model_dump(),
        "first": found.examples.slopes,
        "items": items,
    }
    return f"window.explorerData = {json.dumps(data, separators=(',', ':'))};\n"
