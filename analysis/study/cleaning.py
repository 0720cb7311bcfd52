"""From answers as text to a Study: coding, dropping response sets and setting items aside."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.blanks import not_given
from analysis.study.data import BLANK_WRONG, CORRECT, MISSING, Cleaning, Item, Study
from analysis.study.labels import counted, listing, natural, tidy
from analysis.study.marks import spelling
from analysis.study.one_letter import one_letter_rows
from analysis.study.options import BLANK, NOT_AN_OPTION, OTHER_COMBINATION, SEVERAL, Reading
from analysis.study.people import identify_students, order_classes, order_groups, order_waves, role
from analysis.study.settings import MIN_ITEMS, Examples, Settings
from analysis.study.table import Column
from analysis.study.versions import check_one_key
from analysis.study.wording import with_wording

KEPT = "kept"


def clean(
    sets: ResponseSets, readings: Sequence[Reading], settings: Settings, keep_constant_items: bool
) -> Study:
    table, notes = sets.table, sets.table.notes
    waves = order_waves(sets.waves, settings, table.source) if sets.waves else None
    # Items run down these arrays, so that each one's answers lie together.
    items, codes = _code(readings, slice(None), settings)
    marked = np.array([reading.marked() for reading in readings])
    check_one_key(table, codes, settings)
    ids, students, repeats = identify_students(table, sets.waves, marked.any(axis=0), settings)
    offered = _offered(sets, marked, waves)
    rooms = role(table, settings.classroom, "classroom")
    sides = settings.group and table.column(settings.group.column, "group.column")
    if settings.blanks.drop_at or settings.blanks.score == "wrong":
        rows = marked.any(axis=0)
        parts = [order_classes(column.take(rows)) for column in (sides, rooms) if column]
        sittings = None if waves is None else waves[rows]
        offered[:, rows] &= ~not_given(~marked.T[rows], sittings, *parts).T
    rules = {"no answers": ~marked.any(axis=0), "another attempt by the same student": repeats}
    if waves is not None:
        rules["no wave"] = waves.isna()
    if limit := settings.blanks.drop_at:
        lost = (offered & (codes < 0)).sum(axis=0)
        rules[f"{limit} or more blank or unscorable answers"] = lost >= limit
    rules["no scorable answers"] = (codes < 0).all(axis=0)
    if not settings.keep_one_letter_rows:
        rules["nearly one letter throughout"] = _one_letter(sets, items, codes)
    status = Column.of(
        "", np.select(list(rules.values()), range(len(rules)), len(rules)), [*rules, KEPT]
    )
    kept = status.where(KEPT.__eq__)
    dropped = {reason: count for reason, count in status.counts.items() if reason != KEPT}
    if not kept.any():
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in dropped.items())
        raise InputError(
            f"{table.source}: no response set is left ({reasons}). Check that the file holds the "
            "answers, and check `options` and `blanks` in the study."
        )
    roster = pd.DataFrame(
        {
            "row": np.arange(1, len(table) + 1),
            "id": ids.values() if ids else None,
            "wave": waves,
            "status": status.values(),
            "number_correct": pd.arrays.IntegerArray((codes == CORRECT).sum(axis=0), ~kept),
        }
    )
    if dropped:  # an option goes with its only chooser
        items, codes = _code(readings, kept, settings)
    reasons_of = (
        {}
        if keep_constant_items
        else dict(zip(sets.answers, map(_why_unusable, codes), strict=True))
    )
    set_aside = {item: reason for item, reason in reasons_of.items() if reason}
    if settings.blanks.score == "wrong":
        codes[(codes == MISSING) & offered[:, kept]] = BLANK_WRONG
    codes = codes[[item.name not in set_aside for item in items]]
    items = [item for item in items if item.name not in set_aside]
    if not keep_constant_items:
        _require_enough_items(items, set_aside, table.source)

    groups = sides and settings.group and order_groups(sides.take(kept), settings.group, table)
    classes = rooms and order_classes(rooms.take(kept))
    waves, unscored = _kept_waves(waves, kept, students, notes), _unscored(sets, readings)
    examples = _usable_examples(settings.examples, items)
    used = {"examples": examples, "classroom": None if classes is None else rooms and rooms.header}
    return Study(
        settings=settings.model_copy(update=used),
        items=tuple(with_wording(items, {*sets.key.answers, *sets.key.left_out}, settings)),
        codes=np.ascontiguousarray(codes.T),
        students=students[kept],
        roster=roster,
        positions=np.flatnonzero(kept),
        cleaning=Cleaning(len(table), dropped, unscored, set_aside, tuple(dict.fromkeys(notes))),
        waves=waves,
        groups=groups,
        classes=classes,
    )


def _one_letter(sets: ResponseSets, items: list[Item], codes: NDArray) -> NDArray[np.bool_]:
    """Judged by the letters that each version printed."""
    found = np.zeros(len(sets.table), dtype=bool)
    for version in sets.printed:
        shown = [item.relabelled(version.letters.get(item.name, {})) for item in items]
        found[version.rows] = one_letter_rows(shown, codes[:, version.rows])
    return found if sets.printed else one_letter_rows(items, codes)


def _offered(
    sets: ResponseSets, marked: NDArray, waves: pd.Categorical | None
) -> NDArray[np.bool_]:
    """False where nobody in the set's wave marked the item: its blanks are nobody's fault."""
    names = [""] if waves is None else [*waves.categories, ""]
    codes = np.zeros(len(sets.table), dtype=np.int8) if waves is None else waves.codes
    seen = np.zeros((len(marked), len(names)), dtype=bool)
    for number, rows in enumerate(marked):
        seen[number, codes[rows]] = True
    for wave, saw in zip(names[:-1], seen.T, strict=False):
        unseen = [list(sets.answers)[n] for n in np.flatnonzero(~saw & seen.any(axis=1)).tolist()]
        if unseen and not saw.any():
            raise InputError(
                f"{sets.table.source}: the wave '{wave}' has no answer to any item. Name the "
                "items alike in every wave, or leave this wave out."
            )
        if unseen:
            sets.table.notes.append(
                f"Nobody in the wave '{wave}' answered {counted(len(unseen), 'item')} "
                f"({listing(unseen)}), so those blanks count against no one."
            )
    return np.take(seen, codes, axis=1)


def _code(
    readings: Sequence[Reading], rows: NDArray | slice, settings: Settings
) -> tuple[list[Item], NDArray[np.int8]]:
    items, codes = [], []
    clusters = {item: name for name, members in settings.clusters.items() for item in members}
    for reading in readings:
        cells = reading.column.take(rows)
        chosen = {reading.options[label] for label in cells.counts if label in reading.options}
        wrong = tuple(sorted(chosen - set(reading.keys), key=natural))
        apart = {spelling(tidy(o), reading.kind) for o in [*settings.unranked, OTHER_COMBINATION]}
        unranked = tuple(option for option in wrong if spelling(option, reading.kind) in apart)
        unchosen = tuple(sorted(set(reading.declared) - chosen - set(reading.keys), key=natural))
        items.append(
            Item(reading.item, reading.keys, wrong, unranked, unchosen, clusters.get(reading.item))
        )
        code_of = dict.fromkeys(reading.keys, CORRECT) | {o: n for n, o in enumerate(wrong, 1)}
        lookup = [code_of.get(reading.options.get(label, ""), MISSING) for label in cells.labels]
        codes.append(np.array(lookup, dtype=np.int8)[cells.codes])
    return items, np.array(codes)


def _why_unusable(codes: NDArray[np.int8]) -> str | None:
    right, wrong = (codes == CORRECT).any(), (codes > CORRECT).any()
    if right:
        return None if wrong else "everyone who answered got it right"
    return "no one got it right" if wrong else "no one answered it"


def _require_enough_items(items: Sequence[Item], set_aside: dict[str, str], source: str) -> None:
    if len(items) >= MIN_ITEMS:
        return
    by_reason = {
        reason: listing(item for item, why in set_aside.items() if why == reason)
        for reason in set_aside.values()
    }
    causes = "".join(f" Set aside because {why}: {names}." for why, names in by_reason.items())
    raise InputError(
        f"{source}: {counted(len(items), 'usable item')}, and at least three are needed.{causes} "
        "Check that the key covers the test and is written as the answers are."
    )


def _unscored(sets: ResponseSets, readings: Sequence[Reading]) -> dict[str, int]:
    rows, notes = len(sets.table), sets.table.notes
    total: Counter[str] = Counter()
    doubtful = []
    for reading in readings:
        counts = reading.column.counts
        reasons = Counter({BLANK: rows - sum(counts.values())})
        for label, reason in reading.unscorable.items():
            reasons[reason] += counts.get(label, 0)
        if 20 * (reasons[SEVERAL] + reasons[NOT_AN_OPTION]) > max(rows, 80):
            doubtful.append(reading.item)
        total += reasons
    if doubtful:
        notes.append(
            f"More than 5% of the answers to {counted(len(doubtful), 'item')} "
            f"({listing(doubtful)}) are unscorable. If some are real options, list them under "
            "options."
        )
    return {reason: total[reason] for reason in (BLANK, SEVERAL, NOT_AN_OPTION) if total[reason]}


def _kept_waves(
    waves: pd.Categorical | None, kept: NDArray[np.bool_], students: NDArray, notes: list[str]
) -> pd.Categorical | None:
    if waves is None:
        return None
    waves = waves[kept].remove_unused_categories()
    if len(waves.categories) < 2:
        return None
    if linked := int((np.bincount(students[kept]) > 1).sum()):
        notes.append(f"More than one wave was answered by {counted(linked, 'student')}.")
    else:
        notes.append(
            "No id links one wave to another, so every response set counts as a different student."
        )
    return waves


def _usable_examples(stated: Examples, items: Sequence[Item]) -> Examples:
    """An item that was set aside cannot be a worked example."""
    names = {item.name for item in items}
    return Examples(
        key_curves=[item for item in stated.key_curves if item in names],
        option_curves=[item for item in stated.option_curves if item in names],
        slopes=stated.slopes if stated.slopes in names else None,
    )
