"""Questions on wide tables, whose headings are abbreviated and whose cells are codes."""

import pandas as pd
import pytest
from test_valid_moves import assert_call_is_allowed_and_prints, assert_only_the_right_call_is_allowed, call

from rlm_lit import RLM
from rlm_lit.helpers import meaning
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.material.names_meant import fields_named
from rlm_lit.models import scripted
from rlm_lit.strategy.valid_answers import _from_look_up

ROWS = 60
MILLS = pd.DataFrame(
    {
        "name": [f"Z{n}x Mill" if n % 3 else f"Z{n}x Works" for n in range(ROWS)],
        "bank": ["E", "W", "W"] * (ROWS // 3),
        "insured": ["yes", "no"] * (ROWS // 2),
        "steamdr": ["yes", "yes", "no", "no", "no"] * (ROWS // 5),
        "sacks": [500 + 7 * n % 31 for n in range(ROWS)],
        "sacks19": [20 + 5 * n % 13 for n in range(ROWS)],
        "flour": [40 + 3 * n % 17 for n in range(ROWS)],
        "flourwt": [900 + 11 * n % 61 for n in range(ROWS)],
        "oats": [35 + 7 * n % 19 for n in range(ROWS)],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        (
            "What is the highest flour weight?",
            'highest="flourwt", show="flourwt"',
            'highest="flour", show="flour"',
            "flourwt: 960",
        ),
        (
            "How many had over 31 sacks in 2019?",
            'where=[("sacks19", ">", 31)]',
            'where=[("sacks", ">", 31)]',
            f"{(MILLS.sacks19 > 31).sum()} rows",
        ),
        (
            "How many are insured and have a steam drive?",
            'where=[("insured", "=", "yes"), ("steamdr", "=", "yes")]',
            'where=[("insured", "=", "yes")]',
            "12 rows",
        ),
        (
            "How many uninsured ones have a steam drive?",
            'where=[("insured", "=", "no"), ("steamdr", "=", "yes")]',
            'where=[("insured", "=", "no"), ("steamdr", "=", "no")]',
            "12 rows",
        ),
        (
            "How many are insured but have no steam drive?",
            'where=[("insured", "=", "yes"), ("steamdr", "=", "no")]',
            'where=[("steamdr", "=", "no")]',
            "18 rows",
        ),
        ("How many stand on the east bank?", 'where=[("bank", "=", "E")]', 'show="bank"', "20 rows"),
        (
            "In how many did flour beat oats?",
            'where=[("flour", ">", "oats")]',
            'total="flour"',
            f"{(MILLS.flour > MILLS.oats).sum()} rows",
        ),
        (
            "What is the average of oats? Nearest whole number.",
            'average="oats"',
            'count_by="bank", average="oats"',
            "Average of oats",
        ),
        ("What share of them is covered?", 'where=[("insured", "=", "yes")], percent=True', "percent=True", ": 50"),
    ],
)
def test_only_the_right_call_is_allowed(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(MILLS, query, right, wrong, printed)


def test_what_the_rows_are_is_neither_a_value_nor_a_column(monkeypatch):
    assert not links_of(load_material(MILLS), "What is the most stocked mill?").values
    monkeypatch.setattr(meaning, "scorer", lambda word, texts: [0.6 * (text == "flour") for text in texts])
    assert links_of(load_material(MILLS), "How many bakeries have oats?").fields == ["oats"]


def test_a_column_linked_by_meaning_does_not_force_the_ranking(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda word, texts: [0.6 * (text == "flour") for text in texts])
    assert_call_is_allowed_and_prints(MILLS, "Which one is the fullest?", 'highest="sacks", show="name"', "sacks: 530")


@pytest.mark.parametrize(
    ("query", "answer"),
    [("Who is the oldest?", "Ada Thorne"), ("Who? First and last name.", "Ada Thorne"), ("What is her surname?", "")],
)
def test_a_name_in_two_columns_is_joined(query, answer):
    assert _from_look_up("1 row:\nlast_name: Thorne | age: 80 | First Name: Ada", query) == answer


ORDERS = pd.DataFrame(
    {
        "orderID": [9000 + 37 * n % 101 for n in range(ROWS)],
        "Grain": ["Rye", "Oats", "Oats"] * (ROWS // 3),
        "Damp": [int(n % 6 < 2) for n in range(ROWS)],
        "Returned": ["Yes" if n % 6 == 0 else "No" for n in range(ROWS)],
        "Terms": ["Week-to-week", "Cash"] * (ROWS // 2),
        "PaperBill": ["Yes", "No", "No", "No"] * (ROWS // 4),
        "WeeklyCost": [1500 + 53 * n % 997 for n in range(ROWS)],
        "OneStone": [3 + 7 * n % 5 for n in range(ROWS)],
        "Year": [1990 + n % 20 for n in range(ROWS)],
        "Source": ["AllOrders"] * ROWS,
        "Page": [f"https://example.org/{n}" for n in range(ROWS)],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        ("How many rye orders were damp?", 'having=["Rye"], where=[("Damp", "=", 1)]', 'total="orderID"', "10 rows"),
        ("How many orders were not damp?", 'where=[("Damp", "=", 0)]', 'where=[("Damp", "=", 1)]', "40 rows"),
        (
            "What percentage of the oats were damp?",
            'having=["Oats"], percent=("Damp", "=", 1)',
            'having=["Oats"], where=[("Damp", "=", 1)], percent=True',
            "Percent of these rows: 25",
        ),
        (
            "Which grain has the highest return rate?",
            'count_by="Grain", average="Returned", show="Grain"',
            'where=[("Returned", "=", "Yes")], count_by="Grain", show="Grain"',
            "Grain: Rye | average Returned: 0.5",
        ),
        (
            "Which order costs the most per week?",
            'highest="WeeklyCost", show="orderID"',
            'having=["Week-to-week"], highest="WeeklyCost", show="orderID"',
            f"WeeklyCost: {ORDERS.WeeklyCost.max()}",
        ),
        (
            "What is the average weekly bill, to one decimal?",
            'average="WeeklyCost"',
            'where=[("PaperBill", "=", "Yes")], average="WeeklyCost"',
            "Average of WeeklyCost",
        ),
        (
            "How many have a weekly cost over 2000?",
            'where=[("WeeklyCost", ">", 2000)]',
            'where=[("Year", ">", 2000)]',
            f"{(ORDERS.WeeklyCost > 2000).sum()} rows",
        ),
    ],
)
def test_ids_flags_and_rates(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(ORDERS, query, right, wrong, printed)


def test_a_remark_on_rounding_names_no_column_and_a_constant_is_no_value():
    links = links_of(load_material(ORDERS), "What is the average year of all orders? One decimal.")
    assert "OneStone" not in links.fields and not links.values


def test_an_amount_is_rounded_to_cents():
    assert _from_look_up("9 rows:\nAverage of Cost: 91.5001", "Average cost? Round to cents.") == "91.50"


@pytest.mark.parametrize(
    ("query", "arguments", "answer"),
    [
        ("How many orders have a paper bill?", 'where=[("PaperBill", "=", "Yes")]', "15"),
        ("How many different values of WeeklyCost are there?", 'count_by="WeeklyCost"', "60"),
        ("Which grain is highest above the rest?", 'highest="WeeklyCost", show="Grain"', "Oats"),
    ],
)
def test_a_right_answer_is_not_marked(query, arguments, answer):
    assert RLM(scripted(call("find_rows", arguments), f"FINAL({answer})")).run(query, ORDERS).supported


def test_different_things_are_not_counted_by_the_numbers_of_the_rows():
    table = pd.DataFrame({"row": range(1, 61), "nr": [13, 17, 45] * 20})
    query = "How many different millers were followed?"
    assert_only_the_right_call_is_allowed(table, query, 'count_by="nr"', 'count_by="row"', "3 different")


@pytest.mark.parametrize(("no", "yes"), [("No", "Yes"), ("N", "Y"), ("false", "true")])
def test_every_spelling_of_yes_and_no_has_a_rate(no, yes):
    table = ORDERS.assign(Returned=ORDERS.Returned.map({"No": no, "Yes": yes}))
    arguments = 'count_by="Grain", average="Returned", show="Grain"'
    assert_call_is_allowed_and_prints(table, "Which grain has the highest return rate?", arguments, "Returned: 0.5")


def test_a_time_of_day_hides_no_other_value_that_starts_with_a_digit():
    table = pd.DataFrame({"Bay": ["7B", "9C"] * 30, "Time": ["06:00", "07:00", "08:30"] * 20})
    assert links_of(load_material(table), "How many left bay 7B after 07:00?").values == [("Bay", "7B")]


def test_what_is_counted_may_mean_a_class_of_a_graph_but_no_column(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [float(query == "carts")] * len(texts))
    query = "How many of the carts are red?"
    assert fields_named(query, ["Wagon"], are_columns=False) == ["Wagon"] and not fields_named(query, ["Wagon"])
