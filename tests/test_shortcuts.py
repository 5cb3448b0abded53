"Each quick way of doing something gives just what the plain way gives."

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from rlm_lit.errors import InputError
from rlm_lit.helpers.files import extract_file, extract_page
from rlm_lit.helpers.ontology.store import number_blank_nodes
from rlm_lit.material.fingerprint import object_sha256
from rlm_lit.readers.columns import Column, with_types
from rlm_lit.readers.documents import join_documents
from rlm_lit.readers.rows import table_from
from rlm_lit.readers.table import read_csv
from rlm_lit.utils.strings import sha256

CELLS = {
    "int64": st.integers(-(2**63), 2**63 - 1),
    "float64": st.floats() | st.floats(-1e6, 1e6),
    "bool": st.booleans(),
    "str": st.none() | st.text(' ,"\n\r\0né\ud800', max_size=4) | st.just("nan"),
    "datetime64[us]": st.none() | st.datetimes() | st.dates(),
}


def assert_hash_is_of_the_csv(table):
    assert object_sha256(table) == object_sha256(sha256(table.to_csv(lineterminator="\n")))


@pytest.mark.parametrize("kind", CELLS)
@settings(max_examples=40)
@given(data=st.data())
def test_a_table_has_the_hash_of_its_csv(kind, data):
    column = pd.Series(data.draw(st.lists(CELLS[kind], max_size=4)), dtype=kind)
    assert_hash_is_of_the_csv(column.to_frame('a "name"').iloc[::-1])


def test_a_long_table_has_the_hash_of_its_csv():
    table = pd.DataFrame(np.random.default_rng(0).lognormal(12, 4, (1100, 2))).join(
        pd.DataFrame(0, range(1100), range(2, 99))
    )
    table["day"] = pd.Timestamp("2024-01-01")
    table.loc[1050, "day"] += pd.Timedelta(hours=1)  # only the second piece shows times
    assert_hash_is_of_the_csv(table)


@given(st.lists(st.text(" \t\n\x1f\xa0a", max_size=3), min_size=1, max_size=3))
def test_cells_are_stripped(cells):
    (column := Column()).extend(cells)
    assert list(column) == [cell.strip() for cell in cells]


@pytest.mark.parametrize(
    "cell", ["-0", "-0.0", "", "null", "+1", ".5", "1e-400", "0.1000000000000000055511151231257827"]
)
def test_a_float_is_what_python_reads(cell):
    number = with_types({"x": Column(["1.5\0", f"{cell}\0"])})["x"].tolist()[1]
    assert repr(number) == repr(float("nan" if cell in ("", "null") else cell))


@given(st.lists(st.sampled_from([" _:x ", "_:x", '"', "\\", "\n", " .", " "]), max_size=5).map("".join))
def test_only_blank_nodes_are_numbered(text):
    def quads(first, second):
        iri = NamedNode("urn:_:x")
        inner = Triple(second, iri, Literal(text, language="en"))
        return [Quad(first, iri, Literal(text), second), Quad(iri, iri, inner, first), Quad(iri, iri, first)]

    assert list(number_blank_nodes(quads(BlankNode("x"), BlankNode()), "b")) == quads(*map(BlankNode, ["bn0", "bn1"]))


def test_the_parts_of_a_folder_are_gone_through_once():
    class Parts(tuple):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    context = join_documents((f"papers/{number}.pdf", 1, f"text {number}") for number in range(50))
    context.parts = Parts(context.parts)
    for number in range(50):
        assert extract_file(f"{number}.pdf", context=context).endswith(f"text {number}")
        assert extract_page(1, f"papers/{number}.pdf", context=context) == f"text {number}"
    assert context.parts.passes == 1


@pytest.mark.parametrize(
    "odd",
    ["", " , ", "port,crates", " port, crates", "Oban", ",7", " Oban , 7 ", "Oban,7,", '"Oban\nBay",7', "a,1,\nb"],
)
@pytest.mark.parametrize("at", [248, 400])
def test_lines_cut_into_columns_give_the_table_that_rows_give(tmp_path, odd, at):
    lines = [f"port {number},{number}" for number in range(1100)]
    text = "\n".join(["port,crates", *lines[:at], odd, *lines[at:], "", "Counted in May", ""])
    (tmp_path / "ports.csv").write_text(text)
    table, expected = (
        read_csv(tmp_path / "ports.csv"),
        table_from(csv.reader(io.StringIO(text), skipinitialspace=True), ""),
    )
    assert table.equals(expected) and table.attrs == expected.attrs


@pytest.mark.parametrize("odd", ['"Oban"x,7', "Oban,7,8"])
def test_a_fault_far_down_names_its_row(tmp_path, odd):
    (tmp_path / "ports.csv").write_text("port,crates\n" + "Brest,1\n" * 900 + f"{odd}\n" + "Brest,1\n" * 900)
    with pytest.raises(InputError, match="row 902"):
        read_csv(tmp_path / "ports.csv")
