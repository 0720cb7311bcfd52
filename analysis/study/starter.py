"""Writing a commented study file for a file of responses."""

import json
import os
import re
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from analysis.errors import InputError
from analysis.output import csv_text
from analysis.study.key_file import KeySource
from analysis.study.preview import Preview, preview
from analysis.study.questions import NoKey
from analysis.study.settings import Proposal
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
    taken: Proposal = {}
    remarks: dict[str, str] = {}
    seen = preview(responses, key)
    for _ in range(MAX_REMEDIES):
        if seen.study or not seen.questions[0].likely:
            break
        label, choice = next(iter(seen.questions[0].choices.items()))
        remarks |= dict.fromkeys(choice, f"CHECK: {label}. This is a guess.")
        seen = preview(responses, key, **(taken := merged(taken, choice)))
    if not seen.roles:
        raise seen.questions[0]
    return save_study(seen, out or Path(responses).parent, remarks)


def save_study(seen: Preview, out: str | PathLike, remarks: dict[str, str] | None = None) -> Path:
    """Write a study file that reads as `seen` did. `remarks` are comments above some settings.

    `out` is the new file or its folder. The study names its files where they lie now.
    """
    target, remarks = Path(out), dict(remarks or {})
    if target.is_dir() or not target.suffix:
        target = target / "study.yml"
    if target.suffix.lower() not in STUDY_SUFFIXES:
        raise InputError(f"{target}: a study file's name ends in .yml. Choose such a name.")
    if target.exists():
        raise InputError(f"{target}: this file exists. Edit it, or choose another name.")
    # Passing through JSON leaves only the plain types that YAML can write.
    stated = seen.settings.model_dump(exclude_defaults=True)
    found = json.loads(json.dumps(stated, default=partial(_relative, target.parent)))
    if found.get("table") == {"header_row": 1}:
        del found["table"]
    if seen.given_key:
        found.setdefault("key", seen.answer_key.data)
    if not seen.study:  # the message may quote students, and a study file gets shared
        remarks["responses"] = "EDIT: this study does not run yet. Any command on it says why."
        if isinstance(seen.questions[0], NoKey):
            found["key"] = {item: [] for item in found.pop("items", ())}
            remarks["key"] = "FILL IN: each item's correct answer. Delete any line that is no item."
    # Some exports head a column with the item's name, a colon and the question.
    wording = {
        item: question
        for item, column in (seen.sets.answers.items() if seen.sets else ())
        if (question := column.caption or column.header.partition(f"{item}: ")[2])
    }
    text_file = target.with_name(f"{target.stem}-text.csv")
    target.parent.mkdir(parents=True, exist_ok=True)
    if wording and "text" not in found and not text_file.exists():
        found["text"] = text_file.name
        rows = {"item": wording.keys(), "option": "", "text": wording.values(), "label": ""}
        text_file.write_text(csv_text(pd.DataFrame(rows)), encoding="utf-8")
    target.write_text(_compose(found, remarks), encoding="utf-8")
    return target


def _compose(found: dict[str, Any], remarks: dict[str, str]) -> str:
    """The template, with what was found in place of its defaults and commented examples."""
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
        example = re.search(rf"(?m)^(# )?{name}:.*\n(#  .*\n)*", text)
        start, end = example.span() if example else (text.index("\n# The key"),) * 2
        text = text[:start] + remark + lines + text[end:]
    return text


def _relative(folder: Path, path: Path) -> str:
    """Windows has no relative path from one drive to another."""
    folder, path = folder.resolve(), path.parent.resolve() / path.name
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
