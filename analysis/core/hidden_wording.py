"""Keep what a few students typed, and a restricted test's wording, out of what is shared."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.study.data import Study
from analysis.study.labels import listing
from analysis.study.marks import is_code

FEWEST_TO_QUOTE = 5  # different students


def withhold_one_offs(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """Relabel answer text that fewer than five students gave, since it could be a name.

    Letters, small numbers and declared options stay, and so does each `known` (item, option).
    """
    declared, items = study.settings.options, []
    for item, cells in zip(study.items, study.codes.T, strict=True):
        stated = item.name in declared if isinstance(declared, dict) else bool(declared)
        listed = dict(item.option_texts + item.misconceptions)
        labels = {
            option: f"(rare answer {code})"
            for code, option in enumerate(item.distractors, start=1)
            if not (stated or is_code(option) or option in listed or (item.name, option) in known)
            and len(np.unique(study.students[cells == code])) < FEWEST_TO_QUOTE
        }
        items.append(item.relabelled(labels))
    return replace(study, items=tuple(items))


def neutral_labels(study: Study) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """What `show_text: false` puts for item names and options that are themselves wording.

    The first mapping is name -> neutral name, and the second name -> option -> neutral option.
    """
    if study.settings.show_text:
        return {}, {}
    names = {
        name: f"#{number}"
        for number, name in enumerate([*study.item_names, *study.cleaning.set_aside], start=1)
        if len(name.split()) > 2 or len(name.encode()) > 20 or "?" in name
    }
    options = {}
    for item in study.items:
        every = (*item.keys, *item.distractors, *item.unchosen)
        if not all(is_code(option) and (len(option) <= 2 or option.isupper()) for option in every):
            options[item.name] = {option: f"({n})" for n, option in enumerate(every, start=1)}
    return names, options


def publishable(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """The study under labels that may be published. Codes, and so all results, stay the same."""
    study = withhold_one_offs(study, known)
    names, options = neutral_labels(study)
    if not names and not options:
        return study

    def named(item: str) -> str:
        return names.get(item, item)

    def unquoted(note: str) -> str:
        for name, neutral in names.items():
            note = note.replace(listing([name]), neutral)
        return note

    items = [
        replace(i.relabelled(options.get(i.name, {})), name=named(i.name)) for i in study.items
    ]
    set_aside = {named(item): why for item, why in study.cleaning.set_aside.items()}
    notes = tuple(map(unquoted, study.cleaning.notes))
    clusters = {name: list(map(named, some)) for name, some in study.settings.clusters.items()}
    stated = {"examples": study.settings.examples.renamed(named), "clusters": clusters}
    return replace(
        study,
        items=tuple(items),
        settings=study.settings.model_copy(update=stated),
        cleaning=replace(study.cleaning, set_aside=set_aside, notes=notes),
    )


def relabelled(source: Any, study: Study) -> Any:
    """Nested records with each `item` and its options renamed. What the study lacks is numbered."""
    if study.settings.show_text:
        return source
    names, options = neutral_labels(study)
    known, others = set(study.item_names), dict[str, str]()

    def other(label: str) -> str:
        return others.setdefault(label, f"(other {len(others) + 1})")

    def walk(value: Any, field: str, item: str) -> Any:
        if isinstance(value, dict):
            return {key: walk(part, key, value.get("item", item)) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [walk(part, field, item) for part in value]
        if field == "item":
            return names.get(value, value) if value in known else other(value)
        if field in ("option", "keys", "better_than"):
            is_letter = item not in options and len(value) <= 2
            return value if is_letter else options.get(item, {}).get(value) or other(value)
        return value

    return walk(source, "", "")
