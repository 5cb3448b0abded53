"""Look-ups on graphs and tables, and the links in the first message."""

from pathlib import Path

import pandas as pd
import pytest
from support import cell

from rlm_lit import REPL, RLM, InputError, Strategy
from rlm_lit.helpers.ontology import load_ontology, look_up, sparql
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.models import scripted

MILLS = Path(__file__).parent / "data/ontologies/mills.ttl"
CLIMBS = pd.DataFrame(
    {
        "Peak": ["Ben More", "Ben Vane", "The Cobbler", "Ben More", None],
        "Height": ["1,174 m", "915 m[2]", "884 m", "1,174 m", "n/a"],
        "Day": ["May 3, 2019", "April 9, 2019", "June 2, 2020", "July 1, 2021", None],
        "Time": ["4:47", "10:05", "3:59", "4:30", None],
        "Party": [2, 4, 1, 2, 3],
    }
)


@pytest.fixture(scope="module")
def mills():
    return load_ontology(MILLS)


@pytest.mark.parametrize(
    ("arguments", "options", "answer"),
    [
        (("mills",), {}, ["Abbey Mill", "Hill Mill", "Low Mill", "Northby Mill"]),
        (("Windmill", "rye"), {}, ["Hill Mill"]),
        (("Grain", "Eastshire"), {}, ["Oats"]),
        (("county", "Stone dresser"), {}, ["Eastshire"]),
        (("Mill", "Miller"), {}, ["Abbey Mill", "Northby Mill"]),
        (("Mill",), {"without": "Rye"}, ["Abbey Mill"]),
        (("Mill",), {"highest": "rent"}, [["Abbey Mill", 120], ["Northby Mill", 120]]),
        (("Mill",), {"lowest": "built"}, [["Abbey Mill", "1655-03-30"]]),
        (("Mill",), {"lowest": "Miller"}, [["Hill Mill", 0], ["Low Mill", 0]]),
        (("Mill",), {"highest": "wheel size", "top": 2}, [["Abbey Mill", 6], ["Northby Mill", 4.5]]),
        (("Grain",), {"total": "rent"}, [["Oats", 240], ["Rye", 215]]),
        (("River",), {"count": "Mill"}, [["Wend", 2], ["Ash", 1]]),
        (("River",), {"average": "wheel size", "lowest": "wheel size"}, [["Wend", 3.75]]),
        (("Miller", "Ash"), {"show": "badge"}, [["Stone dresser", "A-1"]]),
        (("Mill",), {"where": ("rent", "<", 100)}, ["Low Mill"]),
    ],
    ids=str,
)
def test_a_look_up_and_its_query_agree(mills, arguments, options, answer):
    found = look_up(mills, *arguments, **options)
    assert found.answer == answer and len(sparql(mills, found.sparql)) == len(answer)


def test_a_look_up_says_what_is_wrong_and_takes_no_text_for_a_query(mills):
    for options, said in [
        ({"linked_to": 'Wend" } DROP ALL #'}, "The nearest: Wend"),
        ({"where": [("rent", "<", "1) || true")]}, "is not one"),
        ({"where": [("rent", "~", 1)]}, "is no condition"),
        ({"total": "grinds"}, "holds no numbers"),
        ({"top": 0}, "from 1 up"),
    ]:
        with pytest.raises(InputError, match=said):
            look_up(mills, "Mill", **options)


def test_the_first_message_has_the_schema_and_the_links():
    model, query = (
        scripted(cell("FINAL(look_up(context, 'Miller', 'Eastshire').answer)")),
        "Which millers are in Eastshire?",
    )
    run = RLM(model).run(query, MILLS)
    told = run.messages()[-1]["content"]
    assert run.value == ["Stone dresser"] and "stands on → River" in told and '"Eastshire" (county)' in told
    assert (
        "in the question" not in RLM(model, strategy=Strategy(links=False)).run(query, MILLS).messages()[-1]["content"]
    )


def test_a_wide_table_shows_the_columns_and_values_that_are_asked_about():
    wide = pd.DataFrame({f"reading {number}": [number, 0] for number in range(300)} | {"Snow depth": [4, 7]})
    material = load_material(wide.assign(Station=["Glen Etive", "Loch Awe"]), shape_chars=700)
    assert "Snow" not in material.shape
    assert links_of(material, "how deep was the snow at glen etive?").lines == [
        'Columns in the question: "Snow depth" (such as 4, 7)',
        'Values in the question: "Glen Etive" in "Station"',
    ]


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"highest": "Height"}, ["Ben More", "Ben More"]),
        ({"highest": "time"}, ["Ben Vane"]),
        ({"lowest": "Day"}, ["Ben Vane"]),
        ({"where": [("Day", ">", 2019), ("Party", "=", "2")]}, ["Ben More"]),
        ({"where": [("Peak", "=", "ben"), ("Height", "<", "1,000")]}, ["Ben Vane"]),
        ({"where": [("Peak", "=", "Cobbler"), ("Peak", "=", "Ben Vane")]}, ["Ben Vane", "The Cobbler"]),
        ({"where": [("Height", "=", 915)], "position": "previous"}, ["Ben More"]),
        ({"where": [("Peak", "=", "Ben Nevis")], "position": "last"}, []),
        ({"having": "Ben Vane", "others": ("Height", "<")}, ["The Cobbler"]),
        ({"having": "Cobbler", "position": "before"}, ["Ben More", "Ben Vane"]),
        ({"having": "June 2020"}, ["The Cobbler"]),
        ({"without": "Ben More", "highest": "Height"}, ["Ben Vane"]),
        ({"count_by": "Party", "lowest": "rows"}, [4, 1, 3, 2]),
        ({"count_by": "Peak"}, ["Ben More", "Ben Vane", "The Cobbler"]),
    ],
    ids=str,
)
def test_rows_are_found(options, answer):
    assert find_rows(CLIMBS, **options).answer == answer


def test_a_row_of_totals_counts_only_when_it_is_asked_for():
    sales = pd.DataFrame({"Town": ["Ashby", "Northby", "Total"], "Sacks": [4, 9, 13]})
    assert find_rows(sales, highest="Sacks").answer == ["Northby"]
    assert "totals is left out.\nDifference of Sacks: 5" in repr(find_rows(sales, difference="Sacks"))
    assert find_rows(sales, having="total", show="Sacks").answer == [13]


def test_a_plural_finds_the_value_that_it_is_part_of():
    birds = pd.DataFrame({"Kind": ["Plover (Charadrius hiaticula, summer)", "Dunlin"] * 3})
    (value,) = links_of(load_material(birds), "where do the plovers nest?").values
    assert len(find_rows(birds, having=value[1])) == 3


def test_plain_pandas_is_answered_with_the_nearest_names():
    with REPL(CLIMBS) as repl:
        assert "The nearest: 'Height'" in repl.execute("context['height_m'].max()").stderr
        assert "The nearest: 'Ben Vane'" in repl.execute("len(context[context['Peak'] == 'Ben vain'])").stderr
        assert (
            repl.execute("as_numbers(context['Height']).sum() + len(context[context['Peak'] == 'Ben Vane'])").stderr
            == ""
        )


@pytest.mark.parametrize("context", ["Visits\n" + "09:00 ada 200\n" * 3, ["09:00 ada 200"] * 3], ids=type)
def test_any_lines_can_be_counted(context):
    with REPL(context) as repl:
        assert repl.execute("FINAL([tally('ada')['ada'], callable(classify)])").final_answer == "[3, True]"
