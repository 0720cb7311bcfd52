"""Each group's own 2PL difficulties, on the reference group's scale."""

import numpy as np
import pandas as pd
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy.special import expit

from analysis.models import fit
from analysis.quality.groups import group_pairs
from analysis.quality.precision import key_covariances
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

FEWEST_STUDENTS = 100
FEWEST_ANCHORS = 3


def haebara_link(reference: pd.DataFrame, focal: pd.DataFrame) -> tuple[float, float]:
    """The focal group's SD and mean that bring its curves closest to the reference's."""
    theta = np.linspace(-3, 3, 25)[:, None]

    def curves(items: pd.DataFrame, ability: NDArray) -> NDArray:
        return expit(items["slope"].to_numpy() * ability + items["intercept"].to_numpy())

    def misfit(link: NDArray) -> NDArray:
        gap = curves(focal, theta) - curves(reference, np.exp(link[0]) * theta + link[1])
        return (gap * np.exp(-(theta**2) / 4)).ravel()

    log_sd, mean = scipy.optimize.least_squares(misfit, [0.0, 0.0]).x
    return float(np.exp(log_sd)), float(mean)


def _key_parameters(group: Study) -> pd.DataFrame:
    two_pl = fit(group, "2pl")
    slope, intercept = two_pl.curves.slopes[:, 0], two_pl.curves.intercepts[:, 0]
    gradient = np.column_stack([intercept / slope**2, -1 / slope])
    variance = np.einsum("ij,ijk,ik->i", gradient, key_covariances(two_pl), gradient)
    columns = {"difficulty": -intercept / slope, "difficulty_se": np.sqrt(variance)}
    table = pd.DataFrame(
        {"slope": slope, "intercept": intercept, **columns}, pd.Index(group.item_names, name="item")
    )
    answered, right = (group.codes != MISSING).sum(axis=0), (group.codes == CORRECT).sum(axis=0)
    return table[(answered >= MIN_GROUP) & (right > 0) & (right < answered)]


def linked_difficulties(study: Study, dif_table: pd.DataFrame) -> pd.DataFrame:
    """For groups of 100 or more: both difficulties and their errors, linked on unflagged items."""
    tables, references = [], {}
    for pair in group_pairs(study):
        groups = [pair.study.select(mask) for mask in (~pair.is_focal, pair.is_focal)]
        if min(map(len, groups)) < FEWEST_STUDENTS:
            continue
        if pair.wave not in references:
            references[pair.wave] = _key_parameters(groups[0])
        reference, focal = references[pair.wave].align(_key_parameters(groups[1]), "inner", axis=0)
        own = dif_table[(dif_table["wave"] == pair.wave) & (dif_table["focal"] == pair.focal)]
        anchors = ~reference.index.isin(own.loc[own["flagged"], "item"])
        if anchors.sum() < FEWEST_ANCHORS:
            continue
        sd, mean = haebara_link(reference[anchors], focal[anchors])
        columns = {
            "b_reference": reference["difficulty"],
            "b_reference_se": reference["difficulty_se"],
            "b_focal": sd * focal["difficulty"] + mean,
            "b_focal_se": sd * focal["difficulty_se"],
        }
        tables.append(
            pd.DataFrame(
                {**pair.labels(), **columns, "focal_mean": mean, "focal_sd": sd}
            ).reset_index()
        )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
