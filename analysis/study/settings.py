"""The study file: every setting, its default and its limits."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

PAPER_FRACTION = 7300 / 12388


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Blanks(Section):
    codes: list[str] = []
    score: Literal["missing", "wrong"] = "missing"
    drop_at: int | None = Field(default=None, ge=1)


class Group(Section):
    column: str
    reference: str | None = None
    unknown: list[str] = []
    quantiles: int | None = Field(default=None, ge=2)


class Model(Section):
    penalty: float = Field(default=1.0, ge=0, allow_inf_nan=False)
    nodes: int | None = Field(default=None, ge=11, le=1001)


class Resampling(Section):
    replicates: int = Field(default=2000, ge=20, le=1_000_000)
    seed: int = Field(default=2020, ge=0)
    scheme: Literal["subsample", "bootstrap"] = "subsample"
    fraction: float = Field(default=PAPER_FRACTION, ge=0.2, le=0.9)


class Thresholds(Section):
    equal_below: float = Field(default=0.5, ge=0)
    greater_from: float = Field(default=1.3, ge=0)
    reference_spread: float = Field(default=0.2, ge=0)
    margin: float = Field(default=0.25, ge=0)
    min_percent: float = Field(default=1.0, ge=0, le=100)
    min_choosers: int = Field(default=5, ge=2)


class Examples(Section):
    """Items for the report's worked examples; those left empty are chosen from the data."""

    key_curves: list[str] = []
    option_curves: list[str] = []
    slopes: str | None = None


class Settings(Section):
    version: Literal[1] = 1
    title: str = "What the wrong answers say"
    authors: list[str] = []
    description: str = ""
    synthetic: bool = False
    unranked: list[str] = []
    clusters: dict[str, list[str]] = {}
    blanks: Blanks = Blanks()
    group: Group | None = None
    model: Model = Model()
    resampling: Resampling = Resampling()
    thresholds: Thresholds = Thresholds()
    examples: Examples = Examples()
    published: Path | None = None
    calibration: Path | None = None
