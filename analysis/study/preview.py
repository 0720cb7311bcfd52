"""What was read from a file, as data that a screen can show and a person can correct."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.data import CORRECT, Study
from analysis.study.key import IGNORED, UNSCORED, Key
from analysis.study.key_file import KeySource
from analysis.study.load import apply_layout, read_layout, stated_settings
from analysis.study.questions import Question
from analysis.study.settings import MAX_OPTIONS, Proposal, Settings
from analysis.study.slots import answer_slots
from analysis.study.table import Table
from analysis.study.vocabulary import is_email, is_name

FIRST_ROWS = 8
FOUND_ROLES = ("id", "wave", "classroom")  # the reader looks for these, unless they are `none`
ROLES = (*FOUND_ROLES, "group", "criterion", "compare_by", "item", IGNORED)


@dataclass
class Preview:
    """As much as could be read. It shows students' rows, so it is private."""

    settings: Settings = field(default_factory=Settings)  # those stated, and those found
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # the first, by their line
    roles: list[str] = field(default_factory=list)  # one for each column of `rows`
    item_under: dict[str, str] = field(default_factory=dict)  # header -> the item it is or could be
    options: dict[str, list[str]] = field(default_factory=dict)  # item -> the answers given to it
    questions: list[Question] = field(default_factory=list)
    study: Study | None = None  # None until the first question is answered
    sets: ResponseSets | None = None
    given_key: Key = field(default_factory=Key)

    @property
    def answer_key(self) -> Key:
        """The key that was used or, if the reading stopped before that, the one given."""
        return self.sets.key if self.sets else self.given_key

    @property
    def key(self) -> pd.DataFrame:
        """A row for each item: its `key`, the `options` chosen, its `share_right` of those who
        answered and, if the model leaves it out, why it is `set_aside`. NaN is not yet known.
        """
        found: dict[str, Any] = {"key": self.answer_key.data, "options": self.options}
        if self.study:
            whole = self.study.with_constant_items
            right = pd.DataFrame(whole.codes == CORRECT, columns=whole.item_names)
            found["share_right"] = right.where(whole.codes >= 0).mean()
            found["set_aside"] = self.study.cleaning.set_aside
        return pd.DataFrame(
            found, list(self.options), ["key", "options", "share_right", "set_aside"]
        )

    def with_role(self, column: int, role: str) -> Proposal:
        """The settings that give the column at this position one of `ROLES`."""
        header, former = self.rows.columns[column], self.roles[column]
        if role == former:
            return {}
        return self._role(former, header, False) | self._role(role, header, True)

    def _role(self, role: str, header: str, held: bool) -> Proposal:
        if role == "item":
            item = self.item_under.get(header, header)
            # An item that was ignored gets its own key back. A new one is unscored until keyed.
            added = [] if self.settings.rescore.get(item) else [UNSCORED]
            return {"rescore": {item: added if held else [IGNORED]}}
        if role == "group":
            return {role: {"column": header, "reference": None} if held else None}
        if role in ROLES[:-1]:
            return {role: header if held else "none" if role in FOUND_ROLES else None}
        return {}


def preview(source: str | PathLike, key: KeySource | None = None, **settings: Any) -> Preview:
    """Read as `load_study` does, but return a refusal as a question, with all read before it.

    To answer a question, merge a choice into the settings with `merged`, and call this again.

    >>> seen = preview("data/demo/study.yml")
    >>> seen.roles[0], seen.questions
    ('id', [])
    """
    seen, table = Preview(), None
    try:
        seen.settings = stated = stated_settings(source, key, settings)
        table, seen.given_key, seen.settings = read_layout(stated, key)
        seen.rows = table.head(FIRST_ROWS)
        seen.study, seen.sets = apply_layout(table, seen.given_key, stated, seen.settings)
        seen.questions = table.doubts
    except InputError as refusal:
        seen.questions = [refusal if isinstance(refusal, Question) else Question(str(refusal))]
    if table:
        _find_roles(seen, table)
    return seen


def _find_roles(seen: Preview, table: Table) -> None:
    settings, columns, key = seen.settings, seen.settings.columns, seen.answer_key
    roles: dict[Any, str] = dict.fromkeys(table.headed(is_name) + table.headed(is_email), "name")
    items = key.names or settings.items
    for slot in [] if columns.item else answer_slots(table, key, settings):
        seen.item_under[slot.column.header] = slot.item
        if slot.item in items and settings.rescore.get(slot.item) != [IGNORED]:
            roles |= {slot.column: "item", slot.key: "key", slot.score: "marks"}
            seen.options[slot.item] = slot.column.distinct[:MAX_OPTIONS]
    if seen.sets:
        seen.options = {item: cells.distinct for item, cells in seen.sets.answers.items()}
    named: dict[str, Any] = {role: getattr(settings, role) for role in ROLES[:-2]} | {
        "group": settings.group and settings.group.column,
        "item name": columns.item,
        "answer": columns.response,
    }
    roles |= {column: role for role, name in named.items() for column in table.named(name)}
    seen.roles = [roles.get(column, IGNORED) for column in table.columns]
