"""A log whose header names its fields, read as a table."""

import pytest
from test_valid_moves import assert_call_is_allowed_and_prints

from rlm_lit import REPL
from rlm_lit.readers.logs import log_table

NAMES = ["ts", "host", "status_msg", "size", "code"]
ENTRIES = [["1.5", "mill.example", "Not Found", "-", "007"], ["2.5", "mill.example", "OK", "40", "010"]]
ZEEK = "\n".join(["#separator \\x09", *map("\t".join, [["#fields", *NAMES], *ENTRIES]), "#close\t2019-05-03"])
CLOUDFRONT = "\n".join(["#Version: 1.0", f"#Fields: {' '.join(NAMES)}", *map("\t".join, ENTRIES)])


@pytest.mark.parametrize("text", [ZEEK, CLOUDFRONT], ids=["zeek", "cloudfront"])
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_the_header_names_the_columns(tmp_path, text, newline, encoding):
    (path := tmp_path / "http.log").write_text(text, encoding=encoding, newline=newline)
    with REPL(path) as repl:
        printed = repl.execute('print(find_rows(context, having="OK"))').stdout
    assert printed.strip() == "1 row:\nts: 2.5 | host: mill.example | status_msg: OK | size: 40 | code: 010"


def test_a_later_header_may_name_other_fields():
    table = log_table("#Fields: time path\n09:15 /rye\n#Fields: time status path\n09:40 404 /oats\n09:41 cut")
    assert [*table.path] == ["/rye", "/oats"] and table.status.sum() == 404
    assert table.attrs["left out"] == ["Left out: 1 line."]


FETCHES = "#fields\tid.orig_h\trequest_len\tservice\tstatus\n" + "".join(
    f"192.0.2.{number % 3}\t{number}\t{'http' if number % 4 else '-'}\t{'Not Found' if number % 5 else 'Found'}\n"
    for number in range(40)
)


@pytest.mark.parametrize(
    ("query", "arguments", "printed"),
    [
        ("How many requests were http?", 'having=["http"]', "30 rows"),
        ("How many got the not-found status?", 'having=["Not Found"]', "32 rows"),
        ("How many different source IPs are there?", 'count_by="Source IP address (id.orig_h, client)"', "3 different"),
    ],
)
def test_a_question_in_plain_words_gets_the_right_call(query, arguments, printed):
    assert_call_is_allowed_and_prints(FETCHES, query, arguments, printed)


def test_a_field_that_is_called_requests_is_still_summed():
    log = "#Fields: site requests\nrye 4\noats 9\nrye 2\n"
    assert_call_is_allowed_and_prints(log, "How many requests were there in total?", 'total="requests"', "15")
