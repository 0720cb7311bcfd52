"""One ranking from several sources, by random-effects meta-analysis of each item's slopes."""

import hashlib
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy import special

from analysis.comparison.intervals import Slopes, critical_value
from analysis.models.calibration import (
    CalibratedItem,
    Calibration,
    Distractor,
    KeyLogit,
    Logit,
    Source,
    as_matrix,
)
from analysis.models.scored_options import is_scored
from analysis.models.second_stage import intercepts_for
from analysis.ranking.contrasts import verdict

COLUMNS = ["item", "higher", "lower", "difference", "se", "low", "high", "verdict", "slight"]
COLUMNS += ["sources", "tau", "i2", "p_heterogeneity"]
LARGEST_TAU = 10.0
THETA = np.linspace(-6, 6, 61)


@dataclass(frozen=True, eq=False)
class Pooled:
    slopes: Slopes  # best first
    tau: float  # the SD of a true slope from source to source
    i2: float
    p: float  # of Cochran's Q
    freedom: float  # of the covariance, by Satterthwaite's rule


def pool_item(sources: list[Slopes]) -> Pooled:
    """Generalised least squares, with each source's slopes free to shift together.

    Every true slope varies between sources with one variance, found by Paule and Mandel's rule.
    """
    labels = list(dict.fromkeys(label for source in sources for label in source.labels))
    designs, gaps, errors, spreads = [], [], [], []
    for source in (source for source in sources if len(source.labels) > 1):
        from_first = np.eye(len(source.labels))[1:] - np.eye(len(source.labels))[0]
        designs.append(from_first @ np.equal.outer(source.labels, labels))
        gaps.append(from_first @ source.values)
        spreads.append(from_first @ from_first.T)
        errors.append(from_first @ source.covariance @ from_first.T + 1e-9 * spreads[-1])
    if not designs:
        return Pooled(
            Slopes(labels[:1], np.zeros(1), np.zeros((1, 1))), 0.0, np.nan, np.nan, np.inf
        )

    # In coordinates where each source's errors and true variation are both uncorrelated.
    bases = [_uncorrelated(*pair) for pair in zip(errors, spreads, strict=True)]
    variances = np.concatenate([values for values, _ in bases])
    design = np.vstack([basis @ each for (_, basis), each in zip(bases, designs, strict=True)])
    observed = np.concatenate([basis @ each for (_, basis), each in zip(bases, gaps, strict=True)])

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
        tau,
        max(1 - freedom / q, 0.0) if freedom and q else np.nan,
        special.chdtrc(freedom, q) if freedom else np.nan,
        freedom / between**2 if tau and between > 0 else np.inf,
    )


def _uncorrelated(errors: NDArray, spread: NDArray) -> tuple[NDArray, NDArray]:
    whiten = np.linalg.inv(np.linalg.cholesky(spread))
    values, vectors = np.linalg.eigh(whiten @ errors @ whiten.T)
    return values, vectors.T @ whiten


def pooled_pairs(
    pooled: dict[str, Pooled], slopes: dict[str, dict[str, Slopes]], margin: float
) -> pd.DataFrame:
    """A row for every two pooled distractors of an item, read as in pairs.csv."""
    rows = []
    for item, found in pooled.items():
        labels = found.slopes.labels
        critical = critical_value(len(labels), freedom=found.freedom)
        gaps, variances = found.slopes.gaps(labels)
        for pair, gap, se in zip(combinations(labels, 2), gaps, np.sqrt(variances), strict=True):
            low, high = gap - critical * se, gap + critical * se
            reading = verdict(low, high, margin), int(low > 0 and high <= margin)
            count = sum(set(pair) <= set(source.labels) for source in slopes[item].values())
            rows.append(
                (item, *pair, gap, se, low, high, *reading, count, found.tau, found.i2, found.p)
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def pooled_calibration(
    sources: dict[str, Calibration],
    versions: dict[str, dict[str, CalibratedItem]],
    links: pd.DataFrame,
    pooled: dict[str, Pooled],
    pairs: pd.DataFrame,
) -> Calibration:
    """Its scale is that of all the sources' students together."""
    listed = [
        origin
        for name, source in sources.items()
        for origin in source.sources
        or [Source(title=name, respondents=source.respondents, data_sha256=source.data_sha256)]
    ]
    better: dict[tuple[str, str], list[str]] = {}
    for row in pairs[pairs["verdict"] == "better"].itertuples():
        better.setdefault((row.item, row.higher), []).append(row.lower)
    scales = dict(zip(links.index, links[["respondents", "mean", "sd"]].to_numpy(), strict=True))
    every = list(sources.values())
    return Calibration(
        title=f"Pooled from {len(listed)} sources",
        synthetic=every[0].synthetic,
        respondents=sum(source.respondents for source in every),
        students=sum(source.students or source.respondents for source in every),
        data_sha256=hashlib.sha256(
            "".join(sorted(s.data_sha256 for s in listed)).encode()
        ).hexdigest(),
        nodes=max(source.nodes for source in every),
        estimation="joint" if all(s.estimation == "joint" for s in every) else "two-stage",
        weight=np.average([source.weight for source in every], weights=links["respondents"]),
        sources=listed,
        items=[
            _pooled_item(found, scales, pooled[item].slopes, better)
            for item, found in versions.items()
        ],
    )


def _pooled_item(
    found: dict[str, CalibratedItem],
    scales: dict[str, NDArray],
    ranked: Slopes,
    better: dict[tuple[str, str], list[str]],
) -> CalibratedItem:
    first, items = next(iter(found.values())), list(found.values())
    sizes, means, sds = np.transpose([scales[name] for name in found])
    shares = sizes / sizes.sum()

    def averaged(logits: list[Logit]) -> dict[str, float]:
        slopes = np.array([logit.slope for logit in logits]) / sds
        intercepts = np.array([logit.intercept for logit in logits]) - slopes * means
        return {"slope": shares @ slopes, "intercept": shares @ intercepts}

    counts: dict[str, int] = {}
    for wrong in (wrong for item in items for wrong in item.distractors):
        counts[wrong.option] = counts.get(wrong.option, 0) + (wrong.count or 1)
    labels, chosen = list(counts), np.array(list(counts.values()), float)
    # From the average wrong answer, where the options that were never ranked stay.
    placed = np.equal.outer(labels, ranked.labels).astype(float).reshape(len(labels), -1)
    weights = chosen @ placed
    placed = placed - np.outer(placed.sum(axis=1), weights / max(weights.sum(), 1))
    slopes, covariance = placed @ ranked.values, np.zeros((len(labels) + 1,) * 2)
    covariance[1:, 1:] = placed @ ranked.covariance @ placed.T
    key_variances = np.array([np.array(item.covariance, float)[0, 0] for item in items]) / sds**2
    key_slopes = np.array([item.key.slope for item in items]) / sds
    covariance[0, 0] = max(shares**2 @ key_variances, key_slopes.var() / max(len(items) - 1, 1))

    key = averaged([item.key for item in items])
    wrong_at = np.exp(-(THETA**2) / 2) * special.expit(-key["slope"] * THETA - key["intercept"])
    intercepts = intercepts_for(slopes[None], np.append(0, chosen)[None], wrong_at[None], THETA)[0]
    answers = chosen.sum() + sum(item.key_count or 0 for item in items)
    ranks = {label: rank for rank, label in enumerate(ranked.labels, start=1)}
    errors = np.sqrt(np.diag(covariance)[1:].clip(0))
    return CalibratedItem(
        item=first.item,
        keys=first.keys,
        key=Logit(**key),
        two_pl=KeyLogit(**averaged([item.two_pl for item in items])),  # type: ignore[arg-type]
        key_count=sum(item.key_count or 0 for item in items),
        covariance=as_matrix(covariance),
        distractors=[
            Distractor(
                option=label,
                slope=slopes[index],
                intercept=intercepts[index],
                rank=ranks.get(label),
                better_than=better.get((first.item, label), []),
                count=counts[label],
                scored=label in ranks
                and bool(is_scored(counts[label], errors[index], counts[label] / answers)),
            )
            for index, label in enumerate(labels)
        ],
    )
