"""What was read is checked for sense, and each doubt is a question that a choice settles."""

import numpy as np
import pandas as pd
import pytest

from analysis.study import load_study, merged, preview, save_study, write_study_file
from analysis.study.questions import NoKey
from tests.study.samples import as_text, by_choices, class_of, long_key, refusal, write

KEY = long_key(12)
ITEMS = list(KEY)
CLEAN = class_of(150, KEY)
CODES = load_study(CLEAN, KEY).codes.tolist()
RIGHT = (CLEAN[ITEMS] == pd.Series(KEY)).astype(int)
WORDS = dict(zip("ABCD", ["Aloft", "Below", "Cat's way", "Drifting"], strict=True))
WORDED_KEY = {item: WORDS[answer] for item, answer in KEY.items()}


@pytest.fixture
def saved(tmp_path):
    return lambda frame: write(tmp_path / "a.csv", frame.to_csv(index=False))


@pytest.mark.parametrize("typed", ["“Cat's way", '"Cat’s way"', "'Cat's way'", "Cats way"])
def test_quotes_in_a_key_make_no_other_answer(typed):
    assert load_study(CLEAN.replace(WORDS), WORDED_KEY | {"Q3": typed}).codes.tolist() == CODES


def test_primes_and_quoted_values_stay_apart():
    signs = {"A": "f", "B": "f'", "C": '"f"', "D": "f''"}
    study = load_study(CLEAN.replace(signs), {item: signs[a] for item, a in KEY.items()})
    assert (study.codes == 0).tolist() == (np.array(CODES) == 0).tolist()


def test_a_key_that_matches_no_answer_is_asked_about(saved):
    path, key = saved(CLEAN.replace(WORDS)), WORDED_KEY | {"Q1": "Alfot"}
    choices = preview(path, key).questions[0].choices
    assert load_study(path, key, **choices["The key is 'Aloft'"]).codes.tolist() == CODES
    kept = load_study(path, key, **choices["The key is right"])
    assert kept.cleaning.set_aside == {"Q1": "no one got it right"}


@pytest.mark.parametrize("mark", [",", ";", ", "])
def test_the_order_of_numbered_ticks_makes_no_other_answer(tmp_path, mark):
    ticked, random = {"A": "123", "B": "2", "C": "14", "D": "234"}, np.random.default_rng(0)
    frame = CLEAN[ITEMS].map(lambda a: mark.join(random.permutation(list(ticked.get(a, "")))))
    rows = [["item", "key"], *([item, mark.join(ticked[a])] for item, a in KEY.items())]
    study = load_study(frame, write(tmp_path / "key.csv", rows))
    assert np.array_equal(np.sign(study.codes), np.sign(CODES))
    assert {len(item.options) for item in study.items} == {4}


@pytest.mark.parametrize(("code", "words"), [("Skip", WORDS), ("F", {})])
def test_a_shared_answer_that_is_never_the_key_is_asked_about(saved, code, words):
    # Given in place of wrong answers at random, so no pattern gives it away.
    hidden = (RIGHT == 0) & (np.random.default_rng(0).random(RIGHT.shape) < 0.2)
    path = saved(CLEAN[ITEMS].replace(words).mask(hidden, code))
    key = WORDED_KEY if words else KEY
    blank, unranked, ranked = (
        load_study(path, key, **choice).items[0]
        for choice in preview(path, key).questions[0].choices.values()
    )
    assert code not in blank.options and unranked.unranked == (code,)
    assert code in ranked.options and not ranked.unranked
    assert "may stand for a blank" in refusal(write_study_file(path, key))


def test_a_number_for_each_row_is_no_student(tmp_path, saved):
    long = CLEAN.rename(columns={"id": "visit"}).melt("visit", var_name="item", value_name="answer")
    seen = by_choices(tmp_path, saved(long.assign(_id=range(len(long)))), KEY)
    assert seen.study.codes.tolist() == CODES


@pytest.mark.parametrize("numbered", [False, True])
def test_an_address_shows_retakes(numbered):
    frame = pd.concat([CLEAN, class_of(20, KEY, seed=1)])
    frame["Email address"] = frame.pop("id") + "@example.org"
    frame = frame.assign(ID=range(170)) if numbered else frame
    assert "`repeats: first`" in refusal(frame, KEY)
    assert load_study(frame, KEY, repeats="first").codes.tolist() == CODES


def test_repeats_need_an_id_and_repeated_names_raise_a_doubt(tmp_path, saved):
    path = saved(pd.concat([CLEAN, class_of(20, KEY, seed=1)]).rename(columns={"id": "Name"}))
    assert by_choices(tmp_path, path, KEY, repeats="first").study.codes.tolist() == CODES
    seen = preview(path, KEY)
    assert list(seen.questions[0].choices.values()) == [{"id": "Name"}]
    assert seen.questions[0].text in seen.study.cleaning.notes


@pytest.mark.parametrize(("early", "late"), [("TSTPre", "TSTPost"), ("Q", "Q")])
def test_a_pretest_beside_its_post_test(tmp_path, early, late):
    later = class_of(150, KEY, seed=1)
    headers = ["id", *(f"{start}{n + 1}" for start in (early, late) for n in range(12))]
    rows = np.hstack([CLEAN, later[ITEMS]]).tolist()
    key = KEY if early == "Q" else {item[1:]: answer for item, answer in KEY.items()}
    seen = by_choices(tmp_path, write(tmp_path / "a.csv", [headers, *rows]), key)
    first, second = seen.study.by_wave().values()
    assert first.codes.tolist() == CODES
    assert second.codes.tolist() == load_study(later, KEY).codes.tolist()


def test_previews_are_no_students():
    frame = pd.concat([class_of(15, KEY, seed=1).assign(Status="Survey Preview"), CLEAN])
    study = load_study(frame.fillna({"Status": "IP Address"}), KEY)
    assert study.codes.tolist() == CODES and len(study.roster) == 150


@pytest.mark.parametrize("key", [None, KEY])
def test_canvas_new_quizzes(tmp_path, key):
    blocks = [["ItemID", item, "EarnedPoints", "Status"] for item in ITEMS]
    rows = [
        [row["id"], *(c for i in ITEMS for c in (i[1:], row[i], RIGHT[i][n] / 1, "Graded"))]
        for n, row in CLEAN.iterrows()
    ]
    path = write(tmp_path / "a.csv", as_text([["ID", *np.ravel(blocks)], *rows]))
    assert by_choices(tmp_path, path, key).study.codes.tolist() == CODES


def test_an_item_that_the_file_gives_no_points_is_unscored():
    points = RIGHT.assign(Q5=0)
    export = CLEAN.rename(columns=lambda name: name.replace("Q", "Stu"))
    for item in ITEMS:
        export[f"PriKey{item[1:]}"], export[f"Points{item[1:]}"] = KEY[item], points[item]
    assert load_study(export).roster["number_correct"].tolist() == points.sum(axis=1).tolist()


@pytest.mark.parametrize("students", [25, 150])
@pytest.mark.parametrize("scale", [1, 100 / 11])
def test_the_files_totals_name_the_items_that_differ(saved, students, scale):
    theirs = RIGHT.assign(Q5=0).sum(axis=1)[:students]
    path = saved(CLEAN[:students].assign(Total=(theirs * scale).round(1)))
    (question,) = preview(path, KEY | {"Q1": "B"}).questions
    choice = question.choices["Mark them as the file does"]
    assert choice == {"rescore": {"Q1": ["A"], "Q5": ["unscored"]}}
    for answer in question.choices.values():
        assert not preview(path, KEY | {"Q1": "B"}, **answer).questions


def test_totals_that_agree_or_measure_something_else_pass(saved):
    noise = np.random.default_rng(1).normal(0, 3, 150)
    for total in (RIGHT.sum(axis=1), (RIGHT.sum(axis=1) + noise).clip(0).round()):
        assert "own marks" not in repr(load_study(CLEAN.assign(Score=total), KEY).cleaning)


def test_items_that_many_left_blank_raise_a_doubt(saved):
    frame = class_of(60, KEY, blank=0)
    frame.loc[:29, ["Q2", "Q3"]] = ""
    (question,) = preview(path := saved(frame), KEY).questions
    sizes = [set(load_study(path, KEY, **c).roster["out_of"]) for c in question.choices.values()]
    assert sizes == [{12}, {10, 12}]


def test_a_preview_shows_rows_roles_and_the_key(saved):
    seen = preview(saved(CLEAN.assign(room=["x", "y"] * 75)), KEY)
    assert seen.rows.iloc[0].tolist() == [*CLEAN.iloc[0], "x"] and seen.rows.index[0] == 2
    assert seen.roles == ["id", *["item"] * 12, "ignored"]
    assert seen.key["share_right"].tolist() == pytest.approx(
        RIGHT.sum() / (CLEAN[ITEMS] != "").sum()
    )
    unkeyed = preview(saved(CLEAN))
    assert unkeyed.study is None and unkeyed.key.loc["Q1", "options"] == list("ABCD")


def test_every_role_can_be_given_and_taken_back(tmp_path, saved):
    path = saved(CLEAN.assign(extra=["1", "2"] * 75))
    steps = [
        (13, role) for role in ("classroom", "group", "wave", "criterion", "compare_by", "item")
    ]
    settings, seen = {}, preview(path, KEY)
    for number, (column, role) in enumerate([*steps, (13, "ignored"), (1, "group"), (1, "item")]):
        settings = merged(settings, seen.with_role(column, role))
        seen = preview(path, KEY, **settings)
        assert seen.roles[column] == role
        assert load_study(save_study(seen, tmp_path / str(number))).digest() == seen.study.digest()
    assert seen.study.codes.tolist() == CODES and seen.study.groups is None


@pytest.mark.parametrize("seed", range(30))
def test_a_preview_of_a_damaged_file_never_raises(tmp_path, seed):
    random = np.random.default_rng(seed)
    text = list(CLEAN[:12].assign(Total=3).to_csv(index=False)[: random.integers(700)])
    for place in random.integers(len(text), size=seed):
        text[place] = random.choice(list(',\n"*;\0 Q1'))
    seen = preview(write(tmp_path / "a.csv", "".join(text)), KEY if seed % 2 else None)
    assert (seen.study or seen.questions) and len(seen.key) == len(seen.options)


def test_a_key_found_from_marks_has_its_commonest_spelling():
    export = CLEAN.replace(WORDS).join(RIGHT.add_suffix(" [Score]"))
    export.loc[RIGHT["Q1"].idxmax(), "Q1"] = "ALOFT"
    assert load_study(export).items[0].keys == ("Aloft",)


def test_a_missing_key_is_told_by_its_type_and_not_by_its_words(tmp_path, saved):
    assert isinstance(preview(saved(CLEAN)).questions[0], NoKey)
    path = write(tmp_path / "no answer key.csv", CLEAN.to_csv(index=False))
    study = write_study_file(path, KEY | {"Q99": "A"}).read_text()
    assert "FILL IN" not in study and "Q99: [A]" in study
