import numpy as np
import pandas as pd
import pytest

from analysis.core.hidden_wording import publishable, relabelled
from analysis.study.data import Item, study_from_codes
from analysis.study.settings import Settings


def study_of(name="Q1", typed=30, **settings):
    """Sixty students, of whom so many typed one wrong answer."""
    item = Item(name, ("It stops",), ("It slows down", "Dana Typed This"))
    codes = np.repeat([0, 1, 2], [15, 45 - typed, typed])[:, None]
    return study_from_codes(codes, [item], Settings(**settings))


@pytest.mark.parametrize("name", ["Q12", "item_3", "A7", "12", "Q4b", "Q2.1", "FCI_30", "Item 9"])
def test_a_code_is_shown(name):
    assert publishable(study_of(name, show_text=False)).item_names == [name]


@pytest.mark.parametrize(
    "name", ["Define inertia", "什么是力", "Inertia", "12-5", "Add 2", "sin30"]
)
def test_any_other_header_is_hidden(name):
    assert publishable(study_of(name, show_text=False)).item_names == ["#1"]
    assert publishable(study_of(name)).item_names == [name]


@pytest.mark.parametrize(("floor", "shown"), [(12, "Dana Typed This"), (13, "(rare answer 2)")])
def test_a_typed_answer_is_quoted_only_from_the_floor_up(floor, shown):
    study = publishable(study_of(typed=12, privacy={"min_group": floor}))
    assert study.items[0].distractors == ("It slows down", shown)


def test_hidden_options_keep_the_fingerprints_of_their_words():
    worded = study_of("Define inertia", show_text=False)
    (item,) = (hidden := publishable(worded)).items
    assert item.options == ("(1)", "(2)", "(3)")
    assert item.fingerprint("(2)") == worded.items[0].fingerprint("It slows down")
    assert publishable(hidden).items == hidden.items


def test_a_table_of_real_words_gets_the_hidden_labels():
    table = pd.DataFrame({"item": "Define inertia", "option": ["It slows down", "It flies"]})
    hidden = relabelled(table, study_of("Define inertia", show_text=False))
    assert hidden.iloc[0].tolist() == ["#1", "(2)"]
    assert hidden["option"][1].startswith("(other")
