"""Which replies the grammar of a local model allows."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from support import cell

from rlm_lit import RLM, Limits, Run
from rlm_lit.helpers.ontology import search_by_label
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.models import scripted
from rlm_lit.strategy import Question
from rlm_lit.strategy.cues import asks_for, numbers_in, part_described
from rlm_lit.strategy.grammar import valid_moves

MILLS = Path(__file__).parent / "data/ontologies/mills.ttl"
ORDERS = pd.DataFrame(
    {
        "Year": [2018, 2019, 2019, 2020, 2021],
        "Town": ["Northby", "Eastwick", "Northby", "Ashby", "Northby"],
        "Grain": ["Rye", "Oats", "Oats", "Rye", "Rye"],
        "Sacks": ["8", "95[a]", "25", "4", "11"],
        "Paid": ["Yes", "No", "Yes", "Yes", "No"],
        "Balance": [0.5, -12.5, 3.0, 0.0, -2.5],
    }
)


def allows(context, query, reply, run=None):
    "The grammar has one rule, which differs from a regular expression only in its quotes and spaces."
    material = load_material(context)
    question = Question(query, {"context": material}, {helper.__name__: helper for helper in material.helpers})
    rule = valid_moves(question, run or Run("0badcafe", query), turns_left=3).removeprefix("root ::=")
    pieces = re.findall(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\S', rule)
    pattern = "".join(f"(?:{re.escape(json.loads(piece))})" if piece[0] == '"' else piece for piece in pieces)
    return bool(re.fullmatch(pattern, reply, re.DOTALL))


def call(helper, arguments):
    return f"```repl\nfound = {helper}(context, {arguments})\nprint(found)\n```"


def assert_call_is_allowed_and_prints(table, query, arguments, printed):
    assert allows(table, query, call("find_rows", arguments))
    assert printed in repr(eval(f"find_rows(table, {arguments})"))


def assert_only_the_right_call_is_allowed(table, query, right, wrong, printed):
    assert_call_is_allowed_and_prints(table, query, right, printed)
    assert not allows(table, query, call("find_rows", wrong))


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("How many orders of Rye went to Northby?", 'having=["Rye", "Northby"]', 'having=["Rye"]'),
        ("How many orders have Grain equal to Rye?", 'having=["Rye"]', 'having=["Rye"], others=("Grain", "=")'),
        ('How many orders have "No" for Paid?', 'having=["No"]', 'show="Balance"'),
        ("Count the orders where Paid is No.", 'having=["No"]', 'having=["Yes"]'),
        ("How many have a balance below -2.5?", 'where=[("Balance", "<", -2.5)]', 'where=[("Balance", "<", 2.5)]'),
        ("How many have a balance above −3?", 'where=[("Balance", ">", -3)]', 'where=[("Balance", ">", 3)]'),
        ("How many different towns are there?", 'count_by="Town"', 'show="Town"'),
        ("How many sacks went to Ashby?", 'having=["Ashby"], total="Sacks"', 'having=["Ashby"], total="Year"'),
        ("Which town took the fewest sacks?", 'lowest="Sacks", show="Town"', 'highest="Sacks", show="Town"'),
        ("Which town took the most sacks?", 'highest="Sacks", show="Town"', 'highest="Grain", show="Town"'),
        ("Who came after Ashby?", 'having=["Ashby"], position="next", show="Town"', 'having=["Ashby"], show="Town"'),
        ("What was sent in 2020?", 'where=[("Year", "=", 2020)], show="Grain"', 'show="Grain"'),
        ("Which town is there besides Ashby?", 'without=["Ashby"], show="Town"', 'having=["Ashby"], show="Town"'),
        (
            "Which town had the same grain as Ashby?",
            'having=["Ashby"], others=("Grain", "="), show="Town"',
            'having=["Ashby"], show="Town"',
        ),
        (
            "Which town had the same grain as Ashby?",
            'having=["Ashby"], others=("Grain", "="), show="Town"',
            'having=["Ashby"], others=("Paid", "="), show="Town"',
        ),
    ],
)
def test_a_table_call_must_fit_the_question(query, right, wrong):
    assert [allows(ORDERS, query, call("find_rows", arguments)) for arguments in (right, wrong)] == [True, False]


LOADS = pd.DataFrame(
    {
        "Time": ["9:00", "9:30", "11:00", "8:15", "9:45"],
        "From": ["Northby", "Ashby", "Northby", "Eastwick", "Ashby"],
        "To": ["Ashby", "Eastwick", "Eastwick", "Northby", "Northby"],
        "Buyer": ["Ashby", "Lea", "Lea", "Ashby", "Lea"],
        "Cart": ["Red Wagon", "Blue Wagon", "Red Wagon", "Red Wagon", "Blue Wagon"],
        "Built": ["1838", "1841", "c. 1849", "1850", "1845"],
        "Mass (g)": [4000, 5500, None, 800, 6100],
        "Rye": [3, 0, 9, 4, 20],
        "Oats": [5, 8, 2, 4, 1],
        "Shift": ["Early", "NA", "Late", "Early", "Late"],
        "Insured": ["Y", "N", "Y", "Y", "N"],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        ("How many are over five kilos?", 'where=[("Mass (g)", ">", 5000)]', 'where=[("Mass (g)", ">", 5)]', "2 rows"),
        ("How many have no mass?", 'where=[("Mass (g)", "=", None)]', 'where=[("Shift", "=", None)]', "1 row"),
        ("How many are not insured?", 'where=[("Insured", "=", "N")]', 'show="Rye"', "2 rows"),
        (
            "How many different shifts are there, ignoring the missing ones?",
            'where=[("Shift", "!=", None)], count_by="Shift"',
            'where=[("Shift", "=", None)], count_by="Shift"',
            "2 different",
        ),
        ("Which time saw the most rye?", 'highest="Rye", show="Time"', 'count_by="Cart", show="Time"', "Time: 9:45"),
        ("How many had no rye?", 'where=[("Rye", "=", 0)]', 'total="Rye"', "1 row"),
        (
            "For how many do we not know if it was Early or Late?",
            'where=[("Shift", "=", None)]',
            'having=["Early", "Late"]',
            "1 row",
        ),
        ("How many loads had more rye than oats?", 'where=[("Rye", ">", "Oats")]', 'show="Rye"', "2 rows"),
        ("How many loads had 4 oats at most?", 'where=[("Oats", "<=", 4)]', 'where=[("Oats", "=", 4)]', "3 rows"),
        (
            "How many were built in the 1840s?",
            'where=[("Built", ">=", 1840), ("Built", "<", 1850)]',
            'where=[("Built", "=", 1840)]',
            "3 rows",
        ),
        ("How many were built after 1841?", 'where=[("Built", ">", 1841)]', 'having=["1841"]', "3 rows"),
        (
            "How many times is Ashby under the Buyer column?",
            'where=[("Buyer", "=", "Ashby")]',
            'having=["Ashby"], position="after"',
            "2 rows",
        ),
        ("How many times was Lea served?", 'having=["Lea"]', 'having=["Lea"], total="Time"', "3 rows"),
        ("How many sacks of oats were there?", 'total="Oats"', 'show="Oats"', "Total of Oats: 20"),
        ("How many kinds of Wagon are there?", 'count_by="Cart"', 'having=["Wagon"], count_by="Cart"', "2 different"),
        (
            "Which buyer takes the least rye on average?",
            'count_by="Buyer", average="Rye", lowest="rows"',
            'lowest="Rye"',
            "values:\nBuyer: Ashby | average Rye: 3.5",
        ),
        ("What is the mass on average, to the nearest gram?", 'average="Mass (g)"', 'lowest="Mass (g)"', ": 4100"),
    ],
)
def test_the_allowed_call_gives_the_right_figure(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(LOADS, query, right, wrong, printed)


RACES = pd.DataFrame(
    {
        "Date": ["June 5, 2021", "May 9, 2020", "May 2, 2019", "April 7, 2019", "March 1, 2018"],
        "Boat": ["Last Chance", "Heron", "Otter", "Heron", "Heron"],
        "Rival": ["Northby", "at Northby", "Low Mill", "Eastwick Rovers", "Ashby"],
        "Result": ["W 3–1", "L 0–2", "W 2–1", "W 4–0", "L 1–2"],
        "Place": ["2nd", "7th", "1st", "3rd", "9th"],
        "Time": ["4:05", "3:58", "3:40", "4:30", "5:01"],
        "Gold": [3, 1, 7, 2, 0],
        "Silver": [1, 4, 2, 2, 5],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "printed"),
    [
        ("How many times did we race Northby?", 'having=["Northby"]', "2 rows"),
        ("how many races were lost?", 'having=["L"]', "2 rows"),
        ("How many times did we finish in the top 3?", 'where=[("Place", "<=", 3)]', "3 rows"),
        ("How many races were there from 2019-2020?", 'where=[("Date", ">=", 2019), ("Date", "<=", 2020)]', "3 rows"),
        ("How many races were in May?", 'having=["May"]', "2 rows"),
        ("How many took less than 4 minutes?", 'where=[("Time", "<", 240)]', "2 rows"),
        ("Which boat had the best place?", 'lowest="Place", show="Boat"', "Boat: Otter"),
        ("Which time came in last place?", 'highest="Place", show="Time"', "Time: 5:01"),
        (
            "How many races were there between April 7, 2019 and May 9, 2020?",
            'where=[("Date", ">=", "April 7, 2019"), ("Date", "<=", "May 9, 2020")]',
            "3 rows",
        ),
        (
            "How many days were there between April 7, 2019 and May 2, 2019?",
            'having=["April 7, 2019", "May 2, 2019"], difference="Date"',
            "25 days",
        ),
        ("What are the total races against Northby?", 'having=["Northby"]', "2 rows"),
        ("Which rival came first?", 'lowest="Date", show="Rival"', "Rival: Ashby"),
        ("Which rival came after Low Mill?", 'having=["Low Mill"], position="previous", show="Rival"', "at Northby"),
        ("What place did Last Chance take?", 'having=["Last Chance"], show="Place"', "Place: 2nd"),
        ("Which boat had the second most gold?", 'highest="Gold", rank=2, show="Boat"', "Boat: Last Chance"),
        ("Who had more gold, Otter or Heron?", 'having=["Otter", "Heron"], highest="Gold", show="Boat"', "Boat: Otter"),
        (
            "How many more gold than silver did Otter get?",
            'having=["Otter"], difference=("Gold", "Silver")',
            "Difference of Gold and Silver: 5",
        ),
        (
            "How many more races did Heron row than Otter?",
            'having=["Heron", "Otter"], count_by="Boat", difference="rows"',
            "Difference of rows: 2",
        ),
    ],
)
def test_dates_places_results_and_differences(query, right, printed):
    assert allows(RACES, query, call("find_rows", right))
    assert printed in repr(eval(f"find_rows(RACES, {right})"))


def test_a_first_place_is_a_win_and_the_highest_rank_is_the_lowest_number():
    career = pd.DataFrame({"Race": ["Hill", "Dale", "Fell"], "Position": ["1st", "4th", "1st"]})
    assert allows(career, "How many races did she win?", call("find_rows", 'where=[("Position", "=", 1)]'))
    charts = pd.DataFrame({"Song": ["Rye", "Oats", "Barley"], "Folk": [12, 3, 40]})
    assert allows(charts, "Which song ranked highest in Folk?", call("find_rows", 'lowest="Folk", show="Song"'))
    jobs = pd.DataFrame({"Position": ["Cook", "Mate", "Pilot"], "Salary": [12, 30, 40]})
    best_paid = call("find_rows", 'highest="Salary", show="Position"')
    assert allows(jobs, "Which position has the highest salary?", best_paid)


def test_which_asks_for_a_name_before_an_amount():
    table = pd.DataFrame({"Event": ["Thaw", "Storm", "Tide"], "Floods": [2, 9, 4]})
    assert allows(table, "Which flood event is listed last?", call("find_rows", 'position="last", show="Event"'))


def test_a_value_stays_in_the_column_that_the_question_names_however_rare_it_is_there():
    table = pd.DataFrame({"Remark": ["TBD"] * 299 + ["Late"], "Shift": ["TBD", *["Early"] * 299]})
    assert allows(table, 'How many rows have Shift "TBD"?', call("find_rows", 'where=[("Shift", "=", "TBD")]'))


@pytest.mark.parametrize(
    ("query", "arguments"),
    [
        ('Which play came directly after "direct action"?', 'having=["Direct Action"], position="next", show="Play"'),
        ("When was The Day After Harvest staged?", 'having=["The Day After Harvest"], show="Year"'),
        (
            "were there more seats in 2018 or 2019?",
            'where=[("Year", "=", 2018), ("Year", "=", 2019)], highest="Seats", show="Year"',
        ),
    ],
)
def test_a_cue_counts_unless_it_is_part_of_a_value(query, arguments):
    plays = ["Direct Action", "The Day After Harvest", "Thaw"]
    table = pd.DataFrame({"Play": plays, "Year": [2018, 2019, 2020], "Seats": [40, 95, 60]})
    assert allows(table, query, call("find_rows", arguments))


def test_one_as_a_pronoun_is_no_number():
    query, arguments = "Who was the buyer of the heaviest one?", 'highest="Mass (g)", show="Buyer"'
    assert allows(LOADS, query, call("find_rows", arguments))
    assert not allows(LOADS, query, call("find_rows", f'where=[("Oats", "=", 1)], {arguments}'))


def test_a_name_is_linked_in_the_plural():
    table = pd.DataFrame({"Name": ["Natalie Reed", "Tom Reed", "Natalie Lea"], "Age": [30, 41, 52]})
    assert allows(table, "How many Natalies are there?", call("find_rows", 'having=["Natalie"]'))


def test_a_look_up_converts_units():
    query, arguments = "Which mills have a wheel over 450 cm?", '"Mill", where=[("wheel size (m)", ">", {})]'
    assert [allows(MILLS, query, call("look_up", arguments.format(size))) for size in (4.5, 450)] == [True, False]


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("Which river drives Low Mill?", '"River", linked_to=["Low Mill"]', '"Mill", linked_to=["Low Mill"]'),
        ("Which mill has Rye and Oats?", '"Mill", linked_to=["Rye", "Oats"]', '"Mill", linked_to=["Rye"]'),
    ],
)
def test_a_look_up_must_fit_the_question(query, right, wrong):
    assert [allows(MILLS, query, call("look_up", arguments)) for arguments in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("query", "arguments", "right", "wrong"),
    [
        ("How many orders were of Rye?", 'having="Rye"', "3", "2"),
        ("Which town ordered the most often?", 'count_by="Town"', "Northby", "Ashby"),
        ("Which town takes most sacks on average?", 'count_by="Town", average="Sacks"', "Eastwick", "Northby"),
        ("Did Ashby order Rye?", 'having=["Ashby", "Rye"]', "Yes", "Rye"),
    ],
)
def test_an_answer_must_fit_the_result(query, arguments, right, wrong):
    script = scripted(cell(f"found = find_rows(context, {arguments})\nprint(found)"), "FINAL(found)")
    run = RLM(script, limits=Limits(max_iters=2)).run(query, ORDERS)
    del run.iterations[1:]
    assert [allows(ORDERS, query, f"FINAL({answer})", run) for answer in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    "table",
    [
        ORDERS.iloc[:0],
        ORDERS.set_axis(["a", "a", 3, ("b", "c"), "d", "e"], axis=1),
        ORDERS.assign(Town=None, Grain=[[1], [2], {}, (), "x"], Sacks=pd.to_datetime(["2020-01-01"] * 5)),
        ORDERS.astype("category"),
    ],
    ids=["empty", "odd names", "odd cells", "categories"],
)
@pytest.mark.parametrize("query", ["How many sacks in 2019, on average?", "Wer hat am meisten?", "The top Northby?"])
def test_an_odd_table_still_has_a_grammar(table, query):
    assert not allows(table, query, "FINAL(3)")


@pytest.mark.parametrize("word", ["lowest", "slowest", "newest", "fewest", "tallest", "more than any other"])
def test_superlatives_rank_and_words_that_only_end_like_them_do_not(word):
    assert asks_for("ranking", f"Which is {word}?")
    assert not any(asks_for("ranking", f"Which is in the {other}?") for other in ["west", "northwest", "forest"])


def test_a_linked_value_is_found_without_its_accents_and_a_sum_counts_as_its_result():
    table = pd.DataFrame({"Course": ["Côte d'Émeraude (the links)", "Low Mill"], "Score": ["70-72=142", "75-65=140"]})
    assert find_rows(table, having="cote emeraude links", show="Score").answer == ["70-72=142"]
    assert find_rows(table, lowest="Score").answer == ["Low Mill"]


@pytest.mark.parametrize("query", ["Who won 3-1?", "Who flew the F-16?", "What came on 2020-03-04?"])
def test_a_hyphen_is_not_a_minus(query):
    assert numbers_in(query) == []


def test_a_stop_word_in_its_ordinary_use_is_no_value():
    assert allows(ORDERS, "Which town has no Rye?", call("find_rows", 'having=["Rye"], show="Town"'))


def test_a_count_of_subclasses_is_a_number():
    query, ontology = (
        "Count the subclasses of Telescope.",
        Path(__file__).parents[1] / "logs/examples/inputs/observatory.ttl",
    )
    script = scripted(cell('print(subclasses(context, "Telescope"))'), "FINAL(2)")
    run = RLM(script, limits=Limits(max_iters=2)).run(query, ontology)
    del run.iterations[1:]
    assert [allows(ontology, query, f"FINAL({answer})", run) for answer in ("2", "Reflector")] == [True, False]


def test_a_question_on_what_has_a_part_is_answered_with_its_holders(tmp_path):
    has_winch = "rdfs:subClassOf :Gate, [ a owl:Restriction; owl:onProperty :hasPart; owl:someValuesFrom :Winch ]"
    (gates := tmp_path / "gates.ttl").write_text(
        "@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> ."
        "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . :Gate a owl:Class . :Winch rdfs:subClassOf :Tool ."
        f":Sluice {has_winch} . :Lock {has_winch} . :Stile rdfs:subClassOf :Gate ."
    )
    query, script = (
        "Which gates have a winch?",
        scripted(cell('print(search_by_label(context, "winch"))'), "FINAL(Lock)"),
    )
    run = RLM(script, limits=Limits(max_iters=2)).run(query, gates)
    del run.iterations[1:]
    assert [allows(gates, query, f"FINAL({answer})", run) for answer in ("Lock, Sluice", "Winch")] == [True, False]


def test_a_difference_between_groups_is_of_their_averages_or_totals():
    arguments = 'having=["Rye", "Oats"], count_by="Grain", {}="Sacks", difference="rows"'
    by_average, by_total = (call("find_rows", arguments.format(summary)) for summary in ("average", "total"))
    assert allows(ORDERS, "On average, what is the difference in sacks between Rye and Oats?", by_average)
    assert allows(ORDERS, "What is the difference in sacks between Rye and Oats?", by_total)
    assert "Difference of total Sacks: 97" in repr(eval(f"find_rows(ORDERS, {arguments.format('total')})"))


def test_line_breaks_in_headings_and_cells_are_no_obstacle():
    table = pd.DataFrame({"Mill\nname": ["Low\nMill", "Abbey Mill"], "Wheel size\n(m)": ["4\n(est.)", "6"]})
    arguments = 'having=["Low Mill"], show="Wheel size\\n(m)"'
    assert allows(table, "What is the wheel size of Low Mill?", call("find_rows", arguments))
    assert "Wheel size (m): 4 (est.)" in repr(eval(f"find_rows(table, {arguments})"))


def test_a_name_from_a_passage_comes_without_the_rest_of_its_sentence():
    text, query = "The mill stood still. At last Reed, the smith, mended the great wheel.", "Who mended the wheel?"
    run = RLM(scripted(cell("print(search('who mended the wheel'))"), "FINAL(Reed)")).run(query, text)
    run.iterations.pop()
    assert allows(text, query, "FINAL(Reed)", run) and not allows(text, query, "FINAL(Reed, the smith)", run)
    for other in ("Which smiths mended the wheel?", "Who mended the wheel, and why?", "Who is Reed?"):
        assert valid_moves(Question(other, {}, {}), run, turns_left=3) is None


def test_a_column_called_rows_is_no_size_of_a_group():
    halls = pd.DataFrame({"Hall": ["East", "West", "East"], "rows": [12, 30, 18]})
    right = call("find_rows", 'where=[("rows", ">", 20)], show="Hall"')
    assert allows(halls, "Which hall has more than 20 rows?", right)


def test_a_difference_between_no_groups_is_an_empty_result():
    assert find_rows(ORDERS, [("rows", ">", 9)], count_by="Town", difference="rows") == []


def test_a_whole_that_is_named_after_its_part_does_not_hide_the_parts_holders(tmp_path):
    (path := tmp_path / "parts.ttl").write_text(
        """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :Winch a owl:Class ; rdfs:subClassOf [ owl:onProperty :hasPart ; owl:someValuesFrom :WinchDrum ] .
        :WinchDrum a owl:Class ."""
    )
    assert "WinchDrum is required by 1 term: Winch" in search_by_label(load_material(path).value, "winch").note


@pytest.mark.parametrize(
    ("query", "part"),
    [
        ("which mill has a winch?", "winch"),
        ("I need a winch, which mill should I try?", "winch"),
        ("I don't want a winch, which mill should I try?", ""),
        ("I need a winch, which river should I try?", ""),
    ],
)
def test_a_part_may_be_named_before_the_thing_that_is_to_have_it(query, part):
    assert part_described("Mill", query) == part


def test_a_fact_in_prose_is_searched_for_by_the_whole_question():
    story = "The mill stood by the river. Old Reed mended its wheel in April, and Ada paid him well.\n" * 30
    whole, cut = (f'```repl\nprint(search("{words}"))\n```' for words in ("Who mended the wheel?", "mended wheel"))
    assert allows(story, "Who mended the wheel?", whole)
    assert not allows(story, "Who mended the wheel?", cut)


@pytest.mark.parametrize(
    ("query", "numbers"),
    [("Which towns have more than one with rye?", [("1", [">"])]), ("Who has the one with rye?", [])],
)
def test_one_is_a_number_after_a_comparison(query, numbers):
    assert numbers_in(query) == numbers
