"""Where the package and the chapters lie, and a checksum of source files."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the chapters and the style inside the package.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent
STYLE = PROJECT / "figures/style.mplstyle"


def source_digest(*files: Path) -> str:
    """Read as text, so that a clone with Windows line ends has the same digest."""
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    return hashlib.sha256(source.encode()).hexdigest()
