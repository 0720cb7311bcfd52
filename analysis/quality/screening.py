"""Signs that the data or the key are not what they seem."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from analysis.inference import ALPHA
from analysis.quality.dependence import Replicas
from analysis.study.data import CORRECT, Study

WEAK_KEY = 0.1  # correlation with the rest score
ALIKE = 0.9  # share of the items answered identically
SHARED_ERRORS = 5
TWIN_REPLICAS = 8


def doubtful_keys(study: Study) -> pd.DataFrame:
    """Items where a distractor behaves like the key, and the key does not.

    The key correlates below 0.1 with the score on the other items, while the distractor's
    correlation is higher and significantly positive (one-sided, Bonferroni over all distractors).
    """
    total, rows = study.number_correct, []
    level = ALPHA / max(sum(len(item.distractors) for item in study.items), 1)
    for item, codes in zip(study.items, study.codes.T, strict=True):
        chosen, rest = codes[codes >= 0], (total - (codes == CORRECT))[codes >= 0]
        counts, n = np.bincount(chosen, minlength=len(item.options)), len(chosen)
        if n < 10 or rest.std() == 0:
            continue
        summed = np.bincount(chosen, stats.zscore(rest), minlength=len(counts))
        r = summed / np.sqrt(np.maximum(counts * (n - counts), 1))
        best = int(np.where(counts >= study.settings.thresholds.min_choosers, r, -1).argmax())
        t = stats.t.isf(level, n - 2)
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
        _count_twins(codes, replicas.students) for codes in replicas.simulated[:TWIN_REPLICAS]
    ]
    observed = _count_twins(replicas.observed, replicas.students)
    return Twins(len(replicas.observed), *observed, *np.mean(simulated, axis=0).tolist())


def _count_twins(codes: NDArray, students: NDArray) -> tuple[int, int]:
    items = codes.shape[1]
    right = (codes == CORRECT).astype(np.float32)
    wrong = np.hstack([codes == code for code in range(1, codes.max() + 2)]).astype(np.float32)
    shared_errors = wrong @ wrong.T
    alike = (right @ right.T + shared_errors >= ALIKE * items - 1e-3) & (
        students[:, None] != students
    )
    telling = alike & (shared_errors >= min(SHARED_ERRORS, items / 2))
    return int(alike.any(axis=1).sum()), int(telling.any(axis=1).sum())
