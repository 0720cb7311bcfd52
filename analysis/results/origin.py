"""Where a study's responses are, and how the owner's machine remembers that for a manuscript.

A manuscript's folder holds no path, so that it can be sent. It holds a random token instead, and
only the owner's machine knows which study that stands for.
"""

import json
import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from platformdirs import user_state_path

import analysis
from analysis.errors import InputError
from analysis.study import Study, load_study, read_settings

PATHS = "source", "key", "calibration", "text"  # among the arguments of `open_study`


def open_study(
    source: str | os.PathLike, key: Any = None, missing: Sequence[str] = (), **given: Any
) -> Study:
    """`load_study`, as every command and `Results` use it. A study that names a calibration may
    take its key from there, and keeps the items that everyone or no one got right.
    """
    settings = read_settings(source, **given)
    if settings.calibration and not (key or settings.key or settings.columns.key):
        key = analysis.Calibration.load(settings.calibration).key()
    keep = bool(settings.calibration)
    return load_study(source, key, keep_constant_items=keep, missing=missing, **given)


def study_at_hand() -> Path:
    """The study file or archive that `STUDY` names, or else the nearest study from here upwards."""
    if named := os.environ.get("STUDY"):
        return Path(named)
    for folder in (Path.cwd(), *Path.cwd().parents):
        project = folder / "_quarto.yml"
        if project.is_file() and (named := yaml.safe_load(project.read_bytes()).get("study")):
            return folder / named
        if (folder / "study.yml").is_file():
            return folder / "study.yml"
    raise InputError('There is no study.yml here or above. Name one: `Results("path/study.yml")`.')


def remember(archive: Path, arguments: dict[str, Any]) -> str:
    """Note the `arguments` of `open_study` that an archive follows. Returns the token."""
    token = secrets.token_hex(8)
    note = {"archive": archive, "arguments": arguments}
    _note(token).parent.mkdir(parents=True, exist_ok=True)
    _note(token).write_text(json.dumps(note, default=os.path.abspath), encoding="utf-8")
    return token


def followed_study(archive: Path, token: str) -> Study | None:
    """The study as it is now, if this is its owner's machine."""
    if not (token.isalnum() and _note(token).is_file()):
        return None
    note = json.loads(_note(token).read_bytes())
    arguments, first = note["arguments"], Path(note["archive"])
    if elsewhere := first.resolve() != archive.resolve():
        # The folder may have been moved or copied together with its study.
        beside = {
            name: (archive / os.path.relpath(arguments[name], first)).resolve()
            for name in PATHS
            if arguments.get(name)
        }
        arguments |= beside if beside["source"].exists() else {}
    try:
        return open_study(**arguments)
    except (InputError, OSError) as error:
        if elsewhere and (first.exists() or not Path(arguments["source"]).exists()):
            return None  # a copy, made to stand alone
        raise InputError(
            f"This manuscript follows {arguments['source']}, which no longer opens: "
            f"{error}\nMend that, or correct the path in {_note(token)}. To keep the results as "
            "they are, delete that last file."
        ) from error


def _note(token: str) -> Path:
    return user_state_path("distractor-ranking") / "manuscripts" / f"{token}.json"
