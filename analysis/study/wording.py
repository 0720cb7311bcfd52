"""The text file: the wording of questions and options, and names for misconceptions."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from analysis.errors import InputError
from analysis.study.data import Item
from analysis.study.labels import fold, listing
from analysis.study.marks import kind_of, spelling
from analysis.study.settings import Settings
from analysis.study.shape import read_rows


def with_wording(
    items: dict[str, Item], known: Collection[str], settings: Settings
) -> dict[str, Item]:
    """`known` names every item that was read, whether or not it was set aside."""
    if settings.text is None:
        return items
    names = {fold(name): name for name in known}
    texts: dict[str, dict[str, str]] = defaultdict(dict)  # under "" is the question's own
    labels: dict[str, list] = defaultdict(list)
    written = read_rows(settings.text, settings, "text", ["item"], ["option", "text", "label"])
    for place, (name, option, text, label) in written:
        found = name if name in known else names.get(fold(name), "")
        if not (found or (name and settings.items)):
            raise InputError(
                f"{place}: the key has no item '{name}'. Give every row one of its names: "
                f"{listing(items)}."
            )
        if found and label and not option:
            raise InputError(f"{place}: a label names a wrong answer. Fill in `option`.")
        if not (item := items.get(found)):
            continue
        option = option and _option(option, item, place)
        if text and settings.show_text and texts[found].setdefault(option, text) != text:
            what = f"option '{option}'" if option else "the question"
            raise InputError(f"{place}: {what} of item '{found}' is given twice. Keep one row.")
        if option not in item.keys:
            labels[found] += [(option, part) for part in map(str.strip, label.split(";")) if part]
    return {
        name: replace(
            item,
            text=texts[name].pop("", ""),
            option_texts=tuple(texts[name].items()),
            misconceptions=tuple(dict.fromkeys(labels[name])),
        )
        for name, item in items.items()
    }


def _option(written: str, item: Item, place: str) -> str:
    """An option that nobody chose is in no list, so it need only be written like the others."""
    options = (*item.keys, *item.distractors, *item.unchosen)
    for option in (written, spelling(written, "text")):
        if option in options:
            return option
    if kind_of(written) not in map(kind_of, options):
        raise InputError(
            f"{place}: item '{item.name}' has no option '{written}'. Write it as the key is "
            f"written ({listing(item.keys)}), and put its wording under `text`."
        )
    return spelling(written)
