"""Keep what a single student typed out of anything that is shared."""

from collections.abc import Container
from dataclasses import replace

from analysis.study.data import Study

LONGEST_CODE = 3  # characters; a longer option is answer text


def withhold_one_offs(study: Study, known: Container[tuple[str, str]] = ()) -> Study:
    """Relabel answer text that was given once, since it could be anything, a name included.

    Declared options stay, and so does each `known` (item, option).
    """
    declared, items = study.settings.options, []
    for item, counts in zip(study.items, study.counts(), strict=True):
        labels = list(item.distractors)
        if not declared or (isinstance(declared, dict) and item.name not in declared):
            for code, label in enumerate(item.distractors, start=1):
                if (
                    counts[code] == 1
                    and len(label) > LONGEST_CODE
                    and (item.name, label) not in known
                ):
                    labels[code - 1] = f"(one student's answer, {code})"
        items.append(replace(item, distractors=tuple(labels)))
    return replace(study, items=tuple(items))
