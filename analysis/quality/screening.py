"""Signs that the data or the key are not what they seem."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.copies import copied_rows
from analysis.core.inference import ALPHA, normal_above, t_above
from analysis.study.blanks import rest_scores
from analysis.study.data import CORRECT, MIN_GROUP, Item, Study

WEAK_KEY = 0.1  # correlation with the rest score
SOUND_KEY = 0.2
LEAST_BISERIAL = 0.2
NOTABLE_COPIES = 0.01


def _option_correlations(study: Study) -> Iterator[tuple[Item, NDArray, NDArray]]:
    """Each item with its options' counts, and their correlations with the rest score."""
    for item, codes, rest in zip(study.items, study.codes.T, rest_scores(study), strict=True):
        chosen, rest = codes[codes >= 0], rest[codes >= 0]
        counts, n = np.bincount(chosen, minlength=len(item.options)), len(chosen)
        if n >= MIN_GROUP and (spread := rest.std()) > 1e-9:
            summed = np.bincount(chosen, (rest - rest.mean()) / spread, minlength=len(counts))
            yield item, counts, summed / np.sqrt(np.maximum(counts * (n - counts), 1))


def weak_keys(study: Study) -> pd.DataFrame:
    """Items whose key hardly tells strong students from weak, other than the `doubtful_keys`.

    The key's `correlation` with the score on the other items is below 0.1, and its one-sided 95%
    limit, `high`, below 0.2. A very easy or very hard item cannot correlate highly however sound
    it is, so the biserial correlation, which allows for that, must be below 0.2 as well.
    """
    doubted, rows = set(doubtful_keys(study)["item"]), []
    for item, counts, r in _option_correlations(study):
        n, share = counts.sum(), counts[CORRECT] / counts.sum()
        if r[CORRECT] >= WEAK_KEY or share in (0, 1) or item.name in doubted:
            continue
        high = np.tanh(np.arctanh(max(r[CORRECT], -0.999)) + normal_above(ALPHA) / np.sqrt(n - 3))
        density = np.exp(-(normal_above(share) ** 2) / 2) / np.sqrt(2 * np.pi)
        biserial = r[CORRECT] * np.sqrt(share * (1 - share)) / density
        if high < SOUND_KEY and biserial < LEAST_BISERIAL:
            rows.append((item.name, item.options[CORRECT], r[CORRECT], high))
    return pd.DataFrame(rows, columns=["item", "key", "correlation", "high"])


def doubtful_keys(study: Study) -> pd.DataFrame:
    """Items where a distractor behaves like the key, and the key does not.

    The key correlates below 0.1 with the score on the other items, while the distractor's
    correlation is higher and significantly positive (one-sided, Bonferroni over all distractors).
    """
    rows = []
    level = ALPHA / max(sum(len(item.distractors) for item in study.items), 1)
    for item, counts, r in _option_correlations(study):
        n = counts.sum()
        best = int(np.where(counts >= study.settings.thresholds.min_choosers, r, -1).argmax())
        t = t_above(level, n - 2)
        if (
            best != CORRECT
            and r[CORRECT] < WEAK_KEY
            and r[best] > max(t / np.sqrt(n - 2 + t**2), WEAK_KEY)
        ):
            rows.append((item.name, item.options[CORRECT], item.options[best], r[CORRECT], r[best]))
    return pd.DataFrame(
        rows, columns=["item", "key", "likelier", "key_correlation", "likelier_correlation"]
    )


def many_copies(study: Study) -> bool:
    """Whether so many rows repeat another that it is no chance: two, and one in a hundred."""
    return copied_rows(study) >= max(2, NOTABLE_COPIES * len(study))
