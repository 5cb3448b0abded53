"""Looking up quotes in each kind of material."""

from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlm_lit.material.citations import cite
from rlm_lit.material.load import load_material

SAMPLES = Path(__file__).parent / "data/material"
words = st.lists(st.tuples(st.text("abé.(", min_size=1, max_size=4), st.text(" \n\t\xa0", min_size=1)), min_size=1)


@settings(derandomize=True, database=None, deadline=None)
@given(words, st.data())
def test_any_passage_is_found_however_the_text_is_cut_and_spaced(pairs, data):
    text = "".join(word + space for word, space in pairs)
    first = data.draw(st.integers(0, len(pairs) - 1))
    quote = " ".join(word for word, _ in pairs[first : first + 4])
    with patch("rlm_lit.readers.plain_text.PIECE", data.draw(st.integers(1, 20))):
        citation = cite(load_material(text), quote)
    assert "".join(text[citation.start : citation.end].split()) == "".join(quote.split())
    assert citation.line == text.count("\n", 0, citation.start) + 1


@pytest.mark.parametrize("quote", ["", " \n", "the heron", "Heron .* salt", "Heron salt", "TheHeron"])
def test_only_white_space_may_differ(quote):
    assert cite(load_material("The Heron carried salt."), quote) is None


def test_offsets_index_the_context_and_not_the_bytes(tmp_path):
    (tmp_path / "log.txt").write_bytes("Zoë\r\nsailed at\r\ndawn".encode("utf-16"))
    material = load_material(tmp_path / "log.txt")
    citation = cite(material, "at dawn")
    assert material.value.read()[citation.start : citation.end] == "at\ndawn"
    assert (citation.file, citation.line) == (material.source, 2)


def test_a_folder_gives_file_and_line(tmp_path):
    (tmp_path / "a.py").write_text("import sys\n")
    (tmp_path / "b.py").write_text("\nPORT = 8080\n")
    material = load_material(tmp_path)
    citation = cite(material, "PORT=8080")
    assert (citation.file, citation.line, material.value[citation.start : citation.end]) == ("b.py", 2, "PORT = 8080")
    assert cite(material, "=== a.py ===") is None


def test_a_pdf_gives_the_page():
    citation = cite(load_material(SAMPLES / "manual.pdf"), "check the diaphragm before")
    assert (citation.page, citation.line) == (3, None)


@dataclass
class Ship:
    log: list


@pytest.mark.parametrize(
    ("value", "there", "not_there"),
    [
        ({"notes": [{"text": 'She said "aye",\nthen left'}]}, 'said "aye", then', "notes"),
        ([{"id": 7, "late": True}], '"id": 7', '"id": 8'),
        ([{"role": "user", "content": "one"}, {"role": "user", "content": "two"}], "two", "one two"),
        (SAMPLES / "cargo.xlsx", "2024-03-14", "2024-03-15"),
        (SAMPLES / "fleet.xlsx", "Petrel", "199"),
        (Ship(["calm sea"]), "calm", "storm"),
    ],
)
def test_data_is_cited_by_its_values(value, there, not_there):
    material = load_material(value)
    assert cite(material, there).quote == there
    assert cite(material, not_there) is None


def test_an_ontology_is_cited_by_its_terms(tmp_path):
    (tmp_path / "ships.ttl").write_text("@prefix ex: <http://example.org/> . ex:Heron a ex:Ship .")
    material = load_material(tmp_path / "ships.ttl")
    assert cite(material, "ex:Heron").start is None
    assert cite(material, "ex:Petrel") is None
