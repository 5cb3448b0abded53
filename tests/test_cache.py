"A cache that is damaged, shared or out of room never changes an answer, and a confined cell cannot write to it."

import errno
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

from rlm_lit import REPL
from rlm_lit.helpers import embeddings
from rlm_lit.helpers.ontology import formats, load_ontology, loading, search_by_label
from rlm_lit.helpers.ontology.names import NameIndex
from rlm_lit.material import load_material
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


TELESCOPES = """@prefix : <urn:sky:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:T1 a :Telescope ; rdfs:label "Great refractor"@en, "Grande lunette"@fr ; :part [ a :Lens ], <urn:sky:a b> .
:night { :T1 :saw :Vega }"""


@pytest.fixture
def telescopes(monkeypatch, tmp_path):
    for module in (formats, loading):
        monkeypatch.setattr(module, "LEAST_CACHED_BYTES", 0)
    (tmp_path / "sky.trig").write_text(TELESCOPES)
    return tmp_path / "sky.trig"


def seen(path, **options):
    with warnings.catch_warnings(action="ignore"):
        ont = load_ontology(path, **options)
    material = load_material(ont)
    found = [hit.label for hit in search_by_label(ont, "refractor")]
    return material.sha256, material.shape, found, list(ont.store), list(ont.flaws), ont.prefixes


def test_a_second_load_parses_and_indexes_nothing(telescopes, monkeypatch):
    first = seen(telescopes)
    assert first[2] == ["Great refractor"] and len(first[4]) == 1
    monkeypatch.delattr(formats.Document, "_read")
    monkeypatch.delattr(NameIndex, "__init__")
    assert seen(telescopes) == first


def test_a_changed_file_language_or_import_is_not_taken_for_the_cached_one(telescopes):
    seen(telescopes)
    assert seen(telescopes, language="fr")[2] == ["Grande lunette"]
    written = telescopes.stat().st_mtime_ns
    telescopes.write_text(TELESCOPES.replace("Great", "Small"))
    os.utime(telescopes, ns=(written, written))
    assert seen(telescopes)[2] == ["Small refractor"]
    telescopes.write_text("<urn:sky> <http://www.w3.org/2002/07/owl#imports> <urn:more.ttl> .")
    for name in ("Old refractor", "New refractor"):
        telescopes.with_name("more.ttl").write_text(TELESCOPES.replace("Great refractor", name))
        assert seen(telescopes)[2] == [name]


def test_a_damaged_or_unusable_cache_changes_no_ontology(telescopes, folder, monkeypatch):
    first = seen(telescopes)
    files = list((folder / "ontologies").iterdir())
    assert len(files) == 5
    for file in files:
        file.write_bytes(file.read_bytes().replace(b"refractor", b"reflector")[:-1] + b"!")
    assert seen(telescopes) == first
    monkeypatch.setenv("RLM_LIT_CACHE", str(telescopes))
    assert seen(telescopes) == first


def test_the_cached_index_reaches_the_worker(telescopes):
    with warnings.catch_warnings(action="ignore"), REPL(telescopes) as repl:
        printed = repl.execute("'names' in vars(context), search_by_label(context, 'refractor')[0].label").stdout
    assert printed == "(True, 'Great refractor')\n"
