"""The answer key, wherever it was written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from analysis.errors import InputError
from analysis.study.files import check_size
from analysis.study.labels import listing
from analysis.study.settings import Proposal

Entry = tuple[str, str, str]  # an item, one accepted answer, and where that is written
EVERYONE, UNSCORED = "everyone", "unscored"  # in place of an answer; `*` is everyone too
IGNORED = "ignored"  # under `rescore`: the column is no item


@dataclass(frozen=True)
class Key:
    answers: dict[str, list[str]]  # item -> accepted answers, in the key's order
    places: dict[str, str]  # item -> where its key is written
    source: str
    unfilled: Sequence[str] = ()  # listed with no answer, as a form's spare questions are
    named: bool = True  # or else the items are numbered, and only their order tells them apart

    @property
    def names(self) -> list[str]:
        return list(self.answers) if self.named else []

    def renamed(self, names: Mapping[str, str]) -> "Key":
        answers = {names[item]: accepted for item, accepted in self.answers.items()}
        places = {names[item]: self.places[item] for item in self.answers}
        return Key(answers, places, self.source)


def other_keys(item: str, answers: Iterable[str] = ()) -> dict[str, Proposal]:
    """The choices for an item whose key is at fault."""
    keys = {f"The key is '{answer}'": answer for answer in answers} | {
        "Credit everyone": EVERYONE,
        "Leave it unscored": UNSCORED,
    }
    return {label: {"rescore": {item: [key]}} for label, key in keys.items()}


def build_key(entries: Iterable[Entry], source: str, items: Sequence[str] = ()) -> Key:
    answers: dict[str, list[str]] = {}
    places: dict[str, str] = {}
    for item, answer, place in entries:
        if not item:
            raise InputError(f"{place}: a key without an item. Name the item, or remove the key.")
        if item in (items or [item]):
            places.setdefault(item, place)
            if answer and answer not in answers.setdefault(item, []):
                answers[item].append(answer)
    check_size(source, items=len(answers))
    if unkeyed := [item for item in items if item not in places]:
        raise InputError(
            f"{source}: there is no key for {listing(unkeyed)}, which `items` lists. Add to the "
            "key, or correct `items`."
        )
    if not answers:
        raise InputError(f"{source}: the key is empty. Give each item's correct answer.")
    return Key(answers, places, source, [item for item in places if item not in answers])
