"""An archive's folder. docs/publishing.md describes the format."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BaseModel, StringConstraints, ValidationError

from analysis.archive.encoding import from_files, to_files
from analysis.errors import InputError
from analysis.study.settings import Settings

INDEX = "archive.json"
# The settings that shape the results. The others say how to read the rows, and can hold the name of
# a class or a path.
SHARED: dict[str, Any] = dict.fromkeys(
    [
        "version",
        "title",
        "authors",
        "description",
        "synthetic",
        "repeats",
        "keep_one_letter_rows",
        "show_text",
        "maths",
        "privacy",
        "criterion",
        "unranked",
        "clusters",
        "model",
        "resampling",
        "thresholds",
        "examples",
        "compare_by",
        "chapters",
    ],
    True,
) | {"blanks": {"score", "drop_at", "given"}}
NamedFile = Literal["published", "calibration", "compare"]  # only that there was one is kept
TOLERANCE = 1e-4  # another processor rounds differently
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")
README = """# An archive of results

This folder holds the results of one multiple-choice test, as distractor-ranking {version} computed
them. It has no student's name, id or answers, and describes no single class.{synthetic}

- `archive.json` has the study's title, authors and settings, the programs' versions, and the
  SHA-256 digest of the cleaned answers.
- Each other JSON file is one result, and names its tables, which are the CSV files. The ranking is
  in `order-options.csv` and `order-pairs.csv`. `calibration.json` scores other classes.
- In a table, `NA` is a missing value. A leading apostrophe only marks a cell as text.

With distractor-ranking installed, this rebuilds the report:

    distractors report THIS-FOLDER --out report

Whoever holds the answers can check that they still give these results:

    distractors archive study.yml --out THIS-FOLDER --check
"""


class Lacking(InputError):
    """An archive was asked for something that it does not hold."""


FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*\.(csv|json)$")]


class Index(BaseModel):
    """The format of archive.json."""

    format: Literal["distractor-ranking archive"]
    version: Literal[1]
    versions: dict[str, str]
    data_sha256: str
    settings: dict[str, Any]
    named_files: list[NamedFile]
    results: dict[str, dict[FileName, str]]  # each result's files, with their SHA-256


def _shared(settings: Settings) -> dict[str, Any]:
    """An author's own chapter is a program, so an archive lists only ours."""
    ours = [name for name in settings.chapters if not name.endswith(".qmd")]
    return settings.model_dump(mode="json", include=SHARED) | {"chapters": ours}


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _checked(path: Path, digest: str) -> str:
    """Its text, with the line ends that it had before any checkout on Windows."""
    text = path.read_text("utf-8", errors="replace")
    if _sha(text) != digest:
        raise InputError(f"{path} has changed since it was archived. Get a fresh copy.")
    return text


@dataclass(frozen=True, eq=False)
class Archive:
    """All of a folder's text."""

    index: Index
    settings: Settings
    texts: dict[str, dict[str, str]]  # the files of each result that is there in full

    @classmethod
    def of(
        cls, results: Mapping[str, object], settings: Settings, versions: dict, digest: str
    ) -> "Archive":
        texts = {name: to_files(name, value, settings.synthetic) for name, value in results.items()}
        index = Index(
            format="distractor-ranking archive",
            version=1,
            versions=versions,
            data_sha256=digest,
            settings=_shared(settings),
            named_files=[name for name in get_args(NamedFile) if getattr(settings, name)],
            results={name: {file: _sha(own[file]) for file in own} for name, own in texts.items()},
        )
        return cls(index, settings, texts)

    def files(self) -> dict[str, str]:
        note = "\nThe answers are synthetic, and no evidence about real students."
        files = {file: text for own in self.texts.values() for file, text in own.items()}
        files[INDEX] = self.index.model_dump_json(indent=1) + "\n"
        files["README.md"] = README.format(
            version=self.index.versions["distractor-ranking"],
            synthetic=note * self.settings.synthetic,
        )
        # A fork's git leaves out CSV and JSON files, since most of them hold students' rows.
        kept = [*files, ".distractors.json", ".gitignore"]
        return files | {".gitignore": "".join(map("!/{}\n".format, kept))}

    @classmethod
    def open(cls, folder: Path) -> "Archive":
        """Read and check it all at once."""
        # A link could lead out of the folder.
        paths = {
            path.name: path for path in folder.glob("*") if path.is_file() and not path.is_symlink()
        }
        if INDEX not in paths:
            raise InputError(
                f"{folder} is a folder with no {INDEX}. Give a study file, a file of responses, or "
                "a folder from `distractors archive`."
            )
        try:
            index = Index.model_validate_json(paths[INDEX].read_bytes())
            stated = _shared(Settings.model_validate(index.settings))
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["loc"] == ("version",):
                raise InputError(
                    f"{folder}: this archive is of a later version. Upgrade distractor-ranking."
                ) from error
            place = ".".join(map(str, fault["loc"])) or "the file"
            raise InputError(f"{folder / INDEX} is damaged ({place}: {fault['msg']}).") from error
        texts = {
            name: {file: _checked(paths[file], digests[file]) for file in digests}
            for name, digests in index.results.items()
            if paths.keys() >= digests.keys()
        }
        # These stand for files that the study had. Nothing opens them.
        named = dict.fromkeys(index.named_files, "in the archive")
        return cls(index, Settings.model_validate(stated | named), texts)

    def result(self, name: str) -> Any:
        if name not in self.texts:
            raise Lacking(f"This archive lacks `{name}`, which takes the students' rows to make.")
        try:
            return from_files(name, self.texts[name])
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"The archive's {name}.json is damaged: {error!r}.") from error

    def differing(self, new: "Archive") -> list[str]:
        """What differs in another: the answers, the settings, or any result that both have."""
        same = {
            "the answers": new.index.data_sha256 == self.index.data_sha256,
            "the settings": new.index.settings == _shared(self.settings),
        }
        for name in filter(new.texts.get, self.texts):
            same[name] = _alike(self.texts[name], new.texts[name])
        return [name for name in same if not same[name]]


def _alike(*results: dict[str, str]) -> bool:
    """Whether two results' files have the same words, and the same numbers within `TOLERANCE`."""
    first, second = (_NUMBER.split("".join(files.values())) for files in results)
    ours, theirs = (np.array(parts[1::2], float) for parts in (first, second))
    return first[::2] == second[::2] and np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE)
