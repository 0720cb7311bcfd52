"""From answers as text to a Study: coding, dropping response sets and setting items aside."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.column import Column
from analysis.study.data import BLANK_WRONG, CORRECT, MISSING, Cleaning, Item, Study
from analysis.study.labels import counted, listing, natural, tidy
from analysis.study.marks import spelling
from analysis.study.one_letter import one_letter_rows
from analysis.study.options import BLANK, NOT_AN_OPTION, SEVERAL, Reading
from analysis.study.people import identify_students, order_classes, order_groups, order_waves
from analysis.study.settings import MIN_ITEMS, Examples, Settings
from analysis.study.wording import with_wording

KEPT = "kept"


def clean(
    sets: ResponseSets,
    readings: Sequence[Reading],
    settings: Settings,
    notes: list[str],
    keep_constant_items: bool,
) -> Study:
    source = sets.table.source
    waves = order_waves(sets.waves, settings, source) if sets.waves else None
    ids, students = identify_students(sets)
    # Items run down these arrays, so that each one's answers lie together.
    scorable = np.array([sets.answers[r.item].where(r.options.__contains__) for r in readings])
    offered = _offered(sets, readings, waves, notes)
    status = _status(sets, readings, scorable, offered, waves, settings)
    kept = status.where(KEPT.__eq__)
    dropped = {reason: count for reason, count in status.counts.items() if reason != KEPT}
    if not kept.any():
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in dropped.items())
        raise InputError(
            f"{source}: no response set is left ({reasons}). Check that the file holds the "
            "answers, and check `options` and `blanks` in the study."
        )

    items, columns, set_aside = [], [], {}
    number_correct = np.zeros(len(sets), dtype=np.int64)
    for number, reading in enumerate(readings):
        item, codes = _code(reading, sets.answers[reading.item].take(kept), settings)
        number_correct[kept] += codes == CORRECT
        if not keep_constant_items and (reason := _why_unusable(codes)):
            set_aside[item.name] = reason
            continue
        if settings.blanks.score == "wrong":
            codes[(codes == MISSING) & offered[number, kept]] = BLANK_WRONG
        items.append(item)
        columns.append(codes)
    if not keep_constant_items:
        _require_enough_items(items, set_aside, source)

    roster = pd.DataFrame(
        {
            "row": np.arange(1, len(sets) + 1),
            "id": ids.values() if ids else None,
            "wave": waves,
            "status": status.values(),
            "number_correct": pd.arrays.IntegerArray(number_correct, ~kept),
        }
    )
    groups = None
    if sets.groups and settings.group:
        groups = order_groups(sets.groups.take(kept), settings.group, source, notes)
    kept_waves = _kept_waves(waves, kept, students, notes)
    unscored = _unscored(sets, readings, notes)
    classes = sets.classes and order_classes(
        sets.classes.take(kept), bool(settings.classroom), notes
    )
    used = sets.classes.header if sets.classes and classes is not None else None
    return Study(
        settings=_with_usable_examples(settings, items).model_copy(update={"classroom": used}),
        items=tuple(with_wording(items, {*sets.key.answers, *sets.key.left_out}, settings)),
        codes=np.ascontiguousarray(np.array(columns).T),
        students=students[kept],
        roster=roster,
        positions=np.flatnonzero(kept),
        cleaning=Cleaning(len(sets), dropped, unscored, set_aside, tuple(dict.fromkeys(notes))),
        waves=kept_waves,
        groups=groups,
        classes=classes,
    )


def _marked(sets: ResponseSets, reading: Reading) -> NDArray[np.bool_]:
    return sets.answers[reading.item].where(lambda label: reading.unscorable.get(label) != BLANK)


def _offered(
    sets: ResponseSets, readings: Sequence[Reading], waves: pd.Categorical | None, notes: list[str]
) -> NDArray[np.bool_]:
    """False where nobody in the set's wave marked the item: its blanks are nobody's fault."""
    names = [""] if waves is None else [*waves.categories, ""]
    codes = np.zeros(len(sets), dtype=np.int8) if waves is None else waves.codes
    seen = np.zeros((len(readings), len(names)), dtype=bool)
    for number, reading in enumerate(readings):
        seen[number, codes[_marked(sets, reading)]] = True
    for wave, saw in zip(names[:-1], seen.T, strict=False):
        unseen = [readings[n].item for n in np.flatnonzero(~saw & seen.any(axis=1)).tolist()]
        if unseen and not saw.any():
            raise InputError(
                f"{sets.table.source}: the wave '{wave}' has no answer to any item. Name the "
                "items alike in every wave, or leave this wave out."
            )
        if unseen:
            notes.append(
                f"Nobody in the wave '{wave}' answered {counted(len(unseen), 'item')} "
                f"({listing(unseen)}), so those blanks count against no one."
            )
    return np.take(seen, codes, axis=1)


def _status(
    sets: ResponseSets,
    readings: Sequence[Reading],
    scorable: NDArray[np.bool_],
    offered: NDArray[np.bool_],
    waves: pd.Categorical | None,
    settings: Settings,
) -> Column:
    marked = np.zeros(len(sets), dtype=bool)
    for reading in readings:
        marked |= _marked(sets, reading)
    rules = {"no answers": ~marked}
    if waves is not None:
        rules["no wave"] = waves.isna()
    if limit := settings.blanks.drop_at:
        lost = (offered & ~scorable).sum(axis=0)
        rules[f"{limit} or more blank or unscorable answers"] = lost >= limit
    rules["no scorable answers"] = ~scorable.any(axis=0)
    if not settings.keep_one_letter_rows:
        items, codes = zip(
            *(_code(r, sets.answers[r.item], settings) for r in readings), strict=True
        )
        rules["nearly one letter throughout"] = one_letter_rows(items, np.array(codes))
    first_broken = np.select(list(rules.values()), range(len(rules)), len(rules))
    return Column.of("status", first_broken, [*rules, KEPT])


def _code(reading: Reading, cells: Column, settings: Settings) -> tuple[Item, NDArray[np.int8]]:
    chosen = {reading.options[label] for label in cells.counts if label in reading.options}
    distractors = sorted(chosen - set(reading.keys), key=natural)
    unranked = {spelling(tidy(option), reading.kind) for option in settings.unranked}
    clusters = (name for name, members in settings.clusters.items() if reading.item in members)
    item = Item(
        name=reading.item,
        keys=reading.keys,
        distractors=tuple(distractors),
        unranked=tuple(o for o in distractors if spelling(o, reading.kind) in unranked),
        unchosen=tuple(sorted(set(reading.declared) - chosen - set(reading.keys), key=natural)),
        cluster=next(clusters, None),
    )
    code_of = dict.fromkeys(reading.keys, CORRECT) | {o: n for n, o in enumerate(distractors, 1)}
    lookup = [code_of.get(reading.options.get(label, ""), MISSING) for label in cells.labels]
    return item, np.array(lookup, dtype=np.int8)[cells.codes]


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


def _unscored(sets: ResponseSets, readings: Sequence[Reading], notes: list[str]) -> dict[str, int]:
    total: Counter[str] = Counter()
    doubtful = []
    for reading in readings:
        counts = sets.answers[reading.item].counts
        reasons = Counter({BLANK: len(sets) - sum(counts.values())})
        for label, reason in reading.unscorable.items():
            reasons[reason] += counts.get(label, 0)
        if 20 * (reasons[SEVERAL] + reasons[NOT_AN_OPTION]) > max(len(sets), 80):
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


def _with_usable_examples(settings: Settings, items: Sequence[Item]) -> Settings:
    """An item that was set aside cannot be a worked example."""
    names, stated = {item.name for item in items}, settings.examples
    examples = Examples(
        key_curves=[item for item in stated.key_curves if item in names],
        option_curves=[item for item in stated.option_curves if item in names],
        slopes=stated.slopes if stated.slopes in names else None,
    )
    return settings.model_copy(update={"examples": examples})
