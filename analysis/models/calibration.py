"""A fit saved for scoring other classes: parameters and ranks, and no one's answers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from analysis.core.hidden_wording import ITEM_CODE
from analysis.errors import InputError
from analysis.models import Curves
from analysis.models.scored_options import only_scored
from analysis.study.blanks import NOT_GIVEN, blank_kinds
from analysis.study.data import BLANK_WRONG, ENOUGH_TO_ORDER, MISSING, Item, Study
from analysis.study.settings import MAX_ITEMS, MAX_OPTIONS, MIN_ITEMS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Matrix = list[list[FiniteFloat | None]]  # None where the data could not tell


def as_matrix(values: NDArray) -> Matrix:
    return [[float(cell) if np.isfinite(cell) else None for cell in row] for row in values]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Logit(_Part):
    slope: FiniteFloat
    intercept: FiniteFloat


class KeyLogit(Logit):
    """Right against wrong. Some stored files have a covariance of (slope, intercept)."""

    covariance: Matrix | None = None  # kept, so that they open whole; nothing uses it


class Distractor(Logit):
    option: str
    rank: int | None = None  # none where it was not ranked
    better_than: list[str] = []  # as far as the data support
    count: NonNegativeInt | None = None
    scored: bool = True  # false where it is too rare or too uncertain to move a score


class CalibratedItem(_Part):
    item: str
    keys: list[str] = Field(min_length=1)
    key: Logit  # in the nested logit
    two_pl: KeyLogit
    distractors: list[Distractor] = Field(max_length=MAX_OPTIONS)
    key_count: NonNegativeInt | None = None
    covariance: Matrix | None = None  # of the slopes: the key's, then the distractors' in order
    fingerprints: dict[str, str] = {}  # where wording is hidden, as in `Item`

    @model_validator(mode="after")
    def _check(self) -> Self:
        wrong = [option.option for option in self.distractors]
        for label, times in Counter([*self.keys, *wrong]).items():
            if times > 1:
                both = label in self.keys and label in wrong
                how = "as a key and as a distractor" if both else "twice"
                raise ValueError(f"item {self.item} lists the option {label} {how}")
        size, matrix = 1 + len(wrong), self.covariance
        if matrix is not None and {len(matrix), *map(len, matrix)} != {size}:
            raise ValueError(f"the covariance must have {size} rows of {size}")
        return self

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many chose each distractor; 0 where the file does not say."""
        return np.array([wrong.count or 0 for wrong in self.distractors], int)

    def as_item(self) -> Item:
        wrong = tuple(wrong.option for wrong in self.distractors)
        return Item(self.item, tuple(self.keys), wrong, fingerprints=(*self.fingerprints.items(),))


class Member(_Part):
    item: str
    option: str
    loading: FiniteFloat
    stability: float = Field(ge=0, le=1)


class Module(_Part):
    """Wrong answers that the same students choose. Its number is its place in a list, from 1."""

    members: list[Member] = Field(min_length=2)
    kind: Literal["choice", "error"] = (
        "choice"  # the evidence for it; all were "choice" in format 2
    )
    label: str | None = None  # the user's, where most members carry it
    cluster: str | None = None  # where every member lies in this one cluster of items


class Source(_Part):
    """One of the data sets that a pooled calibration was made from."""

    title: str
    respondents: int
    data_sha256: str


class Calibration(_Part):
    """Item parameters that score other classes. Its fields are the format of calibration.json.

    A field that format 1 lacks defaults to what format 1 meant: a joint fit whose wrong answers
    all count in full, with no counts or covariances. Format 3 added a module's `kind` and an
    item's `fingerprints`. An older file keeps its `version`.
    """

    format: Literal["distractor-ranking calibration"] = "distractor-ranking calibration"
    version: Literal[1, 2, 3] = 3
    title: str
    synthetic: bool
    respondents: int  # response sets
    students: int | None = None
    data_sha256: str
    nodes: int = Field(ge=11, le=1001)
    estimation: Literal["two-stage", "joint"] = "joint"
    weight: float = Field(default=1.0, ge=0, le=1)  # on the wrong answers' log-likelihood
    sources: list[Source] = []  # empty unless pooled
    modules: list[Module] = []
    items: list[CalibratedItem] = Field(min_length=1, max_length=MAX_ITEMS)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        if len({item.item for item in self.items}) < len(self.items):
            raise ValueError("an item is listed twice")
        return self

    def save(self, path: str | PathLike) -> None:
        Path(path).write_text(self.text(), encoding="utf-8")

    def text(self) -> str:
        if (students := self.students or self.respondents) < ENOUGH_TO_ORDER:
            raise InputError(
                f"A calibration needs at least {ENOUGH_TO_ORDER} students, and this study has "
                f"{students}. Pool several classes first."
            )
        return self.model_dump_json(indent=1, exclude_unset=self.version < 3) + "\n"

    @classmethod
    def load(cls, path: str | PathLike) -> "Calibration":
        try:
            return cls.model_validate_json(Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path}: cannot be read as a calibration ({error}).") from error
        except ValidationError as error:
            faults = {".".join(map(str, fault["loc"])): fault["msg"] for fault in error.errors()}
            if "version" in faults:
                raise InputError(
                    f"{path}: this calibration is of a later version. Upgrade distractor-ranking."
                ) from error
            place, fault = next(iter(faults.items()))
            fault = fault.removeprefix("Value error, ")
            raise InputError(
                f"{path}: not a calibration ({place or 'the file'}: {fault}). Make one with "
                "`distractors calibrate`."
            ) from error

    def key(self) -> dict[str, list[str]]:
        for item in self.as_items():
            if _marks(item) != _marks(replace(item, fingerprints=())):
                raise InputError(
                    "This calibration hides the test's wording, and so its key. Give the key "
                    "yourself, with --key or `key`."
                )
        return {item.item: item.keys for item in self.items}

    def as_items(self) -> tuple[Item, ...]:
        return tuple(item.as_item() for item in self.items)

    def known(self, study: Study) -> set[tuple[str, str]]:
        """Each (item, wrong answer) in the study's own words. These are no one's name, so they may
        be quoted however few of the study's students gave them.
        """
        items = self.labelled_as(study.items).as_items()
        return {(item.name, option) for item in items for option in item.distractors}

    def labelled_as(self, items: Sequence[Item]) -> "Calibration":
        """The same calibration under the labels that these items have for the same real words.

        Either side may hide its wording, since words are matched by their fingerprints. If the
        items hide theirs, any other wording in the calibration is hidden too.
        """
        hide, saved = any(item.fingerprints for item in items), self.model_dump()
        if not hide and not any(item.fingerprints for item in self.items):
            return self
        shown = {mark: label or item.name for item in items for label, mark in _marks(item).items()}
        labels = {}
        for item, record in zip(self.as_items(), saved["items"], strict=True):
            marks = _marks(item)
            new = labels[item.name] = {
                label: shown.get(mark) or _unmatched(label or item.name, mark)
                for label, mark in marks.items()
            }
            record |= {
                "item": new[""],
                "keys": [new[key] for key in item.keys],
                "fingerprints": {label and new[label]: marks[label] for label in marks if hide},
            }
            for wrong in record["distractors"]:
                wrong["option"] = new[wrong["option"]]
                wrong["better_than"] = [
                    new[lower] for lower in wrong["better_than"] if lower in new
                ]
        for member in (member for module in saved["modules"] for member in module["members"]):
            new = labels.get(member["item"], {})
            member |= {"item": new.get("", "?"), "option": new.get(member["option"], "?")}
        return self.model_validate(saved | {"version": 3})

    def curves(self, model: Literal["nested", "2pl"] = "nested") -> Curves:
        values = np.full(
            (2, len(self.items), 1 + max(1, *(len(item.distractors) for item in self.items))),
            np.nan,
        )
        for index, item in enumerate(self.items):
            logits = [item.key, *item.distractors] if model == "nested" else [item.two_pl]
            values[:, index, : len(logits)] = np.transpose(
                [(logit.slope, logit.intercept) for logit in logits]
            )
        return Curves(model, self.as_items(), *values)

    def scoring_curves(self) -> Curves:
        """The curves that scores rest on: the 2PL's where wrong answers have no weight."""
        if self.weight == 0:
            return self.curves("2pl")
        curves = self.curves()
        scored = np.ones(curves.slopes.shape, bool)
        for row, item in zip(scored, self.items, strict=True):
            row[1 : 1 + len(item.distractors)] = [wrong.scored for wrong in item.distractors]
        return only_scored(curves, scored)

    def information(self, theta: ArrayLike) -> pd.DataFrame:
        """The test's information at each ability, `with` and `without` the wrong answers."""
        curves = self.scoring_curves()
        sums = {
            name: curves.information(theta, weight).sum(axis=0)
            for name, weight in (("with", self.weight), ("without", 0.0))
        }
        return pd.DataFrame(sums, np.asarray(theta))

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Test information, with and without the wrong answers."""
        from analysis import plots

        return plots.information(self, ax=ax)


def _marks(item: Item) -> dict[str, str]:
    """The fingerprint of each of the item's options, and under "" that of its name."""
    return {label: item.fingerprint(label) for label in ("", *item.keys, *item.distractors)}


def _unmatched(label: str, mark: str) -> str:
    return label if len(label) == 1 or ITEM_CODE.fullmatch(label) else f"(other {mark[:6]})"


def as_saved(calibration: Calibration | str | PathLike) -> Calibration:
    """For public functions, which take a calibration or the path of one."""
    if isinstance(calibration, str | PathLike):
        return Calibration.load(calibration)
    if not isinstance(calibration, Calibration):
        raise InputError(
            f"This needs a Calibration or its path, and was given a {type(calibration).__name__}. "
            "Make one with `calibrate(ranking)`."
        )
    return calibration


@dataclass(frozen=True, eq=False)
class Matched:
    """A study recoded to a calibration's items and options, and what did not match."""

    study: Study
    calibration: Calibration
    mismatches: pd.DataFrame  # item, option, problem
    kinds: NDArray[np.int8]  # `blank_kinds` for these items, as the whole study shows them


def same_items(ours: Iterable[Item], theirs: Iterable[Item]) -> list[str]:
    """The names of our items that they have too, under the same name and with the same key."""
    keys = {item.name: set(item.keys) for item in theirs}
    return [item.name for item in ours if keys.get(item.name) == set(item.keys)]


def match(study: Study, calibration: Calibration | str | PathLike) -> Matched:
    """Keep the items that both have, with one key. An unknown option counts only as wrong."""
    require_usable(calibration := as_saved(calibration).labelled_as(study.items), study)
    theirs, ours = {item.item: item for item in calibration.items}, study.item_names
    problems = [(name, "", "not in the responses") for name in theirs if name not in ours]
    same, kept, columns = same_items(study.items, calibration.as_items()), [], []
    for item, codes in zip(study.items, study.codes.T, strict=True):
        other = theirs.get(item.name)
        if other is None:
            problems.append((item.name, "", "not in the calibration; left out"))
        elif item.name not in same:
            key = other.as_item().options[0]
            problems.append(
                (item.name, item.options[0], f"the calibration's key is {key}; left out")
            )
        else:
            code_of = {label: code for code, label in enumerate(other.as_item().options)}
            problems += [
                (item.name, label, "not in the calibration; counts as wrong")
                for label in item.distractors
                if label not in code_of
            ]
            recoded = [code_of.get(label, BLANK_WRONG) for label in item.distractors]
            kept.append(other)
            columns.append(np.array([0, *recoded, BLANK_WRONG, MISSING], np.int8)[codes])
    if len(kept) < min(MIN_ITEMS, len(theirs)):
        named = "; ".join(
            f"{item}: {problem}" for item, _, problem in [*problems[:2], *problems[-2:]]
        )
        raise InputError(
            f"Only {len(kept)} items match the calibration ({named}). Use its item names and its "
            "key."
        )
    shared = calibration.model_copy(update={"items": kept})
    kinds = blank_kinds(study)[:, np.isin(ours, same)]
    return Matched(
        replace(
            study,
            items=shared.as_items(),
            codes=np.column_stack(columns),
            absent=kinds == NOT_GIVEN,
            marked=None,
        ),
        shared,
        pd.DataFrame(problems, columns=["item", "option", "problem"]),
        kinds,
    )


def require_usable(calibration: Calibration | None, study: Study) -> None:
    if calibration and calibration.synthetic and not study.settings.synthetic:
        raise InputError(
            "This calibration was made from synthetic data, so it says nothing of real students. "
            "Use one made from real responses."
        )
