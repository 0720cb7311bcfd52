"""The study file: every setting, its default and its limits."""

import difflib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from analysis.study.vocabulary import KEY_ROW_LABELS

PAPER_FRACTION = 7300 / 12388
FORMAT_VERSION = 1
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_ITEMS = 500
MAX_WAVES = 12
MAX_OPTIONS = 26
MIN_ITEMS = 3

Proposal = dict[str, Any]  # settings that were found in the data, nested as in a study file
Choices = dict[str, Proposal]  # each answer to a question, in plain words, and its settings


class Written(str):
    """Text from a study file, where a path is relative to that file's folder."""

    folder: Path


def _file(name: Any) -> Any:
    return name.folder / Path(name).expanduser() if isinstance(name, Written) else name


def _chapter(name: Any) -> Any:
    return str(_file(name)) if str(name).endswith(".qmd") else name


def _as_list(value: Any) -> Any:
    if isinstance(value, str | int | float | Path | None):
        return [] if value is None else [value]
    # An empty entry is the label "", as in `codes: [8, ~]`.
    return ["" if v is None else v for v in value] if isinstance(value, list) else value


def _code_page(name: str) -> str:
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError(
            f"'{name}' is not known. Give a name such as cp1250 or shift_jis."
        ) from None
    return name


Labels = Annotated[list[str], BeforeValidator(_as_list)]  # one label may stand without brackets
File = Annotated[Path, BeforeValidator(_file)]
# These are read only once a result needs them, perhaps after a change of folder.
LaterFile = Annotated[File, AfterValidator(Path.absolute)]
Chapter = Annotated[str, BeforeValidator(_chapter)]
Role = Annotated[str | None, BeforeValidator(lambda name: "none" if name is False else name)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        """A setting left empty takes its default."""
        known = ", ".join(cls.model_fields)
        if not isinstance(given, dict):
            raise ValueError(f"a value cannot stand alone. Put under it: {known}.")
        for name in given:
            if name not in cls.model_fields:
                close = difflib.get_close_matches(str(name).lower(), cls.model_fields, n=1)
                remedy = f"Did you mean `{close[0]}`?" if close else f"Use one of: {known}."
                raise ValueError(f"`{name}` is not a setting. {remedy}")
        return {name: value for name, value in given.items() if value is not None}

    def filled(self, proposed: Proposal) -> Self:
        """With the proposed values for whatever is not stated."""
        update = {}
        for name, value in proposed.items():
            if isinstance(stated := getattr(self, name), Section):
                update[name] = stated.filled(value)
            elif stated == type(self).model_fields[name].default and (value or value == 0):
                update[name] = value
        return self.model_copy(update=update)


class TablePlace(Section):
    """Where the table lies in the file. Rows count from 1, as a spreadsheet shows them."""

    sheet: str | None = None
    header_row: int | None = Field(default=None, ge=0, le=100)  # 0 where there is none
    skip_rows: NonNegativeInt = 0  # below the header
    across: bool | None = None  # a row for each item and a column for each student
    names: Labels = []  # headers in place of the file's
    split: Labels = []  # a column with a character for each item, and perhaps one with the key
    items: Labels = []  # names for those characters
    start: PositiveInt | None = None  # the position in each line of the first answer
    width: PositiveInt = 1  # characters in each of those answers
    value_labels: bool | None = None  # of SPSS and Stata files; false reads the numbers behind them
    coded: Labels = []  # columns of such a file that are read as numbers, whatever the others are


class Columns(Section):
    """Patterns with {item} for the headers; plain headers in a file with one row an answer."""

    answer: dict[str, str] | Labels = []  # one for each wave, or some of which the best fit is used
    key: str | None = None
    score: str | None = None
    question: str | None = None
    item: str | None = None  # with `response`, for a file with one row an answer
    response: str | None = None
    boxes: bool | None = None  # 00100 is C
    letters: Labels = []  # the codes that stand for A, B, C and so on
    detect: bool = True  # use obvious id, wave and class columns that the study does not name

    @model_validator(mode="after")
    def _check_patterns(self) -> Self:
        answers = self.answer.values() if isinstance(self.answer, dict) else self.answer
        beside = [] if self.item else [self.key, self.score, self.question]
        for pattern in [*answers, *filter(None, beside)]:
            if pattern.count("{item}") != 1 or pattern.count("{wave}") > 1:
                raise ValueError('a pattern needs {item} exactly once, as in "Q{item}".')
        if (self.item is None) != (self.response is None):
            raise ValueError("give `item` and `response` together.")
        return self


class Versions(Section):
    column: str
    map: File


class Blanks(Section):
    codes: Labels = []
    score: Literal["missing", "wrong"] = "missing"
    drop_at: PositiveInt | None = None
    given: bool | None = None  # whether a blank's item was put to the student; by default, found


class Group(Section):
    column: str
    reference: str | None = None
    unknown: Labels = []
    quantiles: int | None = Field(default=None, ge=2)


class Privacy(Section):
    min_group: int = Field(default=10, ge=2)  # the smallest group that anything shareable describes


class Model(Section):
    estimation: Literal["two-stage", "joint"] = "two-stage"
    penalty: NonNegativeFloat = 1.0
    nodes: int | None = Field(default=None, ge=11, le=1001)
    random_rows: bool = True  # whether rows that look answered at random count for less

    @property
    def weighted(self) -> bool:
        """False where all rows count alike, as in the joint fit, so that it agrees with R's."""
        return self.random_rows and self.estimation != "joint"


class Resampling(Section):
    replicates: int = Field(default=2000, ge=20, le=1_000_000)
    seed: NonNegativeInt = 2020
    scheme: Literal["subsample", "bootstrap"] = "subsample"
    fraction: float = Field(default=PAPER_FRACTION, ge=0.2, le=0.9)


class Thresholds(Section):
    equal_below: NonNegativeFloat = 0.5
    greater_from: NonNegativeFloat = 1.3
    reference_spread: NonNegativeFloat = 0.2
    margin: NonNegativeFloat = 0.25
    min_percent: float = Field(default=1.0, ge=0, le=100)
    min_choosers: int = Field(default=5, ge=2)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.equal_below > self.greater_from:
            raise ValueError("`equal_below` must not exceed `greater_from`.")
        return self


class Examples(Section):
    """Items for the report's worked examples; those left empty are chosen from the data."""

    key_curves: Labels = []
    option_curves: Labels = []
    slopes: str | None = None

    def renamed(self, rename: Callable[[str], str | None]) -> "Examples":
        """Without the items that get no name."""
        return Examples(
            key_curves=list(filter(None, map(rename, self.key_curves))),
            option_curves=list(filter(None, map(rename, self.option_curves))),
            slopes=self.slopes and rename(self.slopes),
        )


class Settings(Section):
    version: Literal[1] = 1
    title: str = "What the wrong answers say"
    authors: Labels = []
    description: str = ""
    synthetic: bool = False
    responses: File | dict[str, File] | None = None  # one file, or a file for each wave
    encoding: Annotated[str, AfterValidator(_code_page)] | None = None
    table: TablePlace = TablePlace()
    columns: Columns = Columns()
    select: dict[str, Labels] = {}  # column -> the values whose rows are read
    key: File | dict[str, Labels] | None = None
    rescore: dict[str, Labels] = {}  # item -> its key, in place of the one that was read
    key_row: Labels = KEY_ROW_LABELS
    versions: Versions | None = None
    items: Labels = []
    options: dict[str, Labels] | Labels = []
    id: Role = None
    repeats: Literal["first", "last"] | None = None  # which of one student's rows to keep
    wave: Role = None
    wave_order: Labels = []
    classroom: Role = None
    keep_one_letter_rows: bool = False
    text: File | None = None
    show_text: bool = True
    maths: bool = False  # whether $...$ in the wording is TeX
    privacy: Privacy = Privacy()
    criterion: str | None = None  # the column of an outside measure, such as a course grade
    unranked: Labels = []
    ranked: Labels = []  # real options, though they look like codes for a blank
    clusters: dict[str, Labels] = {}
    blanks: Blanks = Blanks()
    group: Group | None = None
    model: Model = Model()
    resampling: Resampling = Resampling()
    thresholds: Thresholds = Thresholds()
    examples: Examples = Examples()
    published: LaterFile | None = None
    calibration: LaterFile | None = None
    compare: Annotated[list[LaterFile], BeforeValidator(_as_list)] = []  # studies or calibrations
    compare_by: str | None = None  # the column whose parts of this study are compared
    chapters: Annotated[list[Chapter], BeforeValidator(_as_list)] = []  # empty for all that apply
    bibliography: File | None = None

    @property
    def roles(self) -> list[str]:
        """The columns that are said to describe the student, and so are no items."""
        sections = [section.column for section in (self.group, self.versions) if section]
        names = [self.id, self.wave, self.classroom, self.compare_by, self.criterion, *sections]
        return [name for name in names if name]
