import pandas as pd
import pytest

from analysis.study import load_study, read_settings
from tests.shared_data import ROOT, real_folder
from tests.study.samples import refusal

TEMPLATE = ROOT / "data" / "fmce-template" / "study.yml"


def files(name):
    return real_folder(name) / "responses.csv", real_folder(name) / "key.csv"


@pytest.mark.parametrize(
    ("name", "shape", "parameters"),
    [
        ("hci", (669, 20), 110),
        ("sat12", (600, 32), 256),
        ("spm-ls", (499, 12), 164),
        ("sphere-fci", (497, 30), 240),
        ("sphere-fmce", (497, 47), 620),
    ],
)
def test_real_sets_have_the_options_that_mirt_found(name, shape, parameters):
    study = load_study(*files(name), missing=["8"] * (name == "sat12"), keep_one_letter_rows=True)
    assert study.codes.shape == shape
    assert sum(2 * len(item.distractors) for item in study.items) == parameters
    assert study.cleaning.unscored == ({"blank": 69} if name == "sat12" else {})


def test_the_blank_code_of_sat12_must_be_declared():
    assert "--missing 8" in refusal(*files("sat12"))


def test_none_is_not_a_gender_in_hci():
    groups = load_study(*files("hci"), group={"column": "gender"}).groups
    assert groups.value_counts().to_dict() == {"F": 405, "M": 246}


def test_the_fmce_template_reads_real_responses():
    responses, key = files("sphere-fmce")
    study = load_study(TEMPLATE, responses=responses)
    assert (study.codes == load_study(responses, key).codes).all()


@pytest.mark.parametrize("prefix", ["", "Q", "FMCE"])
def test_the_fmce_template(tmp_path, prefix):
    settings = read_settings(TEMPLATE)
    assert sum(map(len, settings.options.values())) == 361
    columns = {prefix + item: [key, "J", key] for item, (key,) in settings.key.items()}
    frame = pd.DataFrame(columns)
    frame.iloc[2, -3:] = "H"
    study = load_study(TEMPLATE, responses=_saved(frame, tmp_path))
    assert study.item_names == [str(number) for number in range(1, 48)]
    assert all(item.unranked == ("J",) and item.cluster for item in study.items)
    assert study.cleaning.dropped == {"3 or more blank or unscorable answers": 1}


def _saved(frame, folder):
    frame.to_csv(folder / "responses.csv", index=False)
    return folder / "responses.csv"
