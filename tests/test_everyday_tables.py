"""Loose questions on a table of records: what they rank, what they count, and which of their words name nothing."""

import pandas as pd
import pytest
from test_valid_moves import allows, assert_only_the_right_call_is_allowed, call

from rlm_lit.engine.guesses import is_guess
from rlm_lit.engine.omissions import omission
from rlm_lit.helpers import meaning
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.strategy.valid_answers import _from_look_up

ROWS = range(120)
FARMS = pd.DataFrame(
    {
        "Farm": ["Old Orchard Holdings", "Ohio Valley Grain", *(f"Z{n}x" for n in ROWS[2:])],
        "state": ["oh", "tx", "ny"] * 40,
        "Farm founded": [1900 + 7 * n % 90 for n in ROWS],
        "Month sold": [1 + 5 * n % 12 for n in ROWS],
        "Yield": [10 + 37 * n % 120 for n in ROWS],
        "Pond area": [9 * (n % 10 == 0) + n % 20 * (n % 10 == 0) for n in ROWS],
        "Profit": [7 * n % 40 - 5 for n in ROWS],
        "Farm visitor calls": [3 * n % 7 for n in ROWS],
        "Valley": [1, 2, 2, 3] * 30,
        "Male": [1, 1, 0] * 40,
        "age": [20 + 11 * n % 53 for n in ROWS],
        "wgt": [50 + 13 * n % 41 for n in ROWS],
        "Crop": ["rye", "oats"] * 60,
        "Barn": ["1Story", "2Story", "1.5Fin"] * 40,
    }
)
TOP_YIELD, OTHER_SHOWN = 'highest="Yield", show="Yield"', 'highest="Yield", show="Farm"'


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        ("How high did the yield get?", TOP_YIELD, OTHER_SHOWN, "Yield: 129"),
        ("What was the peak yield?", TOP_YIELD, OTHER_SHOWN, "Yield: 129"),
        ("What's the most yield anyone had?", TOP_YIELD, OTHER_SHOWN, "Yield: 129"),
        ("How old is the oldest?", 'highest="age", show="age"', 'highest="age", show="Yield"', "age: 72"),
        ("Which is the biggest farm?", OTHER_SHOWN, 'highest="Farm founded", show="Farm"', "Yield: 129"),
        ("How many have a pond?", 'where=[("Pond area", ">", 0)]', 'total="Pond area"', "12 rows"),
        ("How many are pond free?", 'where=[("Pond area", "=", 0)]', 'where=[("Pond area", ">", 0)]', "108 rows"),
        (
            "What's the highest male profit rate?",
            'where=[("Male", "=", 1)], highest="Profit", show="Profit"',
            'count_by="Profit", average="Male", show="Profit"',
            "Profit: 34",
        ),
        ("How many had a negative profit?", 'where=[("Profit", "<", 0)]', 'total="Profit"', "15 rows"),
        ("How many are run by women?", 'where=[("Male", "=", 0)]', 'where=[("Male", "=", 1)]', "40 rows"),
        ("How many visitors grow rye?", 'having=["rye"]', 'having=["rye"], total="Farm visitor calls"', "60 rows"),
        ("What do they weigh on average?", 'average="wgt"', 'average="Yield"', "Average of wgt"),
        ("How many are in Ohio?", 'having=["oh"]', 'having=["Ohio Valley Grain"]', "40 rows"),
        ("Which valley has the most?", 'count_by="Valley", show="Valley"', 'highest="Barn", show="Valley"', "rows: 60"),
        ("What percent planted rye?", 'having=["rye"], percent=True', 'having=["rye"]', "rows: 50"),
        (
            "Does rye or oats give a bigger yield on average?",
            'count_by="Crop", average="Yield"',
            'average="Yield"',
            "Crop: oats | average Yield: 70",
        ),
        (
            "What is the average profit of owners whose years number over 30?",
            'where=[("age", ">", 30)], average="Profit"',
            'where=[("age", "<", 30)], average="Profit"',
            "Average of Profit",
        ),
    ],
)
def test_only_the_call_that_the_question_means_is_allowed(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(FARMS, query, right, wrong, printed)


@pytest.mark.parametrize("name", ["Month sold", "Barn"])
def test_months_and_styles_are_not_added_up(name):
    assert not allows(FARMS, "What is the total?", call("find_rows", f'total="{name}"'))
    assert allows(FARMS, "What is the total?", call("find_rows", 'total="Yield"'))


@pytest.mark.parametrize(("query", "count"), [("How many have orchards?", 0), ("How many mention orchards?", 1)])
def test_a_word_in_lower_case_names_no_title_unless_words_are_asked_about(query, count):
    assert len(links_of(load_material(FARMS), query).values) == count


@pytest.mark.parametrize(
    ("query", "near_heading", "values"),
    [
        ("What does a miller earn?", 0.1, []),
        ("What does a miller earn?", 0.4, [("Crop", "rye")]),
        ("How many millers are there?", 0.4, []),
    ],
)
def test_a_word_that_is_near_a_value_must_suit_its_heading(monkeypatch, query, near_heading, values):
    def scores(word, texts):  # scripted embeddings
        return [{"rye": 0.8, "crop": near_heading}.get(text, 0) * word.startswith("miller") for text in texts]

    monkeypatch.setattr(meaning, "scorer", scores)
    assert links_of(load_material(FARMS), query).values == values


@pytest.mark.parametrize(
    ("query", "mean", "answer"),
    [
        ("What is the average yield?", "24.006993007", "24.007"),
        ("What is the average profit?", "1168298.81667", "1168298.817"),
        ("What is the average yield, to one decimal?", "24.006993007", "24.0"),
        ("What is the average yield in tonnes?", "24.006993007", ""),
    ],
)
def test_a_mean_is_rounded_only_as_the_question_says(query, mean, answer):
    assert _from_look_up(f"143 rows:\nAverage of Yield: {mean}\n", query) == answer


def test_a_named_column_after_a_comparison_is_no_guess():
    table, query = FARMS.assign(Insured=["yes", "no"] * 60), "How many over 65 are insured?"
    cell = 'found = find_rows(context, where=[("age", ">", 65), ("Insured", "=", "yes")])\nprint(found)'
    assert not is_guess(query, links_of(load_material(table), query), [cell], "9 rows")


def test_a_cell_may_hold_the_percentage_that_is_asked_for():
    query, calls = "What percent of Z5x is lost?", ['find_rows(context, having=["Z5x"], show="Profit")']
    links = links_of(load_material(FARMS), query)
    assert omission(query, links, calls, "1 row:\nProfit: 30 | Crop: oats") == ""
    assert omission(query, links, calls, "1 row:\nCrop: oats | Profit: 30") == "percent"


@pytest.mark.parametrize("query", ["What is the highest hill?", "Which is the peak in Ashby?"])
def test_a_question_for_a_hill_may_show_its_name(query):
    hills = pd.DataFrame({"Name": ["Tor", "Fell"], "Town": ["Ashby", "Northby"], "Metres": [310, 420]})
    chosen = 'highest="Metres"' if "highest" in query else 'having=["Ashby"]'
    assert allows(hills, query, call("find_rows", f'{chosen}, show="Name"'))


@pytest.mark.parametrize("heading", ["Household", "Barley"])
def test_a_number_is_not_of_the_column_that_is_averaged(heading):
    table = pd.DataFrame({heading: [5 + 7 * n % 60 for n in ROWS], "yrs": [20 + 11 * n % 53 for n in ROWS]})
    query = f"What is the average {heading.lower()} of growers farming over 30?"
    assert allows(table, query, call("find_rows", f'where=[("yrs", ">", 30)], average="{heading}"'))
