"""Questions on tables in loose words, each with the call that the grammar must allow and what that call finds."""

import pandas as pd
import pytest
from support import cell
from test_valid_moves import allows, assert_call_is_allowed_and_prints, assert_only_the_right_call_is_allowed, call

from rlm_lit import RLM, InputError, Limits
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.models import scripted

CREWS = pd.DataFrame(
    {
        "No.": [7, 3, 12, 9, 21, 4],
        "Boat": ["Release Me", "Otter", "Night Feature", "Heron", "Old Barge", "New Barge"],
        "Skipper": ["Inès Carré", "Glenn Moss", "Glenn Moss (2)", "Will Reed", "Ada Thorne", "Ada Thorne"],
        "Launched": ["3 May 2019[a]", "9 May 2019", "2 June 2020", "1 July 2020", "8 July 2020", "9 July 2021"],
        "Max speed": ["12 kn", "9 kn", "15 kn", "7 kn", "4 kn", "6 kn"],
        "Cost per day": [60, 45, 90, 45, 20, 35],
        "Time": ["4:05", "4:40", "3:12", "5:01", "7:30", "6:10"],
        "Attendance": [900, 1200, 400, 650, 80, 300],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "printed"),
    [
        ("how many boats did ines carre have?", 'having=["Inès Carré"]', "1 row"),
        ("how many boats did glen moss have?", 'having=["Glenn Moss"]', "2 rows"),
        ("which boat is after will reed?", 'having=["Will Reed"], position="next", show="Boat"', "Old Barge"),
        ("which boat has the lowest max speed?", 'lowest="Max speed", show="Boat"', "Old Barge"),
        ("which boat was the fastest?", 'lowest="Time", show="Boat"', "Night Feature"),
        ("which 2 boats cost 45 per day?", 'where=[("Cost per day", "=", 45)], show="Boat"', "2 rows"),
        ("how many have a cost of 60 or greater?", 'where=[("Cost per day", ">=", 60)]', "2 rows"),
        ("how many have a cost of 35 or poorer?", 'where=[("Cost per day", "<=", 35)]', "2 rows"),
        ("how many have a cost weaker than 45?", 'where=[("Cost per day", "<", 45)]', "2 rows"),
        ("how many with an arrest have a cost over 45?", 'where=[("Cost per day", ">", 45)]', "2 rows"),
        ("how many did not have a cost over 35?", 'where=[("Cost per day", "<=", 35)]', "2 rows"),
        ("how many had a time under 4:30?", 'where=[("Time", "<", 270)]', "2 rows"),
        ("what is the number of people who watched Otter?", 'having=["Otter"], total="Attendance"', ": 1200"),
        ("which month had the most boats?", 'count_by="month of Launched", show="month of Launched"', "July | rows: 3"),
        ("what year was Release Me launched?", 'having=["Release Me"], show="year of Launched"', "Launched: 2019"),
        (
            "which boat had the same cost as Otter?",
            'having=["Otter"], others=("Cost per day", "="), show="Boat"',
            "Heron",
        ),
        ("what percent of the boats are Ada Thorne's?", 'having=["Ada Thorne"], percent=True', "rows: 33.3333"),
        ("how many in a row cost over 40?", 'where=[("Cost per day", ">", 40)], position="streak"', "4 rows"),
        ("was Otter launched before or after Heron?", 'having=["Otter", "Heron"], show="Launched"', "2 rows"),
        ("is Otter's cost higher than Old Barge's?", 'having=["Otter", "Old Barge"], show="Cost per day"', "2 rows"),
        (
            "what's the difference in speed of Otter and Heron?",
            'having=["Otter", "Heron"], difference="Max speed"',
            "2 kn",
        ),
    ],
)
def test_the_allowed_call_finds_the_answer(query, right, printed):
    assert_call_is_allowed_and_prints(CREWS, query, right, printed)


@pytest.mark.parametrize("query", ["how many were released?", "which barge is oldest?", "who has this feature?"])
def test_an_ordinary_word_is_no_value(query):
    assert not links_of(load_material(CREWS), query).values


@pytest.mark.parametrize("name", ["No.", "Attendance"])
def test_a_count_of_things_sums_no_column(name):
    assert not allows(CREWS, "how many boats are there in total?", call("find_rows", f'total="{name}"'))


@pytest.mark.parametrize(
    ("query", "arguments", "right", "wrong"),
    [
        ("what is the mean cost, to one decimal?", 'average="Cost per day"', "49.2", "49.1"),
        ("what is the mean cost, to the nearest whole number?", 'average="Cost per day"', "49", "49.17"),
        ("when was Otter launched? (YYYY-MM-DD)", 'having=["Otter"], show="Launched"', "2019-05-09", "9 May 2019"),
        ("was Otter launched before or after Heron?", 'having=["Otter", "Heron"]', "before", "Yes"),
        ("who sails Heron?", 'having=["Heron"], show="Skipper"', "Will Reed", "Skipper: Will Reed"),
    ],
)
def test_an_answer_has_the_form_that_was_asked_for_and_is_not_marked(query, arguments, right, wrong):
    looking = call("find_rows", arguments)
    run = RLM(scripted(looking, f"FINAL({right})"), limits=Limits(max_iters=3)).run(query, CREWS)
    assert run.supported is not False
    run.iterations.pop()
    assert [allows(CREWS, query, f"FINAL({answer})", run) for answer in (right, wrong)] == [True, False]


def test_a_dropped_part_is_named_once_and_the_answer_is_kept_with_its_mark():
    query, script = "how many boats are from Norway?", [cell("found = find_rows(context)\nprint(found)"), "FINAL(6)"]
    run = RLM(scripted(*script, "FINAL(6)"), strategy="small").run(query, CREWS)
    assert "'Norway'" in run.iterations[1].rejection and (run.answer, run.supported) == ("6", False)
    run.iterations.pop()
    assert [allows(CREWS, query, f"FINAL({answer})", run) for answer in (6, 2)] == [True, False]


@pytest.mark.parametrize(("query", "supported"), [("which boat has sunk?", False), ("which boats are there?", True)])
def test_a_list_of_rows_is_no_answer_to_a_question_that_asks_for_one(query, supported):
    script = scripted(call("find_rows", 'show="Boat"'), f"FINAL({', '.join(CREWS.Boat)})")
    assert RLM(script).run(query, CREWS).supported is supported


def test_a_header_of_two_rows_gives_one_name_to_each_column(tmp_path):
    (path := tmp_path / "boats.csv").write_text("Boat,Time,Time\nBoat,Out,Back\nOtter,12,14\nHeron,9,21\n")
    assert find_rows(load_material(path).value, highest="Time Back") == [
        {"Boat": "Heron", "Time Out": 9, "Time Back": 21}
    ]


ODD = pd.DataFrame(
    {"Date": ["3 May", "9 May[a]", "2 June"], "Crew": [["Ada"], ["Tom"], []], "Boat": ["Otter", "Old Barge", "Heron"]},
    index=[0, 0, 1],
)


@pytest.mark.parametrize("query", ["which year did otter sail?", "which month had most?", "when was the last barge?"])
def test_a_repeated_index_lists_in_cells_and_dates_with_no_year_are_no_obstacle(query):
    assert not allows(ODD, query, call("find_rows", 'having=["Otter"], show="year of Date"'))
    assert find_rows(ODD, count_by="month of Date")[0] == {"month of Date": "May", "rows": 2}


def test_a_column_of_percentages_or_streaks_is_read_and_not_worked_out():
    table = pd.DataFrame({"Party": ["Mill", "Barge"], "Result": ["61%", "39%"], "Streak": [3, 1]})
    assert allows(table, "What percentage of it did Mill get?", call("find_rows", 'having=["Mill"], show="Result"'))
    assert allows(table, "What streak is Mill on?", call("find_rows", 'having=["Mill"], show="Streak"'))


PARCELS = pd.DataFrame(
    {
        "Town": ["Northby", "Ashby", "Northby", "Eastwick", "Ashby"],
        "Stops": [4, 2, 9, 1, 3],
        "Mass (g)": [900, 4200, 4600, 2500, 3000],
        "Insured": ["Yes", "No", "Yes", "Yes", "No"],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "printed"),
    [
        ("what do they all come to in kilos?", 'total="Mass (g) in kilos"', 'total="Mass (g)"', "kilos: 15.2"),
        ("how many kg went to Ashby?", 'having=["Ashby"], total="Mass (g) in kg"', 'having=["Ashby"]', "kg: 7.2"),
        ("what is the mean mass in grams?", 'average="Mass (g)"', 'average="Stops"', ": 3040"),
        (
            "how many kg is the heaviest?",
            'highest="Mass (g) in kg", show="Mass (g) in kg"',
            'highest="Mass (g) in kg"',
            "kg: 4.6",
        ),
        (
            "how many are between 4 and 4.5 kg?",
            'where=[("Mass (g)", ">=", 4000), ("Mass (g)", "<=", 4500)]',
            'where=[("Stops", ">=", 4), ("Mass (g)", "<=", 4500)]',
            "1 row",
        ),
        (
            "how much is there between the smallest mass and the largest?",
            'difference="Mass (g)"',
            'lowest="Mass (g)", show="Mass (g)"',
            ": 3700",
        ),
        (
            "which town had the fattest parcel by mass?",
            'highest="Mass (g)", show="Town"',
            'lowest="Mass (g)", show="Town"',
            "Northby",
        ),
        ("how many were insured?", 'where=[("Insured", "=", "Yes")]', 'where=[("Insured", "=", "No")]', "3 rows"),
        ("how many were not insured?", 'where=[("Insured", "=", "No")]', 'where=[("Insured", "=", "Yes")]', "2 rows"),
        ("what share of them is insured?", 'where=[("Insured", "=", "Yes")], percent=True', "percent=True", ": 60"),
    ],
)
def test_units_ranges_and_columns_of_yes_and_no(query, right, wrong, printed):
    assert_only_the_right_call_is_allowed(PARCELS, query, right, wrong, printed)


@pytest.mark.parametrize("name", ["Stops in kg", "Mass (g) in km"])
def test_a_column_is_given_only_in_a_unit_of_its_own_kind(name):
    with pytest.raises(InputError, match="cannot be given in k"):
        find_rows(PARCELS, total=name)


def test_a_type_of_file_is_the_end_of_its_name():
    table = pd.DataFrame({"Path": ["/a.pdf", "/a.pdf?page=2", "/a.pdf.html", "/PDF/b.png"]})
    assert links_of(load_material(table), "How many asked for a PDF?").values == [("Path", ".pdf")]
    assert len(find_rows(table, having=[".pdf"])) == 2


@pytest.mark.parametrize(("query", "supported"), [("how many towns came back?", False), ("how many per town?", True)])
def test_a_list_of_numbers_is_no_count(query, supported):
    script = scripted(call("find_rows", 'count_by="Town"'), "FINAL(2, 2, 1)")
    assert RLM(script).run(query, PARCELS).supported is supported


@pytest.mark.parametrize(
    ("amount", "grams"),
    [
        ("three and a half kilos", 3500),
        ("2 and a half kg", 2500),
        ("2.5 and a half kg", 2500),
        ("half a kilo", 500),
        ("twenty-five kilos", 25000),
        ("nine hundred grams", 900),
        ("a thousand grams", 1000),
        ("two hundred thousand g", 200000),
    ],
)
def test_an_amount_may_be_spelt_out(amount, grams):
    reply = call("find_rows", f'where=[("Mass (g)", "<", {grams})]')
    assert allows(PARCELS, f"how many are under {amount}?", reply)


@pytest.mark.parametrize(
    ("query", "arguments", "answer", "supported"),
    [
        ("how many have more stops than the average?", 'where=[("Stops", ">", 4)], average="Stops"', "1", False),
        ("how many outweigh the average?", 'average="Mass (g)"', "1", False),
        ("how many are heavier than the heaviest?", 'highest="Mass (g)"', "1", False),
        ("how many more stops has the busiest than the quietest?", 'difference="Stops"', "8", True),
    ],
)
def test_one_call_cannot_count_what_is_beyond_an_average_or_an_extreme(query, arguments, answer, supported):
    script = scripted(call("find_rows", arguments), f"FINAL({answer})")
    assert RLM(script).run(query, PARCELS).supported is supported


TRADE = pd.DataFrame(
    [
        (year, month, kind, f"{fuel}(m{month % 3})", year - 2000 + month, 4 if month > 6 else 2, 30 + month)
        for year in range(2010, 2020)
        for month in range(1, 13)
        for kind, fuel in (("pax", "elec"), ("frt", "dies"))
    ],
    columns=["year", "month", "use", "motor", "sales", "drv", "spd"],
)


@pytest.mark.parametrize(
    ("query", "right", "printed"),
    [
        ("how many of the vans carry goods?", 'where=[("use", "=", "frt")]', "120 rows"),
        ("how many of the vans run on batteries?", 'where=[("motor", "=", "elec")]', "120 rows"),
        ("how many rows are for March 2012?", 'where=[("month", "=", 3), ("year", "=", 2012)]', "2 rows"),
        ("which year did the most vans go?", 'count_by="year", total="sales", show="year"', "2019 | total sales: 612"),
        ("what speed do four-wheel drives average?", 'where=[("drv", "=", 4)], average="spd"', "spd: 39.5"),
        ("how many have a speed of at most, 31?", 'where=[("spd", "<=", 31)]', "20 rows"),
    ],
)
def test_a_table_may_have_codes_and_abbreviations_for_the_words_of_a_question(query, right, printed):
    assert_call_is_allowed_and_prints(TRADE, query, right, printed)


@pytest.mark.parametrize(
    ("query", "wrong"),
    [
        ("how many vans are there?", 'where=[("use", "=", "frt")]'),
        ("how many different values of use, leaving out blanks?", 'where=[("use", "=", "frt")], count_by="use"'),
        ("which year had the nippiest van?", 'where=[("use", "=", "frt")], highest="spd", show="year"'),
        ("which year did the most vans go?", 'count_by="year", show="year"'),
        ("what speed do four-wheel drives average?", 'where=[("drv", "=", 4)], average="drv"'),
    ],
)
def test_a_call_that_could_tell_nothing_or_filters_unasked_is_not_allowed(query, wrong):
    assert not allows(TRADE, query, call("find_rows", wrong))


def test_a_stray_word_of_one_title_is_not_looked_for_beside_another_title():
    assert allows(
        CREWS, "who sails the harbour's feature Old Barge?", call("find_rows", 'having=["Old Barge"], show="Skipper"')
    )


def test_a_column_that_counts_in_millions_takes_the_number_as_it_is_said():
    towns = pd.DataFrame({"Town": ["Northby", "Ashby", "Eastwick"], "People (millions)": [0.4, 2.5, 1.2]})
    for amount, number in {"2 million": 2, "a million": 1}.items():
        reply = call("find_rows", f'where=[("People (millions)", ">", {number})]')
        assert allows(towns, f"how many towns have over {amount} people?", reply)


def test_one_with_the_same_number_of_something_is_named_and_not_numbered():
    arguments = 'having=["Otter"], others=("Cost per day", "="), show="Boat"'
    assert allows(CREWS, "name a boat with the same amount of cost as Otter.", call("find_rows", arguments))


BOXES = pd.DataFrame(
    {
        "Wood": ["Aspen plank (pale)", "Birch plank (pale)"] * 3,
        "Base (mm)": [200, 210, 230, 240, 220, 205],
        "Lid (mm)": [30, 35, 32, 41, 38, 30],
        "Load (g)": [900, 900, 1200, 700, 900, 650],
    }
)


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        (
            "how many boxes measure 22 cm or more?",
            'where=[("Base (mm)", ">=", 220)]',
            'where=[("Lid (mm)", ">=", 220)]',
        ),
        ("which wood is the lightest box?", 'lowest="Load (g)", show="Wood"', 'lowest="Lid (mm)", show="Wood"'),
        (
            "what's the load of the longest box?",
            'highest="Base (mm)", show="Load (g)"',
            'highest="Load (g)", show="Load (g)"',
        ),
        (
            "in grams, what comes up most often?",
            'count_by="Load (g)", show="Load (g)"',
            'highest="Load (g)", show="Load (g)"',
        ),
    ],
)
def test_units_and_ranges_tell_which_column_is_meant(query, right, wrong):
    assert allows(BOXES, query, call("find_rows", right)) and not allows(BOXES, query, call("find_rows", wrong))


@pytest.mark.parametrize("query", ["which are birch?", "Which are birch? Give the ID.", "I like birch. Which are?"])
def test_a_name_in_small_letters_is_found_beside_capitals_that_start_no_name(query):
    assert links_of(load_material(BOXES), query).values == [("Wood", "Birch plank (pale)")]
