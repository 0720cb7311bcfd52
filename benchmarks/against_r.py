"""Compare every statistic that R has with R's, on real data. Needs Rscript, mirt and psych.

With --store, R's answers for a small synthetic set are written for the tests instead.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.learning.symmetry import bowker
from analysis.models import fit
from analysis.models.dichotomous import compare_models, fit_3pl, fit_rasch
from analysis.models.estimate import WELL_CHOSEN
from analysis.models.simulation import random_curves, simulate
from analysis.quality import classical, fairness, item_fit
from analysis.quality.dependence import q3
from analysis.study.data import MISSING, Item, Study, study_from_codes
from analysis.study.settings import Model
from benchmarks.real_data import AS_MIRT, real_study

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
TOLERANCES = {
    **dict.fromkeys(
        ["nested_log_likelihood", "nominal_log_likelihood", "two_pl_log_likelihood"], 0.02
    ),
    **dict.fromkeys(["rasch_log_likelihood", "three_pl_guessing"], 0.02),
    **dict.fromkeys(
        ["three_pl_log_likelihood", "two_pl_aic_bic", "grouped_chi_square", "s_x2"], 0.05
    ),
    **dict.fromkeys(
        ["nested_key_slope", "nested_slope_gap", "nominal_slope_gap", "ability", "ability_se"], 0.01
    ),
    **dict.fromkeys(
        ["two_pl_slope", "two_pl_intercept", "two_pl_slope_se", "two_pl_ability"], 0.002
    ),
    **dict.fromkeys(["rasch_difficulty", "lord_l", "s_x2_p", "q3", "tetrachoric"], 0.005),
    **dict.fromkeys(
        ["alpha", "alpha_without", "difficulty", "rest_correlation", "phi", "group_phi"], 1e-6
    ),
    **dict.fromkeys(
        ["delta_mh", "delta_se", "mh_p", "mh_p_adjusted", "distractor_chi_square", "bowker"], 1e-6
    ),
}


def our_answers(study: Study, square: list[list[int]]) -> dict[str, object]:
    nested, nominal = fit(study, "nested", 0, 61, "joint"), fit(study, "nominal", 0, 61)
    two_pl = fit(study, "2pl", 0, 61)
    rasch, three_pl, keys = fit_rasch(study), fit_3pl(two_pl), two_pl.table(se=True)
    items, pairs = classical.item_statistics(study), classical.item_correlations(study)
    unweighted = study.settings.model_copy(update={"model": Model(estimation="joint")})
    groups = fairness(replace(study, settings=unweighted, classes=None), purify=False)
    by_group, by_score = groups.dif, item_fit.s_x2(two_pl)

    def gaps(slopes: np.ndarray, with_key: bool) -> np.ndarray:
        common = np.where(nested.problem.counts >= WELL_CHOSEN, slopes, np.nan)
        return np.concatenate(
            [
                np.diff(row[0 if with_key else 1 : len(item.options)])
                for row, item in zip(common, study.items, strict=True)
            ]
        )

    return {
        "nested_log_likelihood": nested.log_likelihood,
        "nested_key_slope": nested.curves.slopes[:, 0],
        "nested_slope_gap": gaps(nested.curves.slopes, False),
        "ability": nested.abilities["theta"],
        "ability_se": nested.abilities["se"],
        "nominal_log_likelihood": nominal.log_likelihood,
        "nominal_slope_gap": gaps(nominal.curves.slopes, True),
        "two_pl_log_likelihood": two_pl.log_likelihood,
        **{f"two_pl_{name}": keys[name] for name in ("slope", "intercept", "slope_se")},
        "two_pl_ability": two_pl.abilities["theta"],
        "two_pl_aic_bic": compare_models(rasch, two_pl, three_pl).loc[1, ["aic", "bic"]],
        "three_pl_log_likelihood": three_pl.log_likelihood,
        "three_pl_guessing": three_pl.items["guessing"],
        "rasch_log_likelihood": rasch.log_likelihood,
        "rasch_difficulty": rasch.items["difficulty"],
        "grouped_chi_square": item_fit.grouped_chi_square(two_pl)["chi2"],
        "s_x2": by_score["statistic"],
        "s_x2_p": by_score["p"],
        "q3": q3(two_pl)["q3"],
        "alpha": classical.cronbach_alpha(study),
        **{name: items[name] for name in ("alpha_without", "rest_correlation")},
        "difficulty": items["share_correct"],
        **{name: pairs[name] for name in ("phi", "tetrachoric")},
        **{name: by_group[name] for name in ("delta_mh", "delta_se", "lord_l")},
        "mh_p": by_group["p"],
        "mh_p_adjusted": by_group["p_adjusted"],
        "group_phi": by_group["phi"],
        "distractor_chi_square": groups.distractors["chi2"],
        "bowker": bowker(np.array(square))[:3],
    }


def largest_differences(study: Study, theirs: dict) -> pd.Series:
    ours = our_answers(study, theirs["square"])
    gaps = {
        name: np.array(ours[name], float) - np.array(theirs[name], float)
        for name in TOLERANCES
        if theirs[name] is not None
    }
    return pd.Series({name: np.nanmax(np.abs(gap)) for name, gap in gaps.items()})


def run_r(study: Study, coded: Path, answers: Path) -> dict:
    table = pd.DataFrame(study.codes, columns=study.item_names, dtype="Int64").mask(study.codes < 0)
    table.insert(
        0, "focal", pd.Series(pd.Categorical(study.groups).codes, dtype="Int64").replace(-1, pd.NA)
    )
    table.to_csv(coded, index=False, lineterminator="\n")
    subprocess.run(["Rscript", REFERENCE / "reference.R", coded, answers], check=True)
    return json.loads(answers.read_text())


def read_coded(path: Path) -> Study:
    table = pd.read_csv(path).fillna(MISSING).astype(int)
    groups = pd.Categorical.from_codes(table.pop("focal"), ["reference", "focal"])
    items = [
        Item(name, ("0",), tuple(map(str, range(1, codes.max() + 1))))
        for name, codes in table.items()
    ]
    return study_from_codes(table.to_numpy(), items, groups=groups)


def store() -> None:
    """Two synthetic sets: one complete, and the same with blanks."""
    rng = np.random.default_rng(11)
    study = simulate(800, random_curves(rng, 10, (0.5, 0.3, 0.2)), 11)
    theta = study.truth["ability"].to_numpy()
    groups = pd.Categorical.from_codes(
        1 * (theta + rng.normal(0, 3, len(theta)) < 0), ["reference", "focal"]
    )
    for name, blank in (("synthetic", 0.0), ("synthetic-blanks", 0.05)):
        codes = np.where(rng.random(study.codes.shape) < blank, MISSING, study.codes)
        run_r(
            study_from_codes(codes, study.items, groups=groups),
            REFERENCE / f"{name}.csv",
            REFERENCE / f"{name}.json",
        )


def main() -> None:
    table = {"tolerance": pd.Series(TOLERANCES)}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("hci", "sphere-fci"):
            study = real_study(name, **AS_MIRT)
            table[name] = largest_differences(
                study, run_r(study, Path(folder, "in.csv"), Path(folder, "out.json"))
            )
    print(pd.DataFrame(table).to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    store() if "--store" in sys.argv else main()
