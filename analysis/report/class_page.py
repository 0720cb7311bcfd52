"""The private page for each class. Its sentences are in class_page.html."""

import hashlib
import re
import subprocess
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.core.inference import ALPHA, Z
from analysis.core.strata import label_numbers
from analysis.meaning.class_excess import beyond_two_largest
from analysis.meaning.classes import COMPARED, compare_classes
from analysis.meaning.prevalence import ideas
from analysis.meaning.reasons import wave_name
from analysis.models.calibration import Calibration, Module
from analysis.plots.labels import marked_maths
from analysis.quality.screening import doubtful_keys
from analysis.study.data import Study

FEWEST_TO_RETEACH, MOST_TO_RETEACH = 3, 5
SUBJECT = ["item", "option", "label"]
_MATHS = re.compile("\ufdd3(.*?)\ufdd4")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def class_pages(
    study: Study, calibration: Calibration | None = None, modules: Sequence[Module] = ()
) -> dict[str, str]:
    """Each class's page, by the name of its file. A study without classes is one class.

    Where "the other classes" would in effect be one class, or a few students, each class is
    described alone, against the calibration if there is one.
    """
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "wave": wave_name,
        "wording": marked_maths if study.settings.maths else str,
    }
    environment.tests["known"] = pd.notna
    shared = {
        "settings": study.settings,
        "calibration": calibration,
        "items": {item.name: item for item in study.items},
        "members": {idea.label: idea.options for idea in ideas(study, modules)},
        "doubted": set(doubtful_keys(study)["item"]),
    }
    template, floor = environment.get_template("class_page.html"), study.settings.privacy.min_group
    rooms, pages = label_numbers(study.classes, len(study)), {}
    left = _leavers(study, rooms)
    if beyond_two_largest(pd.Series(study.students).groupby(rooms).nunique()) >= floor:
        parts = [~left]
    else:
        parts = [~left & (rooms == room) for room in np.unique(rooms)]
    for part in parts:
        result = compare_classes(study.select(part), calibration, modules=modules)
        tables = result.answers, result.scores, result.gains
        if result.against == "classes":
            for table in tables:
                _hide_narrow_comparisons(table, floor)
        for name, answers in result.answers.groupby("class"):
            scores, gains = (table[table["class"] == name] for table in tables[1:])
            first, last = scores["wave"].iloc[[0, -1]]
            now = _now_and_before(answers, first, last)
            pages[name] = template.render(
                shared,
                name=name,
                against=result.against,
                first=first,
                last=last,
                now=now,
                reteach=_to_reteach(now[~now["item"].isin(shared["doubted"])]),
                scores=scores,
                gains=gains.set_index("cluster"),
                left=(study.classes[left] == name).sum() if name else left.sum(),
            )
    texts = _with_mathml(pages.values()) if study.settings.maths else pages.values()
    return dict(zip(file_names(pages), texts, strict=True))


def _leavers(study: Study, rooms: np.ndarray) -> np.ndarray:
    """The earlier sets of students who missed the last wave, who would pass for progress.

    In a class where most cannot be followed by their id, nobody is known to have left.
    """
    waves = label_numbers(study.waves, len(study))
    stayed = np.isin(study.students, study.students[waves == waves.max()])
    followed = pd.Series(stayed).where(waves < waves.max()).astype(float)
    return ~stayed & (followed.groupby(rooms).transform("mean") >= 1 / 3).to_numpy()


def _hide_narrow_comparisons(table: pd.DataFrame, floor: int) -> None:
    """Some item or wave may have been given to too few classes, though the study has many."""
    same = list(table.columns.intersection(["wave", "cluster", *SUBJECT]))
    narrow = table.groupby(same)["students"].transform(beyond_two_largest) < floor
    table.loc[narrow, table.columns.intersection([*COMPARED, "expected", "p"])] = np.nan


def _now_and_before(answers: pd.DataFrame, first: str, last: str) -> pd.DataFrame:
    """The last wave's answers, each with its item's percentage `right` and the first wave's figures.

    An excess was `brought` if it was there at first, and has `grown` if it rose beyond chance.
    """
    answers = answers.assign(
        stands_out=answers["stands_out"] & answers["p"].notna(),
        excess=answers["percent"] - answers["expected"],
        variance=answers["percent"] * (100 - answers["percent"]) / answers["students"],
    )
    before, now = (answers[answers["wave"] == wave] for wave in (first, last))
    now = now.merge(before, "left", SUBJECT, suffixes=("", "_before"))
    return now.assign(
        right=now["percent"].where(now["correct"]).groupby(now["item"]).transform("max"),
        brought=now["p_before"] < ALPHA,
        grown=now.eval("excess - excess_before")
        > Z * now.eval("variance + variance_before") ** 0.5,
    )


def _to_reteach(now: pd.DataFrame) -> list:
    """What stands out, the surest first, and then the commonest wrong answers of the hardest items.

    No item or misconception comes twice.
    """
    wrong = now[~now["correct"] & (now["percent"] > 0) & (now["stands_out"] | (now["item"] != ""))]
    wrong = wrong.assign(p=wrong["p"].where(wrong["stands_out"]))
    wrong = wrong.sort_values(["p", "right", "percent"], ascending=[True, True, False])
    for column in "item", "label":
        wrong = wrong[~wrong[column].duplicated() | (wrong[column] == "")]
    pressing = (wrong["stands_out"] | (wrong["right"] < 50)).sum()
    return list(wrong.head(np.clip(pressing, FEWEST_TO_RETEACH, MOST_TO_RETEACH)).itertuples())


def _with_mathml(pages: Collection[str]) -> list[str]:
    """Set the marked TeX, which is already escaped as HTML, with one call of Quarto's Pandoc."""
    formulas = list({tex for page in pages for tex in _MATHS.findall(page)})
    command = ["quarto", "pandoc", "--from=html+tex_math_dollars", "--mathml", "--wrap=none"]
    source = "".join(f"<p>${tex}$</p>" for tex in formulas)
    html = subprocess.check_output(command, input=source, encoding="utf-8")
    mathml = dict(zip(formulas, re.findall("<p>(.*?)</p>", html, re.DOTALL), strict=True))
    return [_MATHS.sub(lambda found: mathml[found[1]], page) for page in pages]


def file_names(names: Collection[str]) -> list[str]:
    """Each class's own name where every file system can hold it and tell it from the others.

    Any other is cut down to its letters and digits, and gets a digest of the whole name.
    """
    stems = [
        re.sub(r"[^\w -]+", "-", unicodedata.normalize("NFKC", name))[:50].strip(" -")
        for name in names
    ]
    folded = [(stem or "class").upper().casefold() for stem in stems]
    times = Counter(folded)
    return [
        f"{stem or 'class'}.html"
        if stem == name and times[key] == 1 and not _WINDOWS_DEVICE.fullmatch(key)
        else f"{stem or 'class'}~{hashlib.sha256(name.encode()).hexdigest()[:10]}.html"
        for name, stem, key in zip(names, stems, folded, strict=True)
    ]
