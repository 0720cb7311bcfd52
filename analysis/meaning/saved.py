"""A module as a calibration stores it. These fields are part of that file's format."""

from typing import Protocol

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from analysis.errors import InputError
from analysis.models import Curves
from analysis.study.data import Study


class Member(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    item: str
    option: str
    loading: FiniteFloat
    stability: float = Field(ge=0, le=1)


class Module(BaseModel):
    """Wrong answers that the same students choose. Its number is its place in a list, from 1."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    members: list[Member] = Field(min_length=2)
    label: str | None = None  # the user's, where most members carry it
    cluster: str | None = None  # where every member lies in this one cluster of items


class Borrowed(Protocol):
    """What this package needs of a calibration."""

    @property
    def synthetic(self) -> bool: ...

    @property
    def modules(self) -> list[Module]: ...

    def curves(self) -> Curves: ...


def require_usable(calibration: Borrowed | None, study: Study) -> None:
    if calibration and calibration.synthetic and not study.settings.synthetic:
        raise InputError(
            "This calibration was made from synthetic data, so it says nothing of real students. "
            "Use one made from real responses."
        )
