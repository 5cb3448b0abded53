"""A web server's log, read as a table."""

import gzip

import pytest
from support import cell
from test_valid_moves import allows, assert_call_is_allowed_and_prints, call

from rlm_lit import REPL, RLM, InputError
from rlm_lit.helpers.tables import find_rows
from rlm_lit.material import load_material
from rlm_lit.models import scripted
from rlm_lit.readers.access_log import access_log_table

REQUESTS = [
    ("192.0.2.1", "03/May/2019:09:15:02", "GET /flour", 200, 5120, "-", "Mozilla/5.0 (Android 9)"),
    ("192.0.1.2", "03/May/2019:15:20:00", "GET /rye.png", 200, 3000000, "http://lowmill.example/", "Lynx/2.9"),
    ("192.0.2.1", "04/May/2019:15:40:11", "GET /oats", 404, 210, "http://lowmill.example/", "Lynx/2.9"),
    ("192.0.2.1", "04/May/2019:17:40:11", "GET /admin/login", 403, "-", "-", "-"),
    ("192.0.1.2", "04/May/2019:18:00:00", "POST /orders", 500, 90, "-", "Lynx/2.9"),
    ("192.0.2.9", "04/May/2019:18:05:00", "GET /oats", 404, 210, "-", "Lynx/2.9"),
]
LOG = "".join('{} - - [{} +0000] "{} HTTP/1.1" {} {} "{}" "{}"\n'.format(*request) for request in REQUESTS)


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many requests came from 192.0.1.2?", 'having=["192.0.1.2"]', "2 rows"),
        ("How many requests came from 192.0.9.2?", 'having=["192.0.9.2"]', "0 rows"),
        ("How many were there on the 4th of May?", 'having=["4th of May"]', "4 rows"),
        ("How many came before May 4?", 'where=[("Day", "<", "May 4")]', "2 rows"),
        ("How many came at 3 pm?", 'where=[("Hour", "=", 15)]', "2 rows"),
        ("How many were not found?", 'having=["404 Not Found"]', "2 rows"),
        ("How many failed?", 'having=["403 Forbidden", "404 Not Found", "500 Internal Server Error"]', "4 rows"),
        ("Who was refused?", 'having=["403 Forbidden"], show="IP address"', "IP address: 192.0.2.1"),
        ("How many had no referrer?", 'where=[("Referrer (link)", "=", None)]', "4 rows"),
        ("How many came from Low Mill?", 'having=["LowMill"]', "2 rows"),
        ("how many png files were fetched?", 'having=[".png"]', "1 row"),
        ("how many tried the login page?", 'having=["login"]', "1 row"),
        ("How many used HTTP/1.1?", 'having=["HTTP/1.1"]', "6 rows"),
        ("How many separate IP addresses came?", 'count_by="IP address"', "3 different values"),
        (
            "Which IP address came back more than anyone else?",
            'count_by="IP address", show="IP address"',
            "values:\nIP address: 192.0.2.1 | rows: 3",
        ),
        ("How many were over 2 million bytes?", 'where=[("Size (bytes)", ">", 2000000)]', "1 row"),
        ("How many came between 3 and 6 in the afternoon?", 'where=[("Hour", ">=", 15), ("Hour", "<", 18)]', "3 rows"),
        ("How many not-found errors came on the 4th?", 'having=["404 Not Found", "the 4th"]', "2 rows"),
        ("How many came from LowMill?", 'having=["LowMill"]', "2 rows"),
        ("How many IPs came only once?", 'where=[("rows", "=", 1)], count_by="IP address"', "1 different value"),
        (
            "Which address made more than 2 requests?",
            'where=[("rows", ">", 2)], count_by="IP address", show="IP address"',
            "value:\nIP address: 192.0.2.1 | rows: 3",
        ),
        ("What is the median size?", 'median="Size (bytes)"', "Median of Size (bytes): 210"),
        ("How many were over 2 MB?", 'where=[("Size (bytes)", ">", 2000000)]', "1 row"),
        (
            "Which IP was the second busiest?",
            'count_by="IP address", rank=2, show="IP address"',
            "values:\nIP address: 192.0.1.2 | rows: 2",
        ),
        (
            "Which IP took the most bytes overall?",
            'count_by="IP address", total="Size (bytes)", show="IP address"',
            "values:\nIP address: 192.0.1.2 | total Size (bytes): 3000090",
        ),
    ],
)
def test_the_allowed_call_gives_the_right_figure(query, arguments, printed):
    assert_call_is_allowed_and_prints(LOG, query, arguments, printed)
    assert not allows(LOG, query, "```repl\nfound = find_rows(context)\nprint(found)\n```")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("access.log", LOG.replace("\n", "\r\n").encode("utf-8-sig")),
        ("access.log", LOG.encode("utf-16")),
        ("access.log.gz", gzip.compress(f"\n{LOG.strip()}".encode())),
    ],
    ids=["Windows", "UTF-16", "gzip"],
)
def test_a_saved_log_is_the_same_table_in_the_worker(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with REPL(tmp_path / name) as repl:
        printed = repl.execute("print(find_rows(context, count_by='User agent (browser)'))").stdout
    assert printed.strip() == repr(find_rows(LOG, count_by="User agent (browser)"))


def test_odd_requests_are_rows_and_other_lines_are_counted():
    odd = '::1 - ada [05/May/2019:00:00:00 +0200] "\\x16\\x03" 400 0 "-" "say \\"hi\\" and stop\nrestarted\n'
    last = access_log_table(LOG + odd).iloc[-1]
    assert [last["User"], last["Path (URL, page or file)"], last["Status"]] == ["ada", "\\x16\\x03", "400 Bad Request"]
    assert "7 rows" in (printed := repr(find_rows(LOG + odd))) and "1 line in another format" in printed


def test_a_colour_code_is_no_part_of_an_address():
    printed = repr(find_rows(f"{LOG}\x1b[32m{LOG.splitlines()[0]}", count_by="IP address"))
    assert printed.startswith("3 different values") and "1 line in another format" in printed


def test_other_text_is_refused_and_is_offered_no_table():
    other = "2019-05-03 09:15 INFO started\n" * 6
    assert find_rows not in load_material(other).helpers
    with pytest.raises(InputError, match="Common or Combined"):
        find_rows(other)


@pytest.mark.parametrize(
    ("query", "is_supported"), [("How many hits are there?", True), ("How many were bots?", False)]
)
def test_a_count_of_every_row_supports_only_a_question_about_every_row(query, is_supported):
    script = scripted(cell("found = find_rows(context)\nprint(found)"), "FINAL(6)")
    assert RLM(script, strategy="standard").run(query, LOG).supported is is_supported


BUSY_LOG = LOG + "".join(
    f'192.0.2.1 - - [05/May/2019:09:00:00 +0000] "GET {path} HTTP/1.1" 200 9 "-" "Ryebot/{number}"\n'
    for number in range(20)
    for path in (f"/sheet{number}.css", f"/css/logo{number}.gif")
)


@pytest.mark.parametrize(
    ("query", "column", "text", "count"),
    [
        ("How many stylesheets were fetched?", "Path (URL, page or file)", ".css", 20),
        ("How many forms were submitted?", "Method", "POST", 1),
        ("How many came from the ryeb crawler?", "User agent (browser)", "Ryebot", 40),
    ],
)
def test_words_that_name_no_cell_let_the_model_choose_a_real_one(query, column, text, count):
    assert allows(BUSY_LOG, query, call("find_rows", f'where=[("{column}", "=", "{text}")]'))
    assert not allows(BUSY_LOG, query, call("find_rows", f'where=[("{column}", "=", "{text}x")]'))
    assert not allows(BUSY_LOG, "How many hits are there?", call("find_rows", f'where=[("{column}", "=", "{text}")]'))
    assert len(find_rows(BUSY_LOG, [(column, "=", text)])) == count


def test_a_program_is_found_by_its_name_in_lower_case_however_rare():
    log = LOG * 50 + '192.0.2.5 - - [05/May/2019:09:00:00 +0000] "GET /rye HTTP/1.1" 200 9 "-" "Fetcher/1.4 (linux)"\n'
    assert allows(log, "how many came by fetcher?", call("find_rows", 'having=["Fetcher/1.4 (linux)"]'))
