"""A module as a calibration stores it. These fields are part of that file's format."""

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat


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
