"""A chapter's file: Quarto's Markdown, perhaps with tags, and a header that says where it goes."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from analysis.errors import InputError
from analysis.paths import PROJECT

SUMMARY = "summary"
_OUR_KEYS = ["order", "needs", "default", "appendix", "audience"]
_HEADER = re.compile(r"\A---\n(.*?\n)---\n", re.DOTALL)


@dataclass(frozen=True)
class Chapter:
    path: Path
    name: str
    text: str  # with the file's own line numbers
    order: float | None = None  # its place among ours; without one it appears only where listed
    needs: str = "true"  # an expression: whether the study has anything for it to say
    default: str = "true"  # an expression: whether it appears where the study lists no chapters
    appendix: bool = False
    audience: str = ""  # whom it is for; the site's menu is grouped by this
    header: str = ""  # what the file's header says to Quarto

    @classmethod
    def read(cls, path: Path) -> "Chapter":
        try:
            text = path.read_text(encoding="utf-8-sig")
            found = _HEADER.match(text)
            header = dict(yaml.safe_load(found[1]) or {}) if found else {}
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"{path} cannot be read as a chapter in UTF-8: {error}") from error
        ours = {key: header.pop(key) for key in _OUR_KEYS if key in header}
        if found:
            title = f"# {header.pop('title')}" if "title" in header else ""
            text = title + "\n" * found[0].count("\n") + text[found.end() :]
        rest = f"---\n{yaml.safe_dump(header)}---\n\n" if header else ""
        return cls(path, SUMMARY if path.stem == "index" else path.stem, text, header=rest, **ours)


Chapters = dict[str, Chapter]  # by name


def our_chapters() -> Chapters:
    paths = [PROJECT / "index.qmd", *sorted(PROJECT.glob("chapters/[!_]*.qmd"))]
    chapters = sorted(map(Chapter.read, paths), key=lambda chapter: chapter.order or 0)
    return {chapter.name: chapter for chapter in chapters}


def named_chapter(entry: str, ours: Chapters) -> Chapter:
    """One of ours by its name, or the author's by its path."""
    if entry.endswith(".qmd"):
        return Chapter.read(Path(entry))
    if entry not in ours:
        raise InputError(
            f"There is no chapter {entry}. Ours are {', '.join(ours)}, and the name of your own "
            "file ends in .qmd."
        )
    return ours[entry]


def copy_chapter(name: str, folder: Path) -> Path:
    """Put one of our chapters in the author's folder, to be edited."""
    source, target = named_chapter(name, our_chapters()).path, folder / f"{name}.qmd"
    try:
        with target.open("xb") as copy:
            copy.write(source.read_bytes())
    except OSError as error:
        raise InputError(f"{target} was not written: {error.strerror}.") from error
    return target


def usual_names() -> list[str]:
    """Our chapters that any study has by default, where it has something for them to say."""
    return [name for name, each in our_chapters().items() if each.order and each.default == "true"]
