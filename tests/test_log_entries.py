"""The parts of a program's log entries, and a search among them."""

import pytest

from rlm_lit.helpers import meaning
from rlm_lit.helpers.text import search
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of
from rlm_lit.readers.event_log import EVENT, MESSAGE, PROCESS, SOURCE
from rlm_lit.readers.logs import log_table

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


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("[W 2019-05-03 09:15:02] wheel stopped", {"Level": "WARNING"}),
        ("71:M 03 May 2019 09:15:02.113 wheel stopped", {PROCESS: "71"}),
        ("May  3 09:15:02 race[71]: wheel stopped", {SOURCE: "race", PROCESS: "71"}),
        ("2019-05-03  9:15:02 INFO [mill.race] wheel stopped", {SOURCE: "mill.race", "Hour": 9}),
        ("[Fri May 03 09:15:02 2019] [notice] wheel stopped", {"Day": "May 03 2019"}),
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


def test_a_search_shows_two_lines_of_a_kind_at_most(monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [0.5] * len(texts))
    log = LOG + "".join(f"2019-05-03 10:00:00 INFO mill: firmware sent to {name}.mill\n" for name in "abcdef")
    near = [hit.match for hit in search("what firmware do they run?", context=log).near]
    assert sum("firmware sent" in line for line in near) <= 2 and any("4.1.2" in line for line in near)


def test_names_are_starred_in_a_kind_and_what_happened_is_not():
    lines = [f"{deed}: {mill} with pid 7" for deed in ("spawned", "exited", "killed", "stopped") for mill in MILLS]
    log = "".join(f"[71] 2019/05/03 09:15:02 [INF] {line}\n" for line in lines)
    assert [*log_table(log)[EVENT].unique()][:2] == ["spawned: * with pid *", "exited: * with pid *"]


@pytest.mark.parametrize("opening", ["Which machine", "What's the machine that"])
def test_a_machine_is_a_host_however_it_is_asked_for(opening):
    log = "".join(f"May  3 09:15:02 {mill} race[71]: wheel stopped\n" for mill in MILLS)
    assert "Host" in links_of(load_material(log), f"{opening} stopped most often?").fields
