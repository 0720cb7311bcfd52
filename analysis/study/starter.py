"""Writing a commented study file for a file of responses."""

import os
import re
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from analysis.errors import InputError
from analysis.output import csv_text
from analysis.study.key_file import KeySource
from analysis.study.load import apply_layout, read_layout
from analysis.study.settings import Fixable, Proposal, Settings
from analysis.study.study_file import STUDY_SUFFIXES, merged

TEMPLATE = Path(__file__).with_name("starter.yml")
MAX_REMEDIES = 12


def write_study_file(
    responses: str | PathLike, key: KeySource | None = None, out: str | PathLike | None = None
) -> Path:
    """Look at a responses file and write a study file to edit. Nothing is ever overwritten.

    `key` is as for `load_study`. `out` is the new file or its folder; by default it is `study.yml`
    beside the responses. The study runs as it is, or has a line marked FILL IN or EDIT. Where the
    responses carry the questions' wording, that goes into a text file beside the study.
    """
    responses = Path(responses)
    target = Path(out or responses.parent)
    if target.is_dir() or not target.suffix:
        target = target / "study.yml"
    if target.suffix.lower() not in STUDY_SUFFIXES:
        raise InputError(f"{target}: a study file's name ends in .yml. Choose such a name.")
    if target.exists():
        raise InputError(f"{target}: this file exists. Edit it, or choose another name.")
    found, remarks, wording = _survey(responses, key)
    found["responses"] = _relative(responses, target.parent)
    if isinstance(key, str | PathLike):
        found["key"] = _relative(Path(key), target.parent)
    text_file = target.with_name(f"{target.stem}-text.csv")
    target.parent.mkdir(parents=True, exist_ok=True)
    if wording and not text_file.exists():
        found["text"] = text_file.name
        rows = {"item": wording.keys(), "option": "", "text": wording.values(), "label": ""}
        text_file.write_text(csv_text(pd.DataFrame(rows)), encoding="utf-8")
    target.write_text(_compose(found, remarks), encoding="utf-8")
    return target


def _survey(responses: Path, key: KeySource | None) -> tuple[dict, dict[str, str], dict]:
    """Read the file as every command does, and take the advice of each refusal in turn."""
    taken: dict[str, Any] = {}
    remarks, wording, proposed, answer_key = dict[str, str](), {}, Proposal(), None
    for _ in range(MAX_REMEDIES):
        settings = Settings(responses=responses, **taken)
        try:
            table, answer_key, proposed = read_layout(settings, key)
            sets = apply_layout(table, answer_key, settings, proposed)[1]
        except InputError as refusal:
            if isinstance(refusal, Fixable) and refusal.remedy:
                taken = merged(taken, refusal.remedy)
                remarks |= dict.fromkeys(refusal.remedy, refusal.check)
                if "key" not in refusal.remedy:
                    continue
            elif proposed:  # the message may quote students, and a study file gets shared
                remarks["responses"] = (
                    "EDIT: this study does not run yet. Any command on it says why."
                )
            else:
                raise
        else:
            answer_key = answer_key and sets.key
            for item, column in sets.answers.items():
                # Some exports head a column with the item's name, a colon and the question.
                if question := column.caption or column.header.partition(f"{item}: ")[2]:
                    wording[item] = question
        break
    if answer_key and not isinstance(key, str | PathLike):
        taken["key"] = answer_key.answers
    if "key" in taken:
        proposed.pop("items", None)
    found = Settings(**taken).filled(proposed).model_dump(exclude_defaults=True)
    if found.get("table") == {"header_row": 1}:
        del found["table"]
    return found, remarks, wording


def _compose(found: dict[str, Any], remarks: dict[str, str]) -> str:
    """The template, with what was found in place of its examples, which are comments."""
    text = TEMPLATE.read_text(encoding="utf-8")
    for name, value in found.items():
        lines = yaml.safe_dump(
            {name: value},
            default_flow_style=None if isinstance(value, dict | list) else False,
            allow_unicode=True,
            sort_keys=False,
            width=100,
        ).replace(": []\n", ":\n")  # a key to fill in
        remark = f"# {remarks[name]}\n" if name in remarks else ""
        example = re.search(rf"(?m)^# {name}:.*\n(#  .*\n)*", text)
        start, end = example.span() if example else (text.index("\n# The key"),) * 2
        text = text[:start] + remark + lines + text[end:]
    return text


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return path.resolve().as_posix()
