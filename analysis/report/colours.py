"""An option's colour, the same in every figure and in the explorer."""

from analysis.report.findings import Findings

# From the palettes of Okabe and Ito and of Paul Tol, which colour-blind readers can tell apart.
PALETTE = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#332288",
    "#56B4E9",
    "#882255",
    "#666666",
    "#999933",
]


def option_colours(found: Findings, item: str) -> dict[str, str]:
    """Where the whole test uses few labels, such as A to E, a label has one colour throughout."""
    labels = {label for each in found.items for label in (each.keys[0], *each.distractors)}
    own = found.item(item)
    mine = [own.keys[0], *own.distractors]
    ordered = sorted(labels if len(labels) <= len(PALETTE) else mine)
    return {
        option: PALETTE[ordered.index(label) % len(PALETTE)]
        for option, label in zip(own.options, mine, strict=True)
    }
