"""The private page for each class. Its sentences are in class_page.html."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from functools import partial
from unicodedata import normalize

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.core.inference import ALPHA, Z
from analysis.core.strata import label_numbers
from analysis.display.mathml import with_mathml
from analysis.meaning.class_excess import beyond_two_largest
from analysis.meaning.classes import COMPARED, compare_classes
from analysis.meaning.reasons import wave_name
from analysis.models.calibration import Calibration
from analysis.plots.labels import marked_maths
from analysis.quality.screening import doubtful_keys
from analysis.study.data import Study

FEWEST_TO_RETEACH, MOST_TO_RETEACH = 3, 5
FEWEST_FOLLOWED = 1 / 3  # of a class
_WINDOWS_DEVICE = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")


def class_pages(study: Study, calibration: Calibration | None = None) -> dict[str, str]:
    """Each class's page, by the name of its file. A study without classes is one class."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "wave": wave_name,
        "wording": partial(marked_maths, maths=study.settings.maths),
    }
    environment.tests["known"] = pd.notna
    template, pages = environment.get_template("class_page.html"), {}
    items, doubted = {item.name: item for item in study.items}, set(doubtful_keys(study)["item"])
    left = _leavers(study)
    result = compare_classes(study.select(~left), calibration)
    with_others = [result.answers, result.scores] * (result.against != "calibration")
    for table in result.gains, *with_others:
        _hide_narrow_comparisons(table, study.settings.privacy.min_group)
    for name, answers in result.answers.groupby("class"):
        scores, gains = (table[table["class"] == name] for table in (result.scores, result.gains))
        first, last = scores["wave"].iloc[[0, -1]]
        now = _now_and_before(answers, first, last)
        pages[name] = template.render(
            settings=study.settings,
            items=items,
            doubted=doubted,
            against=result.against,
            name=name,
            first=first,
            last=last,
            now=now,
            reteach=_to_reteach(now[~now["item"].isin(doubted)]),
            scores=scores,
            gains=gains.set_index("cluster"),
            left=np.sum(left & (study.classes == name) if name else left),
        )
    texts = with_mathml(pages.values())
    return dict(zip(file_names(pages), texts, strict=True))


def _leavers(study: Study) -> np.ndarray:
    """The earlier sets of students who missed the last wave, who would pass for progress.

    In a class where few can be followed by their id, nobody is known to have left.
    """
    waves, rooms = (label_numbers(labels, len(study)) for labels in (study.waves, study.classes))
    stayed = pd.Series(np.isin(study.students, study.students[waves == waves.max()]))
    followed = stayed.astype(float).where(waves < waves.max()).groupby(rooms).transform("mean")
    return (~stayed & (followed >= FEWEST_FOLLOWED)).to_numpy()


def _hide_narrow_comparisons(table: pd.DataFrame, floor: int) -> None:
    """Blank each figure in which "the other classes" are in effect one class, or a few students."""
    same = list(table.columns.intersection(["wave", "cluster", "item", "option"]))
    narrow = table.groupby(same)["students"].transform(beyond_two_largest) < floor
    table.loc[narrow, table.columns.intersection([*COMPARED, "expected", "p"])] = np.nan


def _now_and_before(answers: pd.DataFrame, first: str, last: str) -> pd.DataFrame:
    """The last wave's answers, with the item's percentage `right` and the first wave's figures.

    An excess was `brought` if it was there at first, and has `grown` if it rose beyond chance.
    """
    answers = answers.assign(
        stands_out=answers["stands_out"] & answers["p"].notna(),
        excess=answers["percent"] - answers["expected"],
        variance=answers["percent"] * (100 - answers["percent"]) / answers["students"],
    )
    before, now = (answers[answers["wave"] == wave] for wave in (first, last))
    now = now.merge(before, "left", ["item", "option"], suffixes=("", "_before"))
    return now.assign(
        right=now["percent"].where(now["correct"]).groupby(now["item"]).transform("max"),
        brought=now["p_before"] < ALPHA,
        grown=now.eval("excess - excess_before")
        > Z * now.eval("variance + variance_before") ** 0.5,
    )


def _to_reteach(now: pd.DataFrame) -> list:
    """What stands out, the surest first, and then the commonest wrong answers of the hardest items.

    No item comes twice.
    """
    wrong = now[~now["correct"] & (now["percent"] > 0)]
    wrong = wrong.assign(p=wrong["p"].where(wrong["stands_out"]))
    wrong = wrong.sort_values(["p", "right", "percent"], ascending=[True, True, False])
    wrong = wrong.drop_duplicates("item")
    pressing = (wrong["stands_out"] | (wrong["right"] < 50)).sum()
    return list(wrong.head(np.clip(pressing, FEWEST_TO_RETEACH, MOST_TO_RETEACH)).itertuples())


def file_names(names: Collection[str]) -> list[str]:
    """Each class's own name where every file system can hold it and tell it from the others.

    Any other is cut down to its letters and digits, and gets a digest of the whole name.
    """
    stems = [
        re.sub(r"[^\w -]+", "-", normalize("NFKC", name))[:50].strip(" -") or "class"
        for name in names
    ]
    times = Counter(stem.upper().casefold() for stem in stems)
    return [
        f"{stem}.html"
        if name in (stem, "")
        and times[stem.upper().casefold()] == 1
        and not _WINDOWS_DEVICE.fullmatch(stem)
        else f"{stem}~{hashlib.sha256(name.encode()).hexdigest()[:10]}.html"
        for name, stem in zip(names, stems, strict=True)
    ]
