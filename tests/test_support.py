"""The mark on an answer that nothing bears out."""

from pathlib import Path

import pandas as pd
import pytest
from support import cell
from typer.testing import CliRunner

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis import diagnose, load_runs, replay, tables, to_html
from rlm_lit.cli import app
from rlm_lit.engine.omissions import omission
from rlm_lit.engine.support import is_supported
from rlm_lit.material.links import Links
from rlm_lit.models import scripted
from rlm_lit.strategy import feedback

TEXT = "A diary.\n" * 30 + "The pond is 2.46 m deep, and full of carp."
FIND = cell("print(search('pond'))")


@pytest.mark.parametrize(
    ("replies", "supported"),
    [
        ([FIND, "FINAL(Carp)"], True),
        ([FIND, "FINAL(It is about 2.5 m deep.)"], True),
        ([FIND, "FINAL(Pike)"], False),
        ([FIND, cell("FINAL('Pike')")], False),
        ([FIND, cell("fish = 'Pike'\nFINAL(fish)")], False),
        ([FIND, cell("fish = 'Pike'"), "FINAL_VAR(fish)"], False),
        ([cell("count = 0\nfor line in context.splitlines(): count += 7"), "FINAL(count)"], True),
        ([cell("found = search('pond')[0]"), "FINAL(found.line)"], True),
        ([cell("print(context.count('pike'))"), "FINAL(0)"], True),
        ([cell("1 / 0"), "FINAL(17)"], False),
        ([cell("1 / 0"), "FINAL(No)"], False),
        ([FIND, "FINAL(Yes)"], None),
        ([FIND, "FINAL(The diary does not say.)"], None),
    ],
)
def test_the_mark(replies, supported):
    run = RLM(scripted(*replies)).run("What of the water?", TEXT)
    assert (run.status, len(run.iterations), run.supported) == ("answered", len(replies), supported)


def test_small_sends_an_unsupported_answer_back_once():
    run = RLM(scripted(FIND, "FINAL(Pike)"), strategy="small").run("Which fish?", TEXT)
    assert [turn.rejection for turn in run.iterations] == [None, feedback.UNSUPPORTED, None] and run.supported is False


def test_the_mark_shows_wherever_the_answer_does(tmp_path):
    live = RLM(scripted(FIND, "FINAL(Pike)"), logger=RLMLogger(tmp_path)).run("Which fish?", TEXT)
    (run,) = load_runs(tmp_path)
    assert [finding.kind for finding in diagnose(run)] == ["unsupported_answer"]
    assert tables([run]).runs.supported.tolist() == [False]
    shown = [CliRunner().invoke(app, [command, str(live.log_path)]).stdout for command in ("show", "logs")]
    assert all("unsupported" in text.lower() for text in [*shown, to_html(run), run._repr_html_()])
    with pytest.warns(UserWarning, match="Unsupported"):
        RLM(scripted(FIND, "FINAL(Pike)")).completion(context=TEXT, query="Which fish?")


def test_an_old_log_replays_by_the_rules_that_it_ran_under(tmp_path):
    run = RLM(scripted(cell("print(1)"), "FINAL(Pike)")).run("Which fish?", TEXT)
    del run.metadata["strategy"]
    run.metadata["model_settings"]["root"]["window"] = 4096
    result = replay(run, TEXT)
    assert result.matches and result.run.metadata["strategy"]["name"] == "small"
    assert all(old.supported is None for old in load_runs(Path(__file__).parent / "data/format_1/finished"))


@pytest.mark.parametrize(("code", "supported"), [("print(len(context))", True), ("tally('busiest')", False)])
def test_a_value_from_a_logs_summary_is_a_guess_after_only_failures(code, supported):
    log = "\n".join(f"09:{minute:02} 10.0.0.{minute % 2} /a/{minute} 200" for minute in range(75))
    assert RLM(scripted(cell(code), "FINAL(38)")).run("How many hits had the busiest?", log).supported is supported


ORDERS = pd.DataFrame(
    {
        "Town": ["Northby", "Eastwick", "Northby", "Ashby"],
        "Buyer": ["Lea", "Reed", "Reed", "Moss"],
        "Sacks": [8, 95, 25, 8],
        "Paid": ["Yes", "No", "Yes", "Yes"],
    }
)


@pytest.mark.parametrize(
    ("query", "arguments", "answer", "supported"),
    [
        ('How many rows have Paid equal to "No"?', 'having=["No"]', "1", True),
        ("How many orders are not paid?", 'where=[("Paid", "=", "No")]', "1", True),
        ("How many orders are not for Ashby?", 'without=["Ashby"]', "3", True),
        ("How many orders are not for Ashby?", 'having=["Ashby"]', "1", False),
        ("How many orders for Northby came from foreign buyers?", 'having=["Northby"]', "2", False),
        ("How many orders came from the buyer Reed?", 'having=["Reed"]', "2", True),
        ("Who took the same sacks as Moss?", 'having=["Moss"], others=("Sacks", "="), show="Buyer"', "Lea", True),
        ("Who took the same sacks as Lea?", 'having=["Lea"], others=("Town", "="), show="Buyer"', "Reed", False),
        ("Which Northby buyer came after Lea?", 'having=["Lea"], position="next", show="Buyer"', "Reed", True),
        ("Which letter writer took most sacks?", 'highest="Sacks", show="Buyer"', "Reed", True),
        ("How many consecutive orders came from Reed?", 'having=["Reed"]', "2", False),
        ("Where does Moss live?", 'having=["Moss"], show="Town"', "Ashby", True),
        ("What is the average of Reed's sacks?", 'having=["Reed"], total="Sacks"', "120", False),
        ("Who took more sacks than Moss?", 'having=["Moss"], show="Town"', "Ashby", False),
        ("How many orders came from Moss?", 'having=["Moss"]', "Ashby", False),
        ("Which buyer took 7 sacks?", 'where=[("Sacks", "=", 7)]', "0", False),
        ("How many buyers took 7 sacks?", 'where=[("Sacks", "=", 7)]', "0", True),
        ("Where does Moss live?", 'having=["Moss"], show="Town"', "Northby", False),
        ("Where does Moss live?", 'having=["Moss"], highest="Buyer"', "Northby", False),
        ("How many different buyers have paid?", 'count_by="Buyer"', "3", False),
        ("How many different buyers have paid?", 'where=[("Paid", "=", "Yes")], count_by="Buyer"', "3", True),
        ("What is the total of sacks for all the towns?", 'total="Sacks"', "136", True),
        ("Who had the highest rent?", 'highest="Sacks", show="Buyer"', "Reed", False),
        ("Who had the highest sacks?", 'highest="Sacks", show="Buyer"', "Reed", True),
        ("Who took the most sacks for their size?", 'highest="Sacks", show="Buyer"', "Reed", False),
        ("How many orders went north?", 'count_by="Town"', "2", False),
        ("How many orders went to Northby?", 'having=["Northby", "Ashby"], count_by="Town"', "2", True),
        ("What are Moss's mean sacks in Northby?", 'having=["Moss", "Northby"], average="Sacks"', "0", False),
    ],
)
def test_an_answer_from_a_table_needs_a_call_that_fits_and_a_row_that_it_found(query, arguments, answer, supported):
    script = scripted(cell(f"found = find_rows(context, {arguments})\nprint(found)"), f"FINAL({answer})")
    assert RLM(script).run(query, ORDERS).supported is supported


def test_the_first_rows_of_a_long_result_do_not_speak_for_the_rest():
    table = pd.DataFrame({"Town": ["Northby"] * 20 + [f"Farm {number}" for number in range(30)]})
    script = scripted(cell('found = find_rows(context, show="Town")\nprint(found)'), "FINAL(Northby)")
    assert RLM(script).run("Which town is late?", table).supported is False


def test_a_column_whose_name_has_no_word_is_no_obstacle():
    table = pd.DataFrame({"#": ["Wagon Red", "Wagon Blue", "Wagon Green"], "Town": ["Ashby", "Ashby", "Northby"]})
    script = scripted(cell('found = find_rows(context, having=["Ashby"])\nprint(found)'), "FINAL(2)")
    assert RLM(script).run("How many times did a Wagon go to Ashby?", table).supported


def test_a_dropped_operation_is_noticed_with_a_variable_beside_the_table():
    script = scripted(cell('found = find_rows(context, having=["Ashby"])\nprint(found)'), "FINAL(1)")
    run = RLM(script).run("How many orders are not for Ashby?", ORDERS, variables={"notes": "Some text."})
    assert run.supported is False


MILLS = """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:abbey a :Mill ; rdfs:label "Abbey" ; :rent 120 ; :phone "11" ; :river :wend .
:low a :Mill ; rdfs:label "Low" ; :rent 60 ; :phone "12" ; :river :wend .
:high a :Mill ; rdfs:label "High" ; :rent 95 ; :phone "13" ; :river :wend .
:wend a :River ; rdfs:label "Wend" ."""


@pytest.mark.parametrize(
    ("query", "arguments", "supported"),
    [
        ("List the rent and phone of each mill.", 'show=["rent", "phone"]', True),
        ("List the rent and phone of each mill.", 'show=["rent"]', False),
        ("Which mill has the highest rent?", 'highest="rent"', True),
        ("Which mill has the highest output?", 'highest="rent"', False),
    ],
)
def test_the_whole_result_of_a_look_up_is_checked_against_the_question(tmp_path, query, arguments, supported):
    (path := tmp_path / "mills.ttl").write_text(MILLS)
    script = scripted(cell(f'found = look_up(context, "Mill", {arguments})\nprint(found)'), "FINAL(found.answer)")
    assert RLM(script).run(query, path).supported is supported


@pytest.mark.parametrize(("answer", "supported"), [("Wheel", True), ("hasWheel", False)])
def test_a_term_may_be_made_of_the_words_of_the_question(answer, supported):
    printed = "mill:hasWheel [object property]\nrange: mill:Wheel"
    assert is_supported(answer, "What does hasWheel point to?", [printed]) is supported


def test_the_number_of_terms_that_come_near_is_no_count():
    printed = "7 matches, the first 1:\nmill:Wheel [class]\nNo term has that name. These are near in words or meaning."
    assert is_supported("7", "How many sorts of gearing are known?", [printed]) is False


def test_a_parent_may_be_a_word_of_its_childs_name():
    printed = "iron wheel (MILL:0002) [class]\nparents: wheel (MILL:0001)"
    assert is_supported("wheel", "What is the parent class of iron wheel?", [printed])


def test_the_overview_still_counts_after_a_search_that_only_came_near():
    printed = "7 matches, the first 1:\nmill:Wheel [class]\nNo term has that name. These are near in words or meaning."
    assert is_supported("15", "How many classes are there?", [printed], "an Ontology. 15 classes")


@pytest.mark.parametrize(("phrase", "omitted"), [("not found", ""), ("cannot open", ""), ("errno", "not")])
def test_only_a_whole_word_of_a_phrase_is_a_negation(phrase, omitted):
    query = "How many jobs did not finish?"
    assert omission(query, Links(rest=query), [f'find_rows(context, where=[("Message", "=", "{phrase}")])']) == omitted


def test_a_copy_of_a_searchs_note_says_that_nothing_was_found():
    note = "No term has that name. These are near in words or meaning."
    assert is_supported(note, "Which class is for a weir?", [f"1 match:\nmill:Wheel [class]\n{note}"]) is None


@pytest.mark.parametrize("query", ["Name a town with 9 sacks.", "Which town has 9 sacks?"])
def test_a_spelling_hint_bears_out_no_answer(query):
    assert is_supported("Ashby", query, ['0 rows\nNo cell has "Ashbee". Nearest: Ashby']) is False
