"""Run all the checks of fit, reliability and fairness, and keep their tables together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.inference import ALPHA
from analysis.models import Fit
from analysis.models.simulate import plausible_abilities
from analysis.quality.classical import cronbach_alpha, item_correlations, item_statistics
from analysis.quality.dependence import q3
from analysis.quality.dichotomous import compare_models, fit_3pl, fit_rasch
from analysis.quality.dif import dif, reduce_instrument
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.groups import large_groups
from analysis.quality.item_fit import GROUP_SIZE, distractor_fit, grouped_chi_square, s_x2
from analysis.quality.linking import linked_difficulties
from analysis.quality.observed import observed_shares
from analysis.study.data import MIN_GROUP, Study

EVERYONE = ""  # in a `group` column


@dataclass(frozen=True, eq=False)
class Reliability:
    """Each table has a `wave` and a `group`, which is empty for all students together."""

    alpha: pd.DataFrame
    items: pd.DataFrame
    correlations: pd.DataFrame

    @property
    def negative_pairs(self) -> pd.DataFrame:
        return self.correlations[(self.correlations["phi"] < 0) & (self.correlations["p"] < ALPHA)]


def reliability(study: Study) -> Reliability:
    """Alpha, item statistics and item correlations in each wave, overall and by group."""
    alphas, items, pairs = [], [], []
    waves = study.by_wave()
    for wave, part in waves.items():
        if len(part) < min(MIN_GROUP, max(map(len, waves.values()))):
            continue
        groups = {EVERYONE: part} | {
            name: part.select(mask) for name, mask in large_groups(part).items()
        }
        for name, group in groups.items():
            alphas.append(
                (wave, name, len(group), group.number_correct.mean(), *cronbach_alpha(group))
            )
            items.append(item_statistics(group).assign(wave=wave, group=name))
            pairs.append(item_correlations(group).assign(wave=wave, group=name))
    alpha = pd.DataFrame(
        alphas, columns=["wave", "group", "respondents", "mean_score", "alpha", "low", "high"]
    )
    return Reliability(
        alpha, pd.concat(items, ignore_index=True), pd.concat(pairs, ignore_index=True)
    )


@dataclass(frozen=True, eq=False)
class ModelFit:
    models: pd.DataFrame
    parameters: pd.DataFrame  # the 2PL's discrimination and difficulty, and the 3PL's guessing
    key_fit: pd.DataFrame
    distractor_fit: pd.DataFrame
    grouped: pd.DataFrame  # chi-square in ability groups, overall and by `group`
    observed: pd.DataFrame  # the share correct by ability, overall and by `group`
    q3: pd.DataFrame


def model_fit(nested: Fit, two_pl: Fit) -> ModelFit:
    study, three_pl = nested.study, fit_3pl(two_pl)
    theta = plausible_abilities(two_pl, np.random.default_rng(study.settings.resampling.seed))
    keys = {item.name: item.options[0] for item in study.items}
    grouped, observed = [], []
    for name, mask in ({EVERYONE: np.ones(len(study), bool)} | large_groups(study)).items():
        grouped.append(grouped_chi_square(two_pl, mask).assign(group=name))
        size = int(mask.sum())
        least = max(min(GROUP_SIZE, size // 5), size // 15, MIN_GROUP)
        shares = observed_shares(study.select(mask), theta[mask], least)
        observed.append(shares[shares["option"] == shares["item"].map(keys)].assign(group=name))
    parameters = two_pl.table()[["item", "discrimination", "difficulty"]]
    return ModelFit(
        compare_models(fit_rasch(study, two_pl.nodes), two_pl, three_pl),
        parameters.assign(guessing=three_pl.items["guessing"]),
        s_x2(two_pl),
        distractor_fit(nested),
        pd.concat(grouped, ignore_index=True),
        pd.concat(observed, ignore_index=True),
        q3(two_pl),
    )


@dataclass(frozen=True, eq=False)
class Fairness:
    dif: pd.DataFrame
    distractors: pd.DataFrame
    difficulties: pd.DataFrame
    removed: pd.DataFrame
    gaps: pd.DataFrame

    def _repr_html_(self) -> str:
        return self.dif.to_html(index=False, max_rows=60)


def fairness(study: Study) -> Fairness:
    """Compare each group of ten or more with the reference, in each wave."""
    if study.groups is None:
        raise InputError(
            "Fairness needs groups. Name their column with --group, or `group` in the study."
        )
    table = dif(study)
    if table.empty:
        raise InputError(
            f"Fairness needs the reference group and one other with {MIN_GROUP} students or more "
            "in the same wave. Check --group and --reference."
        )
    return Fairness(
        table, distractor_dif(study), linked_difficulties(study, table), *reduce_instrument(study)
    )
