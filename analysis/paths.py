"""Where the package and the chapters lie, and how files are listed and told apart."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the chapters and the style inside the package.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent
STYLE = PROJECT / "figures/style.mplstyle"

Content = str | bytes | Path  # a file's, or else the file to copy
Contents = dict[str, Content]  # by name
Files = Mapping[str, Content]


def files_under(folder: Path) -> dict[str, Path]:
    """Each file at any depth, by its relative name. A link to a folder is listed, not entered."""
    return {
        path.relative_to(folder).as_posix(): path
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }


def as_bytes(content: Content) -> bytes:
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


def source_digest(*files: Path) -> str:
    """Read as text, so that a clone with Windows line ends has the same digest."""
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    return hashlib.sha256(source.encode()).hexdigest()


@cache
def package_digest() -> str:
    """Of all that a figure or a cell's output can depend on, beside the study."""
    return source_digest(STYLE, *sorted(PACKAGE.rglob("*.py")))[:16]
