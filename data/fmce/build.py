"""Construct the synthetic FMCE stand-in from the published Table II.

    python -m data.fmce.build

README.md in this folder states every rule and assumption that is applied here.
"""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq

from analysis.models import fit
from analysis.models.simulation import choose
from analysis.study.data import MISSING, Item, study_from_codes

FOLDER = Path(__file__).parent
SEED = 2020
KEPT, READ = 12_388, 14_576
NONE_OF_THESE = "J"
NOT_AN_OPTION = "I"
ONE_COMMON_DISTRACTOR = {1, 16, 22}
DISCRIMINATION = {
    **dict.fromkeys([*range(1, 5), *range(22, 27)], 2.5),
    **dict.fromkeys(range(5, 8), 1.8),
    **dict.fromkeys([*range(8, 14), *range(27, 30)], 2.3),
    **dict.fromkeys(range(14, 22), 2.9),
    **dict.fromkeys(range(30, 48), 1.3),
    **dict.fromkeys([15, 33, 35, 37], 0.9),
}
CLOSE_ENOUGH = 0.02
ROUNDS = 400
PATIENCE = 25  # rounds; a rare option's slope moves in jumps, and can straddle its target


def filled_slopes(rows: pd.DataFrame) -> NDArray:
    """The distractors' slopes. A lost one divides its neighbours' gap as the two g do."""
    slopes, g = rows["slope"].to_numpy(copy=True)[1:], rows["g_to_previous"].to_numpy()[1:]
    for lost in np.flatnonzero(np.isnan(slopes)):
        share = g[lost] / (g[lost] + g[lost + 1])
        slopes[lost] = slopes[lost - 1] + share * (slopes[lost + 1] - slopes[lost - 1])
    return slopes


def filled_percentages(number: int, rows: pd.DataFrame) -> NDArray:
    """Percentages that sum to 100 and round to the printed ones, with J last."""
    printed = rows["percent"].to_numpy()
    lost = np.append(np.isnan(printed), False)
    aim = np.append(np.select([printed == 0, printed == 1], [0.3, 1.2], printed), 0.4)
    low = np.append(np.fmax(printed - 0.45, 0.2), 0.2)
    high = np.append(np.nan_to_num(printed + 0.45, nan=100), 100)
    if number in ONE_COMMON_DISTRACTOR:
        high[~(aim > 2)] = np.minimum(high[~(aim > 2)], 0.9)
    aim = np.minimum(aim, high)
    aim[lost] = (100 - np.nansum(aim)) / max(lost.sum(), 1)
    shift = brentq(lambda shift: np.clip(aim + shift, low, high).sum() - 100, -100, 100)
    return np.clip(aim + shift, low, high)


class ItemDraw:
    """One item's answers, from random numbers that stay fixed while its parameters are nudged."""

    def __init__(self, number: int, rows: pd.DataFrame, theta: NDArray, rng: np.random.Generator):
        key, *distractors = rows["option"]
        self.item = Item(str(number), (key,), (*distractors, NONE_OF_THESE))
        self.theta, self.shares = theta, filled_percentages(number, rows) / 100
        printed = filled_slopes(rows)
        self.target = np.append(printed, np.average(printed, weights=self.shares[1:-1]))
        strength = DISCRIMINATION[number] * theta + rng.logistic(size=len(theta))
        self.wrong = strength < np.quantile(strength, 1 - self.shares[0])
        self.start_afresh(rng)

    def start_afresh(self, rng: np.random.Generator) -> None:
        self.slopes, self.intercepts = self.target.copy(), np.log(self.shares[1:])
        self.luck = deepcopy(rng)  # every draw starts from a copy of it
        rng.gumbel(size=(self.wrong.sum(), len(self.target)))  # move past the numbers that it uses

    def codes(self) -> NDArray:
        """Draw with the current slopes, and with intercepts that meet the percentages."""
        logits = self.theta[self.wrong, None] * self.slopes
        wanted = self.shares[1:] / self.shares[1:].sum() * len(logits)
        for _ in range(12):
            choice = choose(0.0, logits + self.intercepts, deepcopy(self.luck))
            counts = np.bincount(choice - 1, minlength=len(wanted))
            self.intercepts += 0.7 * np.log(wanted / np.maximum(counts, 1))
        codes = np.zeros(len(self.theta), np.int8)
        codes[self.wrong] = choice
        return codes

    def miss(self, fitted: NDArray) -> NDArray:
        """How far the fitted slopes are from the table's, after one shift. J has no target."""
        gap = self.target[:-1] - fitted[1 : len(self.target)]
        return np.append(gap - gap.mean(), 0.0)


def nudge_to_table(draws: list[ItemDraw], blank: NDArray, rng: np.random.Generator) -> NDArray:
    codes = np.column_stack([draw.codes() for draw in draws])
    for finished in range(1, ROUNDS):
        study = study_from_codes(np.where(blank, MISSING, codes), [draw.item for draw in draws])
        fitted = fit(study, random=0).curves.slopes
        misses = [draw.miss(slopes) for draw, slopes in zip(draws, fitted, strict=True)]
        far = [column for column, miss in enumerate(misses) if np.abs(miss).max() > CLOSE_ENOUGH]
        if not far:
            return codes
        for column in far:
            draws[column].slopes += rng.uniform(0.2, 0.9) * misses[column]
            if finished % PATIENCE == 0:
                draws[column].start_afresh(rng)
            codes[:, column] = draws[column].codes()
    raise RuntimeError("The slopes did not reach the published ones.")


def scatter(rng: np.random.Generator, per_row: NDArray, items: int) -> NDArray:
    """A mask with the given number of cells in each row."""
    return rng.random((len(per_row), items)).argsort(axis=1) < per_row[:, None]


def main() -> None:
    rng = np.random.default_rng(SEED)
    table = pd.read_csv(FOLDER / "published.csv")
    theta = rng.normal(size=KEPT)
    draws = [ItemDraw(number, rows, theta, rng) for number, rows in table.groupby("item")]
    few_gaps = scatter(rng, rng.choice(3, KEPT, p=[0.94, 0.045, 0.015]), len(draws))
    codes = nudge_to_table(draws, few_gaps, rng)

    # The sets that cleaning must drop: other respondents' answers, with three gaps or more.
    many_gaps = scatter(rng, 2 + rng.geometric(0.07, READ - KEPT), len(draws))
    codes = np.vstack([codes, rng.choice(codes, READ - KEPT)])
    gaps = np.vstack([few_gaps, many_gaps])
    letters = np.column_stack(
        [np.array(draw.item.options)[column] for draw, column in zip(draws, codes.T, strict=True)]
    )
    letters[gaps] = rng.choice(["", NOT_AN_OPTION], gaps.sum(), p=[0.97, 0.03])

    names = [draw.item.name for draw in draws]
    responses = pd.DataFrame(rng.permutation(letters), columns=names)
    responses.to_csv(FOLDER / "synthetic-responses.csv", index=False, lineterminator="\n")
    key = pd.DataFrame({"item": names, "key": [draw.item.keys[0] for draw in draws]})
    key.to_csv(FOLDER / "key.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
