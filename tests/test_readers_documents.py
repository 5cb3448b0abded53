"""PDFs in reading order, forms, Word files, web pages and notebooks."""

import json
import random
from pathlib import Path

import pytest

from rlm_lit.errors import InputError
from rlm_lit.material.load import load_material
from rlm_lit.readers.pdf import pdf_pages

SAMPLES = Path(__file__).parent / "data/material"
LEFT = ["The harbour was built in the", "spring, and the first ships", "came in before the walls were", "done."]
RIGHT = ["A storm in the second winter", "broke the outer wall, and the", "town paid for it with a tax."]
TITLE = (150, 740, "A short history of the harbour and of its trade in salt")


def column(x, lines):
    return [(x, 700 - 14 * n, line) for n, line in enumerate(lines)]


def by_line(spans):
    return sorted(spans, key=lambda span: -span[1])


@pytest.fixture
def page(tmp_path):
    def page(spans, entries=(), more=""):
        "The text of a page with `spans` of (x, y, text), and annotations."
        content = more + "".join(f"BT /F 11 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in spans)
        links = " ".join(f"{5 + n} 0 R" for n in range(len(entries)))
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        objects = [
            f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{links}]>>>>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R{font}/Annots[{links}]>>",
            f"<</Length {len(content)}>>stream\n{content}\nendstream",
            *(f"<</Type/Annot{entry}>>" for entry in entries),
        ]
        body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
        (tmp_path / "page.pdf").write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF")
        return pdf_pages(tmp_path / "page.pdf")[0]

    return page


@pytest.mark.parametrize(
    "spans",
    [
        [TITLE, *column(72, LEFT), *column(320, RIGHT)],
        [*column(320, RIGHT), *column(72, LEFT), TITLE],
        by_line([TITLE, *column(72, LEFT), *column(320, RIGHT)]),
        [TITLE, *column(72, LEFT), *column(320, RIGHT)][::-1],
    ],
)
def test_columns_are_read_in_turn_however_they_were_drawn(page, spans):
    assert page(spans).splitlines() == [TITLE[2], *LEFT, *RIGHT]


def test_columns_drawn_word_by_word_in_any_order(page):
    places = [(x + 21 * at, 700 - 14 * n) for x in (72, 320) for n in range(3) for at in range(5)]
    spans = [(x, y, f"a{n:02}") for n, (x, y) in enumerate(places)]
    assert page(random.Random(0).sample(spans, len(spans))).split() == [word for _, _, word in spans]


def test_three_columns(page):
    spans = by_line([*column(40, LEFT), *column(220, RIGHT), *column(400, LEFT)])
    assert page(spans).splitlines() == [*LEFT, *RIGHT, *LEFT]


def test_words_are_read_from_left_to_right(page):
    assert (
        page([(130, 700, "world"), (72, 680, "Bye"), (72, 700, "Hello"), (101, 700, "wide")]) == "Hello wide world\nBye"
    )


@pytest.mark.parametrize("order", [by_line, list])
def test_a_table_is_read_by_rows(page, order):
    spans = column(72, ["port", "Brest", "Oban"]) + column(200, ["crates", "80", "7"]) + column(300, ["t", "4.5", "1"])
    assert page(order(spans)) == "port crates t\nBrest 80 4.5\nOban 7 1"


def test_a_table_of_sentences_is_no_pair_of_columns(page):
    asked, said = ["Who built the wall?", "When did it break?"], ["The town built it.", "In its second year."]
    lines = page(by_line(column(72, asked) + column(320, said))).splitlines()
    assert lines == [f"{asked[0]} {said[0]}", f"{asked[1]} {said[1]}"]


def test_a_cell_of_two_lines_stays_whole(page):
    spans = [(72, 700, "Change the"), (72, 686, "seal"), (200, 700, "900"), (72, 660, "Oil it"), (200, 660, "50")]
    assert page(spans).split() == ["Change", "the", "seal", "900", "Oil", "it", "50"]


def test_sideways_text_comes_last(page):
    stamp = "BT /F 11 Tf 0 1 -1 0 30 660 Tm (Draft of May) Tj ET\n"
    assert page(column(72, LEFT), more=stamp).splitlines() == [*LEFT, "Draft of May"]


def test_a_forms_entries_follow_their_labels(page):
    labels = [(72, 700 - 30 * n, label) for n, label in enumerate(["Boat:", "Insured:", "For hire:", "Port:"])]
    box = "/Subtype/Widget/FT/Btn/AP<</N<</Yes 4 0 R>>>>"
    entries = [
        "/Subtype/FreeText/Contents(Oban)/Rect[160 605 300 625]",
        "/Subtype/Widget/FT/Tx/T(boat)/V(Seagull)/Rect[160 695 300 715]",
        f"{box}/T(insured)/V/Yes/AS/Yes/Rect[160 668 172 680]",
        f"{box}/T(hire)/V/Off/AS/Off/Rect[160 638 172 650]",
    ]
    assert page(labels, entries) == "Boat: Seagull\nInsured: [x]\nFor hire: [ ]\nPort: Oban"


def test_a_word_file_is_its_text():
    text = load_material(SAMPLES / "pump.docx").value
    assert "Cádiz" in text and "Change the seal every 900 hours." in text and "700" not in text
    assert "hose\t4" in text and "Sooner in salt water." in text


def test_a_web_page_is_all_of_its_text_and_no_code(tmp_path):
    nested = "<div>" * 150 + "deep" + "</div>" * 150
    html = f"<style>p {{}}</style><script>go()</script><nav>Home</nav><form>Fish &amp; <b>chips</b></form>{nested}"
    (tmp_path / "menu.html").write_text(html + "<p>Last</p>")
    assert load_material(tmp_path / "menu.html").value.split() == ["Home", "Fish", "&", "chips", "deep", "Last"]


def test_html_beside_code_is_code(tmp_path):
    (tmp_path / "index.html").write_text("<p>Hello</p>")
    assert "<p>" not in load_material(tmp_path).value
    (tmp_path / "app.py").write_text("PORT = 80")
    assert "<p>Hello</p>" in load_material(tmp_path).value


def test_a_notebook_is_its_cells_and_their_outputs(tmp_path):
    image = "iVBOR" * 1000
    outputs = [
        {"output_type": "stream", "text": ["high\n", "low\n"]},
        {"output_type": "display_data", "data": {"image/png": image}},
        {"output_type": "execute_result", "data": {"text/plain": "4.5", "text/html": "<b>4.5</b>"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'ebb'", "traceback": []},
    ]
    cells = [
        {"cell_type": "markdown", "source": f"![map](data:image/png;base64,{image})"},
        {"cell_type": "code", "source": ['town = "Cádiz"\n', "tides(town)"], "outputs": outputs},
    ]
    (tmp_path / "tides.ipynb").write_text(json.dumps({"cells": cells}))
    for text in (load_material(tmp_path).value, load_material(tmp_path / "tides.ipynb").value):
        assert all(part in text for part in ['"Cádiz"\ntides', "high\nlow", "[image/png]", "4.5", "KeyError: 'ebb'"])
        assert len(text) < 300


@pytest.mark.parametrize(
    ("name", "text", "cause"), [("a.ipynb", "[1]", "not a notebook"), ("a.html", "<script>x</script>", "no text")]
)
def test_a_document_with_nothing_to_read_says_why(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        load_material(tmp_path / name)
