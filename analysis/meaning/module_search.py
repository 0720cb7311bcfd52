"""Find the wrong answers that go together. docs/meaning.md gives the method in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import comb, ndtr

from analysis.core.inference import ALPHA, normal_above
from analysis.core.strata import sittings, students_in
from analysis.meaning.residuals import ERROR_WEIGHT, Residuals, residuals_of
from analysis.models import Fit, fit
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import Member, Module
from analysis.study.data import ENOUGH_TO_ORDER, Study

MOST_ROWS = 20_000  # more would add nothing to a correlation worth reporting
LARGEST_CORE = 5  # a larger one would straddle two related misconceptions
LEAST_LINK = 0.06  # a weaker correlation starts no module
LEAST_LOADING, LEAST_SHARE = 0.2, 0.55  # a member needs both; the share is of the median loading
CHANCE_MEMBERS = 0.25  # how many answers may be expected to join a module by chance
LEAST_GAP = 0.6  # in standard deviations: see `beyond_topic`
NEGLIGIBLE = 0.01  # a correlation that the regressions' imperfections can leave
HABIT_ALLOWANCE = 3  # a habit's strongest links are up to this many times its average one


def find_modules(fitted: Fit) -> list[Module]:
    """The modules, strongest evidence first. Fewer than 100 students give none."""
    return search_study(fitted.study, fitted)[0]


def search_study(study: Study, fitted: Fit | None = None) -> tuple[list[Module], Residuals | None]:
    """The modules, and the residuals that they were found in: None for too few students."""
    adjustments = fitted.adjustments if fitted else Adjustments(study)
    rows = _independent_rows(study, adjustments.copies)
    while students_in(study, rows) >= ENOUGH_TO_ORDER:
        if fitted is None or fitted.estimation != "two-stage":
            # In a joint fit, a common misconception can pass for ability.
            fitted = fit(study, estimation="two-stage")
        residuals = residuals_of(fitted, rows)
        groups = sorted(_groups(residuals), key=lambda group: -group[0])
        copiers = np.any([_sheet_copiers(residuals, columns) for _, columns, _ in groups], axis=0)
        if not copiers.any():
            found = (_as_module(residuals, *group) for group in groups)
            return [module for module in found if module], residuals
        rows = rows[~copiers]  # a real misconception is found again without them
    return [], None


def loadings(products: NDArray, overlap: NDArray, columns: NDArray) -> NDArray[np.float64]:
    """Least squares for correlation[a, b] = loading[a] loading[b], among these columns."""
    block, loading = np.ix_(columns, columns), np.full(len(columns), 0.4)
    for _ in range(12):
        fitted = products[block] @ loading / (overlap[block] @ loading**2 + 1e-9)
        # Take half a step, since whole steps would swing to and fro.
        loading = np.clip((loading + fitted) / 2, 0.01, 1)
    return loading


def evidence(residuals: Residuals, columns: NDArray) -> float:
    """A z for these answers going together more than habits with letters would make them.

    It is the root of Owen's empirical likelihood ratio for the students' mean agreement. That
    allows for skew, and a few look-alike rows add little to it however well they agree.
    """
    agreement = residuals.agreement(residuals.both, columns)
    block = np.ix_(columns, columns)
    allowed = (
        HABIT_ALLOWANCE * residuals.letter_habits[block] + NEGLIGIBLE * residuals.overlap[block]
    )
    agreement -= allowed.sum() / len(agreement)
    # With few students, the lowest agreement seen says little of the lowest possible.
    limit = max(-agreement.min(), agreement.std(), 2)
    multipliers = np.linspace(0, 1, 40, endpoint=False) ** 2 / limit
    ratio = 2 * np.log1p(np.outer(multipliers, agreement)).sum(axis=1).max()
    return float(np.sqrt(ratio * residuals.freedom))


def beyond_topic(residuals: Residuals, columns: NDArray) -> float:
    """The z that these answers have to spare, in a test that tells them from weakness in a topic.

    Students who are weak in a topic miss its items together too, but they spread over the wrong
    answers much as everyone else does. So those who give these answers must hold the shared
    tendency more than those who give the same items' other wrong answers. That gap, less its
    standard error, must reach `LEAST_GAP`. A gap of 0.7 doubles the odds of the answer for each
    standard deviation of the tendency; a topic's own slopes give about 0.5.
    """
    loading = loadings(residuals.products, residuals.overlap, columns)
    choice, both = residuals.choice[:, columns], residuals.both[:, columns]
    by_unit = residuals.agreement(residuals.choice, columns, loading)
    spread = residuals.scale[columns] * (choice**2).sum(axis=0) / ((both**2).sum(axis=0) + 1e-9)
    per_deviation = spread @ residuals.overlap[np.ix_(columns, columns)] @ loading**2
    error = by_unit.std() * np.sqrt(len(by_unit)) + 1e-9
    return (by_unit.sum() - LEAST_GAP * per_deviation) / error - 1


def kind_of(residuals: Residuals, columns: NDArray) -> Literal["choice", "error"]:
    """The step that accounts for more of these answers' going together."""
    choice, error = (
        residuals.agreement(part, columns).sum() for part in (residuals.choice, residuals.error)
    )
    return "error" if error > ERROR_WEIGHT * choice else "choice"


def _independent_rows(study: Study, copies: NDArray) -> NDArray[np.int64]:
    """One row of each set of copies, and of a large study a sample.

    Classmates are sampled by the hundred, since a lone student cannot be told from their class.
    """
    rng = np.random.default_rng(study.settings.resampling.seed)
    rows = rng.permutation(np.unique(copies, return_index=True)[1])
    sitting = pd.Series(sittings(study)[rows])
    block = sitting.groupby([sitting, sitting.groupby(sitting).cumcount() // 100]).ngroup()
    return np.sort(rows[np.argsort(rng.permutation(len(rows))[block])[:MOST_ROWS]])


def _needed(answers: int, size: int) -> float:
    """Bonferroni's bound: the z that any set of this size passes by chance with chance ALPHA."""
    return normal_above(max(ALPHA / comb(answers, size), 1e-300))


def _groups(residuals: Residuals) -> Iterator[tuple[float, NDArray, NDArray]]:
    """Take the best core, let it grow, and if it passes remove what it explains; then go on.

    Each group is given as the z that it has to spare, its columns, and what each has to spare.
    """
    links, count = residuals.products - residuals.letter_habits, len(residuals.items)
    free, untried = np.ones((2, count), bool)
    member_z = normal_above(CHANCE_MEMBERS / max(count, 1))
    while len(core := _best_core(residuals, links, np.flatnonzero(free & untried))):
        members = core
        for _ in range(10):  # members join and leave, and seldom take more than three rounds
            own = loadings(links, residuals.overlap, members)
            top, bottom = links[:, members] @ own, residuals.overlap[:, members] @ own**2 + 1e-9
            error = np.sqrt(residuals.variance[:, members] @ own**2 + 1e-9)
            least = np.maximum(
                max(LEAST_LOADING, LEAST_SHARE * np.median(own)) * bottom, member_z * error
            )
            if len(members := np.flatnonzero(free & (top > least))) < 2:
                break
        # The bound for a large set is out of reach of a few hundred students, so its core may pass.
        tested = [members, core] if np.isin(core, members).all() else [members]
        spare = max(evidence(residuals, one) - _needed(count, len(one)) for one in tested)
        untried[core] = False
        if spare > 0:
            yield spare, members, ((top - least) / error)[members]
            free[members] = False
            # This takes out the members' rivals too, which fall together as the members rise.
            loading = np.clip(top / bottom, -1, 1).astype(np.float32)
            links -= residuals.overlap * np.outer(loading, loading)


def _best_core(residuals: Residuals, links: NDArray, columns: NDArray) -> NDArray[np.int64]:
    """Grow a set from every answer, one answer an item, and keep the least likely by chance."""
    block = np.ix_(columns, columns)
    z, overlap = links[block], residuals.overlap[block]
    z[(z > 0) & (z < LEAST_LINK * overlap)] = 0
    z = np.where(overlap > 0, z / np.sqrt(residuals.variance[block]), -np.inf)
    sets, gains, total = [np.arange(len(z))], z.copy(), np.zeros(len(z))
    best, core = 0.0, columns[:0]
    for size in range(2, min(LARGEST_CORE, len(z)) + 1):
        sets.append(gains.argmax(axis=1))
        total += gains[sets[0], sets[-1]]
        gains += z[sets[-1]]
        if (spare := total.max() / np.sqrt(comb(size, 2)) - _needed(len(links), size)) > best:
            best, core = spare, columns[np.array(sets)[:, total.argmax()]]
    return core


def _sheet_copiers(residuals: Residuals, columns: NDArray) -> NDArray[np.bool_]:
    """The rows that follow one answer sheet, if that is all that this group is.

    A sheet that very many share, or copy loosely, looks to `copy_sets` like a kind of student. But
    those who share a misconception agree only on its items, and those who share a sheet also get
    the same other items right. The 15 rows that give most of the group's answers show which it is.
    """
    codes = residuals.study.codes
    keenest = np.argsort((residuals.choice[:, columns] > 0).sum(axis=1), kind="stable")[-15:]
    elsewhere = residuals.error[keenest][:, ~np.isin(residuals.items, residuals.items[columns])]
    alike = (elsewhere.mean(axis=0) ** 2).sum() > 0.2 * (elsewhere**2).mean(axis=0).sum()
    sheet = (codes[keenest, :, None] == np.arange(codes.max() + 1)).sum(axis=0).argmax(axis=1)
    same = codes == sheet
    shares_errors = 2 * same[:, sheet > 0].sum(axis=1) > (sheet > 0).sum()
    return alike & shares_errors & (same.mean(axis=1) >= 0.7)


def _as_module(
    residuals: Residuals, spare: float, columns: NDArray, members_spare: NDArray
) -> Module | None:
    """None if weakness in a topic could explain the group."""
    if (gap_spare := beyond_topic(residuals, columns)) < 0:
        return None
    items = [residuals.study.items[index] for index in residuals.items[columns]]
    options = [residuals.answers[column][1] for column in columns]
    labels = Counter(
        label
        for item, option in zip(items, options, strict=True)
        for marked, label in item.misconceptions
        if marked == option
    )
    clusters = {item.cluster for item in items}
    # A z varies by about 1 between samples. The check that passed most narrowly therefore sets
    # the chance of finding the module again.
    stability = ndtr(np.minimum(members_spare, min(spare, gap_spare)))
    figures = np.round([loadings(residuals.products, residuals.overlap, columns), stability], 3)
    return Module(
        members=[
            Member(item=item.name, option=option, loading=loading, stability=stable)
            for item, option, loading, stable in zip(items, options, *figures, strict=True)
        ],
        kind=kind_of(residuals, columns),
        label=next((name for name, n in labels.most_common(1) if 2 * n > len(columns)), None),
        cluster=clusters.pop() if len(clusters) == 1 else None,
    )
