"""Text and JSON files as people save them."""

import gzip
import io
import tracemalloc

import pytest

from rlm_lit.errors import InputError
from rlm_lit.material.load import load_material, text_from
from rlm_lit.readers.json import read_json
from rlm_lit.readers.plain_text import PIECE, open_text

NOTE = "The café opens at 9 – it’s €5.\nZoë has the key.\n"
pytestmark = pytest.mark.filterwarnings("ignore:A file was read as")


@pytest.fixture
def saved(tmp_path):
    def save(data, name="note.txt"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_gives_the_same_text_however_it_was_saved(saved, encoding, newline):
    data = NOTE.replace("\n", newline).encode(encoding)
    material = load_material(saved(data))
    assert material.value.read() == text_from(io.BytesIO(data)) == NOTE
    assert material.sha256 == load_material(NOTE).sha256


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("ascii_bytes", [PIECE - 1, 3 * PIECE + 7])
def test_the_first_accent_may_come_late(saved, encoding, ascii_bytes):
    text = ("plain line\n" * PIECE)[:ascii_bytes] + "é is in café\n"
    assert open_text(saved(text.encode(encoding))).read() == text


def test_a_line_end_across_two_pieces_is_one_line_end(saved):
    assert open_text(saved(b"x" * (PIECE - 1) + b"\r\nend")).read()[-5:] == "x\nend"


def test_a_guessed_encoding_is_announced(saved):
    with pytest.warns(UserWarning, match="cp1252"):
        load_material(saved(NOTE.encode("cp1252")))


def test_colour_codes_are_text(saved):
    log = "\x1b[31mfailed: café\x1b[0m\n" * 20
    assert open_text(saved(log.encode())).read() == log


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x7fELF\x02\x01\x01" + bytes(9) + bytes(range(256)), "binary"),
        (NOTE.encode() * 5 + b"caf\xe9\n" + NOTE.encode(), "UTF-8"),
        (NOTE.encode() * 30_000 + b"caf\xe9 noir\n", "line 60,001"),
        (NOTE.encode("utf-16")[:-1], "utf-16"),
        ("The café opens at 9.\0\nZoë has the key.\n\nBye\n".encode(), "NUL"),
    ],
    ids=["binary", "mixed", "late damage", "cut short", "stray NUL"],
)
def test_damage_is_refused(saved, data, cause):
    with pytest.raises(InputError, match=cause):
        load_material(saved(data))


@pytest.mark.parametrize("name", ["big.txt", "big.json", "big.csv", "big.xlsx", "big.parquet", "big.pdf"])
def test_a_file_past_the_limit_is_refused_from_its_size(tmp_path, name):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(2_000_000_001)
    with pytest.raises(InputError, match="over the limit"):
        load_material(tmp_path / name)


def test_a_gzipped_file_is_limited_by_its_unpacked_size(saved):
    with pytest.raises(InputError, match="over the limit"):
        open_text(saved(gzip.compress(b"a" * 3_000_000), "a.log.gz"), limit=1_000_000).read()


def test_a_cut_gzip_file_is_refused(saved):
    with pytest.raises(InputError, match="not a whole gzip"):
        load_material(saved(gzip.compress(NOTE.encode())[:-9], "note.txt.gz"))


def test_a_text_file_is_never_held_whole(saved):
    path = saved(b"a line of a long log\n" * 2_000_000)
    tracemalloc.start()
    material = load_material(path)
    streamed = sum(map(len, material.value.pieces()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert streamed == material.length == 42_000_000
    assert peak < streamed / 4


def test_a_growing_log_stays_the_text_that_was_hashed(saved):
    material = load_material(saved(b"first\n"))
    saved(b"first\nsecond\n")
    assert material.value.read() == "first\n"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", b'{"id": 1}\r\n\r\n{"id": 2}'),
        ("a.json", b'{"id": 1}\n{"id": 2}\n'),
        ("a.jsonl", b'[{"id": 1}, {"id": 2}]'),
        ("A.JSON", '[{"id": 1}, {"id": 2}]'.encode("utf-16")),
        ("a.ndjson.gz", gzip.compress(b'{\n  "id": 1\n}\n{"id": 2}', mtime=0)),
    ],
)
def test_records_in_any_layout(saved, name, data):
    assert read_json(saved(data, name)) == [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "empty"), (b'{"a": 1}\n{"a": 2,}', "line 2"), (b"[" * 100_000, "not valid")], ids=range(3)
)
def test_broken_json_names_the_cause(saved, data, cause):
    with pytest.raises(InputError, match=cause):
        read_json(saved(data, "a.jsonl"))
