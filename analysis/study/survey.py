"""A first look at a responses file, for the settings that a new study file proposes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis.study.arrange import ResponseSets, arrange
from analysis.study.blank_codes import blank_like_codes
from analysis.study.column import Column
from analysis.study.embedded_key import could_be_item, has_answers
from analysis.study.key import KeySource, read_key
from analysis.study.labels import natural, squash, stem
from analysis.study.layout import candidate_layouts
from analysis.study.long_format import widen
from analysis.study.options import answers_are_text, read_items
from analysis.study.people import time_order, unify
from analysis.study.roles import find_roles
from analysis.study.rows import labelled_key, read_rows, version_column
from analysis.study.settings import MAX_ITEMS, Settings
from analysis.study.table import Table
from analysis.study.vocabulary import GROUP_HEADERS, NO_VALUE

KEY_FAMILY = re.compile(r"key|correct (answer|response)|right answer", re.IGNORECASE)
ANSWER_FAMILY = re.compile(r"stu|response|answer", re.IGNORECASE)
SHORT_CODE = re.compile(r"-?\w{1,3}")  # anything longer in a cell could be a name or an id


@dataclass
class Survey:
    """Headers and short codes only: no text that a student could have typed."""

    items: list[str] = field(default_factory=list)
    key: dict[str, list[str]] | None = None
    columns: dict[str, str] = field(default_factory=dict)
    select: dict[str, str] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    blank_codes: list[str] = field(default_factory=list)
    id: str | None = None
    wave: str | None = None
    wave_order: list[str] = field(default_factory=list)  # a guess, where the names give no order
    group: str | None = None


def survey_file(responses: Path, key: KeySource | None) -> Survey:
    settings = Settings(responses=responses)
    table = read_rows(settings, None, [])
    answer_key = None if key is None else read_key(key, "The key", settings, [])
    survey = Survey()
    survey.group = next((h for h in table.headers if squash(h) in GROUP_HEADERS), None)
    if versions := version_column(table):
        survey.select = {versions.header: max(versions.counts, key=versions.counts.__getitem__)}
    if answer_key is None or not set(answer_key.answers) <= set(table.headers):
        survey.columns = _patterns(table, list(answer_key.answers) if answer_key else None)
    stated: dict[str, Any] = {"columns": survey.columns, "select": survey.select}
    settings = Settings(responses=responses, **stated)
    if survey.select:
        table = read_rows(settings, None, [])

    if answer_key or "key" in survey.columns or labelled_key(table).any():
        sets = arrange(table, answer_key, settings, [])
        survey.items, survey.key = list(sets.answers), sets.key.answers
        _note_codes(survey, sets, settings)
        _note_roles(survey, sets.ids, sets.waves)
        return survey
    table, settings = widen(table, settings, None, [])
    slots = candidate_layouts(table, settings.columns.answer)[0]
    slots = [slot for slot in slots if could_be_item(slot, settings) and has_answers(slot.column)]
    # Where most columns are numbered alike, the rest describe the student.
    stems = [stem(slot.item) for slot in slots]
    if numbered := [s for s, name in zip(slots, stems, strict=True) if stems.count(name) >= 3]:
        slots = numbered if 2 * len(numbered) > len(slots) else slots
    others = [c for c in table.columns if c not in {slot.column for slot in slots}]
    by_wave = any(slot.wave for slot in slots)
    ids, waves = find_roles(table, others, settings, [], waves_in_headers=by_wave)
    survey.items = list(dict.fromkeys(slot.item for slot in slots))[:MAX_ITEMS]
    _note_roles(survey, ids, waves)
    return survey


def _patterns(table: Table, items: list[str] | None) -> dict[str, str]:
    """Patterns for headers that differ only by a number, as in `Stu1, Key1, Stu2, Key2`."""
    families = defaultdict(set)
    for header in table.headers:
        if match := re.fullmatch(r"(\d+): .*", header):
            families["{item}: *"].add(match[1])
        elif match := re.fullmatch(r"(\D+)(\d+)(\D*)", header):
            families[f"{match[1]}{{item}}{match[3]}"].add(match[2])
    if items is None:
        fitting = [pattern for pattern, numbers in families.items() if len(numbers) >= 3]
    else:
        fitting = [pattern for pattern, numbers in families.items() if numbers >= set(items)]
    keys = [pattern for pattern in fitting if KEY_FAMILY.search(pattern)]
    others = [pattern for pattern in fitting if pattern not in keys]
    answers = [pattern for pattern in others if ANSWER_FAMILY.search(pattern)]
    if len(answers) == 1 and len(keys) == 1 and items is None:
        return {"answer": answers[0], "key": keys[0]}
    if len(answers) == 1 and len(fitting) > 1:
        return {"answer": answers[0]}
    if len(others) == 1 and (items is not None or "*" in others[0]):
        return {"answer": others[0]}
    return {}


def _note_codes(survey: Survey, sets: ResponseSets, settings: Settings) -> None:
    readings = read_items(sets, settings)
    doubtful = [] if answers_are_text(sets) else list(blank_like_codes(readings))
    survey.blank_codes = [code for code in doubtful if SHORT_CODE.fullmatch(code)]
    if {reading.kind for reading in readings} in ({"letters"}, {"numbers"}):
        seen = {option for reading in readings for option in (*reading.counts, *reading.keys)}
        survey.options = sorted(filter(SHORT_CODE.fullmatch, seen - set(doubtful)), key=natural)


def _note_roles(survey: Survey, ids: Column | None, waves: Column | None) -> None:
    survey.id = ids.header if ids else None
    if waves is not None:
        survey.wave = waves.header or None
        labels = sorted(unify(waves, NO_VALUE).counts, key=natural)
        survey.wave_order = [] if time_order(labels) else labels
