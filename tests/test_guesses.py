"""The mark on an answer that is read from an output, where the look-up was a guess."""

import pandas as pd
import pytest
from support import cell
from test_ontology_moves import MILL_ONTOLOGY
from test_valid_moves import call

from rlm_lit import RLM
from rlm_lit.engine.guesses import is_guess
from rlm_lit.engine.run_state import RunState
from rlm_lit.material.links import Links
from rlm_lit.models import scripted
from rlm_lit.records import REPLResult

ORDERS = pd.DataFrame(
    {"Town": ["Northby", "Ashby", "Eastwick", "Low Mill"], "ok": ["yes", "no", "no", "no"], "Sacks": [8, 8, 8, 2]}
)
LOG = "".join(
    f"May  3 09:15:0{n} mill sshd[71]: {text}\n" for n, text in enumerate(["wheel stopped", "gate opened"] * 4)
)


@pytest.mark.parametrize(
    ("context", "query", "arguments", "answer", "supported"),
    [
        (ORDERS, "How many were damp?", 'where=[("ok", "=", "no")]', "3", False),
        (ORDERS, "How many were not ok?", 'where=[("ok", "=", "no")]', "3", True),
        (ORDERS, "Which town took the most sacks?", 'highest="Sacks", show="Town"', "Northby, Ashby, Eastwick", False),
        (ORDERS, "Which town took the fewest sacks?", 'lowest="Sacks", show="Town"', "Low Mill", True),
        (ORDERS, "Which town comes up most often?", 'count_by="Town"', "Northby", False),
        (ORDERS, "How many are ok with under 5 sacks?", 'where=[("ok", "=", "yes"), ("Sacks", "<", 5)]', "0", False),
        (ORDERS, "What is Ashby's gap in sacks?", 'having=["Ashby"], difference="Sacks"', "0", False),
        (ORDERS, "What is the gap in sacks?", 'having=["Ashby", "Northby"], difference="Sacks"', "0", True),
        (ORDERS, "Name a town with 8 sacks.", 'where=[("Sacks", "=", 8)], show="Town"', "Ashby", True),
        (ORDERS, "Name a town with 8 sacks.", 'where=[("Sacks", "=", 8)], show="Town"', "Low Mill", False),
        (ORDERS, "Name the town with 8 sacks.", 'where=[("Sacks", "=", 8)], show="Town"', "Ashby", False),
        (LOG, "How often was there a flood?", 'where=[("Message", "=", "gate opened")]', "4", False),
        (LOG, "How often did the gate open?", 'where=[("Message", "=", "gate opened")]', "4", True),
    ],
)
def test_a_guessed_call_marks_its_answer(context, query, arguments, answer, supported):
    assert RLM(scripted(call("find_rows", arguments), f"FINAL({answer})")).run(query, context).supported is supported


def test_a_guess_is_kept_and_not_sent_back():
    script = scripted(call("find_rows", 'where=[("ok", "=", "no")]'), "FINAL(3)")
    run = RLM(script, strategy="small").run("How many were damp?", ORDERS)
    assert (run.answer, run.supported, len(run.iterations)) == ("3", False, 2)


@pytest.mark.parametrize(
    ("query", "supported"), [("How many wheels turn?", False), ("How many terms have wheel in their label?", True)]
)
def test_the_matches_of_a_search_count_only_names(tmp_path, query, supported):
    (path := tmp_path / "mill.ttl").write_text(MILL_ONTOLOGY)
    assert (
        RLM(scripted(cell('print(search_by_label(context, "wheel"))'), "FINAL(2)")).run(query, path).supported
        is supported
    )


@pytest.mark.parametrize(
    ("query", "guessed"), [("What does a cog fall under?", True), ("Which class is for a cog?", False)]
)
def test_a_term_that_only_comes_near_may_be_the_answer_but_does_not_give_a_parent(query, guessed):
    printed = "1 match:\nmill:Gear [class]\nNo term has that name. These are near in words or meaning."
    assert is_guess(query, Links(), ['print(search_by_label(context, "cog"))'], printed) is guessed


@pytest.mark.parametrize(
    ("query", "printed", "guessed"),
    [
        ("Which gate jams the most?", "3 matches:\nline 2: north gate jammed", True),
        ("Which gate jammed?", "3 matches:\nline 2: north gate jammed", False),
        ("When did the gate jam?", "0 matches\nTry one shorter word, or another spelling.\n", True),
    ],
)
def test_a_search_bears_out_no_ranking_and_nothing_that_it_did_not_find(query, printed, guessed):
    assert is_guess(query, Links(), ['print(search("jammed"))'], printed) is guessed


@pytest.mark.parametrize(
    ("filler", "supported"), [("The mill stood idle. ", False), ("Sack 1204 left at 0915. ", True)]
)
def test_no_likeliest_answer_is_a_doubt_only_where_the_finder_reads_the_text(monkeypatch, filler, supported):
    monkeypatch.setattr(
        RunState, "execute", lambda *_: (REPLResult("0 matches\nline 1: Reed mended it", "", {}, 0.0), None)
    )
    query = "Who mended the wheel?"
    assert (
        RLM(scripted(cell(f'print(search("{query}"))'), "FINAL(Reed)")).run(query, filler * 50).supported is supported
    )
