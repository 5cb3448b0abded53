"""A syslog or an application's log, read as a table."""

import gzip
import json

import pytest
from test_valid_moves import allows, assert_call_is_allowed_and_prints

from rlm_lit import REPL
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import Material, load_material
from rlm_lit.material.links import links_of, table_of
from rlm_lit.readers.event_log import EVENT, MESSAGE, SOURCE
from rlm_lit.readers.logs import log_table


@pytest.mark.parametrize(
    ("line", "day", "level", "source"),
    [
        ("May  3 09:15:02 mill sshd[71]: wheel stopped", "May 3", None, "sshd"),
        ("2019-05-03T09:15:02.113+02:00 mill sshd[71]: wheel stopped", "2019-05-03", None, "sshd"),
        (
            "2019-05-03 09:15:02,113 ERROR [p-1] org.mill.Race - wheel stopped",
            "2019-05-03",
            "ERROR",
            "org.mill.Race",
        ),
        ("2019-05-03 09:15:02,113 - mill.race - WARNING - wheel stopped", "2019-05-03", "WARNING", "mill.race"),
        ("2019-05-03 09:15:02 | INFO     | wheel stopped", "2019-05-03", "INFO", None),
        ("19/05/03 09:15:02 INFO mill.Race: wheel stopped", "19/05/03", "INFO", "mill.Race"),
        ("[Fri May 03 09:15:02 2019] [notice] wheel stopped", "May 03 2019", "notice", None),
        ("2019/05/03 09:15:02 [error] wheel stopped", "2019-05-03", "error", None),
        ("2019-05-03 09:15:02 UTC [20] LOG:  wheel stopped", "2019-05-03", "LOG", None),
        ("03-May-2019 09:15:02.113 SEVERE [main] wheel stopped", "03 May 2019", "SEVERE", None),
        ("[WARN] 2019-05-03 09:15:02 wheel stopped", "2019-05-03", "WARN", None),
    ],
)
def test_the_head_of_an_entry_is_split_into_columns(line, day, level, source):
    row = log_table(f"{line}\n" * 3).iloc[0]
    assert [row["Day"], row["Time"], row.get("Level"), row.get(SOURCE)] == [day, "09:15:02", level, source]
    assert row[MESSAGE] == "wheel stopped"


LOG = """-- Logs begin here --
2019-05-03 09:15:02 INFO mill.Door - Accepted password for ada from 192.0.2.1
2019-05-03 09:16:00 WARN mill.Door - Failed password for reed from 192.0.2.7
2019-05-03 15:20:00 WARN mill.Door - Failed password for ada from 192.0.2.7
2019-05-04 08:00:00 INFO mill.Scales - Weighed grain=rye duration_ms=80
2019-05-04 08:05:00 INFO mill.Scales - Weighed grain=oats duration_ms=925
2019-05-04 08:09:00 INFO mill.Scales - Weighed grain=rye duration_ms=12
2019-05-04 17:40:11 ERROR mill.Race - Wheel 2 jammed
Traceback (most recent call last):
  File "race.py", line 9, in turn
OverflowError: too much water
2019-05-04 17:45:00 INFO mill.Door - Accepted password for ada from 192.0.2.3
"""


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many errors are there?", 'having=["ERROR"]', "1 row"),
        ("How many different clients were there?", 'count_by="IP address"', "3 different values"),
        ("How many times did a password fail?", 'where=[("Message", "=", "Failed password")]', "2 rows"),
        ("How often did it overflow?", 'where=[("Message", "=", "OverflowError")]', "1 row"),
        (
            "Which IP has the most failed passwords?",
            'where=[("Message", "=", "Failed password")], count_by="IP address", show="IP address"',
            "192.0.2.7 | rows: 2",
        ),
        ("Which grain is the most common?", 'count_by="grain", show="grain"', "values:\ngrain: rye | rows: 2"),
        ("Which grain was the slowest?", 'highest="duration_ms", show="grain"', "grain: oats"),
        ("What is the average duration? Round to 2 decimals.", 'average="duration_ms"', ": 339"),
        ("What time was ada's most recent entry?", 'having=["ada"], position="last", show="Time"', "17:45:00"),
        ("Which day was the busiest? (YYYY-MM-DD)", 'count_by="Day", show="Day"', "values:\nDay: 2019-05-04 | rows: 5"),
    ],
)
def test_the_allowed_call_gives_the_right_figure(query, arguments, printed):
    assert_call_is_allowed_and_prints(LOG, query, arguments, printed)
    assert not allows(LOG, query, "```repl\nfound = find_rows(context)\nprint(found)\n```")


def test_a_traceback_stays_with_its_entry_and_a_title_is_counted():
    assert find_rows(LOG, having="ERROR", show=MESSAGE).answer[0].endswith("too much water")
    assert "8 rows" in (printed := repr(find_rows(LOG))) and "1 line before the first entry" in printed


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mill.log", LOG.replace("\n", "\r\n").encode("utf-8-sig")),
        ("mill.log", LOG.encode("utf-16")),
        ("mill.log.gz", gzip.compress(f"\n{LOG.strip()}".encode())),
        ("mill.log", LOG.replace("2019", "\x1b[1;32m2019").replace(" mill.", "\x1b[0m mill.").encode()),
    ],
    ids=["Windows", "UTF-16", "gzip", "colours"],
)
def test_a_saved_event_log_is_the_same_table_in_the_worker(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with REPL(tmp_path / name) as repl:
        printed = repl.execute(f"print(find_rows(context, count_by={EVENT!r}))").stdout
    assert printed.strip() == repr(find_rows(LOG, count_by=EVENT))


def test_messages_between_people_are_no_event_log():
    assert find_rows not in load_material("2019-05-03 09:15:02 ada: the sacks were damp again\n" * 9).helpers


def test_a_users_own_text_is_no_table_though_it_offers_find_rows():
    assert table_of(load_material(Material("Dear miller,", kind="text", helpers=(find_rows,)))) is None


def test_a_year_after_the_time_belongs_to_the_day():
    row = log_table("Fri May  3 09:15:02 2019 [pid 71] wheel stopped\n" * 3).iloc[0]
    assert [row["Day"], row[MESSAGE]] == ["May 3 2019", "[pid 71] wheel stopped"]


JSON_LOG = "\n".join(
    json.dumps({"ts": n, "level": "error" if n % 4 else "info", "sack": {"kilos": n * 7 % 31}, "tags": ["a", n]})
    for n in range(200)
)


def test_a_log_in_json_is_a_table():
    assert_call_is_allowed_and_prints(JSON_LOG, "How many errors are there?", 'having=["error"]', "150 rows")
    with REPL(JSON_LOG) as repl:
        assert "sack.kilos: 30" in repl.execute('find_rows(context, highest="sack.kilos", show="sack.kilos")').stdout


def test_a_log_in_json_with_ids_for_keys_keeps_the_common_ones_and_says_so():
    log = "\n".join(json.dumps({"time": n, "seen": {f"id{n}": 1}}) for n in range(300))
    assert log_table(log).shape == (300, 100)
    assert "Left out: 201 rare keys." in repr(find_rows(log))


def test_a_machine_is_a_host_and_a_phrase_that_every_message_has_filters_nothing():
    lines = [
        f"May  3 09:15:0{n} mill{n % 3 // 2} hoist[71]: Loaded sack {grain}"
        for n, grain in enumerate(["rye", "oats"] * 3)
    ]
    log = "\n".join([*lines, "May  3 09:15:09 mill0 gate[9]: opened"])
    assert_call_is_allowed_and_prints(
        log, "Which machine is the noisiest?", 'count_by="Host", show="Host"', "mill0 | rows: 5"
    )
    assert not links_of(load_material(log), "How many sacks did the hoist load?").phrases


def test_logfmt_is_read_with_its_level_and_message():
    line = 'time="2019-05-03T09:15:0{0}+02:00" level={1} msg="Sack torn" grain={2}\n'
    table = log_table("".join(map(line.format, "123", ["info", "error", "info"], ["rye", "oats", "rye"])))
    assert [*table.Level] == ["info", "error", "info"] and [*table.grain] == ["rye", "oats", "rye"]
    assert table.Time[2] == "09:15:03" and table.Message.str.startswith('"Sack torn"').all()


def test_a_long_traceback_at_the_start_does_not_hide_the_entries():
    entry = "2019-05-03 09:15:02 ERROR scales: Jammed\n"
    assert len(log_table(entry + "    at mill.Scales.weigh\n" * 30 + entry * 3)) == 4
