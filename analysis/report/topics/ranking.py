"""The ranking: its tables and figures, and how well it holds."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis import plots
from analysis.plots import canvas, curves
from analysis.plots.profiles import Profiles
from analysis.quality.observed import FEWEST_IN_BIN
from analysis.ranking.order import Order, supported_wording
from analysis.report.figure import Plot, paged
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table
from analysis.study.settings import Examples

Z = 1.96
PER_PARAMETER = 10  # respondents; de Ayala's rule of thumb
VERDICTS = ["better", "equivalent", "undecided"]


@finding
def order(work: Work) -> Order:
    return Order(work.ranking.options, work.ranking.pairs, work.ranking.thresholds)


@finding
def estimation(work: Work) -> dict[str, object]:
    refits = work.ranking.replicates
    return work.ranking.summary() | {"drawn": refits.drawn, "units": refits.units}


@finding
def profiles(work: Work) -> Profiles:
    return Profiles.of(work.ranking)


@finding
def examples(work: Work) -> Examples:
    """Unless the study names them: the easiest, hardest, steepest and flattest keys; the items with
    the most supported differences, and the one with the fewest; and the first of those.
    """
    given, pairs = work.study.settings.examples, work.ranking.pairs
    keys = work.ranking.options.query("correct == 1").set_index("item")[["percent", "slope"]]
    extremes = [end for name in keys for end in (keys[name].idxmax(), keys[name].idxmin())]
    clarity = pairs["low"].astype(float).clip(lower=0).groupby(pairs["item"], sort=False).sum()
    comparable = list(clarity.sort_values(ascending=False, kind="stable").index)
    clearest = list(dict.fromkeys([*comparable[:5], *comparable[-1:], *keys.index]))[:6]
    return Examples(
        key_curves=given.key_curves or list(dict.fromkeys([*extremes, *keys.index]))[:4],
        option_curves=given.option_curves or clearest,
        slopes=given.slopes if given.slopes in comparable else next(iter(comparable), None),
    )


def marked_options(found: Findings) -> pd.DataFrame:
    """The options, marked where a stand-in had to fill a gap in the published table."""
    options, published = found.order.options, found.published
    marks = ["filled", "filled_slope", "filled_percent"]
    if published is None:
        return options.assign(**dict.fromkeys(marks, False))
    options = options.merge(published.options[["item", "option", *marks]], "left")
    options[marks] = options[marks].eq(True)
    return options


def verdicts(found: Findings) -> pd.Series:
    return found.order.pairs["verdict"].value_counts().reindex(VERDICTS, fill_value=0)


def too_few(found: Findings) -> bool:
    """Fewer respondents than the rule of thumb asks, where that leaves most pairs undecided."""
    pairs = verdicts(found)
    return found.sets < PER_PARAMETER * found.parameters and pairs["undecided"] >= pairs.sum() / 2


def filters(found: Findings) -> bool:
    """Whether any ranked option has less than the minimum percentage."""
    return len(found.order.ranked(filtered=True)) < len(found.order.ranked())


def best_pairs(found: Findings, most: int) -> pd.DataFrame:
    """The best-supported comparison of common options in each item whose key is not in doubt."""
    options = marked_options(found).merge(found.counts[["item", "option", "rest_score"]])
    sound = options[
        (options["count"] >= FEWEST_IN_BIN)
        & (options["percent"] >= found.settings.thresholds.min_percent)
        & ~options["filled"]
        & ~options["item"].isin(found.doubtful_keys["item"])
    ]
    pairs = found.order.pairs.query("verdict == 'better'")
    for side in ("higher", "lower"):
        names = ["item", side, f"{side}_score"]
        pairs = pairs.merge(sound[["item", "option", "rest_score"]].set_axis(names, axis=1))
    pairs = pairs.sort_values("low", ascending=False, kind="stable")
    return pairs.drop_duplicates("item").head(most)


def gains_on_key(found: Findings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The wrong answers that gain on their key: clearly, and within their uncertainty."""
    options = marked_options(found).query("gain_on_key > 0 and not filled")
    clear = options["gain_on_key"] > Z * options["gain_se"]
    return options[clear], options[~clear]


def full_ranking(found: Findings) -> Table:
    order = found.order
    above = order.neighbours()[["item", "lower", "paper", "g"]].rename(columns={"lower": "option"})
    frame = marked_options(found).merge(above, "left", ["item", "option"])
    frame.loc[frame["rank"].eq(1).fillna(False), "paper"] = ">"
    ranked = frame["status"] == "ranked"
    pairs = dict(list(order.pairs.groupby(["item", "higher"])))
    frame["supported"] = [
        supported_wording(pairs[row.item, row.option], subjects=False)
        if (row.item, row.option) in pairs
        else ""
        if row.status == "ranked"
        else row.status
        for row in frame.itertuples()
    ]
    low, high = frame["rank_low"].astype(str), frame["rank_high"].astype(str)
    frame["ranks"] = low.where(low == high, low + " to " + high).where(ranked)
    frame["slope"] = frame["slope"].where(ranked | (frame["status"] == "not ranked"))
    if frame["filled"].any():
        frame = frame.rename(
            columns={"filled_slope": "slope_filled", "filled_percent": "percent_filled"}
        )
    long_labels = max(map(len, map(found.names.option, frame["item"], frame["option"]))) > 10
    columns: dict = {
        "option": "Option",
        "percent": ("%", ".1f"),
        "slope": ("Slope", ".2f"),
        "paper": "Rule",
        "g": ("g", ".2f"),
        "ranks": "Ranks",
        "supported": "What the data support",
    }
    chains = order.table().set_index("item")["paper"].to_dict()
    return Table(frame, columns, chains, (5 if long_labels else 1, 0.9, 1, 0.8, 0.8, 1.1, 6))


def filtered_ranking(found: Findings) -> Table:
    options = marked_options(found)
    frame = found.order.table(filtered=True)
    if options["filled"].any():
        frame["item_filled"] = frame["item"].isin(options.query("filled")["item"])
    columns: dict = {
        "item": "Item",
        "paper": "The paper's rule",
        "supported": "What the data support",
    }
    return Table(
        frame,
        columns,
        widths=(min(frame["item"].str.len().max(), 24) / 6 + 0.4, 4, 6),
    )


def symbol_shares(found: Findings) -> Table:
    order, rows = found.order, []
    for name, filtered in (
        ("All ranked options", False),
        (f"Options with {order.thresholds.min_percent:g}% or more", True),
    ):
        if (filters(found) or not filtered) and len(pairs := order.neighbours(filtered)):
            verdicts = [(pairs["verdict"] == verdict).mean() for verdict in VERDICTS]
            rows.append((name, len(pairs), *order.symbol_shares(filtered), *verdicts))
    shares = {"greater": ">", "between": "≥", "equal": "="} | {
        name: name.title() for name in VERDICTS
    }
    columns: dict = {"table": "Neighbours among", "pairs": ("Pairs", ",")} | {
        name: (header, ".0%") for name, header in shares.items()
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)


def key_curves(found: Findings, items: list[str] | None = None) -> Iterator[Plot]:
    yield Plot(partial(plots.key_curves, found.profiles, items or found.examples.key_curves))


def option_curves(found: Findings, items: list[str] | None = None) -> Iterator[Plot]:
    pages = canvas.pages(items or found.examples.option_curves, *curves.grid(found.items, True))
    return (Plot(partial(plots.option_curves, found.profiles, page, large=True)) for page in pages)


def all_curves(found: Findings) -> Iterator[Plot]:
    pages = canvas.pages(list(found.profiles.items), *curves.grid(found.items))
    return paged(partial(plots.option_curves, found.profiles, large=False), pages)


def resampled_slopes(found: Findings, item: str | None = None) -> Iterator[Plot]:
    if item := item or found.examples.slopes:
        yield Plot(partial(plots.slope_densities, found.profiles, item))
