"""`rlm-lit logs` and `rlm-lit show`."""

import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from rlm_lit import RLM, RLMLogger
from rlm_lit.cli import browse
from rlm_lit.models import scripted

SAMPLES = Path(__file__).parent / "data" / "trajectories"
app = typer.Typer()
app.command()(browse.logs)
app.command()(browse.show)


def invoke(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    model = scripted("```repl\nprint('first look')\n```", "```repl\nFINAL('[red]x\\x1b[2J')\n```")
    rlm = RLM(model, logger=RLMLogger(tmp_path_factory.mktemp("logs")))
    return rlm.run("What is \x1b[31mit?", "text", tags={"task": "sky", "size": 3}).log_path


@pytest.mark.parametrize(
    ("options", "answers"),
    [
        ([], ["day", "The north dome.", "3", "North", "wind"]),
        (["--status", "forced"], ["The north dome."]),
        (["--model", "DEMO", "--last", "1"], ["3"]),
        (["--search", "north"], ["The north dome.", "North"]),
        (["--since", "2026-03-02 11:00:00"], ["North", "wind"]),
        (["--since", "2030-01-01"], []),
        (["--tag", "task=sky"], []),
    ],
)
def test_filters(options, answers):
    assert [row["answer"] for row in json.loads(invoke("logs", SAMPLES, "--json", *options).stdout)] == answers
    assert len(invoke("logs", SAMPLES, *options).stdout.splitlines()) == len(answers) + bool(answers)


def test_json_has_tags_and_nulls(ours):
    [row] = json.loads(invoke("logs", ours, "--json", "--tag", "size=3").stdout)
    assert (row["task"], row["parent_id"], row["iterations"]) == ("sky", None, 2)


@pytest.mark.parametrize("command", ["logs", "show"])
def test_text_stays_text(command, ours):
    output = invoke(command, ours).stdout
    assert "[red]x" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["logs", "no/such/folder"], "There is nothing at"),
        (["logs", SAMPLES, "--status", "done"], "Choose from answered"),
        (["logs", SAMPLES, "--tag", "sky"], "NAME=VALUE"),
        (["show", SAMPLES, "--run", "zzz"], "0 runs whose id"),
        (["show", SAMPLES / "README.md"], "line 1"),
    ],
)
def test_bad_input_gets_one_line(words, message):
    result = invoke(*words)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_show_takes_the_latest_or_a_child():
    assert "--run 2-sub" in invoke("show", SAMPLES).stdout
    assert "FINAL('wind')" in invoke("show", SAMPLES, "--run", "2-s").stdout


def test_follow_shows_each_turn_once_as_the_log_grows(ours, tmp_path, monkeypatch):
    data, path = ours.read_bytes(), tmp_path / "growing.jsonl"
    sizes = [data.index(b"\n") + 1, data.index(b"\n") + 50, len(data) - 50, len(data)]

    def grow(seconds):
        path.write_bytes(data[: sizes.pop(0)])

    grow(0)
    monkeypatch.setattr(browse.time, "sleep", grow)
    result = invoke("show", path, "--follow")
    assert [result.stdout.count(part) for part in ("Iteration 1 ", "Iteration 2 ", "─ Answer")] == [1, 1, 1]
    assert (sizes, "Warning" in result.stderr) == ([], False)
