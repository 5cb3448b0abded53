"""Questions on a long table whose words are not the table's: what is linked, and what is left to the model."""

import pandas as pd
import pytest
from test_valid_moves import allows, assert_call_is_allowed_and_prints, assert_only_the_right_call_is_allowed, call

from rlm_lit.helpers import meaning
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.strategy.cues import numbers_in

ROWS = range(300)
ORDERS = pd.DataFrame(
    {
        "Town": ["Ashby", "Ashby", "Ashby", "Northby", "Eastwick"] * 60,
        "Sold": ["baker", "brewer", "brewer"] * 100,
        "State": ["grnd", "whole"] * 150,
        "Account": ["paid", "paid", "not paid"] * 100,
        "order_fee": [1 + 7 * n % 40 for n in ROWS],
        "cart_tolls": [5 * n % 9 for n in ROWS],
        "kg": [100 + 370 * n % 9000 for n in ROWS],
        "prize_winner": ["N", "N", "N", "Y", "N"] * 60,
        "Remarks": [f"The {'During' if n == 7 else 'usual'} carter came by at bell {n}" for n in ROWS],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        ("How many were ground?", 'having=["grnd"]', 'having=["whole"]', "150 rows"),
        ("How many are unpaid?", 'having=["not paid"]', 'having=["paid"]', "100 rows"),
        ("How many have kg over 9k?", 'where=[("kg", ">", 9000)]', 'where=[("kg", ">", 9)]', "1 row:"),
        ("What is the average order fee?", 'average="order_fee"', 'average="kg"', "Average of order_fee"),
        (
            "Which town was prize winner the most times?",
            'where=[("prize_winner", "=", "Y")], count_by="Town", show="Town"',
            'count_by="Town", show="Town"',
            "Town: Northby | rows: 60",
        ),
    ],
)
def test_what_the_words_settle_is_not_left_to_the_model(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(ORDERS, query, right, wrong, printed)


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("What does a cart carry on average?", 'average="kg"', "Average of kg"),
        ("What is the total that the carts carried?", 'total="kg"', "Total of kg"),
        ("How many carts carried over 5000?", 'where=[("kg", ">", 5000)]', " rows"),
        ("Which town had the biggest cart load?", 'highest="kg", show="Town"', "kg: 9010"),
        ("Which town placed the most orders?", 'count_by="Town", show="Town"', "Town: Ashby | rows: 180"),
        ("Which hamlet placed the most orders?", 'count_by="Town", show="Town"', "Town: Ashby | rows: 180"),
    ],
)
def test_a_heading_that_shares_one_word_does_not_shut_out_the_others(query, arguments, printed):
    assert_call_is_allowed_and_prints(ORDERS, query, arguments, printed)


def test_rows_are_not_counted_for_what_a_column_counts():
    assert not allows(ORDERS, "Which town paid the most tolls?", call("find_rows", 'count_by="Town", show="Town"'))


@pytest.mark.parametrize(
    ("query", "columns"),
    [("During which month did most go out?", []), ("How many remarks mention During?", ["Remarks"])],
)
def test_a_word_of_the_remarks_is_a_value_only_if_they_are_asked_about(query, columns):
    assert [*dict(links_of(load_material(ORDERS), query).values)] == columns


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        ("1970 onwards", [("1970", [">="])]),
        ("65 and up", [("65", [">="])]),
        ("12 and under", [("12", ["<="])]),
        ("weeks 3 through 7", [("3", [">="]), ("7", ["<="])]),
        ("day 30 to day 60", [("30", [">="]), ("60", ["<="])]),
        ("won 3 to 1", [("3", ["="]), ("1", ["="])]),
        ("over 5 and under 9", [("5", [">"]), ("9", ["<"])]),
        ("in 1970 and later than 5", [("1970", ["="]), ("5", [">"])]),
    ],
)
def test_open_and_closed_ranges(words, numbers):
    assert numbers_in(f"How many are there for {words}?") == numbers


@pytest.mark.parametrize(("word", "score", "values"), [("brewery", 0.8, ["brewer"]), ("breakfast", 0.3, [])])
def test_a_category_that_starts_like_a_word_must_also_mean_it(monkeypatch, word, score, values):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [score * (text == "brewer") for text in texts])
    assert [value for _, value in links_of(load_material(ORDERS), f"How many went to a {word}?").values] == values
