"""Signs that the data or the key are not what they seem."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.core.copies import copied_rows, independent_units
from analysis.core.inference import ALPHA, Z, normal_above, t_above
from analysis.core.totals import rest_scores
from analysis.quality.key_evidence import log_bayes_factors
from analysis.study.data import CORRECT, ENOUGH_TO_ORDER, Study

WEAK_KEY = 0.1  # correlation with the score on the other items
SOUND_KEY = 0.2
LEAST_BISERIAL = 0.2
NEARLY_ALL = 0.95  # above this share correct, the few errors are slips and say nothing of the key
NEAR_GUESSING = 0.03  # how far above a blind guess the share correct may be
FEWEST_TO_CORRELATE = 10  # students
NOTABLE_COPIES = 0.01
LEAST_BAYES_FACTOR = 16
COLUMNS = ["item", "finding", "sure", "key", "correlation", "share", "guess"]
COLUMNS += ["likelier", "likelier_correlation"]


def poor_keys(study: Study) -> pd.DataFrame:
    """The items whose key has a `correlation` below 0.1 with the score on the other items, and
    whose cause can be told. The `finding` is the first of these that holds:

    - `doubtful_key`: the `likelier` wrong answer behaves as a key should. Its correlation is 0.1
      above both zero and the key's, and is positive after Bonferroni's bound over all distractors.
    - `too_hard`: the `share` correct is not clearly above a blind `guess`, so nothing is known of
      the key. Guessing does not explain a correlation below -0.1, though.
    - `weak_key`: the correlation is below 0.2 by a one-sided test, on at least 100 students. It is
      `sure` if that holds after Bonferroni's bound over the items.

    A very easy item cannot correlate highly however sound it is, so the last two also need a
    biserial correlation, which allows for that, below 0.2. A student's other waves and copied
    rows do not add to the sample's size.
    """
    units, rows = independent_units(study), []
    level = ALPHA / max(sum(len(item.distractors) for item in study.items), 1)
    for item, codes, rest in zip(study.items, study.codes.T, rest_scores(study), strict=True):
        answered = codes >= 0
        chosen, rest, n = codes[answered], rest[answered], len(pd.unique(units[answered]))
        if n < FEWEST_TO_CORRELATE or rest.std() < 1e-9:
            continue
        counts = np.bincount(chosen, minlength=len(item.options))
        summed = np.bincount(chosen, (rest - rest.mean()) / rest.std(), len(counts))
        r = summed / np.sqrt(np.maximum(counts * (len(chosen) - counts), 1))
        key, share = r[CORRECT], counts[CORRECT] / len(chosen)
        if key >= WEAK_KEY:
            continue
        best = np.where(counts >= study.settings.thresholds.min_choosers, r, -1).argmax()
        t, spread = t_above(level, n - 2), np.sqrt(share * (1 - share))
        density = np.exp(-(normal_above(share) ** 2) / 2) / np.sqrt(2 * np.pi)
        guess = len(item.keys) / len(item.keys + item.distractors + item.unchosen)
        p = ndtr((np.arctanh(np.clip(key, -0.999, 0.999)) - np.arctanh(SOUND_KEY)) * np.sqrt(n - 3))
        if r[best] > max(t / np.sqrt(n - 2 + t**2), WEAK_KEY + max(key, 0)):
            finding = "doubtful_key"
        elif key * spread >= LEAST_BISERIAL * density or share > NEARLY_ALL or n < ENOUGH_TO_ORDER:
            continue
        elif key > -WEAK_KEY and share - guess < max(NEAR_GUESSING, Z * spread / np.sqrt(n)):
            finding = "too_hard"
        elif p < ALPHA:
            finding = "weak_key"
        else:
            continue
        sure = finding == "doubtful_key" or p * len(study.items) < ALPHA
        of_key = item.options[CORRECT], key, share, guess
        rows.append((item.name, finding, sure, *of_key, item.options[best], r[best]))
    return pd.DataFrame(rows, columns=COLUMNS)


def weak_keys(study: Study) -> pd.DataFrame:
    """Items that strong students get right hardly more often than weak ones: see `poor_keys`."""
    return poor_keys(study).query("finding == 'weak_key'")


def doubtful_keys(study: Study) -> pd.DataFrame:
    """The items where another option is `likelier` to be right than the stated `key`, by how many
    chose each and who did. The most doubtful come first.

    The `bayes_factor` for that option must pass 16, or half the number of items if that is more,
    since a long test has more chances of a false alarm. A hard item with a tempting trap can pass
    too, so this is a reason to ask, and no proof.
    """
    logs = log_bayes_factors(study)
    rows = [
        (item.name, item.options[CORRECT], item.options[own.argmax()], np.exp(own.max()))
        for item, own in zip(study.items, logs, strict=True)
        if own.max() > np.log(max(LEAST_BAYES_FACTOR, len(logs) / 2))
    ]
    table = pd.DataFrame(rows, columns=["item", "key", "likelier", "bayes_factor"])
    return table.sort_values("bayes_factor", ascending=False, ignore_index=True)


def many_copies(study: Study) -> bool:
    """Whether so many rows repeat another that it is no chance: two, and one in a hundred."""
    return copied_rows(study) >= max(2, NOTABLE_COPIES * len(study))
