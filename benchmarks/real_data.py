"""Load one of the real data sets, which are not part of the project."""

from pathlib import Path
from typing import Any

from analysis.study import Study, load_study

FOLDER = Path(__file__).parents[2] / "shared" / "data"
SETTINGS: dict[str, dict[str, Any]] = {
    "hci": {"group": {"column": "gender", "reference": "M"}},
    "sat12": {"blanks": {"codes": ["8"]}},
    "spm-ls": {},
    "sphere-fci": {"group": {"column": "gender", "reference": "1"}},
    "sphere-fmce": {"unranked": ["J"]},
    "sphere-tce": {},
    "sphere-stpfasl": {},
    "hci-retest": {"wave_order": ["test", "retest"]},
    "credential": {},
    "swesat": {},
    "enem-maths": {"criterion": "other_subjects"},
}
# R mirt 1.46.1's log-likelihood and parameters, with no prior, 61 nodes and TOL = 1e-6.
MIRT = {
    "hci": (-11867.591, 110),
    "sphere-fci": (-18814.964, 240),
    "sat12": (-18918.982, 256),
    "spm-ls": (-6354.314, 164),
    "sphere-fmce": (-30768.147, 620),
}
AS_MIRT: dict[str, Any] = {"keep_one_letter_rows": True, "model": {"estimation": "joint"}}


def real_study(name: str, **overrides: Any) -> Study:
    return load_study(
        FOLDER / name / "responses.csv", FOLDER / name / "key.csv", **SETTINGS[name] | overrides
    )
