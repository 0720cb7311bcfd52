"""Do the wrong answers that the user gave one label go together?"""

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
COLUMNS = ["label", "options", "tested", "correlation", "low", "high", "p", "module", "strays"]


def check_labels(every: list[Misconception], residuals: Residuals | None) -> pd.DataFrame:
    """The table `labels` of `Modules`."""
    modules = [one for one in every if one.module]
    answers = residuals.answers if residuals else []
    rows = []
    for labelled in every[len(modules) :]:
        own = {*labelled.options}
        columns = np.flatnonzero([answer in own for answer in answers])
        shared = [len({item for item, _ in own & {*one.options}}) for one in modules]
        module = int(np.argmax(shared)) + 1 if max(shared, default=0) > 1 else None
        row: dict = {"label": labelled.label, "options": len(own), "tested": len(columns)}
        row |= {"module": module, "strays": ""}
        rows.append(row | (_coherence(residuals, columns) if residuals else {}))
    table = pd.DataFrame(rows, columns=[*COLUMNS, "kind"]).astype({"module": "Int64", "p": float})
    table["p_adjusted"] = adjust(table["p"]) if table["p"].notna().any() else np.nan
    together = (table["p_adjusted"] < ALPHA) & table["kind"].notna()
    verdicts = {
        "not tested": table["p"].isna(),
        "borne out": together & (table["strays"] == ""),
        "partly": together | table["module"].notna(),
        "not borne out": table["high"] < 2 * LEAST_CORRELATION,
    }
    verdict = np.select(
        [mask.to_numpy(bool) for mask in verdicts.values()], [*verdicts], "undecided"
    )
    return table.assign(kind=table["kind"].where(together), verdict=verdict)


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
