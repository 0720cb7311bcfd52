"""Set a ranking beside a published one."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.ranking.contrasts import paper_symbol
from analysis.ranking.order import Order, sides_among

COLUMNS = [
    "item",
    "option",
    "position",
    "relation_to_previous",
    "slope",
    "g_to_previous",
    "percent",
]
PAPER_SPREAD = 0.2  # slope gap over g throughout the published table


def is_published(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"relation_to_previous" in file.readline(1000)


def read_published(path: Path) -> pd.DataFrame:
    try:
        numbers = {"position": int, "slope": float, "g_to_previous": float, "percent": float}
        return pd.read_csv(path, usecols=COLUMNS, dtype={"item": str, "option": str, **numbers})
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: a published ranking is a CSV file with the columns {', '.join(COLUMNS)} "
            f"({error})."
        ) from error


@dataclass(frozen=True, eq=False)
class Agreement:
    """`options` has both slopes, ours shifted item by item; `pairs` the published neighbours.

    `filled` marks what rests on a cell that the published table lacks and a stand-in had to make
    up. The figures leave it out.
    """

    options: pd.DataFrame
    pairs: pd.DataFrame

    def figures(self) -> dict[str, float]:
        options, pairs = (table[~table["filled"]] for table in (self.options, self.pairs))
        miss = (options["shifted"] - options["published_slope"]).abs()
        with_g = pairs[pairs["published_g"] > 0]
        return {
            "slopes": miss.count(),
            "largest_miss": miss.max(),
            "median_miss": miss.median(),
            "largest_percent_miss": (options["percent"] - options["published_percent"]).abs().max(),
            "pairs": len(pairs),
            "same_order": (pairs["difference"] > 0).mean(),
            **{
                name: (pairs[name] == pairs["published"]).mean()
                for name in ("ours", "plain", "no_data")
            },
            "plain_g_ratio": (with_g["g_plain"] / with_g["published_g"]).median(),
        }


def under_our_names(published: pd.DataFrame, ours: list[str]) -> pd.DataFrame:
    """Items are matched by name or else, where both have as many, by position."""
    theirs = published["item"].unique()
    if set(ours) & set(theirs) or len(ours) != len(theirs):
        return published
    return published.assign(item=published["item"].map(dict(zip(theirs, ours, strict=True))))


def compare_with_published(order: Order, published: pd.DataFrame, stand_in: bool) -> Agreement:
    published = under_our_names(published, list(order.options["item"].unique()))
    published = published.rename(
        columns={"slope": "published_slope", "percent": "published_percent"}
    )
    published = published.sort_values("position", kind="stable")
    options = order.options.merge(published, on=["item", "option"])
    wrong = options["position"] > 0
    options["filled_slope"] = stand_in & wrong & options["published_slope"].isna()
    options["filled_percent"] = stand_in & options["published_percent"].isna()
    options["filled"] = options["filled_slope"] | options["filled_percent"]
    slopes = options["slope"].where(options["status"] == "ranked")
    options["shifted"] = slopes + (options["published_slope"] - slopes).groupby(
        options["item"]
    ).transform("mean")

    backwards = order.pairs.rename(columns={"higher": "lower", "lower": "higher"})
    backwards[["difference", "g", "g_plain"]] *= -1
    previous = published.groupby("item")[["option", "published_slope"]].shift()
    pairs = pd.DataFrame(
        {
            "item": published["item"],
            "higher": previous["option"],
            "lower": published["option"],
            "published": published["relation_to_previous"],
            "published_g": published["g_to_previous"],
            "published_gap": previous["published_slope"] - published["published_slope"],
        }
    ).dropna(subset="published_gap")
    pairs = pairs.merge(pd.concat([order.pairs, backwards]), on=["item", "higher", "lower"])
    if pairs.empty:
        raise InputError(
            "The published ranking names none of this study's items and options. Remove "
            "`published`, or use the same names."
        )

    def symbol(g: float) -> str:
        return (
            "reversed"
            if g <= -order.thresholds.equal_below
            else paper_symbol(abs(g), order.thresholds)
        )

    pairs = pairs.assign(
        ours=pairs["g"].map(symbol),
        plain=pairs["g_plain"].map(symbol),
        no_data=(pairs["published_gap"] / PAPER_SPREAD).round(6).map(symbol),
        filled=sides_among(pairs, options[options["filled"]]).any(axis=0),
    )
    return Agreement(options, pairs)
