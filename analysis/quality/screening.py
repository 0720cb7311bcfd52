"""Keys that may be mistyped, and items or whole tests that hardly tell strong from weak."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from analysis.core.disclosure import sets_needed
from analysis.core.inference import ALPHA, Z, normal_above
from analysis.core.totals import ability_bands, rest_scores
from analysis.models.adjustments import Adjustments
from analysis.quality.classical import score_reliability
from analysis.quality.key_evidence import log_bayes_factors
from analysis.study.data import CORRECT, ENOUGH_TO_ORDER, Study

WEAK_KEY, SOUND_KEY = 0.1, 0.2  # correlations with the score on the other items
FLAT_SHARE, WEAK_SHARE, SOUND_SHARE = 0.25, 0.4, 0.65  # of the slope that is typical of the test
NEAR_GUESSING = 0.03  # how far above a blind guess the share correct may be
NEARLY_ALL = 0.95  # above this share correct, the few errors are slips and say nothing of the key
LEAST_BAYES_FACTOR = 16
NO_RELIABILITY, POOR_RELIABILITY = 0.3, 0.5
COLUMNS: dict[str, type] = {"item": str, "key": str, "students": int, "share": float}
COLUMNS |= dict.fromkeys(["guess", "correlation", "slope", "se", "strongest", "weakest"], float)
COLUMNS |= {"may_show": bool, "rival": str, "rising": object}


def measures_nothing(study: Study) -> str:
    """What to say first of a test whose reliability is under 0.3, and surely under 0.5. It is empty
    for any other test.
    """
    reliability, _, highest = score_reliability(study)
    if not (reliability < NO_RELIABILITY and highest < POOR_RELIABILITY):
        return ""
    return (
        "This test measured next to nothing in these students: its reliability is "
        f"{max(reliability, 0):.2f}, where 0 is pure chance and 1 is perfect. Do not rank or "
        "compare students by it. Check that the key belongs to this test. If it does, the test may "
        "be too hard, too easy or too short, or students may not have tried."
    )


def key_statistics(study: Study, adjustments: Adjustments | None = None) -> pd.DataFrame:
    """How the answers go with the score on the other items, for each item that 100 answered.

    `slope` is the biserial correlation. It allows for the item's difficulty, and here also for the
    narrow range of students who meet an item in an adaptive test. `strongest` and `weakest` are
    the shares correct in the outer fifths, as near as ties allow, if those `may_show` in a report.
    `rival` is the wrong answer that students above the mean chose most, and `rising` holds those
    that surely gain with the score. `floor` is the share that guessing may explain: a blind
    `guess`, or less if the weakest do worse than that on some item. A student's other waves and
    copied rows do not add to the number of `students`.
    """
    units, least, rows = (adjustments or Adjustments(study)).units, sets_needed(study), []
    sure = normal_above(ALPHA / max(sum(len(item.distractors) for item in study.items), 1))
    for item, codes, rest in zip(study.items, study.codes.T, rest_scores(study), strict=True):
        answered = codes >= 0
        chosen, score, n = codes[answered], rest[answered], len(pd.unique(units[answered]))
        right = chosen == CORRECT
        if n < ENOUGH_TO_ORDER or score.std() < 1e-9 or right.all():
            continue
        counts, share = np.bincount(chosen, minlength=len(item.options)), right.mean()
        summed = np.bincount(chosen, (score - score.mean()) / score.std(), len(counts))
        r = summed / np.sqrt(np.maximum(counts * (len(chosen) - counts), 1))
        to_slope = np.sqrt(share * (1 - share)) / _density(share) * rest.std() / score.std()
        bands = ability_bands(score, len(score) // 10, 5)
        sizes, names = np.bincount(bands), np.array(item.distractors, object)
        ends = (np.bincount(bands, right) / sizes)[[-1, 0]]
        rival = np.bincount(chosen, score > score.mean(), len(counts))[1:].argmax()
        guess = len(item.keys) / len(item.keys + item.distractors + item.unchosen)
        of_key = r[CORRECT], r[CORRECT] * to_slope, to_slope / np.sqrt(n), *ends
        of_others = names[rival], tuple(names[r[1:] * np.sqrt(n) > sure])
        of_item = item.name, item.options[CORRECT], n, share, guess
        may_show = len(sizes) > 1 and sizes[[-1, 0]].min() >= least
        rows.append((*of_item, *of_key, may_show, *of_others))
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.assign(floor=table["guess"].clip(upper=table["weakest"].min()))


def poor_keys(keys: pd.DataFrame) -> pd.DataFrame:
    """The rows of `key_statistics` whose `correlation` is low for a cause that can be told.

    - `too_hard`: the correlation is within 0.1 of zero, and the share correct is not clearly above
      a blind guess, so nothing is known of the key.
    - `weak_key`: otherwise, the correlation is under 0.2, and the slope is under 0.4 of the test's
      median and surely under 0.65 of it, after Bonferroni's bound over the items. The median is
      first lowered by as much as guessing could flatten an item of this difficulty. The key is
      `flat` if its slope is under a quarter of the median.
    """
    columns = ["students", "share", "guess", "floor", "correlation", "slope", "se"]
    n, share, guess, floor, r, slope, se = keys[columns].to_numpy(float).T
    above_guessing = share - guess > np.maximum(NEAR_GUESSING, Z * np.sqrt(share * (1 - share) / n))
    hard, typical = (np.abs(r) < WEAK_KEY) & ~above_guessing, max(keys["slope"].median(), 0)
    flattening = (1 - floor) * _density((share - floor) / (1 - floor)) / _density(share)
    highest = slope + normal_above(ALPHA / max(len(keys), 1)) * se
    weak = (r < SOUND_KEY) & (share <= NEARLY_ALL)
    weak &= slope < WEAK_SHARE * flattening * typical
    weak &= highest < np.minimum(flattening, SOUND_SHARE) * typical
    findings = np.where(hard, "too_hard", "weak_key")
    return keys.assign(finding=findings, flat=slope < FLAT_SHARE * typical)[weak | hard]


def _density(share: NDArray) -> NDArray[np.float64]:
    """The standard normal's height at the point that has this share below it."""
    return np.exp(-(ndtri(np.clip(share, 1e-9, 1 - 1e-9)) ** 2) / 2) / np.sqrt(2 * np.pi)


def weak_keys(
    study: Study, doubted: Iterable[str], adjustments: Adjustments | None = None
) -> pd.DataFrame:
    """Items that strong students get right hardly more often than weak ones, but for those whose
    key is `doubted`: see `poor_keys`.
    """
    poor = poor_keys(key_statistics(study, adjustments))
    weak = (poor["finding"] == "weak_key") & ~poor["item"].isin(doubted)
    return poor.loc[weak, ["item", "key", "correlation"]]


def doubtful_keys(study: Study, adjustments: Adjustments | None = None) -> pd.DataFrame:
    """The items where another option is `likelier` to be right than the stated `key`, by how many
    chose each and who did. The most doubtful come first, with both options' shares.

    The `bayes_factor` for that option must pass 16, or half the number of items if that is more,
    since a long test has more chances of a false alarm. A hard item with a tempting trap can pass
    too, so this is a reason to ask, and no proof.
    """
    logs, rows = log_bayes_factors(study, (adjustments or Adjustments(study)).units), []
    for item, factors, counts in zip(study.items, np.exp(logs), study.counts(), strict=True):
        if factors.max() > max(LEAST_BAYES_FACTOR, len(logs) / 2):
            both = [CORRECT, factors.argmax()]
            shares = counts[both] / counts.sum()
            rows.append((item.name, *np.take(item.options, both).tolist(), *shares, factors.max()))
    columns = ["item", "key", "likelier", "key_share", "likelier_share", "bayes_factor"]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values("bayes_factor", ascending=False, ignore_index=True)
