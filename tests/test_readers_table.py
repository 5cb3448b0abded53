"""Tables as people save them."""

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
        CLEAN + "\nTotal,1620,3.9\n\nIn tonnes\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.rstrip(),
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


@pytest.mark.parametrize(
    ("cells", "remark"),
    [
        ("4.1 4.2 4.10", "and 4.10"),
        ("3.9 3.10 3.11", "3.9 and 3.10"),
        ("250.0 250.00 250.01", "250.0 and 250.00"),
        ("NA EMEA APAC", "NA as text"),
        ("Ada null None", "null as text"),
        ("12 7 <5", "'<5'"),
        ("120 12E3 77", "'12E3'"),
        ("1 2 1e999", "'1e999'"),
        ("+4755501234 +4755509876", ""),
        ("2024-02-28 2024-02-30", ""),
    ],
)
def test_a_type_that_would_lose_something_is_not_given(load, cells, remark):
    material = load("value,n\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    assert material.value["value"].tolist() == cells.split()
    assert remark in material.shape


@pytest.mark.parametrize(
    "cells", ["4.10 4.25 12.00", "12.50 3.99 4.5", "0.10 0.05 0.2", "5 5.0 0.0 0.00", "1e-08 2.5E3 -.5"]
)
def test_amounts_are_numbers_however_they_are_padded(load, cells):
    table = load("value,n\n" + "".join(f"{cell},1\n" for cell in cells.split())).value
    assert table["value"].tolist() == [float(cell) for cell in cells.split()]


def test_na_is_missing_among_numbers_dates_and_booleans(load):
    table = load("port,n,day,paid\nOban,1,2024-03-01,TRUE\nBrest,NA,NA,NA\nOslo,-,,\n").value
    assert table.count().tolist() == [3, 1, 1, 1]
    assert table.iloc[0].tolist() == ["Oban", 1, pd.Timestamp("2024-03-01"), True]


def test_a_number_that_reads_both_ways_stays_text(load):
    material = load("port;crates\nBrest;1.500\n")
    assert material.value["crates"].tolist() == ["1.500"] and "1.500 may have" in material.shape


def test_a_row_called_total_that_is_no_sum_stays(load):
    material = load("brand,stations\nShell,12\nEsso,9\nTotal,4\n")
    assert material.value["stations"].tolist() == [12, 9, 4] and "not the sum" in material.shape


def test_a_table_with_no_header_keeps_its_first_row(load):
    material = load("Brest,120\nOban,80\n")
    assert material.value["column 2"].tolist() == [120, 80] and "looks like data" in material.shape


@pytest.mark.parametrize("count", [499, 500, 1000, 60_000])
def test_the_last_cell_of_a_long_file_counts(load, count):
    rows = "".join(f'{n},{n},"two\nlines"\n' for n in range(count - 1))
    table = load(f"n,code,said\n{rows}1,007,end\n").value
    assert table["n"].tolist() == [*range(count - 1), 1]
    assert table["code"].tolist() == [*map(str, range(count - 1)), "007"]
    assert set(table["said"]) == {"two\nlines", "end"}


def test_sparse_rows_are_rows(load):
    table = load("name,a,b,c\nx,,,\ny,,,\nz,1,2,3\nw,,,\n").value
    assert table["name"].tolist() == ["x", "y", "z", "w"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (CLEAN + "Oban, Argyll,3,1.5\n", "row 4: 4 cells"),
        (CLEAN + '"Oban,3,1.5\nLeith,4,2\n', "row 4: a quote"),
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


@pytest.mark.parametrize("name", ["cargo.xlsx", "cargo.parquet", "manual.pdf", "pump.docx"])
@pytest.mark.parametrize("kept", [0, 300])
def test_a_cut_file_is_refused_in_one_line(tmp_path, name, kept):
    (tmp_path / name).write_bytes((SAMPLES / name).read_bytes()[:kept])
    with pytest.raises(InputError, match=rf"\ACannot read {name}: .*\Z"):
        load_material(tmp_path / name)


@pytest.mark.parametrize(("name", "cause"), [("scan.pdf", "OCR"), ("locked.pdf", "Incorrect password")])
def test_a_pdf_with_no_text_to_give_says_why(name, cause):
    with pytest.raises(InputError, match=cause):
        load_material(SAMPLES / name)
