"""Do the wrong answers that the user gave one label go together?"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from analysis.core.inference import ALPHA, Z, adjust
from analysis.meaning.module_search import (
    LEAST_LOADING,
    LEAST_SHARE,
    beyond_topic,
    evidence,
    kind_of,
    loadings,
)
from analysis.meaning.prevalence import Misconception
from analysis.meaning.residuals import Residuals

LEAST_CORRELATION = LEAST_LOADING**2
COLUMNS = [
    "label",
    "options",
    "tested",
    "correlation",
    "low",
    "high",
    "p",
    "module",
    "strays",
    "kind",
]


def check_labels(
    labels: list[Misconception], modules: list[Misconception], residuals: Residuals | None
) -> pd.DataFrame:
    """The table `labels` of `Modules`."""
    answers, rows = residuals.answers if residuals else [], []
    for label in labels:
        own = set(label.options)
        columns = np.flatnonzero([answer in own for answer in answers])
        shared = [len({item for item, _ in own.intersection(one.options)}) for one in modules]
        module = np.argmax(shared) + 1 if max(shared, default=0) > 1 else None
        row = {"label": label.name, "options": len(own), "tested": len(columns), "module": module}
        rows.append(row | {"strays": ""} | (_coherence(residuals, columns) if residuals else {}))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"module": "Int64", "p": float})
    # `adjust` imports statsmodels, which a study without labels need not wait for.
    table["p_adjusted"] = adjust(table["p"]) if rows else np.nan
    table["kind"] = table["kind"].where(table["p_adjusted"] < ALPHA)
    return table.assign(verdict=pd.Series(map(_verdict, table.itertuples()), dtype=str))


def _verdict(row: Any) -> str:
    if pd.isna(row.p):
        return "not tested"
    if pd.notna(row.kind) and not row.strays:
        return "borne out"
    if pd.notna(row.kind) or pd.notna(row.module):
        return "partly"
    return "not borne out" if row.high < 2 * LEAST_CORRELATION else "undecided"


def _coherence(residuals: Residuals, columns: NDArray) -> dict[str, object]:
    """The label's figures. It has a `kind` only if its link is large enough and not a topic's."""
    overlap = residuals.overlap[np.ix_(columns, columns)]
    if (pairs := overlap.sum() / 2) < 10:
        return {}
    agreement = residuals.agreement(residuals.both, columns) / 2
    correlation = agreement.sum() / pairs
    half = Z * max(agreement.std() * np.sqrt(len(agreement)), np.sqrt(pairs)) / pairs
    figures = {"correlation": correlation, "low": correlation - half, "high": correlation + half}
    figures["p"] = ndtr(-evidence(residuals, columns))
    loading = loadings(residuals.products, residuals.overlap, columns)
    highest = loading + Z / np.sqrt(overlap @ loading**2 + 1e-9)
    apart = highest < LEAST_SHARE * np.quantile(loading, 0.75)
    if correlation >= LEAST_CORRELATION and beyond_topic(residuals, columns[~apart]) > 0:
        figures["kind"] = kind_of(residuals, columns[~apart])
        figures["strays"] = "; ".join(" ".join(residuals.answers[one]) for one in columns[apart])
    return figures
