"""How often the checks and scores are right, on synthetic tests with planted faults.

Name trials as arguments to run only those.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

import analysis
from analysis.learning import calibrate, held_out_comparison, score, transitions
from analysis.learning.calibrate import calibration_of
from analysis.models import Curves, fit
from analysis.models.draw import draw_codes, draw_study, random_curves
from analysis.quality.dependence import dimensionality
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.item_fit import distractor_fit, grouped_chi_square, s_x2
from analysis.quality.screening import doubtful_keys, many_copies, weak_keys
from analysis.ranking.rank import rank
from analysis.study.data import MISSING, Study, study_from_codes
from analysis.study.settings import Resampling, Settings

ITEMS = 30
SIZES = {"movement": ((650, 100), (5000, 50))}  # respondents and tests, where not the usual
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
    sound, theta = draw_study(random_curves(rng, ITEMS), respondents, rng)
    codes, wrong = sound.codes.copy(), rng.integers(2, 5, respondents)
    codes[:, 0] = np.where(
        rng.random(respondents) < expit(0.8 * theta**2 + 0.5 * theta - 1), 0, wrong - 1
    )
    drawn = np.where(rng.random(respondents) < expit(theta**2 - 1.5), 1, wrong)
    codes[:, 1] = np.where(codes[:, 1] == 0, 0, drawn)
    planted, two_pl = study_from_codes(codes, sound.items), fit(sound, "2pl")
    keys, wrong_answers = s_x2(two_pl), distractor_fit(fit(sound))
    classes = analysis.simulate(
        respondents // 2, ITEMS, int(rng.integers(2**31)), classes=8, waves=2
    )
    taught = distractor_fit(fit(classes))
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
        "distractor fit in classes and waves, p < 0.05": (taught["p"] < 0.05).mean(),
        "distractor fit in classes and waves, flagged": taught["flagged"].mean(),
    }


def screening(respondents: int, rng: np.random.Generator) -> Rates:
    """Item 1's key is swapped with a distractor; apart from that, half the items measure a
    second ability that correlates 0.6 with the first.
    """
    curves = random_curves(rng, ITEMS)
    sound, theta = draw_study(curves, respondents, rng)
    miskeyed, split = sound.codes.copy(), sound.codes.copy()
    miskeyed[:, 0] = np.array([1, 0, 2, 3, 4])[miskeyed[:, 0]]
    other = 0.6 * theta + 0.8 * rng.normal(size=respondents)
    split[:, ::2] = draw_codes(curves, other, rng.random(split.shape))[:, ::2]
    weak = sound.codes.copy()
    weak[:, 0] = rng.permutation(weak[:, 0])
    found = doubtful_keys(study_from_codes(miskeyed, sound.items))
    return {
        "wrong key found, with its option": (
            (found["item"] == "Q1") & (found["likelier"] == "B")
        ).any(),
        "key doubted, sound items": len(doubtful_keys(sound)) / ITEMS,
        "weak key found": "Q1" in set(weak_keys(replace(sound, codes=weak))["item"]),
        "key called weak, sound items": len(weak_keys(sound)) / ITEMS,
        "second dimension found": dimensionality(fit(study_from_codes(split, sound.items))).flagged,
        "second dimension, sound tests": dimensionality(fit(sound)).flagged,
        "copied rows, sound tests": many_copies(sound),
    }


def scoring(respondents: int, rng: np.random.Generator) -> Rates:
    """A test whose wrong answers differ, and one whose wrong answers are all tied."""
    study, theta = draw_study(random_curves(rng, ITEMS), respondents, rng)
    errors = score(study, calibration_of(fit(study)))[["theta_2pl", "theta"]].sub(theta, axis=0)
    two_pl, nested = np.sqrt((errors[theta < np.median(theta)] ** 2).mean())
    tied = held_out_comparison(
        draw_study(random_curves(rng, ITEMS, slope_sd=0), respondents, rng)[0]
    )
    return {
        "RMS error of the weaker half, 2PL": two_pl,
        "RMS error of the weaker half, nested": nested,
        "tied wrong answers: given weight": tied["weight"][0] > 0,
        "tied wrong answers: gain claimed": tied["verdict"][0] == "gain",
    }


def _blank_masks(codes: NDArray, affected: NDArray, rng: np.random.Generator) -> dict[str, NDArray]:
    """Ways for the affected rows to have blanks."""
    position, some = np.arange(ITEMS), (affected & (rng.random(len(codes)) < 0.65))[:, None]
    booklet = rng.integers(3, size=(len(codes), 1))
    return {
        "not reached": some & (position >= rng.integers(ITEMS // 2, ITEMS - 2, some.shape)),
        "short form": some & (position >= 2 * ITEMS // 3),
        "booklets": affected[:, None] & (position % 3 == booklet),
        "skips when wrong": some & (codes > 0) & (rng.random(codes.shape) < 0.3),
    }


def blanks(respondents: int, rng: np.random.Generator) -> Rates:
    """The focal 40% are half an SD weaker, and only they have blanks. Item 1 is a logit harder for
    them, and the rest are sound.
    """
    curves, focal = random_curves(rng, ITEMS), rng.random(respondents) < 0.4
    theta, uniforms = rng.normal(size=respondents) - 0.5 * focal, rng.random((respondents, ITEMS))
    harder = replace(curves, intercepts=curves.intercepts - np.eye(1, 5 * ITEMS).reshape(-1, 5))
    codes = np.where(focal[:, None], *(draw_codes(c, theta, uniforms) for c in (harder, curves)))
    groups = pd.Categorical.from_codes(focal.astype(int), ["reference", "focal"])
    gap = 100 * ((codes[focal] == 0).mean() - (codes[~focal] == 0).mean())
    found: Rates = {}
    for name, blank in _blank_masks(codes, focal, rng).items():
        study = study_from_codes(np.where(blank, MISSING, codes), curves.items, groups=groups)
        tests = dif(study)
        found |= {
            f"{name}: DIF found": tests["flagged"][0],
            f"{name}: sound items with p < 0.05": (tests["p"][1:] < 0.05).mean(),
            f"{name}: sound items flagged": tests["flagged"][1:].mean(),
            f"{name}: error in the gap": reduce_instrument(study)[1]["gap_before"][0] - gap,
        }
    return found


def gains(respondents: int, rng: np.random.Generator) -> Rates:
    """How far blanks in both waves move the normalised gain from that of the complete answers."""
    study = analysis.simulate(respondents // 2, ITEMS, int(rng.integers(2**31)), waves=2)
    calibration = calibration_of(fit(study), weight=0).model_copy(update={"synthetic": False})
    whole = transitions(study, calibration).gain["normalised_gain"]
    found = {"normalised gain, complete": whole}
    for name, blank in _blank_masks(study.codes, np.ones(len(study), bool), rng).items():
        partial = replace(study, codes=np.where(blank, np.int8(MISSING), study.codes))
        gain = transitions(partial, calibration).gain["normalised_gain"]
        found[f"{name}: error in the gain"] = gain - whole
    return found


def two_waves(
    curves: Curves,
    students: int,
    rng: np.random.Generator,
    learnt: float,
    shift: float,
    classes: int,
) -> Study:
    """Ability rises by `learnt`. Teaching takes `shift` from the logit of one distractor of each
    item, and in each class moves every distractor's by a draw with SD 0.5.
    """
    student, later = np.tile(np.arange(students), 2), np.repeat([0, 1], students)
    room = student % max(classes, 1)
    theta = rng.normal(size=students)[student] + learnt * (later - 0.5)
    codes = draw_codes(curves, theta, rng.random((len(theta), len(curves.items))))
    for column, slopes, intercepts in zip(codes.T, curves.slopes, curves.intercepts, strict=True):
        taught = rng.normal(0, 0.5 * (classes > 0), (max(classes, 1), len(slopes) - 1))
        taught[:, rng.integers(len(slopes) - 1)] -= shift
        logits = theta[:, None] * slopes[1:] + intercepts[1:] + later[:, None] * taught[room]
        column[column > 0] = 1 + (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)[column > 0]
    return study_from_codes(
        codes,
        curves.items,
        Settings(resampling=Resampling(replicates=100)),
        student,
        pd.Categorical.from_codes(later, ["pre", "post"]),
        classes=pd.Categorical(room) if classes else None,
    )


# The SD of the true slopes, whether the commonest distractor is the best, and `two_waves`'s rest.
TEACHING = {
    "nothing changes": (0.5, False, 0.0, 0.0, 0),
    "tied, ability and popularity change": (0.0, False, 0.8, 1.5, 0),
    "ordered, popularity changes": (0.5, False, 0.0, 1.5, 0),
    "ordered as popular, popularity changes": (0.5, True, 0.0, 1.5, 0),
    "ordered, popularity changes in 8 classes": (0.5, False, 0.0, 1.5, 8),
    "real learning": (0.5, False, 0.8, 0.0, 0),
    "real learning, and popularity changes": (0.5, False, 0.8, 1.5, 0),
}


def movement(
    respondents: int, rng: np.random.Generator, designs: Iterable[str] = TEACHING
) -> Rates:
    """Half as many students answer 20 items twice."""
    found: Rates = {}
    for name in designs:
        slope_sd, as_popular, learnt, shift, classes = TEACHING[name]
        curves = random_curves(rng, 20, slope_sd=slope_sd)
        if as_popular:
            curves.slopes[:, 1:] = -np.sort(-curves.slopes[:, 1:])
        study = two_waves(curves, respondents // 2, rng, learnt, shift, classes)
        ranking = rank(study, jobs=1, cache=False, progress=False)
        changes = transitions(study, calibrate(ranking, weight=0, modules=()))
        found[f"{name}: movement claimed"] = changes.direction != 0
        if name == "nothing changes":
            found[f"{name}: items with symmetry p < 0.05"] = (changes.symmetry["p"] < 0.05).mean()
            found[f"{name}: one-way traffic"] = changes.pairs.query("not to_key")["moves"].any()
    return found


def rates(
    trial: Callable[[int, np.random.Generator], Rates], respondents: int, tests: int
) -> pd.Series:
    return pd.DataFrame(
        trial(respondents, np.random.default_rng([respondents, seed])) for seed in range(tests)
    ).mean()


def main() -> None:
    trials = (fairness, misfit, screening, scoring, blanks, gains, movement)
    for trial in trials:
        if trial.__name__ in sys.argv or len(sys.argv) == 1:
            sizes = SIZES.get(trial.__name__, ((650, 100), (5000, 40)))
            table = {size: rates(trial, size, tests) for size, tests in sizes}
            print(pd.DataFrame(table).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
