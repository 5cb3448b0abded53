"""What each kind of input becomes, and searching it."""

import gzip
import os
import pickle
import re
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

from rlm_lit import REPL
from rlm_lit.errors import InputError
from rlm_lit.helpers import text as text_helpers
from rlm_lit.helpers.text import chunks, search
from rlm_lit.material.load import load_material
from rlm_lit.readers.documents import join_documents

SAMPLES = Path(__file__).parent / "data/material"
TURTLE = "<http://example.org/{0}> <http://www.w3.org/2000/01/rdf-schema#label> '{0}' ."
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


class Tagged(str):
    pass


def cycle():
    items = []
    items.append(items)
    return items


VALUES = [
    ("", "text", 0),
    ("README.md", "text", 9),
    ("\ufeffa\r\n\ud800", "text", 5),
    (Tagged("text"), "text", 4),
    ([], "json", 0),
    (["a.txt", "b.txt"], "json", 2),
    ({f"key {number}": "x" * 500 for number in range(500)}, "json", 500),
    ([{"role": "user", "content": [{"type": "text", "text": "Hi"}]}], "messages", 1),
    (pd.DataFrame({f"column {number}": [1, 2] for number in range(300)}), "table", 2),
    (pd.DataFrame([[[1], {"a": 1}]], columns=["same", "same"]), "table", 1),
    (pd.DataFrame(), "table", 0),
    (pd.Series(["a", "b"]), "object", 2),
    ({1: "a", "b": date(2024, 1, 1)}, "object", 2),
    (np.arange(6).reshape(2, 3), "object", 2),
    (b"\xff", "object", 1),
    (cycle(), "object", 1),
    (threading.Lock(), "object", None),
    (None, "object", None),
]


@pytest.mark.parametrize("room", [0, 60, 450, 2500])
@pytest.mark.parametrize(("value", "kind", "length"), VALUES, ids=range(len(VALUES)))
def test_a_value_stays_what_was_given(value, kind, length, room):
    material = load_material(value, shape_chars=room)
    assert material.value is value
    assert (material.kind, material.length, material.source) == (kind, length, None)
    assert len(material.shape) <= room
    assert re.match(b"an? ", material.shape.encode()) or not room
    assert load_material(material) is material


def test_different_values_hash_differently():
    values = [value for value, _, _ in VALUES] + [pd.Series(["a", "c"]), np.arange(1, 7).reshape(2, 3), {1}, {2}]
    assert len({load_material(value).sha256 for value in values}) == len(values)


def test_hashes_agree_across_processes_and_nothing_heavy_loads():
    program = """
import sys, types
from rlm_lit.material.load import load_material
for value in [{"a", "b", "c", "d"}, types.SimpleNamespace(tags={"x", "y", "z"}), dict.fromkeys({"p", "q", "r"})]:
    print(load_material(value).sha256)
assert not {"pandas", "numpy", "rdflib", "pyoxigraph"} & set(sys.modules)
"""
    run = [sys.executable, "-c", program]
    assert len({subprocess.check_output(run, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_the_source_is_the_path_as_given(monkeypatch):
    monkeypatch.chdir(SAMPLES)
    assert load_material(Path("manual.pdf")).source == "manual.pdf"


def test_several_tables_make_a_dict():
    tables = load_material((SAMPLES / "cargo.csv", SAMPLES / "fleet.xlsx")).value
    assert list(tables) == ["cargo.csv", "fleet.xlsx, Cargo", "fleet.xlsx, Ships"]


def test_rdf_files_make_one_ontology(tmp_path):
    (tmp_path / "a.ttl").write_text(TURTLE.format("Heron"))
    (tmp_path / "b.TTL.gz").write_bytes(gzip.compress(TURTLE.format("Petrel").encode()))
    both = load_material(sorted(tmp_path.iterdir()))
    assert (both.kind, both.length) == ("ontology", 2)
    assert load_material(tmp_path).sha256 == load_material(both.value).sha256 == both.sha256
    assert str(tmp_path) not in both.shape


def test_a_graph_stays_a_graph():
    graph = rdflib.Graph().parse(data=TURTLE.format("Heron"))
    material = load_material(graph)
    assert material.value is graph and (material.kind, material.length) == ("ontology", 1)


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["from a pipe"], daemon=True).start()
    assert load_material(pipe).value == "from a pipe"


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        ("C++", "c and C++", ["C++"]),
        ("[error]", "rare [ERROR] here", ["[ERROR]"]),
        ("f(x", "f(x)", ["f(x"]),
        ("a.b", "a-b", ["a-b"]),
        ("[0-9]+", "42 matches [0-9]+", ["42", "0", "9"]),
        (r"C:\Users", r"in c:\users", [r"c:\users"]),
        (r"magic number is (\d+)", "Magic\nnumber is 7", ["Magic\nnumber is 7"]),
        ("^b$", "a\nb\nab", ["b"]),
        ("x*", "abc", []),
        (" 404 ", "4040 404 x404 ", [" 404 "]),
        ("one, two (three)", "one,\n  two\n(three)", ["one,\n  two\n(three)"]),
        (404, "a 404", ["404"]),
        (re.compile("A"), "aA", ["A"]),
    ],
)
def test_patterns_are_read_as_they_were_meant(pattern, text, matches):
    assert [hit.match for hit in search(pattern, context=text)] == matches


@seeded
@given(st.text("ab \n.*[](\\İ", max_size=60), st.text("ab .*[](\\", min_size=1, max_size=5), st.integers(0, 30))
def test_hits_point_at_their_text(before, pattern, reach):
    text = before + pattern
    hits = search(pattern, reach, context=text)
    assert hits
    for hit in hits:
        assert text[hit.start : hit.end] == hit.match and hit.match in hit.text and hit.text in text
        assert hit.line == text.count("\n", 0, hit.start) + 1
        assert "\n" not in str(hit)


def test_careless_code_works():
    text = "filler\nThe code is 4711.\nfiller"
    for hits in (search(r"code is (\d+)", context=text), search(text, r"code is (\d+)", context=text)):
        hit = pickle.loads(pickle.dumps(hits))[0]
        assert hit.group(1) == re.findall(r"\d+", hit)[0] == "4711"
        assert hit["line_text"] == "The code is 4711."
        assert f"{hit}".startswith("line 2: ") and type(hit.text) is str
    assert len(search("other", "some other text", context=text)) == 1


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("carries", "carry"),
        ("biting", "bite"),
        ("running", "runs"),
        ("navigation", "navigated"),
        ("Schiff", "Schiffen"),
    ],
)
def test_a_missing_phrase_leads_to_another_form_of_its_word(asked, written):
    context = f"A carriage, bitter runners and a navy.\nThen {written} here."
    assert [hit.match for hit in search(f"{asked} elsewhere", context=context).near] == [written]


def test_words_are_stemmed_in_the_worker():
    with REPL("Two ferries left.") as repl:
        assert repl.execute('print(search("ferry departures").near[0].match)').stdout.strip() == "ferries"


def test_log_entries_print_apart():
    log = "".join(f"2024-05-01 10:00:{second:02} {'ERROR' if second == 7 else 'INFO'} disk\n" for second in range(20))
    assert repr(search("error", context=log)) == "1 match:\nline 8: 2024-05-01 10:00:07 ERROR disk"


def test_too_many_hits_still_give_the_count(monkeypatch):
    monkeypatch.setattr(text_helpers, "MAX_HITS", 10)
    with pytest.raises(InputError, match="25 matches"):
        search("a", context="a" * 25)


@seeded
@given(st.lists(st.text("ab. \n", max_size=200), min_size=1, max_size=4), st.integers(1, 80))
def test_chunks_fit_and_lose_nothing(texts, size):
    documents = join_documents((str(number), None, text) for number, text in enumerate(texts))
    for context in ("".join(texts), documents):
        pieces = chunks(context=context, prompt_chars=size)
        assert all(len(piece) <= size for piece in pieces)
        assert re.findall("[ab.]", "".join(pieces)) == re.findall("[ab.]", context)


def test_chunks_keep_records_whole():
    pieces = chunks(40, context=[{"id": number} for number in range(20)], prompt_chars=10_000)
    assert len(pieces) > 1 and all(piece[0] + piece[-1] == "{}" for piece in pieces)
