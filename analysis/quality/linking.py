"""Each group's own 2PL difficulties, on the reference group's scale."""

import numpy as np
import pandas as pd

from analysis.models import fit
from analysis.models.linking import link_keys
from analysis.quality.groups import group_pairs
from analysis.quality.precision import key_covariances
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

FEWEST_STUDENTS = 100
FEWEST_ANCHORS = 3


def _key_parameters(group: Study) -> pd.DataFrame:
    two_pl = fit(group, "2pl")
    slope, intercept = two_pl.curves.slopes[:, 0], two_pl.curves.intercepts[:, 0]
    gradient = np.column_stack([intercept / slope**2, -1 / slope])
    covariances = key_covariances(two_pl)
    variance = np.einsum("ij,ijk,ik->i", gradient, covariances, gradient)
    columns = {"difficulty": -intercept / slope, "difficulty_se": np.sqrt(variance)}
    table = pd.DataFrame(
        {"slope": slope, "intercept": intercept, "variance": covariances[:, 0, 0], **columns},
        pd.Index(group.item_names, name="item"),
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
        keys = [
            side.loc[anchors, ["slope", "intercept", "variance"]] for side in (reference, focal)
        ]
        mean, sd, _ = link_keys(*np.transpose(keys, (2, 0, 1)))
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
