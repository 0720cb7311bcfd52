"""Keep what a few students typed, and a restricted test's wording, out of what is shared."""

import re
from collections.abc import Callable, Container
from dataclasses import replace

import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import enough, shareable
from analysis.core.strata import students_in
from analysis.study.data import Item, Study
from analysis.study.labels import listing
from analysis.study.marks import is_code

# Any other header could be the question itself, however short.
ITEM_CODE = re.compile(
    r"([A-Z]{1,4}|[a-z]|[A-Za-z]{1,8}_|(?i:q|item|question)[ .-]?)\d+([._]\d+)*[a-z]?|\d{1,3}"
)


def withhold_one_offs(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """Relabel answer text that fewer than `privacy.min_group` gave, since it could be a name.

    Letters, small numbers and declared options stay, and so does each `known` (item, option).
    """
    declared = study.settings.options

    def withheld(item: Item, cells: NDArray) -> Item:
        stated = item.name in declared if isinstance(declared, dict) else bool(declared)
        listed = dict(item.option_texts + item.misconceptions + item.fingerprints)
        labels = {
            option: f"(rare answer {code})"
            for code, option in enumerate(item.distractors, start=1)
            if not (stated or is_code(option) or option in listed or (item.name, option) in known)
            and not enough(study, students_in(study, cells == code))
        }
        return item.relabelled(labels)

    return _with_items(study, withheld)


def _with_items(study: Study, change: Callable[[Item, NDArray], Item]) -> Study:
    """Change each item, given its answers. That includes those that only count in the marks."""
    items, every = (
        tuple(map(change, each.items, each.codes.T)) for each in (study, study.with_constant_items)
    )
    return replace(study, items=items, marked=study.marked and (every, *study.marked[1:]))


def publishable(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """The `shareable` study, under its `public_labels`."""
    return shareable(public_labels(study, known))


def public_labels(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """The study under labels that may be published.

    One study's statistics see only codes, so they may as well start from this. Two sources are
    matched by the `fingerprints` of their real words, never by these labels.
    """
    study = withhold_one_offs(study, known)
    # Items that have fingerprints have had their wording hidden already.
    if study.settings.show_text or study.items[0].fingerprints:
        return study
    settings, cleaning = study.settings, study.cleaning
    names = {
        name: name if ITEM_CODE.fullmatch(name) else f"#{number}"
        for number, name in enumerate(dict.fromkeys([*study.item_names, *cleaning.set_aside]), 1)
    }

    def unquoted(note: str) -> str:
        for name, neutral in names.items():
            note = note if name == neutral else note.replace(listing([name]), neutral)
        return note

    clusters = {
        name: [names[i] for i in some if i in names] for name, some in settings.clusters.items()
    }
    stated = {"examples": settings.examples.renamed(names.get), "clusters": clusters}
    set_aside = {names[item]: why for item, why in cleaning.set_aside.items()}
    return replace(
        _with_items(study, lambda item, _: _without_wording(item, names[item.name])),
        settings=settings.model_copy(update=stated),
        cleaning=replace(cleaning, set_aside=set_aside, notes=tuple(map(unquoted, cleaning.notes))),
    )


def _without_wording(item: Item, name: str) -> Item:
    every = (*item.keys, *item.distractors, *item.unchosen)
    lettered = all(is_code(option) and (len(option) <= 2 or option.isupper()) for option in every)
    labels = {option: option if lettered else f"({n})" for n, option in enumerate(every, start=1)}
    prints = tuple((label, item.fingerprint(real)) for real, label in (labels | {"": ""}).items())
    return replace(item.relabelled(labels), name=name, fingerprints=prints)


def relabelled(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A table whose `item` and `option` are real words, under the labels of `publishable(study)`.

    What the study lacks is numbered, unless it is a letter.
    """
    if study.settings.show_text:
        return table
    items = publishable(study).items
    shown = {digest: label or item.name for item in items for label, digest in item.fingerprints}

    def label(item: str, option: str = "") -> str:
        other = option if len(option) == 1 and is_code(option) else f"(other {len(shown)})"
        return shown.setdefault(Item(item, (), ()).fingerprint(option), other)

    options = list(map(label, table["item"], table["option"]))
    return table.assign(item=table["item"].map(label), option=options)
