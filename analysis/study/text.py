"""Files to bytes, and bytes to text."""

from pathlib import Path

from charset_normalizer import from_bytes

from analysis.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # the strictest first


def read_bytes(path: Path, size: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this file ({error.strerror}). Check its name and folder."
        ) from None


def read_text(path: Path) -> str:
    # Tables are mostly punctuation, which the default threshold takes for a wrong encoding.
    matches = from_bytes(
        read_bytes(path), cp_isolation=ENCODINGS, threshold=10.0, preemptive_behaviour=False
    )
    # Its ranking is made for prose, and puts Windows-1252 above UTF-8 for cells such as `Δv`.
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path}: this is not a text file. Save it as CSV (UTF-8) or as .xlsx.")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty. Check that it was saved or exported whole.")
    return text
