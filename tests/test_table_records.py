"""Questions in everyday words on a long table of records, with plain headings."""

import pandas as pd
import pytest
from test_valid_moves import allows, assert_call_is_allowed_and_prints, assert_only_the_right_call_is_allowed, call

from rlm_lit.helpers import meaning
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.strategy.cues import asks_for, is_english, numbers_in

ROWS = 300
SALES = pd.DataFrame(
    {
        "Buyer name": [f"Z{n}x" for n in range(ROWS)],
        "sex": ["M", "F", "F"] * (ROWS // 3),
        "Town": ["Northby", "Ashby", "Ashby", "Kent Town", "Ashby"] * (ROWS // 5),
        "County": ["Kent", "Kent", "Kent", "Fife", "Fife"] * (ROWS // 5),
        "Grade": ["A", "B"] * (ROWS // 2),
        "floor": [1, 2, 3, 3] * (ROWS // 4),
        "Sacks": [5 + 7 * n % 31 for n in range(ROWS)],
        "Age": [18 + 11 * n % 47 for n in range(ROWS)],
        "Fee": [100 + 37 * n % 997 for n in range(ROWS)],
        "Horsepower": [40 + 13 * n % 89 for n in range(ROWS)],
        "damppct": [3 * n % 100 for n in range(ROWS)],
        "latitude": [50 + 17 * n % 307 / 100 for n in range(ROWS)],
    }
)


def rows(condition):
    return f"{len(SALES.query(condition))} rows"


def buyer(column, end):
    return SALES["Buyer name"][SALES[column].agg(end)]


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many of the men are from Fife?", 'having=["M", "Fife"]', rows("sex == 'M' and County == 'Fife'")),
        ("How many are of grade A in all?", 'having=["A"]', "150 rows"),
        ("How many went to the third floor?", 'where=[("floor", "=", 3)]', "150 rows"),
        ("How many have an age of 40 or better?", 'where=[("Age", ">=", 40)]', rows("Age >= 40")),
        ("Count the under-30s.", 'where=[("Age", "<", 30)]', rows("Age < 30")),
        ("How many were more than half wet?", 'where=[("damppct", ">", 50)]', rows("damppct > 50")),
        (
            "How many under $120 have at least 20 sacks?",
            'where=[("Fee", "<", 120), ("Sacks", ">=", 20)]',
            rows("Fee < 120 and Sacks >= 20"),
        ),
        ("What percent of the Kent sales went to Ashby?", 'having=["Kent"], percent=("Town", "=", "Ashby")', ": 66.6"),
        ("What percentage are from Fife?", 'having=["Fife"], percent=True', "Percent of all rows: 40"),
        (
            "Which town in Kent comes up most often?",
            'having=["Kent"], count_by="Town", show="Town"',
            "Ashby | rows: 120",
        ),
        ("Leaving out Ashby, how many sales are there?", 'without=["Ashby"]', "120 rows"),
        ("How many towns are there?", 'count_by="Town"', "3 different values"),
        ("What is the most common number of sacks?", 'count_by="Sacks"', "31 different values"),
        (
            "Add up the sacks for Fife.",
            'having=["Fife"], total="Sacks"',
            f"{SALES[SALES.County == 'Fife'].Sacks.sum()}",
        ),
        ("How many kegs did Z7x take?", 'having=["Z7x"], total="Sacks"', "Total of Sacks: 23"),
        ("Who is the furthest south?", 'lowest="latitude", show="Buyer name"', buyer("latitude", "idxmin")),
        (
            "Which buyer came third for fee?",
            'highest="Fee", rank=3, show="Buyer name"',
            f"Fee: {SALES.Fee.nlargest(3).min()}",
        ),
    ],
)
def test_the_allowed_call_finds_the_answer(query, arguments, printed):
    assert_call_is_allowed_and_prints(SALES, query, arguments, printed)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        (
            "Which town bought the most sacks?",
            'count_by="Town", total="Sacks", show="Town"',
            'highest="Sacks", show="Town"',
            f"Ashby | total Sacks: {SALES[SALES.Town == 'Ashby'].Sacks.sum()}",
        ),
        (
            "Of those aged 21 or younger, who has the highest fee?",
            'where=[("Age", "<=", 21)], highest="Fee", show="Buyer name"',
            'where=[("Age", "<=", 21)], lowest="Fee", show="Buyer name"',
            f"Fee: {SALES[SALES.Age <= 21].Fee.max()}",
        ),
        (
            "Who has the highest fee?",
            'highest="Fee", show="Buyer name"',
            'highest="Fee", show="Town"',
            buyer("Fee", "idxmax"),
        ),
        (
            "What did customers aged 30 or over carry home on average?",
            'where=[("Age", ">=", 30)], average="Sacks"',
            'where=[("Age", ">=", 30)], average="Age"',
            rows("Age >= 30"),
        ),
        ("What is the average cost?", 'average="Fee"', 'average="Sacks"', f"Average of Fee: {int(SALES.Fee.mean())}"),
    ],
)
def test_only_the_right_call_is_allowed(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(SALES, query, right, wrong, printed)


@pytest.mark.parametrize(
    ("query", "cell"),
    [
        ("Which town was the poorest per head?", "PER"),
        ("How many sales took place in all?", "MILL PLACE"),
        ("What is the fee in all? Round to a whole number.", "Round Hill"),
        ("How many came from another town?", "Northern Town"),
    ],
)
def test_an_idiom_names_no_cell(query, cell):
    assert not links_of(load_material(SALES.assign(Yard=[cell] * 10 + [*SALES.Grade[10:]])), query).values


def test_a_word_that_two_flags_share_filters_by_neither():
    table = SALES.assign(**{"Carts lost": [0, 1] * 150, "Carts used": [2, 3, 9] * 100})
    assert allows(table, "How many carts went to Ashby?", call("find_rows", 'having=["Ashby"], total="Carts used"'))


def test_an_adjective_stands_for_its_country_and_not_for_a_name_that_holds_it(monkeypatch):
    def scores(query, texts):  # scripted embeddings
        return [float((query, text) == ("German", "Germany")) for text in texts]

    monkeypatch.setattr(meaning, "scorer", scores)
    table = SALES.assign(Origin=["Germany", "Italy"] * 150, Miller=["Ada German", *SALES["Buyer name"][1:]])
    assert links_of(load_material(table), "How many German sales are there?").values == [("Origin", "Germany")]


def test_the_words_of_a_cue_are_not_taken_from_their_neighbours():
    assert numbers_in("Which under 900 have at least five sacks?") == [("900", ["<"]), ("5", [">="])]
    assert asks_for("difference", "How much heavier is it?") and not asks_for("difference", "How much water is there?")
    assert is_english("strongest gust recorded?")


def test_an_average_is_no_rating_and_a_sex_may_be_a_small_letter(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [float(query == text) for text in texts])
    table = SALES.assign(Rating=["average", "better", "worse"] * 100, sex=SALES.sex.str.lower())
    assert_call_is_allowed_and_prints(table, "What fee do women pay on average?", 'having=["f"], average="Fee"', "200")
