"""Signs that the data or the key are not what they seem."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.inference import ALPHA, normal_above, t_above
from analysis.quality.dependence import FULL_REPLICAS, Replicas
from analysis.study.blanks import rest_scores
from analysis.study.data import CORRECT, MIN_GROUP, Item, Study

WEAK_KEY = 0.1  # correlation with the rest score
ALIKE = 0.9  # share of the items answered identically
SOUND_KEY = 0.2
LEAST_BISERIAL = 0.2
SHARED_ERRORS = 5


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


@dataclass(frozen=True)
class Twins:
    """Of the sets `examined`, how many are 90% `alike` another student's, and how many of those
    are `telling`, since they also share five wrong answers with it. Beside each, what the model
    expects by chance.
    """

    examined: int
    alike: int
    telling: int
    expected_alike: float
    expected_telling: float

    @property
    def flagged(self) -> bool:
        """Good students agree on an easy test by being right, so only shared errors count."""
        expected = self.expected_telling
        return bool(self.telling > max(1.5 * expected, expected + 5 * np.sqrt(expected + 1)))


def twins(replicas: Replicas) -> Twins:
    """Count look-alike response sets in the data and in its replicas."""
    simulated = [
        _count_twins(codes, replicas.students) for codes in replicas.simulated[:FULL_REPLICAS]
    ]
    observed = _count_twins(replicas.observed, replicas.students)
    return Twins(len(replicas.observed), *observed, *np.mean(simulated, axis=0).tolist())


def _count_twins(codes: NDArray, students: NDArray) -> tuple[int, int]:
    items = codes.shape[1]
    chosen = np.hstack([codes == code for code in range(max(codes.max(), 0) + 1)])
    used = chosen.any(axis=0)
    wrong_columns = (np.arange(len(used)) >= items)[used]
    marks = chosen[:, used].astype(np.float32)
    alike = marks @ marks.T >= ALIKE * items - 1e-3
    np.fill_diagonal(alike, False)
    some = np.flatnonzero(alike.any(axis=1))
    alike = alike[np.ix_(some, some)] & (students[some, None] != students[some])
    wrong = marks[np.ix_(some, wrong_columns)]
    telling = alike & (wrong @ wrong.T >= min(SHARED_ERRORS, items / 2))
    return int(alike.any(axis=1).sum()), int(telling.any(axis=1).sum())
