"""Does the ranking hold in part of the data: a wave, a group, or an item without its cluster?"""

import numpy as np
import pandas as pd
from scipy import stats

from analysis.models import Fit, fit
from analysis.models.information import error_roots
from analysis.ranking.rank import ENOUGH_TO_ORDER, Ranking
from analysis.study.data import Study

COLUMNS = ["part", "item", "pairs", "same_order", "reversed", "outcome"]
FEWEST_OTHER_ITEMS = 3


def stability_within(ranking: Ranking, parts: dict[str, Study]) -> pd.DataFrame:
    """Refit each part alone, and recheck every supported `better` that it has choosers for.

    An item `holds` where all keep their order, is `reversed` where one is the other way round
    at the 5% level (Wald, Bonferroni over the item's pairs), and is otherwise `unclear`.
    """
    rows = []
    for name, part in parts.items():
        if len(np.unique(part.students)) >= ENOUGH_TO_ORDER:
            refit = fit(part, nodes=ranking.fit.nodes)
            roots = error_roots(refit.problem, refit.solution)[0]
            rows += [
                (name, *_recheck(ranking, refit, index, roots)) for index in range(len(part.items))
            ]
    return _table(rows)


def stability_without_cluster(ranking: Ranking) -> pd.DataFrame:
    """The same check for each clustered item, refitted with only the items outside its cluster."""
    study, rows = ranking.fit.study, []
    supported = set(ranking.pairs.loc[ranking.pairs["verdict"] == "better", "item"])
    for item in study.items:
        others = [other.name for other in study.items if other.cluster != item.cluster]
        if (
            item.cluster is not None
            and item.name in supported
            and len(others) >= FEWEST_OTHER_ITEMS
        ):
            refit = fit(study.select_items([item.name, *others]), nodes=ranking.fit.nodes)
            roots = error_roots(refit.problem, refit.solution, item=0)[0]
            rows.append((item.cluster, *_recheck(ranking, refit, 0, roots)))
    return _table(rows)


def _recheck(ranking: Ranking, refit: Fit, index: int, roots: np.ndarray) -> tuple:
    item, pairs = refit.study.items[index], ranking.pairs
    pairs = pairs[(pairs["item"] == item.name) & (pairs["verdict"] == "better")]
    higher, lower = (
        pd.Index(item.options).get_indexer(pairs[side]) for side in ("higher", "lower")
    )
    chosen = refit.problem.counts[index] >= ranking.thresholds.min_choosers
    higher, lower = (side[chosen[higher] & chosen[lower]] for side in (higher, lower))
    difference = refit.curves.slopes[index, higher] - refit.curves.slopes[index, lower]
    se = np.linalg.norm(roots[:, index, higher] - roots[:, index, lower], axis=0)
    reversed_ = int((difference < se * stats.norm.ppf(0.025 / max(len(higher), 1))).sum())
    same = int((difference > 0).sum())
    outcome = "reversed" if reversed_ else "holds" if same == len(higher) else "unclear"
    return item.name, len(higher), same, reversed_, outcome


def _table(rows: list[tuple]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table[table["pairs"] > 0].reset_index(drop=True)
