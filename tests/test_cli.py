"""The command line, against a scripted loopback server."""

import json
from pathlib import Path

import nbformat
import pytest
import rdflib
from model_server import Reply
from support import LOOK, cell
from typer.testing import CliRunner

from rlm_lit.cli import app

COUNT = cell("FINAL(len(context))")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("stars.txt").write_text("vega deneb")


def command(*arguments, **options):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False, **options)


def the_log():
    (log,) = Path("logs").glob("*.jsonl")
    return log


def test_the_answer_alone_goes_to_standard_output(serve):
    serve(cell("FINAL(context[:4] + '\\x1b[2J')"))
    result = command("ask", "Which [bold]first?", "stars.txt")
    assert (result.exit_code, result.stdout) == (0, "vega\\x1b[2J\n")
    assert "[bold]first" in result.stderr and str(the_log()) in result.stderr and "\x1b" not in result.stderr


def test_standard_input_and_json(serve):
    serve(COUNT)
    result = json.loads(command("ask", "How long?", "--json", "--no-log", input="vega".encode("utf-16")).stdout)
    assert (result["value"], result["status"], result["usage"]["calls"], Path("logs").exists()) == (
        4,
        "answered",
        1,
        False,
    )


@pytest.mark.parametrize(
    ("script", "flags", "code"),
    [([LOOK, "FINAL(9)"], ["--max-iters=1"], 3), ([LOOK], ["--max-total-tokens=9"], 3), ([Reply(status=401)], [], 1)],
)
def test_exit_codes(script, flags, code, serve):
    serve(*script)
    assert command("ask", "How long?", "stars.txt", *flags).exit_code == code


@pytest.mark.parametrize(
    "arguments",
    [["missing.txt"], ["--model=nobody:x"], ["--model=openai:gpt-5"], ["--max-calls=0"], ["--log-dir=stars.txt/logs"]],
)
def test_bad_input_is_one_line(arguments):
    result = command("ask", "Why?", "stars.txt", "--model=claude-sonnet-5-5", *arguments)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)


@pytest.mark.parametrize(("code", "verdict"), [("search('magic')[0].line_text", "Correct"), ("len(context)", "Wrong")])
def test_the_demo_checks_the_answer(code, verdict, serve):
    serve(cell(f"FINAL({code})"))
    result = command("demo", "--lines=500")
    assert (result.stdout.partition(":")[0], result.exit_code) == (verdict, verdict == "Wrong")
    assert str(the_log()) in result.stderr


def test_a_failed_run_is_resumed_replayed_and_exported(serve):
    server = serve(cell("loud = llm_query(context)"), Reply(status=401), "FINAL(loud)")
    assert command("ask", "Shout.", "stars.txt").exit_code == 1
    failed = the_log()
    resumed = json.loads(command("resume", failed, "--json").stdout)
    assert (resumed["answer"], len(server.requests), len(server.sub_prompts)) == ("VEGA DENEB", 3, 1)
    assert command("replay", log := resumed["log_path"]).exit_code == 0
    assert [command("export", log, "--out", out).exit_code for out in ("a.ipynb", "a.ttl", "tables")] == [0, 0, 0]
    nbformat.validate(nbformat.read("a.ipynb", 4))
    assert len(rdflib.Graph().parse("a.ttl")) > 10 and len(list(Path("tables").glob("*.csv"))) == 4
    Path("stars.txt").write_text("other stars")
    assert "has changed" in command("replay", log).stderr
    assert command("replay", log, "stars.txt").exit_code == 1
