"""With `show_text: false`, give a calibration or a published table the study's neutral labels."""

from typing import Any

from analysis.study.data import Study
from analysis.study.privacy import neutral_labels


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
