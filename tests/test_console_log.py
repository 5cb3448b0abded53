"""The output of a build, a test run or a kernel, read as a table and searched by line."""

import pytest
from test_valid_moves import allows, call

from rlm_lit.helpers.passages import suits_answer_finder
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of, table_of
from rlm_lit.material.log_phrases import phrases_meant
from rlm_lit.readers.logs import log_table


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("tests/test_wheel.py::test_turns PASSED   [ 19%]", {"Result": "passed", "File": "test_wheel.py"}),
        ("test_turns (mill.Wheel) ... ok", {"Result": "passed"}),
        ("not ok 4 the wheel turns", {"Result": "failed"}),
        ("--- SKIP: TestWheel (0.00s)", {"Result": "skipped"}),
        ("XFAIL: mill/wheel.exp: turns", {"Result": "xfail", "File": "wheel.exp"}),
        ("../src/wheel.c:14:2: warning: unused variable", {"Level": "warning", "File": "wheel.c"}),
        ("\x1b[33m[WARNING]\x1b[0m the wheel creaks", {"Level": "WARNING"}),
        ("INFO:mill.race:opened", {"Level": "INFO"}),
        ("<6>[    0.275951] smp: up", {"Uptime": 0.275951, "Message": "smp: up"}),
        ("271 17:53:45.856185 close(3) = 0", {"Process ID (pid)": "271", "Time": "17:53:45.856185"}),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\n\r\n"])
def test_a_line_without_a_date_is_a_row(line, cells, ending):
    table = table_of(load_material((line + ending) * 12))
    assert len(table) == 12 and table.iloc[-1][[*cells]].to_dict() == cells


@pytest.mark.parametrize("line", ["ERROR = 40", "ok, said Ada", "Note that it failed.", "09:15 ada: rye?"])
def test_code_and_prose_are_no_console_log(line):
    assert table_of(load_material(f"{line}\n" * 30)) is None


RUN = "".join(
    [
        "millcheck version 4.2 on linux\n[ERROR] Some checks are slow\n",
        *(f"tests/wheel/test_spokes.py::test_{number} PASSED\n" for number in range(9)),
        *(f"tests/race/test_gate.py::test_{number} PASSED\n" for number in range(3)),
        "tests/race/test_gate.py::test_shuts FAILED\n[ERROR] gate.c is stuck\n",
        "=== short test summary info ===\nFAILED tests/race/test_gate.py::test_shuts - stuck\n",
    ]
)


def test_a_failure_that_the_summary_repeats_is_counted_once():
    assert len(find_rows(RUN, where=[("Result", "=", "failed")])) == 1 and len(log_table(RUN)) == RUN.count("\n")


def test_the_first_file_is_from_the_first_entry_that_names_one():
    found = find_rows(RUN, having="ERROR", position="first", show="File")
    assert found.answer == ["gate.c"] and "Event" not in repr(found)


@pytest.mark.parametrize(
    ("query", "arguments"),
    [
        ("How many tests passed?", 'having=["passed"]'),
        ("How many tests under tests/race passed?", 'having=["passed"], where=[("Message", "=", "tests/race")]'),
        ("Which file has the most passed tests?", 'having=["passed"], count_by="File", show="File"'),
        ("How many passed rather than failed?", 'having=["passed"], without=["failed"]'),
    ],
)
def test_a_count_or_a_ranking_is_a_look_up(query, arguments):
    assert allows(RUN, query, call("find_rows", arguments))


DATED = "May  3 09:15:02 mill scales[9]: Weighed the rye\nMay  3 09:15:09 mill wheel[7]: millcheck version 4.2\n" * 3


@pytest.mark.parametrize("log", [RUN, DATED])
def test_a_question_for_what_one_message_says_is_a_search(log):
    query = "What version of millcheck is this?"
    assert allows(log, query, f'```repl\nprint(search("{query}"))\n```') and not suits_answer_finder(log, len(log))
    query = "On what date was the rye weighed?"
    assert not allows(log, query, f'```repl\nprint(search("{query}"))\n```')


def test_a_phrase_that_only_adds_other_words_is_not_offered():
    messages = ["Grinding rye", "Grinding oats", "Grinding barley", "Wheel stopped"]
    assert phrases_meant(messages, "grinding") == ["Grinding"]


def test_a_file_name_leaves_no_word_for_a_phrase():
    assert not links_of(load_material(RUN), "How many tests passed in test_spokes.py?").phrases


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("type=GATE msg=audit(1162850331.4{n}:9): grain=rye{n} weighed", {"grain": "rye59"}),
        ("05/03-09:15:{n:02}.51 Gate was left open by 192.0.2.{n}", {"Time": "09:15:59", "IP address": "192.0.2.59"}),
        ("2019-05-03 09:15:{n:02} CET::@:[71]:LOG:  weighed the sack on scale {n}", {"Level": "LOG", "scale": "59"}),
        ("May 03 09:15:{n:02} mill scales   [9] (weigh) \tinfo: Weighed", {"Host": "mill", "Level": "info"}),
        ("190503 9:15:{n:02} The wheel has waited for {n}.5 seconds", {"seconds": "59.5"}),
    ],
)
def test_repetitive_lines_with_times_are_a_log(line, cells):
    table = table_of(load_material("\n".join(line.format(n=n) for n in range(60))))
    assert len(table) == 60 and table.iloc[-1][[*cells]].to_dict() == cells


def test_a_transcript_with_times_is_no_log():
    said = [f"00:01:{n:02} Ada: we spoke of {'ab'[n % 2] * (n + 1)} at the mill" for n in range(60)]
    assert table_of(load_material("\n".join(said))) is None


def test_a_number_that_few_messages_put_after_a_word_is_no_field():
    lines = [f"INFO weighed sack {n}" for n in range(200)] + ["INFO version 3", "INFO version 4"]
    assert {"sack", "version"} & {*log_table("\n".join(lines))} == {"sack"}


def test_the_free_text_of_a_log_in_json_is_searched_by_phrase():
    texts = [f"gate {n} opened by user={'ada' if n % 4 else 'reed'}" for n in range(40)] + ["wheel jammed"] * 3
    log = "\n".join(f'{{"time": "09:15:{n:02}", "level": "info", "msg": "{text}"}}' for n, text in enumerate(texts))
    jammed = call("find_rows", 'where=[("Message", "=", "wheel jammed")]')
    assert allows(log, "How many times was the wheel jammed?", jammed)
    assert find_rows(log, count_by="User")[0] == {"User": "ada", "rows": 30}


@pytest.mark.parametrize("wordings", [3, 40])
def test_a_log_in_json_answers_to_its_own_key_at_any_size(wordings):
    texts = [f"gate {n % wordings} opened" for n in range(40)] + ["wheel jammed"] * 3
    log = "\n".join(f'{{"time": "09:15:{n:02}", "msg": "{text}"}}' for n, text in enumerate(texts))
    assert find_rows(log, where=[("msg", "=", "jammed")], show="msg").answer == ["wheel jammed"] * 3
    assert find_rows(log, count_by="msg").answer[0] in ("wheel jammed", "gate 0 opened")


@pytest.mark.parametrize(
    ("query", "is_search"), [("How many seconds did weighing take?", True), ("How many times was rye weighed?", False)]
)
def test_an_amount_that_a_message_states_is_searched_for_and_not_counted(query, is_search):
    assert allows(DATED, query, f'```repl\nprint(search("{query}"))\n```') == is_search
