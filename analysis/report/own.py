"""Bring an author's chapter into the project, with the files beside it that it uses."""

import re
from pathlib import Path
from urllib.parse import unquote

from analysis.errors import InputError
from analysis.paths import Content, Contents
from analysis.report.book import Book
from analysis.report.chapter import Chapter

FOLDER = "chapters/own"
HAS_CODE = re.compile(r"(?m)^[ \t]*`{3,} *\{python\b|`\{python\}")
_INCLUDE = re.compile(r"""(?<!\{)\{\{< *include +["']?([^>]*?)["']? *>\}\}""")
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


def own_files(book: Book, chapter: Chapter, page: str, target: str) -> Contents:
    """The filled-in `page` as the file `target`, and copies of its includes and pictures.

    As in Quarto, every relative path starts from the chapter, also in a file that it includes.
    """
    folder = chapter.path.parent.absolute()
    files: Contents = {}
    texts = []

    def copied(content: Content, suffix: str) -> str:
        name = f"{FOLDER}/_{Path(target).stem}-{len(files)}{suffix}"
        files[name] = content
        return name

    def picture(found: re.Match) -> str:
        path = folder / unquote(found[2])
        return f"{found[1]}/{copied(read(path), path.suffix)}"

    def followed(text: str, *within: Path) -> str:
        def include(found: re.Match) -> str:
            if (path := (folder / found[1]).resolve()) in within:
                raise InputError(f"{path} includes itself.")
            included = followed(book.page(Chapter.read(path)), *within, path)
            return f"{{{{< include /{copied(included, '.qmd')} >}}}}"

        texts.append(text)
        return _INCLUDE.sub(include, _PICTURE.sub(picture, text))

    page = followed(page)
    if any(map(HAS_CODE.search, texts)):
        page = _RUN_BESIDE.format(str(folder)) + page
    return files | {target: chapter.header + page}
