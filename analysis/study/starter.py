"""Writing a commented study file for a file of responses."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from analysis.errors import InputError
from analysis.study.key import KeySource
from analysis.study.settings import FORMAT_VERSION, Settings
from analysis.study.study_file import STUDY_SUFFIXES
from analysis.study.survey import Survey, survey_file

TEMPLATE = """\
# A study for `distractors`. A line that starts with # is a comment: remove the # to use the
# setting on it. Paths are relative to this file.
version: {version}

title: {defaults.title}
authors: []
# description: Who took the test, and when. The report prints this.

responses: {responses}
{layout}
{key}

# The items to analyse; without this, all that the key has.
# items: {items}

# The valid options, as one list or as a list for each item. Other answers are unscorable.
# options: {options}

# Options that are fitted but not ranked, such as "none of these".
unranked: []

blanks:
  codes: {blank_codes}
  score: missing  # or: wrong
  # drop_at: 3  # drop a response set with this many blank or unscorable answers, or more

# Items that belong together; the report sums up each cluster.
# clusters:
#   First topic: {cluster}

# The column that identifies a student, and the one that tells pretest from post-test.
{id}
{wave}
{wave_order}

# Groups to compare for fairness.
# group:
#   column: {group}
#   reference:  # the group that the others are compared with; by default the largest
#   unknown: []  # values that mean no group

thresholds:
  equal_below: {defaults.thresholds.equal_below}  # Hedges' g below this is "="
  greater_from: {defaults.thresholds.greater_from}  # and from this on, ">"
  reference_spread: {defaults.thresholds.reference_spread}  # puts g on the published scale
  margin: {defaults.thresholds.margin}  # slopes shown to be this close are equivalent
  min_percent: {defaults.thresholds.min_percent}  # the filtered table drops rarer options
  min_choosers: {defaults.thresholds.min_choosers}  # an option with fewer is too rare to rank

resampling:
  replicates: {defaults.resampling.replicates}
  seed: {defaults.resampling.seed}
  scheme: {defaults.resampling.scheme}  # or: bootstrap
"""


def write_study_file(
    responses: str | PathLike, key: KeySource | None = None, out: str | PathLike | None = None
) -> Path:
    """Look at a responses file and write a study file to edit. Nothing is ever overwritten.

    `out` is the new file or its folder; by default it is `study.yml` beside the responses.
    """
    responses = Path(responses)
    target = responses.parent if out is None else Path(out)
    if target.is_dir() or target.suffix.lower() not in STUDY_SUFFIXES:
        if target.suffix and out is not None and not target.is_dir():
            raise InputError(f"{target}: a study file's name ends in .yml. Choose such a name.")
        target = target / "study.yml"
    if target.exists():
        raise InputError(f"{target}: this file exists. Edit it, or choose another name.")
    text = _compose(survey_file(responses, key), responses, key, target.parent)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(
            f"{target}: cannot write this file ({error.strerror}). Choose another folder."
        ) from None
    return target


def _compose(survey: Survey, responses: Path, key: KeySource | None, folder: Path) -> str:
    blank_codes = f"{_flow(survey.blank_codes)}  # " + (
        "CHECK: these lie outside the other options, so they were taken for blanks"
        if survey.blank_codes
        else "what stands for no answer, such as 8 or 99"
    )
    order = f"wave_order: {_flow(survey.wave_order)}  # CHECK: earliest first"
    return TEMPLATE.format(
        version=FORMAT_VERSION,
        defaults=Settings(),
        responses=_relative(responses, folder),
        layout=_layout(survey),
        key=_key(survey, key, folder),
        items=_flow(survey.items),
        options=_flow(survey.options or "ABCDE"),
        blank_codes=blank_codes,
        cluster=_flow(survey.items[:3]),
        id=f"id: {_quote(survey.id)}" if survey.id else "# id: student",
        wave=f"wave: {_quote(survey.wave)}" if survey.wave else "# wave: time",
        wave_order=order if survey.wave_order else "# wave_order: [pre, post]",
        group=_quote(survey.group or "gender"),
    )


def _layout(survey: Survey) -> str:
    text = ""
    if survey.columns:
        text += f"\n# How the columns are named.\ncolumns:\n{_block(survey.columns)}\n"
    if survey.select:
        text += "\n# CHECK: the file mixes versions of the test, and only this one is read.\n"
        text += f"select:\n{_block(survey.select)}\n"
    return text


def _key(survey: Survey, key: KeySource | None, folder: Path) -> str:
    if isinstance(key, str | PathLike):
        return f"# A file with the columns item and key.\nkey: {_relative(Path(key), folder)}"
    if key is None and survey.key:
        return "# The key is read from the responses. To use another:\n# key: key.csv"
    answers = survey.key or {item: [] for item in survey.items}
    lines = [f"  {_quote(item)}: {_flow(a) if a else ''}".rstrip() for item, a in answers.items()]
    return "\n".join(
        [
            f"# {'' if survey.key else 'FILL IN: '}Each item's correct answer, as in `Q1: B`, or "
            "`Q1: [B, D]` to accept two.",
            "# Delete any line that is not an item. Or name a file instead: `key: key.csv`.",
            "key:",
            *lines,
        ]
    )


def _relative(path: Path, folder: Path) -> str:
    try:
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
    except ValueError:  # on another Windows drive
        path = path.resolve()
    return _quote(path.as_posix())


def _quote(text: str) -> str:
    plain = re.fullmatch(r"\w([\w./ -]*\w)?", text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _flow(labels: Iterable[str]) -> str:
    return f"[{', '.join(map(_quote, labels))}]"


def _block(settings: Mapping[str, str]) -> str:
    return "\n".join(f"  {_quote(name)}: {_quote(value)}" for name, value in settings.items())
