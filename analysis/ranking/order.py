"""The ranking as tables of aggregates, and its wording."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.settings import Thresholds

_CODES = re.compile(r"\w{1,3}( / \w{1,3})*")
NOT_ROBUST = " (not robust)"
RELATIONS = {
    ("better", 0): "better than",
    ("better", 1): "slightly better than",
    ("equivalent", 0): "equivalent to",
}


@dataclass(frozen=True, eq=False)
class Order:
    """`options` has a row for each option, and `pairs` one for each two ranked distractors."""

    options: pd.DataFrame
    pairs: pd.DataFrame
    thresholds: Thresholds

    def ranked(self, filtered: bool = False) -> pd.DataFrame:
        """The ranked distractors, best first; if `filtered`, those with the minimum percentage."""
        ranked = self.options[self.options["status"] == "ranked"]
        return ranked[ranked["percent"] >= self.thresholds.min_percent] if filtered else ranked

    def neighbours(self, filtered: bool = False) -> pd.DataFrame:
        """The pairs that stand next to each other among the `ranked` options."""
        pairs = self._pairs_of(self.ranked(filtered))
        # Pairs are in order of rank, so an option's first pair is with the next one below it.
        return pairs.drop_duplicates(["item", "higher"])

    def _pairs_of(self, options: pd.DataFrame) -> pd.DataFrame:
        return self.pairs[sides_among(self.pairs, options).all(axis=0)]

    def symbol_shares(self, filtered: bool = False) -> pd.Series:
        """The share of each of the paper's symbols between neighbouring distractors."""
        shares = self.neighbours(filtered)["paper"].value_counts(normalize=True)
        return shares.reindex([">", "≥", "="], fill_value=0.0)

    def table(self, filtered: bool = False) -> pd.DataFrame:
        """A row an item: the `paper`'s chain of symbols, and what is `supported`."""
        ranked, rows = self.ranked(filtered), []
        pairs = dict(list(self._pairs_of(ranked).groupby("item")))
        labels = ranked.groupby("item")["option"].agg(list)
        symbols = self.neighbours(filtered).groupby("item")["paper"].agg(list)
        for key in self.options[self.options["correct"] == 1].itertuples():
            links = zip([">", *symbols.get(key.item, [])], labels.get(key.item, []), strict=False)
            chain = "".join(f" {symbol} {quoted(label)}" for symbol, label in links)
            supported = supported_wording(pairs.get(key.item, self.pairs.iloc[:0]))
            rows.append((key.item, quoted(key.option) + chain, supported))
        return pd.DataFrame(rows, columns=["item", "paper", "supported"])


def sides_among(pairs: pd.DataFrame, options: pd.DataFrame) -> NDArray[np.bool_]:
    """[(higher, lower), pair]: whether that side of the pair is one of these options."""
    listed = pd.MultiIndex.from_frame(options[["item", "option"]])
    return np.array(
        [pairs.set_index(["item", side]).index.isin(listed) for side in ("higher", "lower")]
    )


def quoted(option: str) -> str:
    """An option as it stands in a list or a sentence: a code as it is, and text in quotes."""
    return option if _CODES.fullmatch(option) else f"“{option}”"


def supported_wording(pairs: pd.DataFrame, subjects: bool = True) -> str:
    """One item's supported comparisons, as "B, C better than D; E equivalent to F"."""
    if pairs.empty:
        return "nothing to compare"
    above: dict[tuple[str, str], dict[str, list[str]]] = {
        (relation, doubt): {} for doubt in ("", NOT_ROBUST) for relation in RELATIONS.values()
    }
    for pair in pairs[pairs["verdict"] != "undecided"].to_dict("records"):
        doubt = NOT_ROBUST * (pair["verdict"] == "better" and not pair.get("robust", True))
        lowers_of = above[RELATIONS[pair["verdict"], pair["slight"]], doubt]
        lowers_of.setdefault(quoted(pair["higher"]), []).append(quoted(pair["lower"]))
    clauses = []
    for (relation, doubt), lowers_of in above.items():
        for lowers in dict.fromkeys(map(tuple, lowers_of.values())):
            highers = [higher for higher, own in lowers_of.items() if tuple(own) == lowers]
            subject = f"{', '.join(highers)} " * subjects
            clauses.append(f"{subject}{relation} {', '.join(lowers)}{doubt}")
    return "; ".join(clauses) or "undecided"
