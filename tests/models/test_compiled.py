import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from analysis.models.kernel.compiled import KERNEL_DIGEST, _say_compiling, compiled
from analysis.paths import source_digest


def double(number):
    return 2 * number


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "numba"))
    return tmp_path / "numba"


def refuse_writes(monkeypatch, number):
    def refuse(*_):
        raise OSError(number, "Refused")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)


def test_machine_code_is_kept_under_the_digest_and_read_from_a_read_only_folder(
    folder, monkeypatch
):
    assert compiled(double)(2) == 4
    assert list((folder / "compiled" / KERNEL_DIGEST[:16]).rglob("*.nbc"))
    refuse_writes(monkeypatch, errno.EROFS)
    again = compiled(double)
    assert again(3) == 6
    assert again.stats.cache_hits


def test_it_says_when_it_compiles_and_only_then(folder, caplog):
    for said in (True, False):
        _say_compiling.cache_clear()
        caplog.clear()
        compiled(double)(2)
        assert ("Compiling" in caplog.text) == said


def test_a_full_disk_only_costs_the_compiling(folder, monkeypatch):
    refuse_writes(monkeypatch, errno.ENOSPC)
    assert compiled(double)(2) == 4


def test_a_folder_that_cannot_be_made_is_not_swapped_for_one_without_the_digest(folder):
    folder.write_text("A file is in the way.")
    function = compiled(double)
    assert function(2) == 4
    assert function.stats.cache_path.startswith(str(folder))


@pytest.mark.parametrize("kind", ["*.nbi", "*.nbc"])
def test_a_file_that_was_cut_short_is_passed_over(folder, kind):
    compiled(double)(2)
    (path,) = folder.rglob(kind)
    path.write_bytes(path.read_bytes()[:40])
    assert compiled(double)(2) == 4


def test_the_digest_follows_the_code_and_not_its_line_ends(tmp_path):
    def digest(content):
        (tmp_path / "source.py").write_bytes(content)
        return source_digest(tmp_path / "source.py")

    assert digest(b"a = 1\nb = 2\n") == digest(b"a = 1\r\nb = 2\r\n") != digest(b"a = 1\nb = 3\n")
