"""The text file, and what may be published."""

import pytest

from analysis.core.hidden_wording import publishable
from analysis.study import load_study, read_settings
from tests.study.samples import CLASS_KEY, KEY, class_of, refusal, write

TEXT = "item,option,text,label\nQ1,,What falls?,\nq1,b,The heavy one,Weight\nQ1,E,Neither,\n"


def test_wording_and_labels(tmp_path, frame):
    path = write(tmp_path / "text.csv", TEXT)
    item = load_study(frame, KEY, text=path).items[0]
    assert item.text == "What falls?"
    assert item.option_texts == (("B", "The heavy one"), ("E", "Neither"))
    hidden = load_study(frame, KEY, text=path, show_text=False).items[0]
    assert (hidden.text, hidden.option_texts) == ("", ())
    assert hidden.misconceptions == item.misconceptions == (("B", "Weight"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,wording\nQ1,Why?", "`item,option,text,label`"),
        (TEXT + "Q9,,Why?,", "row 5: the key has no item 'Q9'"),
        (TEXT + "Q1,B,Another,", "row 5: option 'B' of item 'Q1' is given twice"),
        (TEXT + "Q2,,,Weight", "Fill in `option`"),
        (TEXT + "Q2,The heavy one,,Weight", "has no option 'The heavy one'"),
    ],
)
def test_bad_text_files(tmp_path, frame, text, message):
    assert message in refusal(frame, KEY, text=write(tmp_path / "text.csv", text))


def test_paths_lie_beside_the_study(tmp_path):
    text = "text: t.csv\ncompare: c.json\nbibliography: b.bib\nchapters: [ranking, mine.qmd]"
    settings = read_settings(write(tmp_path / "study.yml", text))
    assert (settings.text, settings.bibliography) == (tmp_path / "t.csv", tmp_path / "b.bib")
    assert settings.compare == [tmp_path / "c.json"]
    assert settings.chapters == ["ranking", str(tmp_path / "mine.qmd")]


WORDS = {"A": "It falls", "B": "It rises", "C": "It stays", "D": "It spins"}
WORDED = {item: WORDS[right] for item, right in CLASS_KEY.items()}


@pytest.mark.parametrize(
    ("typed", "students", "shown"),
    [
        ("my note", 9, False),
        ("my note", 10, True),
        ("王", 1, False),
        ("Al", 1, False),
        ("20231234", 1, False),
        ("12", 1, True),
        ("X", 1, True),
    ],
)
def test_typed_text_needs_as_many_different_students_as_the_floor(typed, students, shown):
    frame = class_of(200).replace(WORDS).assign(id=[n // 2 for n in range(200)], wave=[1, 2] * 100)
    frame.loc[: 2 * students - 1, "Q1"] = typed
    study = load_study(frame, WORDED)
    assert typed in study.items[0].distractors
    assert (typed in repr(publishable(study).items[0].options)) == shown
    declared = load_study(frame, WORDED, options={"Q1": [*WORDS.values(), typed]})
    assert typed in publishable(declared).items[0].options


def test_no_wording_is_left_when_it_names_items_and_options():
    names = {item: f"What does ball {item} do?" for item in WORDED}
    frame = class_of(100).replace(WORDS).assign(Q6="It rises").rename(columns=names)
    study = load_study(frame, {names[i]: a for i, a in WORDED.items()}, show_text=False)
    public = publishable(study)
    assert (public.items[0].name, public.items[0].options) == ("#1", ("(1)", "(2)", "(3)", "(4)"))
    assert "It " not in repr(public.items)
    assert "ball" not in repr((public.items, public.cleaning))
    assert (public.codes == study.codes).all()


def test_items_know_whether_their_wording_has_maths(frame):
    assert [load_study(frame, KEY, maths=on).items[0].maths for on in (None, True)] == [False, True]


def test_an_answer_may_have_several_labels(tmp_path, frame):
    rows = "item,option,text,label\nQ1,B,Heavy,Weight; Size\nQ1,B,,Speed\nQ1,B,Heavy,Size\n"
    item = load_study(frame, KEY, text=write(tmp_path / "text.csv", rows)).items[0]
    assert item.misconceptions == (("B", "Weight"), ("B", "Size"), ("B", "Speed"))
    assert item.option_texts == (("B", "Heavy"),)
