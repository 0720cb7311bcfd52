"""A study after reading and cleaning: coded answers, and what is known of each response set."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.given import not_given
from analysis.study.settings import Settings

CORRECT = 0
MISSING = -1
BLANK_WRONG = -2  # scored wrong, with no option chosen
Codes = NDArray[np.int8]  # answers, as one of these or as a distractor's number from 1
IDENTIFYING = ["id", "name", "email"]  # the roster's columns that name a student
ENOUGH_TO_ORDER = 100  # students; for fewer, no order is put before a reader
UNSCORED_ANSWERS = {  # each reason in `Cleaning.unscored`, in plain words
    "blank": "Answers left blank",
    "several marks": "Answers with several marks, treated as blank",
    "not an option of the item": "Answers that match no option, treated as blank",
}


@dataclass(frozen=True)
class Item:
    """One question. An answer's code is its position in `options`."""

    name: str
    keys: tuple[str, ...]
    distractors: tuple[str, ...]  # wrong options that somebody chose, in natural order
    unranked: tuple[str, ...] = ()  # those of them that are fitted and not ranked
    unchosen: tuple[str, ...] = ()  # declared valid, chosen by nobody
    cluster: str | None = None
    text: str = ""  # the question's wording
    option_texts: tuple[tuple[str, str], ...] = ()  # (option, its wording)
    misconceptions: tuple[tuple[str, str], ...] = ()  # (option, label), once for each of its labels
    maths: bool = False  # whether $...$ in the wording is TeX
    # Where wording is hidden: (label shown, digest of the real words). "" stands for the name.
    fingerprints: tuple[tuple[str, str], ...] = ()

    @property
    def options(self) -> tuple[str, ...]:
        """The key, with several accepted answers as one label, and then the distractors."""
        return (" / ".join(self.keys), *self.distractors)

    def fingerprint(self, option: str = "") -> str:
        """Equal for the same option of the same item, whether or not its wording is hidden."""
        words = json.dumps([self.name, option]).encode()
        return dict(self.fingerprints).get(option) or hashlib.sha256(words).hexdigest()[:16]

    def relabelled(self, labels: dict[str, str]) -> "Item":
        """The same item, with other labels for some of its options."""
        lists = {
            name: tuple(labels.get(option, option) for option in getattr(self, name))
            for name in ("keys", "distractors", "unranked", "unchosen")
        }
        named = tuple((labels.get(option, option), label) for option, label in self.misconceptions)
        return replace(self, **lists, misconceptions=named)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Cleaning:
    """What was read, and what each rule removed. Aggregates only, so it may be published."""

    read: int
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> response sets
    unscored: dict[str, int] = field(default_factory=dict)  # reason -> answers, in all sets read
    set_aside: dict[str, str] = field(default_factory=dict)  # item -> reason
    notes: tuple[str, ...] = ()  # whole sentences on anything else that the reader decided

    @property
    def left_out(self) -> list[str]:
        """A sentence for each reason that rows, answers or an item were left out."""
        return [
            *(f"Dropped {count:,}: {reason}." for reason, count in self.dropped.items()),
            *(f"{UNSCORED_ANSWERS[why]}: {count:,}." for why, count in self.unscored.items()),
            *(f"Item {item} is set aside: {reason}." for item, reason in self.set_aside.items()),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Cleaned responses. `codes`, `students`, `waves` and `groups` have a row for each kept set.

    `roster` has a row for every set read, in the input's order, with the columns `row` (from 1),
    `id`, `name` and `email` (these two only where the file has them), `wave`, `status` ("kept" or
    the reason for dropping it), `number_correct` and `out_of`. Those are the student's mark and
    its maximum, over every scored item that they were given, whether or not the model has it. It
    is labelled as `index` is. It identifies students, so it never goes into a report.
    """

    settings: Settings
    items: tuple[Item, ...]
    codes: Codes
    students: NDArray[np.int64]  # equal where two sets are one student's
    roster: pd.DataFrame
    positions: NDArray[np.int64]  # each kept set's position in the roster
    cleaning: Cleaning
    waves: pd.Categorical | None = None  # categories in time order
    groups: pd.Categorical | None = None  # the reference first; NaN where unknown
    classes: pd.Categorical | None = None  # NaN where unknown
    parts: pd.Categorical | None = None  # the column named by `compare_by`; NaN where unknown
    criterion: NDArray[np.float64] | None = None  # an outside measure; NaN where unknown
    # [set, item]: the blanks of items not given, as the reader found them. Use `blank_kinds`.
    absent: NDArray[np.bool_] | None = None
    # The `items`, `codes` and `absent` of `with_constant_items`, where those differ.
    marked: tuple[tuple[Item, ...], Codes, NDArray[np.bool_]] | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"Study({len(self):,} response sets, {len(self.items)} items)"

    @property
    def item_names(self) -> list[str]:
        return [item.name for item in self.items]

    @property
    def student_count(self) -> int:
        return len(np.unique(self.students))

    @property
    def index(self) -> pd.Index:
        """The label of the row that each kept set came from, so that `df.join(...)` lines up.

        That is a DataFrame's own index, or for a file the one that `pd.read_csv` gives it. A row
        that holds several waves gives its label to each. With one row an answer, a set has the
        label of its first row. With a file for each wave, the label is (wave, row), as from
        `pd.concat({"pre": ..., "post": ...})`. Labels can repeat, so match sets by position.
        """
        return self.roster.index[self.positions]

    @property
    def number_correct(self) -> NDArray[np.int64]:
        return (self.codes == CORRECT).sum(axis=1)

    @property
    def with_constant_items(self) -> "Study":
        """The same response sets with every item that counts in the marks, in the test's order.

        That adds the items that everyone or no one got right, and those credited to everyone,
        which have the key `*`. `cleaning.set_aside` still names them.
        """
        if self.marked is None:
            return self
        items, codes, absent = self.marked
        return replace(self, items=items, codes=codes, absent=absent, marked=None)

    def scored(self) -> NDArray[np.float64]:
        """1 for right, 0 for wrong and NaN for missing."""
        return np.where(self.codes == MISSING, np.nan, self.codes == CORRECT)

    def counts(self) -> list[NDArray[np.int64]]:
        """For each item, how many chose each of its options."""
        return [
            np.bincount(column - BLANK_WRONG, minlength=2 + len(item.options))[2:]  # no blanks
            for item, column in zip(self.items, self.codes.T, strict=True)
        ]

    def select(self, sets: NDArray) -> "Study":
        """The response sets that a mask or an index picks. Items and codes keep their meaning."""
        return replace(
            self,
            codes=self.codes[sets],
            students=self.students[sets],
            positions=self.positions[sets],
            marked=self.marked and (self.marked[0], self.marked[1][sets], self.marked[2][sets]),
            **{
                name: column[sets]
                for name in ("waves", "groups", "classes", "parts", "criterion", "absent")
                if (column := getattr(self, name)) is not None
            },
        )

    def select_items(self, names: Sequence[str]) -> "Study":
        columns = [self.item_names.index(name) for name in names]
        items = tuple(self.items[column] for column in columns)
        codes = np.ascontiguousarray(self.codes[:, columns])
        absent = None if self.absent is None else self.absent[:, columns]
        return replace(self, items=items, codes=codes, absent=absent, marked=None)

    def by_wave(self) -> dict[str, "Study"]:
        """Each wave alone; a study without waves is one wave, named ""."""
        if self.waves is None:
            return {"": self}
        return {wave: self.select(self.waves == wave) for wave in self.waves.categories}

    def digest(self) -> str:
        """SHA-256 of the items, the coded answers and which sets belong to one student."""
        labels = [(item.name, item.options) for item in self.items]
        digest = hashlib.sha256(json.dumps(labels).encode())
        digest.update(np.ascontiguousarray(self.codes).data)
        digest.update(pd.factorize(self.students)[0].astype("<i8").data)
        return digest.hexdigest()


def study_from_codes(
    codes: NDArray,
    items: Sequence[Item],
    settings: Settings | None = None,
    students: NDArray | None = None,
    waves: pd.Categorical | None = None,
    groups: pd.Categorical | None = None,
    classes: pd.Categorical | None = None,
) -> Study:
    """Wrap answers that are already coded, as a simulation makes them."""
    positions = np.arange(len(codes))
    roster = pd.DataFrame(
        {
            "row": positions + 1,
            "id": students,
            "wave": waves,
            "status": "kept",
            "number_correct": (codes == CORRECT).sum(axis=1),
            "out_of": (~not_given(codes == MISSING, waves)).sum(axis=1),
        }
    )
    return Study(
        settings=settings or Settings(),
        items=tuple(items),
        codes=np.ascontiguousarray(codes, dtype=np.int8),
        students=positions if students is None else students,
        roster=roster,
        positions=positions,
        cleaning=Cleaning(read=len(codes)),
        waves=waves,
        groups=groups,
        classes=classes,
    )
