"""Bring an author's chapter into the project, with the files beside it that it uses."""

import re
from pathlib import Path
from urllib.parse import unquote

from analysis.errors import InputError
from analysis.report.book import Book
from analysis.report.chapter import Chapter

FOLDER = "chapters/own"
HAS_CODE = re.compile(r"(?m)^[ \t]*`{3,} *\{python\b|`\{python\}")
_INCLUDE = re.compile(r"""(?<!\{)(\{\{< *include +)["']?([^>]*?)["']? *>\}\}""")
# Only pictures are copied. A link to any other file could publish the responses.
_PICTURE = re.compile(
    r"""(?i)(\]\(|\]: +|src=["'])<?(?!\w\w+:|/figures/)"""
    r"""([^<>"'\n]*?\.(?:png|jpe?g|gif|svg|webp))>?(?=[\s)"'])"""
)
_RUN_BESIDE = """```{{python}}
#| include: false
__import__("os").chdir({!r})
```

"""


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def own_files(book: Book, chapter: Chapter, page: str, target: str) -> dict[str, str | bytes]:
    """The filled-in `page` as the file `target`, and copies of its includes and pictures.

    As in Quarto, every relative path starts from the chapter, also in a file that it includes.
    """
    folder, files = chapter.path.parent.absolute(), dict[str, str | bytes]()
    stem = f"{FOLDER}/_{Path(target).stem}"

    def picture(found: re.Match) -> str:
        path = folder / unquote(found[2])
        files[copy := f"{stem}-{len(files)}{path.suffix}"] = read(path)
        return f"{found[1]}/{copy}"

    def include(found: re.Match, within: tuple[Path, ...]) -> str:
        if (path := (folder / found[2]).resolve()) in within:
            raise InputError(f"{path} includes itself.")
        text = followed(book.page(Chapter.read(path)), (*within, path))
        files[copy := f"{stem}-{len(files)}.qmd"] = text
        return f"{found[1]}/{copy} >}}}}"

    def followed(text: str, within: tuple[Path, ...]) -> str:
        return _INCLUDE.sub(lambda found: include(found, within), _PICTURE.sub(picture, text))

    page = followed(page, ())
    runs = any(HAS_CODE.search(text) for text in [page, *files.values()] if isinstance(text, str))
    return files | {target: chapter.header + _RUN_BESIDE.format(str(folder)) * runs + page}
