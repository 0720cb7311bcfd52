"""What a shareable report may say of classes: no figure here belongs to one class among several."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtri

from analysis.core.disclosure import enough
from analysis.core.inference import ALPHA
from analysis.core.strata import in_waves, matched_sets
from analysis.core.totals import total_scores
from analysis.meaning.class_excess import beyond_two_largest
from analysis.study.data import Study

FEWEST_CLASSES = 5  # with fewer, the spread and the overall mean come close to giving each one's


def between_classes(study: Study, units: NDArray) -> pd.DataFrame:
    """The `share` of the variance that lies between classes, from 0 to 1, with 95% limits.

    There is a row for the `measure` "score" in each `wave`, and one for the matched "gain", where
    at least five `classes` took part. The share is the intraclass correlation of a one-way analysis
    of variance, with limits from its F ratio. Rows of one independent unit count once.
    """
    before, after, _ = matched_sets(study)
    totals = total_scores(study)
    people = pd.DataFrame({"class": study.classes, "unit": units, "value": totals})
    parts = {("score", wave): people[sets] for wave, sets in in_waves(study).items()}
    parts["gain", ""] = people.iloc[after].assign(value=totals[after] - totals[before])
    rows = []
    for name, part in parts.items():
        part = part.dropna().drop_duplicates(["class", "unit"])
        classes, n = part.groupby("class", observed=True)["value"], len(part)
        sizes, k, means = classes.size(), classes.ngroups, classes.transform("mean")
        if k >= FEWEST_CLASSES and enough(study, beyond_two_largest(sizes)):
            ratio = means.var() / (part["value"] - means).var() * (n - k) / (k - 1)
            ratios = ratio / np.array([1, *fdtri(k - 1, n - k, [1 - ALPHA / 2, ALPHA / 2])])
            typical_size = (n - sizes @ sizes / n) / (k - 1)
            rows.append((*name, k, *((ratios - 1) / (ratios - 1 + typical_size)).clip(0)))
    return pd.DataFrame(rows, columns=["measure", "wave", "classes", "share", "low", "high"])
