import errno
import sys
from pathlib import Path

import pytest

from analysis import cache
from analysis.cache import Cache, spare_cache_for


def refuse(error):
    def refusing(*_, **__):
        raise error

    return refusing


def test_a_full_disk_stops_nothing_is_reported_once_and_leaves_no_part(
    empty_cache, monkeypatch, caplog
):
    def fill(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    results = Cache.keyed("key")
    assert [results.get(name, lambda: 7) for name in "ab"] == [7, 7]
    results.write("c", 8)
    assert caplog.text.count("full or read-only") == 1
    assert [path for path in results.folder.iterdir() if path.suffix != ".lock"] == []


def test_a_folder_that_cannot_be_made_stops_nothing(empty_cache):
    empty_cache.write_text("A file is in the way.")
    assert Cache.keyed("key").get("a", lambda: 7) == 7


def test_a_read_only_cache_is_still_read(empty_cache, monkeypatch):
    results = Cache.keyed("key")
    results.write("a", 7)
    for writing in ("touch", "write_bytes", "unlink"):
        monkeypatch.setattr(Path, writing, refuse(OSError(errno.EROFS, "Read-only file system")))
    assert [results.get(name, lambda: 8) for name in "ab"] == [7, 8]


def test_a_file_system_without_locks_still_keeps_results(empty_cache, monkeypatch):
    monkeypatch.setattr(cache.FileLock, "acquire", refuse(NotImplementedError()))
    assert [Cache.keyed("key").get("a", lambda n=n: n) for n in (7, 8)] == [7, 7]


def test_an_error_in_the_work_itself_is_not_swallowed(empty_cache):
    with pytest.raises(OSError, match="The work's own"):
        Cache.keyed("key").get("a", refuse(OSError("The work's own")))


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no XDG_CACHE_HOME")
def test_another_programs_cache_moves_only_if_it_takes_no_writes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "blocked").write_text("A file is in the way.")
    assert spare_cache_for("free", Path("spare")) == {}
    assert spare_cache_for("blocked", Path("spare")) == {"XDG_CACHE_HOME": "spare"}
