"""From files or a DataFrame to a Study, in three steps.

1. `files` turns a file into a grid of text.
2. `propose` guesses the layout, as settings, wherever the study states none.
3. `shape`, `arrange`, `options`, `checks` and `cleaning` apply those settings and check the result.
"""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.study.advice import explained
from analysis.study.arrange import ResponseSets, arrange
from analysis.study.checks import check_answers, check_item_names
from analysis.study.cleaning import clean
from analysis.study.data import Study
from analysis.study.files import frame_grid, read_grid
from analysis.study.key import Key
from analysis.study.key_file import KeySource, read_key
from analysis.study.options import read_items
from analysis.study.own_marks import compare_marks
from analysis.study.people import role
from analysis.study.propose.columns import propose_columns
from analysis.study.propose.table import propose_table
from analysis.study.questions import Misread
from analysis.study.settings import Settings
from analysis.study.shape import selected, shape
from analysis.study.study_file import read_settings, validate_settings
from analysis.study.table import FILE_WAVE, Column, Table, stack
from analysis.study.vocabulary import is_key

ROLES = {"wave": "the wave", "id": "the student id", "classroom": "the class"}


def load_study(
    source: str | PathLike | pd.DataFrame,
    key: KeySource | None = None,
    *,
    keep_constant_items: bool = False,
    missing: Sequence[str] = (),
    **overrides: Any,
) -> Study:
    """Read, check and clean a set of responses. Bad input raises `InputError`.

    `source` is a study file, a file of responses or a DataFrame. `key` is a file, a Series, a
    DataFrame, or a mapping from each item to its answer or answers; leave it out where the study
    or the responses hold the key. `overrides` are settings, merged over those of the study file.

    `missing` adds codes for a blank to those of the study.

    Blank and unscorable answers are missing unless `blanks.score` is "wrong". An item that
    everyone or no one gets right is set aside; `keep_constant_items` keeps it, and allows fewer
    than three items, for scoring a class against a saved calibration.

    >>> answers = pd.DataFrame({"Q1": [1, 2, 1], "Q2": [3, 3, 1], "Q3": [2, 8, 3]})
    >>> study = load_study(answers, {"Q1": 1, "Q2": 3, "Q3": 2}, missing=["8"])
    >>> study, study.cleaning.unscored
    (Study(3 response sets, 3 items), {'blank': 1})
    """
    settings = stated_settings(source, key, overrides)
    blanks = settings.blanks.model_copy(update={"codes": [*settings.blanks.codes, *missing]})
    settings = settings.model_copy(update={"blanks": blanks})
    frame = source if isinstance(source, pd.DataFrame) else None
    table, answer_key, layout = read_layout(settings, key, frame)
    return apply_layout(table, answer_key, settings, layout, keep_constant_items)[0]


def stated_settings(
    source: str | PathLike | pd.DataFrame, key: KeySource | None, overrides: dict[str, Any]
) -> Settings:
    if isinstance(key, str | PathLike):
        overrides["key"] = key
    if isinstance(source, pd.DataFrame):
        return validate_settings(overrides, "Settings")
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"Cannot read responses from a {type(source).__name__}. Pass the path of a study or "
            "of a responses file, or a pandas DataFrame."
        )
    if not (settings := read_settings(source, **overrides)).responses:
        raise InputError(f"{source}: no responses are named. Add `responses: answers.csv`.")
    return settings


def as_study(source: Study | str | PathLike) -> Study:
    """For public functions, which take a Study or the path of a study file."""
    if isinstance(source, str | PathLike):
        return load_study(source)
    if not isinstance(source, Study):
        raise InputError(
            f"This needs a Study or the path of a study file, and was given a "
            f"{type(source).__name__}. Read a DataFrame with `load_study(df, key=...)` first. A "
            "fit or a ranking keeps its study in `.study`."
        )
    return source


def read_layout(
    settings: Settings, given: KeySource | None, frame: pd.DataFrame | None = None
) -> tuple[Table, Key, Settings]:
    """Steps 1 and 2: the selected rows, any key apart from them, and the settings filled in."""
    files: Any = settings.responses
    files = files if isinstance(files, dict) and frame is None else {"": files}
    given = settings.key if given is None else given
    key, tables = Key(), {}
    for wave, path in files.items():
        if frame is None:
            grid = read_grid(path, settings.table, settings.encoding, "responses")
        else:
            grid = frame_grid(frame, "The DataFrame")
        has_key_sheet = any(map(is_key, grid.sheets[1:]))
        if given is None and has_key_sheet and not grid.labelled(settings.key_row)[0]:
            given = path
        layout = settings.filled({"encoding": grid.encoding})
        if given is not None and not key:
            # A key has too few words to show its encoding, and was saved where the answers were.
            key = read_key(given, layout)
        layout = layout.filled({"table": propose_table(grid, key, settings)})
        tables[wave] = table = shape(grid, layout.table, settings.key_row)
        if wave:
            role(table, settings.id, "id")  # once stacked, a column that one file lacks looks blank
            table.columns.append(Column.constant(FILE_WAVE, wave, len(table)))
    whole = stack(tables) if len(tables) > 1 else table
    table = selected(whole, settings.select, settings.key_row)
    table.note_left_out(len(whole) - len(table), "that the study does not select")
    return table, key, propose_columns(table, key, layout)


def apply_layout(
    table: Table,
    key: Key,
    settings: Settings,
    layout: Settings,
    keep_constant_items: bool = False,
) -> tuple[Study, ResponseSets]:
    """Step 3. `layout` is the stated `settings`, with all that was proposed."""
    for name, meaning in ROLES.items():
        if (header := getattr(layout, name)) != getattr(settings, name):
            table.notes.append(f"The column '{header}' was taken as {meaning}.")
    try:
        sets = arrange(table, key, layout)
        check_item_names(sets.key, settings)
        readings = read_items(sets, layout)
        check_answers(sets, readings, layout, keep_constant_items)
        compare_marks(sets.table, readings, layout)
        return clean(sets, readings, layout, keep_constant_items), sets
    except Misread as error:
        raise explained(error, table, key) from None
