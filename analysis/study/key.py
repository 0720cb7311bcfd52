"""The answer key, wherever it was written."""

from collections import UserDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.errors import InputError
from analysis.study.files import check_size
from analysis.study.labels import listing
from analysis.study.settings import Choices

Entry = tuple[str, str, str]  # an item, one accepted answer, and where that is written
EVERYONE, UNSCORED = "everyone", "unscored"  # in place of an answer; `*` is everyone too
IGNORED = "ignored"  # under `rescore`: the column is no item


@dataclass
class Key(UserDict[str, list[str]]):
    """Each item's accepted answers, in the key's order. It is empty where none was given."""

    data: dict[str, list[str]] = field(default_factory=dict)
    # Where each item's key is written. It also has those that are listed with no answer.
    places: dict[str, str] = field(default_factory=dict)
    source: str = ""
    named: bool = True  # or else the items are numbered, and only their order tells them apart

    @property
    def names(self) -> list[str]:
        return list(self) if self.named else []

    @property
    def first(self) -> dict[str, str]:
        """One accepted answer for each item, which shows how its answers are written."""
        return {item: accepted[0] for item, accepted in self.items()}

    def renamed(self, names: Mapping[str, str]) -> "Key":
        answers = {names[item]: self[item] for item in self}
        return Key(answers, {names[item]: self.places[item] for item in self}, self.source)


def other_keys(item: str, answers: Iterable[str] = ()) -> Choices:
    """The choices for an item whose key is at fault."""
    keys = {f"The key is '{answer}'": answer for answer in answers} | {
        "Credit everyone": EVERYONE,
        "Leave it unscored": UNSCORED,
    }
    return {label: {"rescore": {item: [key]}} for label, key in keys.items()}


def build_key(entries: Iterable[Entry], source: str, items: Sequence[str] = ()) -> Key:
    key = Key(source=source)
    for item, answer, place in entries:
        if not item:
            raise InputError(f"{place}: a key without an item. Name the item, or remove the key.")
        if item in items or not items:
            key.places.setdefault(item, place)
            if answer and answer not in key.setdefault(item, []):
                key[item].append(answer)
    check_size(source, items=len(key))
    if unkeyed := [item for item in items if item not in key.places]:
        raise InputError(
            f"{source}: there is no key for {listing(unkeyed)}, which `items` lists. Add to the "
            "key, or correct `items`."
        )
    if not key:
        raise InputError(f"{source}: the key is empty. Give each item's correct answer.")
    return key
