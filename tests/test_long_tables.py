"""Questions on long tables, whose titles hold every small word and whose headings and cells are shortened."""

import pandas as pd
import pytest
from test_valid_moves import assert_call_is_allowed_and_prints

from rlm_lit.helpers import meaning
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of

ROWS = 6000
BOOKS = pd.DataFrame(
    {
        "Title": [
            "Made",
            "In & Out",
            "The Score",
            "Money Talks",
            "Easy Money",
            *(f"Z{n}x" for n in range(ROWS - 5)),
        ],
        "Printed": [f"{1960 + n // 100}-03-01" for n in range(ROWS)],
        "state": ["OH", "IN", "IL"] * (ROWS // 3),
        "Binding_Code": [1, 2, 3] * (ROWS // 3),
        "numpages": [100 + 3 * n % 7 for n in range(ROWS)],
        "Price": [5 + 5 * n % 11 for n in range(ROWS)],
        "signed": [int(n % 4 == 0) for n in range(ROWS)],
    }
)


@pytest.mark.parametrize(
    "query",
    ["Which one made the most money?", "Which state put out the most?", "What is the average score?"],
)
def test_a_small_word_names_no_title_in_a_ranking_or_an_average(query):
    assert not links_of(load_material(BOOKS), query).values


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many were printed in 2019?", 'where=[("Printed", "=", 2019)]', "100 rows"),
        ("How many come from Indiana?", 'having=["IN"]', "2,000 rows"),
        ("How many have a price of 14 or bigger?", 'where=[("Price", ">=", 14)]', "1,092 rows"),
        ("How many have an autograph?", 'where=[("signed", "=", 1)]', "1,500 rows"),
        ("What is the price of the thickest?", 'highest="numpages", show="Price"', "857 rows"),
        ("what is the price of made?", 'having=["Made"], show="Price"', "Price: 5"),
    ],
)
def test_the_allowed_call_finds_the_answer(query, arguments, printed):
    assert_call_is_allowed_and_prints(BOOKS, query, arguments, printed)


@pytest.mark.parametrize("heading", ["meanrainfall", "RainFall"])
def test_a_word_is_found_in_a_heading_with_other_gaps(heading):
    table = pd.DataFrame({"town": ["Northby", "Ashby"], heading: [3, 4], "meanwind": [5, 6]})
    assert links_of(load_material(table), "Where is the rainfall highest?").fields == [heading]


def test_a_word_for_a_cost_means_the_total_of_several(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda word, texts: [0.6 * ("total" not in text) for text in texts])
    table = pd.DataFrame({"Cost Other": [3, 4], "Cost Total": [5, 6]})
    assert links_of(load_material(table), "Which was dearest?").fields == ["Cost Total"]


def test_a_lack_is_the_cell_that_says_none():
    table = pd.DataFrame({"Sails": ["None", "Two", "None"], "Moored": ["Yes", "No", "Yes"]})
    assert_call_is_allowed_and_prints(table, "How many have no sails?", 'where=[("Sails", "=", "None")]', "2 rows")


@pytest.mark.parametrize("heading", ["Total_Population", "TotalPopulation", "poptotal"])
def test_people_are_summed_however_the_heading_joins_its_words(heading):
    table = pd.DataFrame({"Town": ["Northby", "Ashby", "Wend"], heading: [900, 40, 77], "Area": [3, 9, 4]})
    arguments = f'having=["Ashby"], total="{heading}"'
    assert_call_is_allowed_and_prints(table, "How many residents does Ashby have?", arguments, ": 40")


GRADED = pd.DataFrame(
    {
        "Grain": ["winter_rye", "oats", "barley"] * 80,
        "Grade": ["A", "A+", "A-", "B"] * 60,
        "Origin": ["United Kingdom", "Canada"] * 120,
    }
)


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("How many were marked A+?", "A+"),
        ("How many rye loads are there?", "winter_rye"),
        ("How many came from the UK?", "United Kingdom"),
    ],
)
def test_a_value_is_linked_with_its_sign_by_its_last_word_or_by_its_initials(query, value):
    assert [text for _, text in links_of(load_material(GRADED), query).values] == [value]


@pytest.mark.parametrize(("word", "values"), [("US", ["United States"]), ("USA", ["United States"]), ("USD", [])])
def test_a_currency_is_not_a_country(word, values):
    table = pd.DataFrame({"origin": ["United States", "France"] * 3, "price": range(6)})
    assert [text for _, text in links_of(load_material(table), f"What is the {word} price?").values] == values


SURVEY = pd.DataFrame(
    {
        "season": ["2009-2010", "2012-2013", "2012-2013"] * 100,
        "status": ["1. Never Married", "2. Married", "3. Widowed"] * 100,
        "insured": ["1. Yes", "2. No", "2. No", "2. No"] * 75,
        "boat": ["not asked", "not asked", "no", "no", "yes", None] * 50,
        "age": [20 + number % 47 for number in range(300)],
    }
)


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many were asked in 2009-10?", 'having=["2009-2010"]', "100 rows"),
        ("How many were asked in 2012/13?", 'having=["2012-2013"]', "200 rows"),
        ("How many are not insured?", 'where=[("insured", "=", "2. No")]', "225 rows"),
        ("How many have a boat?", 'where=[("boat", "=", "yes")]', "50 rows"),
    ],
)
def test_a_season_or_a_surveys_answer_is_a_filter(query, arguments, printed):
    assert_call_is_allowed_and_prints(SURVEY, query, arguments, printed)


def test_a_labels_number_is_no_part_of_its_value():
    assert len(find_rows(SURVEY, having="married")) == 100
    assert "Average of insured: 0.25" in repr(find_rows(SURVEY, average="insured"))


@pytest.mark.parametrize("other", ["3. Refused", "Refused", None])
def test_an_answer_that_is_neither_yes_nor_no_has_no_part_in_a_rate(other):
    table = pd.DataFrame({"insured": ["1. Yes", "2. No", "2. No", "2. No", other]})
    assert find_rows(table, average="insured").note == "Average of insured: 0.25"
