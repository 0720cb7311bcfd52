"""From files or a DataFrame to a Study."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.study.arrange import arrange
from analysis.study.blank_codes import check_blank_codes
from analysis.study.checks import check_answers, check_item_names
from analysis.study.cleaning import clean
from analysis.study.data import Study
from analysis.study.key import KeySource, read_key
from analysis.study.options import read_items
from analysis.study.rows import read_rows
from analysis.study.study_file import STUDY_SUFFIXES, read_settings, validate_settings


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

    Blank and unscorable answers are missing unless `blanks.score` is "wrong". An item that
    everyone or no one gets right is set aside; `keep_constant_items` keeps it, and allows fewer
    than three items, for scoring a class against a saved calibration.

    >>> study = load_study("answers.csv", "key.csv", blanks={"codes": ["8"]})  # doctest: +SKIP
    """
    frame, origin = None, "Settings"
    if isinstance(key, str | PathLike):
        overrides["key"] = key
    if isinstance(source, pd.DataFrame):
        frame, settings = source, validate_settings(overrides, origin)
    elif isinstance(source, str | PathLike):
        settings = read_settings(source, **overrides)
        origin = str(source) if Path(source).suffix.lower() in STUDY_SUFFIXES else origin
        if not settings.responses:
            raise InputError(f"{origin}: no responses are named. Add `responses: answers.csv`.")
    else:
        raise InputError(
            f"Cannot read responses from a {type(source).__name__}. Pass the path of a study or "
            "of a responses file, or a pandas DataFrame."
        )

    blanks = settings.blanks.model_copy(update={"codes": [*settings.blanks.codes, *missing]})
    settings = settings.model_copy(update={"blanks": blanks})
    notes: list[str] = []
    given, called = (settings.key, f"{origin}, `key`") if key is None else (key, "The key")
    answer_key = None if given is None else read_key(given, called, settings, notes)
    sets = arrange(read_rows(settings, frame, notes), answer_key, settings, notes)
    check_item_names(sets.key, settings, origin)
    readings = read_items(sets, settings)
    check_answers(sets, readings, settings)
    check_blank_codes(sets, readings, notes)
    return clean(sets, readings, settings, notes, keep_constant_items)
