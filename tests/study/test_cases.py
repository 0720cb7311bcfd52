"""Outside files that were once misread or refused; skipped where they are absent."""

import pytest

from analysis.study import load_study, write_study_file
from analysis.study.settings import Fixable
from benchmarks.real_data import FOLDER

CASES = sorted(FOLDER.with_name("cases").glob("*/clean.csv"))
OPEN_CASES = sorted(FOLDER.with_name("open-cases").glob("*/input.*"))
# What a user takes from the refusal, where `init` does not.
STATED = {
    "column-per-option": {"columns": {"answer": "{item}_{option}"}},
    "moodle-german": {"columns": {"key": "Richtige Antwort {item}"}},
    "two-digit-bit-codes": {"columns": {"letters": ["01", "02", "04", "08", "16"]}},
}


def answers(study):
    """Who is right, who is blank and who agrees with whom, whatever the labels and the order."""
    sets = study.by_wave().values()
    return [
        [[row.index(code) + 1 if code > 0 else code for code in row] for row in rows]
        for rows in (wave.codes.T.tolist() for wave in sets)
    ]


@pytest.mark.parametrize("clean", CASES, ids=lambda path: path.parent.name)
def test_an_export_reads_as_its_clean_copy(tmp_path, clean):
    expected, key = load_study(clean, clean.with_name("clean-key.csv")), clean.with_name("key.csv")
    for export in clean.parent.glob("export.*"):
        study = write_study_file(
            export, key if key.exists() else None, tmp_path / export.suffix[1:]
        )
        assert answers(load_study(study)) == answers(expected)


@pytest.mark.parametrize("export", OPEN_CASES, ids=lambda path: path.parent.name)
def test_an_export_reads_as_its_clean_copy_in_one_step(export):
    key = next(export.parent.glob("key.csv"), None)
    try:
        study = load_study(export, key)
    except Fixable as refusal:
        remedy = refusal.remedy if key else {}
        study = load_study(export, key, **remedy, **STATED.get(export.parent.name, {}))
    clean = load_study(export.with_name("clean.csv"), export.with_name("clean-key.csv"))
    assert study.digest() == clean.digest()
