"""Workbooks as people lay them out."""

import zipfile

import pytest

from rlm_lit.material.load import load_material

SITE = "http://schemas.openxmlformats.org"
MAIN, KINDS = f"{SITE}/spreadsheetml/2006/main", f"{SITE}/officeDocument/2006/relationships"
CROPS = [["crop", "t"], ["oats", 1], ["rye", 2]]
SHIPS = [["ship", "port", "crew"], ["Heron", "Oban", 4], ["Petrel", "Brest", 9]]


def cell_xml(place, value):
    if not isinstance(value, str):
        return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'
    if value.startswith("="):
        return f'<c r="{place}"><f>{value[1:]}</f><v/></c>'
    return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'


def sheet_xml(rows, merged):
    cells = (
        "".join(cell_xml(f"{chr(65 + at)}{n}", cell) for at, cell in enumerate(row)) for n, row in enumerate(rows, 1)
    )
    data = "".join(f'<row r="{n}">{row}</row>' for n, row in enumerate(cells, 1))
    merges = "".join(f'<mergeCell ref="{area}"/>' for area in merged.split())
    return f'<worksheet xmlns="{MAIN}"><sheetData>{data}</sheetData><mergeCells>{merges}</mergeCells></worksheet>'


@pytest.fixture
def load(tmp_path):
    def load(merged="", **sheets):
        "A sheet is its rows, or None for one whose part is missing."
        links = f'<Relationships xmlns="{SITE}/package/2006/relationships">{{}}</Relationships>'.format
        link = f'<Relationship Id="{{}}" Type="{KINDS}/{{}}" Target="{{}}"/>'.format
        names = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="{name}"/>' for n, name in enumerate(sheets, 1))
        with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
            book.writestr("_rels/.rels", links(link("book", "officeDocument", "xl/workbook.xml")))
            book.writestr(
                "xl/workbook.xml", f'<workbook xmlns="{MAIN}" xmlns:r="{KINDS}"><sheets>{names}</sheets></workbook>'
            )
            parts = "".join(link(name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
            book.writestr("xl/_rels/workbook.xml.rels", links(parts))
            for name, rows in sheets.items():
                if rows is not None:
                    book.writestr(f"xl/worksheets/{name}.xml", sheet_xml(rows, merged))
        return load_material(tmp_path / "book.xlsx")

    return load


def rows_of(table):
    return [list(table), *table.to_numpy().tolist()]


def test_a_cell_stored_as_text_is_text(load):
    rows = [["code", "day", "2024"], ["1.5", "2024-03-01", 1], ["12", "2024-03-02", 2]]
    material = load(S=rows)
    assert rows_of(material.value) == rows and "stores it as text" in material.shape


def test_a_cell_merged_down_belongs_to_each_row(load):
    table = load("A2:A4", S=[["farm", "t"], ["North", 1], [None, 2], [None, 3], ["South", 4], [None, 5]]).value
    assert table.groupby("farm")["t"].sum().to_dict() == {"North": 6, "South": 4}


@pytest.mark.parametrize("merged", ["A1:C1", "A1:B1"])
def test_a_merged_title_is_a_title(load, merged):
    assert rows_of(load(merged, S=[["Fleet"], *SHIPS]).value) == SHIPS


@pytest.mark.parametrize(
    ("merged", "first"), [("A1:E1 A2:A3 B2:C2 D2:E2", ["farm", None]), ("B2:C2 D2:E2", [None, "farm"])]
)
def test_a_merged_header_names_its_columns(load, merged, first):
    rows = [["Harvest"], [first[0], 2023, None, 2024], [first[1], "oats", "rye", "oats", "rye"], ["North", 1, 2, 3, 4]]
    assert rows_of(load(merged, S=rows).value) == [["farm", "2023 oats", "2023 rye", "2024 oats", "2024 rye"], rows[3]]


def test_a_cell_merged_across_a_row_of_data_is_no_header(load):
    rows = [["ship", "from", "to"], ["Heron", "in dock", None], ["Petrel", "Oban", "Brest"]]
    assert load("B2:C2", S=rows).value["ship"].tolist() == ["Heron", "Petrel"]


@pytest.mark.parametrize(
    ("rows", "tables"),
    [
        ([*CROPS, [], *SHIPS], [CROPS, SHIPS]),
        ([*SHIPS, [], [], ["Harvest"], [], *CROPS], [SHIPS, CROPS]),
        ([["2023"], *CROPS, [], ["2024"], *CROPS], [CROPS, CROPS]),
        ([[*left, None, *right] for left, right in zip(CROPS, SHIPS, strict=True)], [CROPS, SHIPS]),
    ],
)
def test_two_tables_on_a_sheet(load, rows, tables):
    found = load(S=rows).value
    assert list(found) == ["S", "S, table 2"] and [rows_of(table) for table in found.values()] == tables


@pytest.mark.parametrize(
    "rows",
    [
        [*SHIPS, [], *SHIPS[1:]],
        [*SHIPS, [], *SHIPS],
        [["Author", "Ada"], ["Office", "Oban"], [], *SHIPS, *SHIPS[1:]],
        [[None, *row[:2], None, row[2]] for row in SHIPS + SHIPS[1:]],
    ],
)
def test_a_gap_alone_makes_no_second_table(load, rows):
    assert rows_of(load(S=rows).value) == SHIPS + SHIPS[1:]


def test_odd_sheets_do_not_block_the_rest(load):
    material = load(Broken=None, Data=CROPS, Settings=[["rate", 0.2], ["days", 30]])
    assert rows_of(material.value["Data"]) == CROPS and material.value["Settings"]["column 2"].tolist() == [0.2, 30]
    assert "Broken could not be read" in material.shape


def test_formulas_that_were_never_calculated_are_reported(load):
    assert "2 formulas with no stored value" in load(S=[["t", "twice"], [1, "=A2*2"], [2, "=A3*2"]]).shape
