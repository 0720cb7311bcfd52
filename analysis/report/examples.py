"""Choose the items that a report uses as worked examples."""

from analysis.ranking.order import Order
from analysis.study.settings import Examples


def choose_examples(order: Order, given: Examples) -> tuple[list[str], list[str], str | None]:
    """Items for the key's curves, for all options' curves, and for the resampled slopes.

    Unless the study names them: the easiest, hardest, steepest and flattest keys; the items with
    the most supported differences, and the one with the fewest; and the first of those.
    """
    keys = order.options[order.options["correct"] == 1].set_index("item")
    extremes = [
        keys["percent"].idxmax(),
        keys["percent"].idxmin(),
        keys["slope"].idxmax(),
        keys["slope"].idxmin(),
    ]
    clarity = (
        order.pairs["low"]
        .astype(float)
        .clip(lower=0)
        .groupby(order.pairs["item"], sort=False)
        .sum()
    )
    comparable = list(clarity.sort_values(ascending=False, kind="stable").index)
    clearest = list(dict.fromkeys([*comparable[:5], *comparable[-1:], *keys.index]))[:6]
    slopes = given.slopes if given.slopes in comparable else next(iter(comparable), None)
    return (
        given.key_curves or list(dict.fromkeys([*extremes, *keys.index]))[:4],
        given.option_curves or clearest,
        slopes,
    )
