"""Keep what a few students typed, and a restricted test's wording, out of what is shared."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from analysis.study.data import Item, Study
from analysis.study.marks import is_code
from analysis.study.settings import Examples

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
        items.append(_relabelled(item, labels))
    return replace(study, items=tuple(items))


def neutral_labels(study: Study) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """What `show_text: false` puts for item names and options that are themselves wording.

    The first mapping is name -> neutral name, and the second name -> option -> neutral option.
    """
    names, options = {}, {}
    for number, item in enumerate(() if study.settings.show_text else study.items, start=1):
        if len(item.name.split()) > 2 or len(item.name.encode()) > 20 or "?" in item.name:
            names[item.name] = f"#{number}"
        every = (*item.keys, *item.distractors, *item.unchosen)
        if not all(is_code(option) and len(option) <= 2 for option in every):
            options[item.name] = {option: f"({n})" for n, option in enumerate(every, start=1)}
    return names, options


def publishable(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """The study under labels that may be published. Codes, and so all results, stay the same."""
    study = withhold_one_offs(study, known)
    names, options = neutral_labels(study)
    if not names and not options:
        return study

    def named(items: list[str]) -> list[str]:
        return [names.get(item, item) for item in items]

    stated, cleaning = study.settings.examples, study.cleaning
    examples = Examples(
        key_curves=named(stated.key_curves),
        option_curves=named(stated.option_curves),
        slopes=names.get(stated.slopes or "", stated.slopes),
    )
    clusters = {name: named(items) for name, items in study.settings.clusters.items()}
    return replace(
        study,
        items=tuple(
            replace(_relabelled(i, options.get(i.name, {})), name=names.get(i.name, i.name))
            for i in study.items
        ),
        settings=study.settings.model_copy(update={"examples": examples, "clusters": clusters}),
        cleaning=cleaning,
    )


def _relabelled(item: Item, labels: dict[str, str]) -> Item:
    def renamed(options: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(labels.get(option, option) for option in options)

    return replace(
        item,
        keys=renamed(item.keys),
        distractors=renamed(item.distractors),
        unranked=renamed(item.unranked),
        unchosen=renamed(item.unchosen),
        misconceptions=tuple((labels.get(o, o), label) for o, label in item.misconceptions),
    )
