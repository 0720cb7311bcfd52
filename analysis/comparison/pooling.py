"""One ranking from several sources, by random-effects meta-analysis of each item's slopes."""

import hashlib
from collections import ChainMap, Counter
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy import special

from analysis.comparison.common_scale import Versions
from analysis.comparison.gaps import Slopes, critical_value
from analysis.models.calibration import (
    CalibratedItem,
    Calibration,
    Distractor,
    KeyLogit,
    Logit,
    Source,
    as_matrix,
)
from analysis.models.curves import key_chance
from analysis.models.scored_options import is_scored
from analysis.models.second_stage import intercepts_for
from analysis.ranking.contrasts import with_verdicts

COLUMNS = ["item", "higher", "lower", "difference", "se", "low", "high"]
HETEROGENEITY = ["sources", "tau", "i2", "p_heterogeneity"]
LARGEST_TAU = 10.0
THETA = np.linspace(-6, 6, 61)


class Pooled(NamedTuple):
    slopes: Slopes  # best first
    freedom: float  # of the covariance, by Satterthwaite's rule
    tau: float  # the SD of a true slope from source to source
    i2: float
    p: float  # of Cochran's Q


def pool_item(sources: list[Slopes]) -> Pooled:
    """Generalised least squares, with each source's slopes free to shift together.

    Every true slope varies between sources with one variance, found by Paule and Mandel's rule.
    """
    labels = list(dict.fromkeys(label for source in sources for label in source.labels))
    parts = [_uncorrelated(source, labels) for source in sources if len(source.labels) > 1]
    if not parts:  # no source ranks two options, so there is no gap to pool
        size = len(labels[:1])
        lone = Slopes(labels[:1], np.zeros(size), np.zeros((size, size)))
        return Pooled(lone, np.inf, 0.0, np.nan, np.nan)
    observed, variances, design = map(np.concatenate, zip(*parts, strict=True))

    def fitted(tau: float) -> tuple[NDArray, NDArray, float]:
        weights = 1 / (variances + tau**2)
        covariance = np.linalg.pinv(design.T * weights @ design, rtol=1e-12, hermitian=True)
        values = covariance @ (design.T * weights @ observed)
        return values, covariance, float(weights @ (observed - design @ values) ** 2)

    freedom, (_, fixed, q), tau = len(observed) - np.linalg.matrix_rank(design), fitted(0.0), 0.0
    if freedom and q > freedom:
        tau = LARGEST_TAU
        if fitted(tau)[2] < freedom:
            tau = scipy.optimize.brentq(lambda tau: fitted(tau)[2] - freedom, 0, tau, xtol=1e-4)
    values, covariance, _ = fitted(tau)
    between = 1 - np.median(np.diag(fixed) / np.diag(covariance).clip(1e-300))
    order = [i for i in np.argsort(-values) if design[:, i].any()]
    return Pooled(
        Slopes([labels[i] for i in order], values[order], covariance[np.ix_(order, order)]),
        freedom / between**2 if tau and between > 0 else np.inf,
        tau,
        max(1 - freedom / q, 0.0) if freedom and q else np.nan,
        special.chdtrc(freedom, q) if freedom else np.nan,
    )


def _uncorrelated(source: Slopes, labels: list[str]) -> tuple[NDArray, NDArray, NDArray]:
    """Contrasts of a source's slopes whose errors and true variation are both uncorrelated.

    Returns their values, their error variances, and their weights on each of the `labels`.
    """
    contrasts = scipy.linalg.helmert(len(source.labels))
    variances, rotation = np.linalg.eigh(contrasts @ source.covariance @ contrasts.T)
    contrasts = rotation.T @ contrasts
    design = contrasts @ np.equal.outer(source.labels, labels)
    return contrasts @ source.values, variances + 1e-9, design


def pool(
    sources: dict[str, Calibration],
    versions: Versions,
    slopes: dict[str, dict[str, Slopes]],
    scale: pd.DataFrame,
    margin: float,
) -> tuple[pd.DataFrame, Calibration]:
    """pooled.csv, and the pooled calibration, on the scale of all the students together."""
    rows, items = [], []
    for item, found in slopes.items():
        pooled = pool_item([_with_link(own, scale.at[n, "sd_error"]) for n, own in found.items()])
        labels, better = pooled.slopes.labels, set()
        # Tukey and Kramer's value, moved to the same tail of Student's t.
        critical = special.stdtrit(pooled.freedom, special.ndtr(critical_value(len(labels))))
        gaps, variances = pooled.slopes.gaps(labels)
        for pair, gap, se in zip(combinations(labels, 2), gaps, np.sqrt(variances), strict=True):
            low, high = gap - critical * se, gap + critical * se
            count = sum(set(pair) <= set(own.labels) for own in found.values())
            rows.append((item, *pair, gap, se, low, high, count, *pooled[2:]))
            if low > 0:
                better.add(pair)
        own_scale = scale.loc[list(found)]
        items.append(_pooled_item(list(versions[item].values()), own_scale, pooled.slopes, better))

    listed = [
        origin
        for name, source in sources.items()
        for origin in source.sources
        or [Source(title=name, respondents=source.respondents, data_sha256=source.data_sha256)]
    ]
    every, checksums = list(sources.values()), "".join(sorted(s.data_sha256 for s in listed))
    pairs = pd.DataFrame(rows, columns=COLUMNS + HETEROGENEITY)
    return with_verdicts(pairs[COLUMNS], margin).join(pairs[HETEROGENEITY]), Calibration(
        title=f"Pooled from {len(listed)} sources",
        synthetic=every[0].synthetic,
        respondents=scale["respondents"].sum(),
        students=sum(source.students or source.respondents for source in every),
        data_sha256=hashlib.sha256(checksums.encode()).hexdigest(),
        nodes=max(source.nodes for source in every),
        estimation="joint" if all(s.estimation == "joint" for s in every) else "two-stage",
        weight=np.average([source.weight for source in every], weights=scale["respondents"]),
        sources=listed,
        items=items,
    )


def _with_link(slopes: Slopes, relative_error: float) -> Slopes:
    moved = slopes.values * relative_error
    return replace(slopes, covariance=slopes.covariance + np.outer(moved, moved))


def _pooled_item(
    items: list[CalibratedItem], scale: pd.DataFrame, ranked: Slopes, better: set[tuple[str, str]]
) -> CalibratedItem:
    """The key's curve is the sources' mean, with no variance. The counts are their sums."""
    sizes, means, sds = scale[["respondents", "mean", "sd"]].to_numpy().T
    shares = sizes / sizes.sum()

    def averaged(logits: list[Logit]) -> dict:
        slopes = np.array([logit.slope for logit in logits]) / sds
        intercepts = np.array([logit.intercept for logit in logits]) - slopes * means
        return {"slope": shares @ slopes, "intercept": shares @ intercepts}

    counts: Counter[str] = Counter()
    for item in items:
        counts.update({wrong.option: wrong.count for wrong in item.distractors})
    labels, chosen = list(counts), np.array(list(counts.values()), float)
    # Slopes are measured from the average wrong answer, where the unranked options are put.
    placed = np.equal.outer(labels, ranked.labels, dtype=object).astype(float)
    weights = chosen @ placed
    placed -= np.outer(placed.sum(axis=1), weights / max(weights.sum(), 1))
    slopes, covariance = placed @ ranked.values, placed @ ranked.covariance @ placed.T

    key, key_count = averaged([i.key for i in items]), sum(i.key_count or 0 for i in items)
    wrong_at = np.exp(-(THETA**2) / 2) * (1 - key_chance(THETA, **key))
    intercepts = intercepts_for(slopes[None], np.append(0, chosen)[None], wrong_at[None], THETA)[0]
    errors = np.sqrt(np.diag(covariance).clip(0))
    scored = is_scored(chosen, errors, chosen / (chosen.sum() + key_count))
    ranks = {label: rank for rank, label in enumerate(ranked.labels, start=1)}
    return CalibratedItem(
        item=items[0].item,
        keys=items[0].keys,
        key=Logit(**key),
        two_pl=KeyLogit(**averaged([item.two_pl for item in items])),
        key_count=key_count,
        covariance=as_matrix(scipy.linalg.block_diag(np.nan, covariance)),
        fingerprints=dict(ChainMap(*(item.fingerprints for item in items))),
        distractors=[
            Distractor(
                option=label,
                slope=slopes[index],
                intercept=intercepts[index],
                rank=ranks.get(label),
                better_than=[lower for lower in ranks if (label, lower) in better],
                count=counts[label],
                scored=label in ranks and bool(scored[index]),
            )
            for index, label in enumerate(labels)
        ],
    )
