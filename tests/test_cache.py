"A cache that is damaged, shared or out of room never changes an answer, and a confined cell cannot write to it."

import errno
import os
import subprocess
import sys

import numpy as np
import pytest

from rlm_lit import REPL
from rlm_lit.helpers import embeddings
from rlm_lit.utils.cache import FileCache, cache_folder

FILES = FileCache("files", max_bytes=250)


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("RLM_LIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def add(key, size=100):
    with FILES.adding(key) as path:
        path.write_text(key * size)


def test_the_file_used_longest_ago_makes_room():
    for age, key in enumerate("ab"):
        add(key)
        os.utime(FILES.find(key), (age, age))
    FILES.find("a")
    add("c")
    add("d", size=251)
    assert [key for key in "abcd" if FILES.find(key)] == ["a", "c"]
    assert len(list(FILES.folder.iterdir())) == 2


@pytest.mark.parametrize("content", ["", "a" * 99, "a" * 99 + "b"])
def test_a_damaged_file_is_removed(content):
    add("a")
    FILES.find("a").write_text(content)
    assert FILES.find("a") is None and not any(FILES.folder.iterdir())


def test_a_failed_write_leaves_nothing():
    with FILES.adding("a") as path:
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(KeyboardInterrupt), FILES.adding("a") as path:
        path.write_text("half")
        raise KeyboardInterrupt
    assert not any(FILES.folder.iterdir())


def test_a_folder_that_cannot_be_made_keeps_nothing(folder):
    folder.write_text("a file is in the way")
    add("a")
    assert FILES.find("a") is None


def test_two_processes_share_a_cache():
    program = """from contextlib import suppress
from rlm_lit.utils.cache import FileCache
files = FileCache("files", max_bytes=250)
for key in "abc" * 100:
    with files.adding(key) as path:
        path.write_text(key * 100)
    with suppress(FileNotFoundError):
        assert not (path := files.find(key)) or path.read_text() == key * 100"""
    processes = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert 0 < sum(path.stat().st_size for path in FILES.folder.iterdir()) <= 250


@pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
def test_a_confined_cell_cannot_write_to_the_cache():
    add("a")
    with REPL("text", sandbox="require", allow_read=cache_folder()) as repl:
        for path in (FILES.find("a"), FILES.folder / "new"):
            assert "Permission" in repl.execute(f"open({str(path)!r}, 'w')").stderr
    assert FILES.find("a").read_text() == "a" * 100


class CountingModel:
    "Stands in for the embedding model."

    calls = 0

    def embed(self, text):
        self.calls += 1
        yield np.full(384, len(text))


def test_a_damaged_vector_is_embedded_again(folder):
    model = CountingModel()
    fresh = embeddings._vectors(model, ["tide"])
    assert embeddings._vectors(model, ["tide"]) == fresh and model.calls == 1
    database = folder / "embeddings" / "cache.db"
    database.write_bytes(database.read_bytes().replace(fresh["tide"][:400], bytes(400), 1))
    assert embeddings._vectors(model, ["tide"]) == fresh and model.calls == 2
    database.write_bytes(b"damaged" * 1000)
    assert embeddings._vectors(model, ["tide"]) == fresh
