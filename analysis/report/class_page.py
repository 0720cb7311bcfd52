"""The private page for each class. Its sentences are in class_page.html."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from functools import partial
from unicodedata import normalize

from analysis.core.totals import sat_whole
from analysis.display.sheet import rows_by, standalone, templates
from analysis.display.text import Names
from analysis.meaning.reasons import WORDS
from analysis.meaning.reteach import for_teachers
from analysis.results import Results

_WINDOWS_DEVICE = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")


def class_pages(results: Results) -> dict[str, str]:
    """Each class's page, by the name of its file. A study without classes is one class."""
    classes, report = results.classes, results.report.explorer
    study, refuted, actions, warning = classes.study, set(), {}, ""
    if results.shareable:
        refuted, warning = report.refuted_labels, results.revision.warning
        # A report may hide an item's name, but its fingerprint stays the same.
        actions = {item.fingerprint(): report.actions.get(item.name) for item in results.items}
    page = partial(
        templates(True).get_template("report/class_page.html").render,
        study=study,
        against=classes.against,
        items={item.name: item for item in study.items},
        names=Names(study.items),
        actions=actions,
        warning=warning,
        doubt=WORDS["doubtful_key"],
        sat_whole=sat_whole(study.codes),
    )
    by_class = rows_by("class", for_teachers(classes, refuted))
    pages = [page(name=name, rows=rows) for name, rows in by_class.items()]
    return dict(zip(file_names(by_class), standalone(pages), strict=True))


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
