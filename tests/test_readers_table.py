"""Tables and PDFs as people save them."""

from pathlib import Path

import pandas as pd
import pytest

from rlm_lit.errors import InputError
from rlm_lit.material.load import load_material

SAMPLES = Path(__file__).parent / "data/material"
CLEAN = "port,crates,tonnes\nBrest,120,4.5\nCádiz,1500,3.25\n"
EXPECTED = pd.DataFrame({"port": ["Brest", "Cádiz"], "crates": [120, 1500], "tonnes": [4.5, 3.25]})


@pytest.fixture
def load(tmp_path):
    def load(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return load_material(tmp_path / name)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n"),
        "port;crates;tonnes\nBrest;120;4,5\nCádiz;1.500;3,25\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("1500", '"1,500"'),
        "Cargo report\n" + CLEAN,
        "Cargo report,,\nExported,2024-05-01,\n,,\n" + CLEAN,
        "Cargo, by port, in spring\n\n" + CLEAN,
        "Exported,2024-05-01\n" + CLEAN,
        CLEAN + "Total,1620,7.75\n",
        CLEAN + "\nSource: the harbour office\n",
        CLEAN.replace("Cádiz", "port,crates,tonnes\nCádiz"),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(load, text):
    pd.testing.assert_frame_equal(load(text).value, EXPECTED)


def test_unicode_text_from_excel(load):
    pd.testing.assert_frame_equal(load(CLEAN.replace(",", "\t"), "table.tsv", "utf-16").value, EXPECTED)


def test_the_model_is_told_what_was_left_out(load):
    shape = load("Cargo report\n" + CLEAN + "Oban,3\nTotal,1623,7.75\n").shape
    assert "Cargo report" in shape and "Total 1623 7.75" in shape and "lack cells: 5" in shape


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("name\nAda Byron\nAl-Kindi\n", {"name": ["Ada Byron", "Al-Kindi"]}),
        (",mass\na,1\nb,2\n", {"column 1": ["a", "b"], "mass": [1, 2]}),
        ("a,,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "column 2": ["y", "v"], "c": ["z", "w"]}),
        ("a,b,c\n\nx,y,z\n\nu,v,w\n", {"a": ["x", "u"], "b": ["y", "v"], "c": ["z", "w"]}),
        ("a,a\n1,2\n", {"a": [1], "a 2": [2]}),
        ("zip,id\n01234,12345678901234567890\n", {"zip": ["01234"], "id": ["12345678901234567890"]}),
        ("country,plan\nNA,None\nNO,Gold\n", {"country": ["NA", "NO"], "plan": ["None", "Gold"]}),
        ("day,n\n01/02/2024,1\n", {"day": ["01/02/2024"], "n": [1]}),
        ('said,n\n"a, ""b""\nc",1\n', {"said": ['a, "b"\nc'], "n": [1]}),
        ('said\tn\n"Hi" she said\t1\n"open\t2\n', {"said": ['"Hi" she said', '"open'], "n": [1, 2]}),
        ("a\tb\tc\nx\t\tz\nu\tv\tw\n", {"a": ["x", "u"], "c": ["z", "w"]}),
        ("tags,n\na;b;c,1\nd;e;f,2\n", {"tags": ["a;b;c", "d;e;f"], "n": [1, 2]}),
        ("2019,2020\n1,2\n", {"2019": [1], "2020": [2]}),
    ],
)
def test_values_are_not_damaged(load, text, columns):
    assert load(text).value[list(columns)].to_dict("list") == columns


def test_sparse_rows_are_rows(load):
    table = load("name,a,b,c\nx,,,\ny,,,\nz,1,2,3\nw,,,\n").value
    assert table["name"].tolist() == ["x", "y", "z", "w"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("port;crates\nBrest;1.500\n", "row 2: 1.500 may have"),
        (CLEAN + "Oban, Argyll,3,1.5\n", "row 4: 4 cells"),
        (CLEAN + '"Oban,3,1.5\nLeith,4,2\n', "row 4: a quote"),
        ("1.5,2\n3,4\n", "not a header"),
        ("Brest,120,4.5\nOban,80,3.25\n", "header"),
    ],
)
def test_an_unclear_table_names_the_cause(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize("name", ["cargo.xlsx", "cargo.parquet"])
def test_every_format_gives_the_same_table(name):
    material, clean = load_material(SAMPLES / name), load_material(SAMPLES / "cargo.csv")
    pd.testing.assert_frame_equal(material.value, clean.value)
    assert (material.kind, material.length, material.sha256) == ("table", 3, clean.sha256)


def test_no_sheet_is_lost():
    material = load_material(SAMPLES / "fleet.xlsx")
    assert material.value["Ships"]["built"].tolist() == [1998, 2011]
    assert "'Cargo'" in material.shape and "'built' int64" in material.shape


@pytest.mark.parametrize("name", ["cargo.xlsx", "cargo.parquet", "manual.pdf"])
@pytest.mark.parametrize("kept", [0, 300])
def test_a_cut_file_is_refused_in_one_line(tmp_path, name, kept):
    (tmp_path / name).write_bytes((SAMPLES / name).read_bytes()[:kept])
    with pytest.raises(InputError, match=rf"\ACannot read {name}: .*\Z"):
        load_material(tmp_path / name)


@pytest.mark.parametrize(("name", "cause"), [("scan.pdf", "OCR"), ("locked.pdf", "Incorrect password")])
def test_a_pdf_with_no_text_to_give_says_why(name, cause):
    with pytest.raises(InputError, match=cause):
        load_material(SAMPLES / name)
