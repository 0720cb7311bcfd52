"""Outside files that were once misread or refused; skipped where they are absent."""

import pytest

from analysis.study import load_study, write_study_file
from benchmarks.real_data import FOLDER
from tests.study.samples import by_choices

CASES = sorted(FOLDER.with_name("cases").glob("*/clean.csv"))
OPEN_CASES = sorted(FOLDER.with_name("open-cases").glob("*/input.*"))
FAULTS = sorted(FOLDER.with_name("faults").glob("files/*/input.*"))
STUDENTS = {"canvas-new-quizzes": 240, "moodle-retakes": 240, "qualtrics-previews": 230}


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


@pytest.mark.parametrize("export", OPEN_CASES + FAULTS, ids=lambda path: path.parent.name)
def test_an_export_is_read_right_by_picking_choices(tmp_path, export):
    key = next(export.parent.glob("key.csv"), None)
    assert_read_right(by_choices(tmp_path, export, key).study, export, key)


def assert_read_right(study, export, key):
    clean = export.with_name("clean.csv")
    if export.parent.name in STUDENTS:
        assert study.codes.shape == (STUDENTS[export.parent.name], 8)
    else:
        expected = load_study(clean, next(export.parent.glob("clean-key.csv"), key))
        assert answers(study) == answers(expected)
        assert study.student_count == expected.student_count
