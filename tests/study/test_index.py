"""A study is labelled by the user's own rows."""

import pandas as pd
import pytest

from analysis.errors import InputError
from analysis.study import as_study, load_study
from tests.study.samples import CLASS_KEY, HEADER, KEY, ROWS, as_text, class_of, write


def ids(study):
    return study.roster["id"].iloc[study.positions].tolist()


@pytest.mark.parametrize(
    "index",
    [
        range(100, 0, -2),
        [f"r{n}" for n in range(50)],
        pd.MultiIndex.from_product([range(25), ["a", "b"]]),
    ],
)
def test_a_join_lines_up_whatever_rows_are_left_out(index):
    frame = class_of(50).assign(term=["a", "b"] * 25)
    frame.iloc[4, :7] = ["key", *CLASS_KEY.values()]
    frame.iloc[8, 1:7] = ""
    frame.loc[12, "id"] = frame.loc[10, "id"]
    frame = frame.set_axis(index)
    study = load_study(frame, select={"term": "a"}, repeats="first")
    joined = frame.join(pd.Series(study.number_correct, study.index, name="right"), how="inner")
    assert len(joined) == 25 - 3
    assert (joined[list(CLASS_KEY)].eq(CLASS_KEY).sum(axis=1) == joined["right"]).all()
    assert frame.loc[study.select([5, 2]).index, "id"].tolist() == [ids(study)[5], ids(study)[2]]


def test_a_file_is_numbered_as_pandas_reads_it(tmp_path):
    rows = [HEADER, ["key", *KEY.values()], ROWS[0], [], [""] * 4, ROWS[1], [" "], *ROWS[2:]]
    path = write(tmp_path / "a.csv", "A title\n\n" + as_text(rows))
    study = load_study(path)
    assert pd.read_csv(path, skiprows=2).loc[study.index, "id"].tolist() == ids(study)


def test_a_set_has_the_label_of_the_row_that_it_starts_in(frame):
    long = frame.melt("id", var_name="item", value_name="response").sample(frac=1, random_state=0)
    study = load_study(long, KEY)
    assert long.loc[study.index, "id"].tolist() == ids(study)
    wide = frame[["id"]].join([frame[list(KEY)].add_prefix(wave) for wave in ("pre_", "post_")])
    assert load_study(wide[::-1], KEY).index.tolist() == [5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0]


def test_files_of_waves_are_labelled_as_concat_labels_them(tmp_path, answers):
    files = {"pre": answers, "post": write(tmp_path / "post.csv", [HEADER, *ROWS[:1:-1]])}
    study = load_study(answers, KEY, responses=files, compare_by="wave")
    both = pd.concat({wave: pd.read_csv(path) for wave, path in files.items()})
    assert both.join(study.roster, rsuffix="_read").eval("id == id_read").all()
    assert list(study.parts) == ["pre"] * 6 + ["post"] * 4


def test_a_study_or_its_path_is_taken_and_anything_else_explained(tmp_path, frame, answers):
    path = write(tmp_path / "s.yml", f"responses: answers.csv\nkey: {KEY}\nname_classes: true")
    study = as_study(path)
    assert len(study) == 6 and as_study(study) is study
    with pytest.raises(InputError, match=r"given a DataFrame.*load_study\(df, key="):
        as_study(frame)
