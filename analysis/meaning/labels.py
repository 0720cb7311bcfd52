"""Do the wrong answers that the user gave one label go together?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from analysis.core.inference import ALPHA, adjust, normal_above
from analysis.meaning.prevalence import Idea
from analysis.meaning.residuals import Residuals
from analysis.meaning.search import LEAST_LOADING, LEAST_SHARE, evidence, own_loadings

COLUMNS = ["label", "options", "tested", "correlation", "low", "high", "p", "module", "strays"]


def check_labels(every: list[Idea], residuals: Residuals | None) -> pd.DataFrame:
    """The table `labels` of `Modules`."""
    modules = [idea for idea in every if idea.module]
    column_of = {} if residuals is None else {one: n for n, one in enumerate(residuals.options)}
    rows = []
    for idea in every[len(modules) :]:
        tested = [option for option in idea.options if option in column_of]
        shared = [len({item for item, _ in {*tested} & {*one.options}}) for one in modules]
        row = {"label": idea.label, "options": len(idea.options), "tested": len(tested)}
        row |= {"module": int(np.argmax(shared)) + 1 if max(shared, default=0) > 1 else None}
        columns = np.array([column_of[option] for option in tested], int)
        rows.append(row | (_coherence(residuals, columns) if residuals else {}))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"module": "Int64", "p": float})
    table["strays"] = [one if isinstance(one, list) else [] for one in table["strays"]]
    table["p_adjusted"] = adjust(table["p"])
    together = (table["p_adjusted"] < ALPHA) & (table["correlation"] >= LEAST_LOADING**2)
    verdicts = {
        "not tested": table["p"].isna(),
        "borne out": together & (table["strays"].map(len) == 0),
        "partly": together | table["module"].notna(),
        "not borne out": table["high"] < 2 * LEAST_LOADING**2,
    }
    masks = [mask.to_numpy(bool) for mask in verdicts.values()]
    return table.assign(verdict=np.select(masks, list(verdicts), "undecided"))


def labels_for_file(labels: pd.DataFrame) -> pd.DataFrame:
    return labels.assign(strays=["; ".join(map(" ".join, one)) for one in labels["strays"]])


def _coherence(residuals: Residuals, columns: NDArray) -> dict[str, object]:
    overlap = residuals.overlap[np.ix_(columns, columns)]
    if (pairs := overlap.sum() / 2) < 10:
        return {}
    agreement = np.bincount(residuals.units, residuals.agreement(columns))
    correlation = agreement.sum() / pairs
    error = max(agreement.std() * np.sqrt(len(agreement)) / pairs, 1 / np.sqrt(pairs))
    z = evidence(residuals, columns) if correlation > 0 else correlation / error

    loading = own_loadings(residuals, columns)
    reach = loading + 2 / np.sqrt(np.maximum(overlap @ np.maximum(loading, 0) ** 2, 1e-9))
    least = max(LEAST_LOADING, LEAST_SHARE * np.median(loading))
    strays = columns[reach < least] if correlation >= LEAST_LOADING**2 else []
    half = normal_above(ALPHA / 2) * error
    return {
        "correlation": correlation,
        "low": correlation - half,
        "high": correlation + half,
        "p": ndtr(-z),
        "strays": [residuals.options[column] for column in strays],
    }
