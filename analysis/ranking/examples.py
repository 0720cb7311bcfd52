"""Which items the report's worked examples show."""

from analysis.ranking.order import Order
from analysis.study.settings import Examples


def examples(order: Order, given: Examples) -> Examples:
    """Those that the study names, and telling ones for the rest.

    The keys' curves are the easiest, hardest, steepest and flattest. The options' curves are those
    of the items with the most supported differences, and of the one with the fewest.
    """
    keys, pairs = (
        order.options.query("correct == 1").set_index("item")[["percent", "slope"]],
        order.pairs,
    )
    extremes = [end for name in keys for end in (keys[name].idxmax(), keys[name].idxmin())]
    clarity = pairs["low"].astype(float).clip(lower=0).groupby(pairs["item"], sort=False).sum()
    comparable = list(clarity.sort_values(ascending=False, kind="stable").index)
    clearest = list(dict.fromkeys([*comparable[:5], *comparable[-1:], *keys.index]))[:6]
    return Examples(
        key_curves=given.key_curves or list(dict.fromkeys([*extremes, *keys.index]))[:4],
        option_curves=given.option_curves or clearest,
        slopes=given.slopes if given.slopes in comparable else next(iter(comparable), None),
    )
