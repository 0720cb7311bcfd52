"""How often the checks and scores are right, on synthetic tests with planted faults."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.learning import calibrate, transitions
from analysis.models import fit
from analysis.models.simulate import draw_codes, random_curves, simulate
from analysis.quality.dependence import Replicas, dimensionality
from analysis.quality.dif import dif
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.item_fit import distractor_fit, grouped_chi_square, s_x2
from analysis.quality.screening import doubtful_keys, twins
from analysis.ranking.rank import rank
from analysis.study.data import study_from_codes
from analysis.study.settings import Resampling, Settings

ITEMS = 30
Rates = dict[str, float]


def fairness(respondents: int, rng: np.random.Generator) -> Rates:
    """The focal 40% are half an SD weaker. Item 1 is a logit harder for them, item 2 a logit
    easier, and a distractor of item 3 draws them by a logit. A second test has no such faults.
    """
    curves, focal = random_curves(rng, ITEMS), rng.random(respondents) < 0.4
    theta, uniforms = rng.normal(size=respondents) - 0.5 * focal, rng.random((respondents, ITEMS))
    intercepts = curves.intercepts.copy()
    intercepts[[0, 1, 2], [0, 0, 2]] += -1, 1, 1
    sound = draw_codes(curves, theta, uniforms)
    unfair = np.where(
        focal[:, None], draw_codes(replace(curves, intercepts=intercepts), theta, uniforms), sound
    )
    groups = pd.Categorical.from_codes(focal.astype(int), ["reference", "focal"])
    null, planted = (
        study_from_codes(codes, curves.items, groups=groups) for codes in (sound, unfair)
    )
    keys, null_keys, wrong, null_wrong = (
        dif(planted),
        dif(null),
        distractor_dif(planted),
        distractor_dif(null),
    )
    return {
        "DIF found, right sign": (
            keys["flagged"][:2] & (keys["delta_mh"][:2] * [-1, 1] > 0)
        ).mean(),
        "Lord's L, right sign": (keys["lord_l"][:2] * [1, -1] > 0).mean(),
        "DIF, sound items with p < 0.05": (null_keys["p"] < 0.05).mean(),
        "DIF, sound items flagged": null_keys["flagged"].mean(),
        "distractor DIF found, right option and sign": wrong["flagged"][2]
        and wrong["option"][2] == "C"
        and wrong["delta"][2] > 0,
        "distractor DIF, sound items with p < 0.05": (null_wrong["p"] < 0.05).mean(),
        "distractor DIF, sound items flagged": null_wrong["flagged"].mean(),
    }


def misfit(respondents: int, rng: np.random.Generator) -> Rates:
    """Item 1's key is U-shaped in ability, and so is one distractor of item 2."""
    sound, theta = simulate(random_curves(rng, ITEMS), respondents, rng)
    codes, wrong = sound.codes.copy(), rng.integers(2, 5, respondents)
    codes[:, 0] = np.where(
        rng.random(respondents) < expit(0.8 * theta**2 + 0.5 * theta - 1), 0, wrong - 1
    )
    drawn = np.where(rng.random(respondents) < expit(theta**2 - 1.5), 1, wrong)
    codes[:, 1] = np.where(codes[:, 1] == 0, 0, drawn)
    planted, two_pl = study_from_codes(codes, sound.items), fit(sound, "2pl")
    keys, wrong_answers = s_x2(two_pl), distractor_fit(fit(sound))
    return {
        "key misfit found": s_x2(fit(planted, "2pl"))["flagged"][0],
        "S-X2, sound items with p < 0.05": (keys["p"] < 0.05).mean(),
        "S-X2, sound items flagged": keys["flagged"].mean(),
        "grouped chi-square, sound items with p < 0.05": (
            grouped_chi_square(two_pl)["p"] < 0.05
        ).mean(),
        "distractor misfit found": distractor_fit(fit(planted))["flagged"][1],
        "distractor fit, sound items with p < 0.05": (wrong_answers["p"] < 0.05).mean(),
        "distractor fit, sound items flagged": wrong_answers["flagged"].mean(),
    }


def screening(respondents: int, rng: np.random.Generator) -> Rates:
    """Item 1's key is swapped with a distractor; apart from that, half the items measure a
    second ability that correlates 0.6 with the first.
    """
    curves = random_curves(rng, ITEMS)
    sound, theta = simulate(curves, respondents, rng)
    miskeyed, split = sound.codes.copy(), sound.codes.copy()
    miskeyed[:, 0] = np.array([1, 0, 2, 3, 4])[miskeyed[:, 0]]
    other = 0.6 * theta + 0.8 * rng.normal(size=respondents)
    split[:, ::2] = draw_codes(curves, other, rng.random(split.shape))[:, ::2]
    found, replicas = (
        doubtful_keys(study_from_codes(miskeyed, sound.items)),
        Replicas.of(fit(sound)),
    )
    return {
        "wrong key found, with its option": (
            (found["item"] == "Q1") & (found["likelier"] == "B")
        ).any(),
        "key doubted, sound items": len(doubtful_keys(sound)) / ITEMS,
        "second dimension found": dimensionality(
            Replicas.of(fit(study_from_codes(split, sound.items)))
        ).flagged,
        "second dimension, sound tests": dimensionality(replicas).flagged,
        "look-alike rows, sound tests": twins(replicas).flagged,
    }


def scoring(respondents: int, rng: np.random.Generator) -> Rates:
    study, theta = simulate(random_curves(rng, ITEMS), respondents, rng)
    fits = {"2pl": fit(study, "2pl"), "nested": fit(study)}
    weaker = theta < np.median(theta)
    errors = {name: (each.abilities["theta"] - theta)[weaker] for name, each in fits.items()}
    return {
        f"RMS error of the weaker half, {model}": np.sqrt((error**2).mean())
        for model, error in errors.items()
    }


def no_learning(respondents: int, rng: np.random.Generator) -> Rates:
    """Half as many students answer twice, with the same ability."""
    curves, students = random_curves(rng, 15), np.tile(np.arange(respondents // 2), 2)
    codes = draw_codes(
        curves, rng.normal(size=respondents)[students], rng.random((len(students), 15))
    )
    waves = pd.Categorical.from_codes(np.repeat([0, 1], respondents // 2), ["pre", "post"])
    study = study_from_codes(
        codes, curves.items, Settings(resampling=Resampling(replicates=100)), students, waves
    )
    found = transitions(study, calibrate(rank(study, cache=False, progress=False)))
    return {
        "no learning: net movement claimed": found.movement["low"] > 0
        or found.movement["high"] < 0,
        "no learning: items with symmetry p < 0.05": (found.symmetry["p"] < 0.05).mean(),
        "no learning: any move between distractors claimed": found.pairs.query("not to_key")[
            "moves"
        ].any(),
    }


def rates(
    trial: Callable[[int, np.random.Generator], Rates], respondents: int, tests: int
) -> pd.Series:
    return pd.DataFrame(
        trial(respondents, np.random.default_rng([respondents, seed])) for seed in range(tests)
    ).mean()


def main() -> None:
    trials = (fairness, misfit, screening, scoring, no_learning)
    table = {
        size: pd.concat(rates(trial, size, tests) for trial in trials)
        for size, tests in ((650, 200), (12_000, 50))
    }
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
