"""Keep what a few students typed, and a restricted test's wording, out of what is shared."""

import re
from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.core.disclosure import shareable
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
    declared, items = study.settings.options, []
    for item, cells in zip(study.items, study.codes.T, strict=True):
        stated = item.name in declared if isinstance(declared, dict) else bool(declared)
        listed = dict(item.option_texts + item.misconceptions + item.fingerprints)
        labels = {
            option: f"(rare answer {code})"
            for code, option in enumerate(item.distractors, start=1)
            if not (stated or is_code(option) or option in listed or (item.name, option) in known)
            and len(np.unique(study.students[cells == code])) < study.settings.privacy.min_group
        }
        items.append(item.relabelled(labels))
    return replace(study, items=tuple(items))


def neutral_labels(study: Study) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """What `show_text: false` puts for item names and options that are themselves wording.

    The first mapping is name -> neutral name, and the second name -> option -> neutral option.
    """
    if study.settings.show_text or study.items[0].fingerprints:  # the latter are hidden already
        return {}, {}
    names = {
        name: f"#{number}"
        for number, name in enumerate([*study.item_names, *study.cleaning.set_aside], start=1)
        if not ITEM_CODE.fullmatch(name)
    }
    options = {}
    for item in study.items:
        every = (*item.keys, *item.distractors, *item.unchosen)
        if not all(is_code(option) and (len(option) <= 2 or option.isupper()) for option in every):
            options[item.name] = {option: f"({n})" for n, option in enumerate(every, start=1)}
    return names, options


def publishable(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """The `shareable` study, under labels that may be published.

    One study's statistics see only codes, so they may as well start from this. Two sources are
    matched by the `fingerprints` of their real words, never by these labels.
    """
    study = withhold_one_offs(study, known)
    names, options = neutral_labels(study)

    def named(item: str) -> str:
        return names.get(item, item)

    def unquoted(note: str) -> str:
        for name, neutral in names.items():
            note = note.replace(listing([name]), neutral)
        return note

    def hidden(item: Item) -> Item:
        """Its fingerprints let a calibration or another study be matched by the real words."""
        labels, every = (
            options.get(item.name, {}),
            ("", *item.keys, *item.distractors, *item.unchosen),
        )
        prints = tuple((labels.get(option, option), item.fingerprint(option)) for option in every)
        return replace(item.relabelled(labels), name=named(item.name), fingerprints=prints)

    items = study.items if study.settings.show_text else tuple(map(hidden, study.items))
    set_aside = {named(item): why for item, why in study.cleaning.set_aside.items()}
    notes = tuple(map(unquoted, study.cleaning.notes))
    clusters = {name: list(map(named, some)) for name, some in study.settings.clusters.items()}
    stated = {"examples": study.settings.examples.renamed(named), "clusters": clusters}
    settings = study.settings.model_copy(update=stated)
    cleaning = replace(study.cleaning, set_aside=set_aside, notes=notes)
    return shareable(replace(study, items=items, settings=settings, cleaning=cleaning))


def relabelled(source: Any, study: Study) -> Any:
    """A table, or nested records, with each `item` and its options as `publishable` names them.

    What the study lacks is numbered.
    """
    if study.settings.show_text:
        return source
    if isinstance(source, pd.DataFrame):
        records = relabelled(source.to_dict("records"), study)
        return pd.DataFrame(records, source.index, source.columns)
    names, options = neutral_labels(study)
    known, others = set(study.item_names), dict[str, str]()

    def other(label: str) -> str:
        return others.setdefault(label, f"(other {len(others) + 1})")

    def walk(value: Any, field: str, item: str) -> Any:
        if isinstance(value, dict):
            return {key: walk(part, key, value.get("item", item)) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [walk(part, field, item) for part in value]
        if not isinstance(value, str) or not value:
            return value
        if field == "item":
            return names.get(value, value) if value in known else other(value)
        if field in ("option", "keys", "better_than", "higher", "lower"):
            is_letter = item not in options and len(value) <= 2
            return value if is_letter else options.get(item, {}).get(value) or other(value)
        return value

    return walk(source, "", "")
