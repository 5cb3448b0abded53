"""Questions about a program's log that do not use its words."""

import pandas as pd
import pytest
from test_valid_moves import allows, assert_call_is_allowed_and_prints, call

from rlm_lit import RLM
from rlm_lit.helpers import meaning
from rlm_lit.helpers.tables import find_rows
from rlm_lit.helpers.text import search
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.models import scripted
from rlm_lit.readers.event_log import EVENT, MESSAGE, PROCESS, SOURCE, TIMESTAMP
from rlm_lit.readers.logs import log_table
from rlm_lit.readers.message_kinds import subjects_of

MILLS = ["low-mill", "ashby", "northby", "eastwick", "low-mill"]
MESSAGES = [
    "scales ready, firmware 4.1.2",
    *["USER 'reed' refused at gate from 192.0.2.7"] * 3,
    "USER 'ada' refused at gate from 192.0.2.9",
    *["[ada] UNLD rye-25.sack bytes=80"] * 3,
    "[reed] UNLD oats-10.sack bytes=25",
    *["USER 'ada' let in from 192.0.2.9"] * 2,
    "note sent to miller@mill.example",
    *["note sent to carter@mill.example"] * 2,
    "Hoist of rye failed",
    "Hoist of oats failed",
]
LOG = "".join(f"2019-05-03 09:15:{at:02},113 INFO mill: {message}\n" for at, message in enumerate(MESSAGES))


def where(phrase, rest=""):
    return f'where=[("Message", "=", "{phrase}")]{rest}'


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many deliveries arrived?", where("UNLD"), "4 rows"),
        ("How many deliveries did ada take?", where("UNLD", ', having=["ada"]'), "3 rows"),
        ("How often was somebody turned away?", where("USER * refused"), "4 rows"),
        ("How many times did a hoist of something fail?", where("Hoist of * failed"), "2 rows"),
        ("How many letters went to the carter?", where("note sent", ', having=["carter"]'), "2 rows"),
        ("Who is turned away most?", where("refused", ', count_by="User", show="User"'), "User: reed | rows: 3"),
        ("Which load arrives most?", where("UNLD", ', count_by="Subject", show="Subject"'), "rye-25.sack | rows: 3"),
        ("How many different addresses got letters?", where("note sent", ', count_by="Email address"'), "2 different"),
        (
            "When did the last delivery arrive?",
            where("UNLD", ', position="last", show="Timestamp"'),
            "Timestamp: 2019-05-03 09:15:08,113 | Level",
        ),
    ],
)
def test_the_right_call_is_allowed(query, arguments, printed):
    assert_call_is_allowed_and_prints(LOG, query, arguments, printed)


@pytest.mark.parametrize(
    ("query", "arguments"),
    [
        ("How many deliveries arrived?", where("deliveries")),
        ("How many deliveries arrived?", where("firmware")),
        ("Which IP is turned away most?", where("UNLD", ', count_by="IP address", show="IP address"')),
        ("Who is turned away most?", where("let", ', count_by="User", show="User"')),
        ("Who is turned away most?", where("refused", ', highest="bytes", show="User"')),
        ("Which load arrives most?", 'count_by="Subject", show="Subject"'),
    ],
)
def test_a_call_that_cannot_answer_is_not(query, arguments):
    assert not allows(LOG, query, call("find_rows", arguments))


@pytest.mark.parametrize(("phrase", "count", "supported"), [("refused", 4, True), ("UNLD", 4, False)])
def test_a_phrase_from_none_of_the_nearest_kinds_marks_the_answer(phrase, count, supported):
    model = scripted(call("find_rows", where(phrase)), f"FINAL({count})")
    run = RLM(model, strategy="small").run(context=LOG, query="How many refusals were there at the door?")
    assert run.supported is supported


@pytest.mark.parametrize("room", [300, 700, 2500])
def test_the_overview_has_the_commonest_kinds_and_keeps_to_its_room(room):
    shape = load_material(LOG * 9, shape_chars=room).shape
    assert "\nUSER * refused at gate" in shape and len(shape) <= room and "\n\n" not in shape


def test_a_kind_that_the_overview_has_no_room_for_is_shown_to_a_question_that_is_near_it():
    material = load_material(LOG, shape_chars=120)
    assert "Hoist" not in material.shape
    assert "Hoist of rye failed" in links_of(material, "How often did the hoist break down?").lines


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("[W 2019-05-03 09:15:02] wheel stopped", {"Level": "WARNING", TIMESTAMP: "2019-05-03 09:15:02"}),
        ("71:M 03 May 2019 09:15:02.113 wheel stopped", {PROCESS: "71", TIMESTAMP: "03 May 2019 09:15:02.113"}),
        ("May  3 09:15:02 race[71]: wheel stopped", {SOURCE: "race", PROCESS: "71", TIMESTAMP: "May 3 09:15:02"}),
        ("2019-05-03  9:15:02 INFO [mill.race] wheel stopped", {SOURCE: "mill.race", "Hour": 9}),
        ("[Fri May 03 09:15:02 2019] [notice] wheel stopped", {TIMESTAMP: "Fri May 03 09:15:02 2019"}),
    ],
)
def test_the_head_of_an_entry_gives_its_time_and_its_writer(line, cells):
    row = log_table(f"{line}\n" * 3).iloc[0]
    assert {name: row[name] for name in cells} == cells and row[MESSAGE] == "wheel stopped"


@pytest.mark.parametrize(
    ("message", "column", "value"),
    [
        ("  ada : TTY=pts/0 ; USER=root ; COMMAND=/bin/ls", "User", "ada"),
        ("no receipt\n  in send\n  mill.errors.DampError: rye", "Exception", "DampError"),
        ("sent to <ada.reed@mill.example>", "Email address", "ada.reed@mill.example"),
    ],
)
def test_a_message_gives_its_user_exception_and_address(message, column, value):
    assert [*log_table(f"May  3 09:15:02 mill sudo: {message}\n" * 3)[column]] == [value] * 3


def test_a_subject_is_no_field_name_number_or_user():
    messages = ["ada: sack_id=1 0x5f3a to Ashby", "reed: sack_id=2 0x77b0 to Northby"]
    assert subjects_of(messages, taken=["ada", "reed"]) == ["Ashby", "Northby"]


def test_no_rows_have_no_subject():
    assert find_rows(LOG, [(MESSAGE, "=", "flood")], count_by="Subject") == []


def test_stars_without_words_match_no_other_cell():
    assert find_rows(pd.DataFrame({"Sum": ["3 by 4", "5"]}), [("Sum", "=", "- * -")]) == []


def test_a_search_shows_two_lines_of_a_kind_at_most(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [0.5] * len(texts))
    log = LOG + "".join(f"2019-05-03 10:00:00 INFO mill: firmware sent to {name}.mill\n" for name in "abcdef")
    near = [hit.match for hit in search("what firmware do they run?", context=log).near]
    assert sum("firmware sent" in line for line in near) <= 2 and any("4.1.2" in line for line in near)


@pytest.mark.parametrize("query", ["How many lines does this file hold?", "How many entries were written down?"])
def test_the_entries_can_be_counted_without_a_phrase(query):
    assert allows(LOG, query, "```repl\nfound = find_rows(context)\nprint(found)\n```")


def test_names_are_starred_in_a_kind_and_what_happened_is_not():
    lines = [f"{deed}: {mill} with pid 7" for deed in ("spawned", "exited", "killed", "stopped") for mill in MILLS]
    log = "".join(f"[71] 2019/05/03 09:15:02 [INF] {line}\n" for line in lines)
    assert [*log_table(log)[EVENT].unique()][:2] == ["spawned: * with pid *", "exited: * with pid *"]
    arguments = where("spawned", ', having=["low", "mill"]')
    assert_call_is_allowed_and_prints(log, "How many times was the low mill launched?", arguments, "2 rows")


@pytest.mark.parametrize("opening", ["Which machine", "What's the machine that", "What was the server which"])
def test_a_machine_is_a_host_however_it_is_asked_for(opening):
    log = "".join(f"May  3 09:15:02 {mill} race[71]: wheel stopped\n" for mill in MILLS)
    assert links_of(load_material(log), f"{opening} stopped most often?").things[0] == "Host"
