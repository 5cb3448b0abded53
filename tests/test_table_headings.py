"""Questions whose words fit several headings or cells of a table, or a heading that the overview leaves out."""

import pandas as pd
import pytest
from support import cell
from test_valid_moves import allows, assert_call_is_allowed_and_prints, assert_only_the_right_call_is_allowed, call

from rlm_lit import RLM, Limits
from rlm_lit.helpers import meaning
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.models import scripted
from rlm_lit.strategy.valid_answers import _from_look_up

ROWS = 60
SALES = pd.DataFrame(
    {
        "Year": [1960 + n // 2 for n in range(ROWS)],
        "Site": ["ground", "building", "barge", "barge"] * (ROWS // 4),
        "dayType": ["weekday", "weekday", "weekend"] * (ROWS // 3),
        "weekday": [1, 1, 0] * (ROWS // 3),
        "ListPrice": [500 + 7 * n % 31 for n in range(ROWS)],
        "SalePrice": [495 + 11 * n % 37 for n in range(ROWS)],
        "VotesFor": [20 + 5 * n % 13 for n in range(ROWS)],
        "VotesAgainst": [40 + 3 * n % 17 for n in range(ROWS)],
        "leaks": [0, 0, 0, 1, 2] * (ROWS // 5),
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "rows"),
    [
        ("How many are from 1980 on?", 'where=[("Year", ">=", 1980)]', 'where=[("Year", "=", 1980)]', "Year >= 1980"),
        (
            "How many are from 1980 on a barge?",
            'having=["barge"], where=[("Year", "=", 1980)]',
            'having=["barge"], where=[("Year", ">=", 1980)]',
            "Year == 1980 and Site == 'barge'",
        ),
        (
            "How many sales went for more than the list price?",
            'where=[("SalePrice", ">", "ListPrice")]',
            'where=[("ListPrice", ">", "SalePrice")]',
            "SalePrice > ListPrice",
        ),
        ("How many had only one leak?", 'where=[("leaks", "=", 1)]', 'where=[("leaks", ">", 0)]', "leaks == 1"),
        (
            "How many before 1970 had a leak?",
            'where=[("Year", "<", 1970), ("leaks", ">", 0)]',
            'where=[("Year", "<", 1970)]',
            "Year < 1970 and leaks > 0",
        ),
        (
            "How many did they build on the ground?",
            'having=["ground"]',
            'having=["building", "ground"]',
            "Site == 'ground'",
        ),
        ("How many were on a weekend day?", 'having=["weekend"]', 'having=["weekday"]', "dayType == 'weekend'"),
    ],
)
def test_a_count_has_the_conditions_that_were_meant(query, right, wrong, rows):
    assert_only_the_right_call_is_allowed(SALES, query, right, wrong, f"{len(SALES.query(rows))} row")


def test_a_heading_that_ends_in_a_small_word_does_not_shut_out_its_opposite():
    query, arguments = "Which year met with the fewest hostile votes?", 'lowest="VotesAgainst", show="Year"'
    assert_call_is_allowed_and_prints(SALES, query, arguments, "1960")


def test_the_most_usual_is_the_commonest():
    right, wrong = 'count_by="Site", show="Site"', 'highest="leaks", show="Site"'
    assert_only_the_right_call_is_allowed(SALES, "What is the most usual setting?", right, wrong, "barge | rows: 30")


def test_kinds_are_counted_only_when_they_are_asked_for():
    by_kind = call("find_rows", 'count_by="Site"')
    assert allows(SALES, "How many kinds of site are there?", by_kind)
    assert not allows(SALES, "How many were sold on odd kinds of site?", by_kind)


def test_the_value_after_percent_of_is_the_whole_and_not_the_share():
    right = 'having=["barge"], percent=("SalePrice", ">", 520)'
    share = 100 * SALES[SALES.Site == "barge"].SalePrice.gt(520).mean()
    assert_call_is_allowed_and_prints(
        SALES, "What percent of the barges exceed 520?", right, f"Percent of these rows: {share:g}"
    )


@pytest.mark.parametrize("comma", [",", ", ", " , ", ";"])
def test_a_value_is_found_in_a_list_however_that_is_spaced(comma):
    days = pd.DataFrame({"Sky": ["Fog", f"Fog{comma}Rain", f"Hail{comma}Fog", "Fog lifting", "Rain"]})
    assert len(find_rows(days, having=["Fog"])) == 3


@pytest.mark.parametrize(("heading", "answer"), [("labour", "151"), ("labour_hours", "151"), ("labour_minutes", "")])
def test_a_mean_is_rounded_unless_its_column_has_another_unit(heading, answer):
    output = f"2 rows:\n150\n152.94\nAverage of {heading}: 151.47"
    assert _from_look_up(output, "How long is the work on average? Nearest hour.") == answer


def test_an_answer_from_one_row_cannot_run_on_into_the_next_cell():
    query = "Which site had the top price?"
    look_up = cell('found = find_rows(context.head(1), show="Site")\nprint(found)')
    run = RLM(scripted(look_up, "FINAL(ground)"), limits=Limits(max_iters=2)).run(query, SALES)
    del run.iterations[1:]
    assert allows(SALES, query, "FINAL(GROUND)", run) and not allows(SALES, query, "FINAL(GROUND | Year: 1960)", run)


WIDE = pd.DataFrame(
    {f"gauge{n}_total": range(n, n + 2 * ROWS, 2) for n in range(70)} | {"purpose": ["rye", "oats"] * 30}
)


def test_in_total_names_no_column():
    assert links_of(load_material(WIDE), "How many are there in total?").fields == []


def test_headings_that_the_overview_leaves_out_are_named_by_their_meaning(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [0.3 * (text == "purpose") for text in texts])
    query, material = "What is the commonest reason?", load_material(WIDE, shape_chars=700)
    assert "purpose" not in material.shape
    assert links_of(material, query).lines[0].startswith('Other columns: "purpose", ')
    assert not links_of(load_material(WIDE), query).lines


@pytest.mark.parametrize(
    ("cells", "place", "code"),
    [
        ("NE NV TX", "Nevada", "NV"),
        ("NE TX OH", "Nevada", None),
        ("AL AK AR AZ", "Alaska", "AK"),
        ("mi mn mo ms", "missouri", "mo"),
        ("VA WV WA", "West Virginia", "WV"),
        ("ON QC BC", "Québec", "QC"),
        ("DE CH CL AT AU", "Switzerland", "CH"),
        ("AUS AUT DEU", "Austria", "AUT"),
        ("GER FRA ITA ESP USA", "Germany", "GER"),
    ],
)
def test_a_place_is_linked_to_its_own_code(cells, place, code):
    table = pd.DataFrame({"Where": cells.split() * 2})
    assert links_of(load_material(table), f"How many went to {place}?").values == [("Where", code)] * bool(code)


def test_a_category_may_be_numbered_with_an_underscore(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [float(text == query) for text in texts])
    crew = pd.DataFrame({"gender": ["1_female", "2_male", "2_male"] * 20, "meal": ["0_porridge", "1_bread"] * 30})
    assert_call_is_allowed_and_prints(
        crew, "How many women had porridge?", 'having=["1_female", "0_porridge"]', "10 rows"
    )


def test_a_question_may_start_with_a_preposition():
    sites = SALES.assign(site=[1, 2, 2] * 20).drop(columns="Site")
    right, wrong = 'count_by="site", show="site"', 'highest="site", show="site"'
    assert_only_the_right_call_is_allowed(
        sites, "At which site were the most boats sold?", right, wrong, "2 | rows: 40"
    )


@pytest.mark.parametrize("query", ["How many of the boats sank?", "How old is boat 7?"])
def test_the_word_for_every_row_is_not_taken_for_one_category(monkeypatch, query):
    near = {"barge", "craft"}
    monkeypatch.setattr(
        meaning, "scorer", lambda word, texts: [0.8 * (word[:4] == "boat" and text in near) for text in texts]
    )
    assert links_of(load_material(pd.DataFrame({"craft": ["barge", "raft"] * 30})), query).values == []
