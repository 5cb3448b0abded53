"""The logger and the printer, and the logs that must always open."""

import io
import re
from pathlib import Path

import pytest
from support import LOOK, cell, lines_of, shout

from rlm_lit import RLM, CodeBlock, REPLResult, RLMIteration, RLMLogger, VerbosePrinter
from rlm_lit.analysis import load_runs, replay, resume
from rlm_lit.models import scripted

ROOT = Path(__file__).parent.parent
FROZEN = ROOT / "tests/data/format_1"
EXAMPLES = sorted((ROOT / "logs/examples").glob("*.jsonl"))


def test_each_line_is_on_disk_before_the_next_request(tmp_path):
    logger, script, lengths = RLMLogger(tmp_path), scripted(LOOK, LOOK, "FINAL(4)"), []
    model = lambda messages: lengths.append(len(lines_of(logger.log_file_path))) or script(messages)  # noqa: E731
    RLM(model, logger=logger).run("How long?", "vega")
    assert (lengths, logger.iteration_count) == ([1, 2, 3], 3)
    assert re.fullmatch(
        r"rlm_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_[0-9a-f]{8}\.jsonl", *(path.name for path in tmp_path.iterdir())
    )


@pytest.mark.parametrize("whole_prompts", [False, True])
def test_a_log_holds_spans_and_no_copy_of_the_context(whole_prompts, tmp_path):
    text = " ".join(f"word{number}" for number in range(50_000))
    script = scripted(
        cell("piece = context[1000:200_000]\nprint(context[300_000:300_100])\nFINAL(llm_query('Read: ' + piece))")
    )
    run = RLM(script, lambda messages: "read", logger=RLMLogger(tmp_path, whole_prompts=whole_prompts)).run(
        "Read.", text
    )
    result = lines_of(run.log_path)[1]["code_blocks"][0]["result"]
    assert (result["spans"], result["rlm_calls"][0]["spans"]) == ([[300_000, 300_100]], [[1000, 200_000]])
    assert ("word9999 " in run.log_path.read_text()) == whole_prompts


def test_by_hand_values_are_described_and_the_log_stays_strict(tmp_path):
    logger, result = RLMLogger(tmp_path), REPLResult("\ud800", "", {"rows": ["secret"]}, float("nan"))
    logger.log(RLMIteration("Why?", "Because.", [CodeBlock("rows", result)]), 7)
    metadata, line = lines_of(logger.log_file_path)
    assert (metadata["format"], line["iteration"], line["code_blocks"][0]["result"]["locals"]) == (
        1,
        7,
        {"rows": "list of 1"},
    )


def test_no_escape_reaches_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    evil = "\x1b]0;title\x07\x9b2J[link=x][/bold]"
    script = scripted(
        f"{evil}\n" + cell(f"print({evil!r})  # {evil}\nllm_query({evil!r})\nraise OSError({evil!r})"), f"FINAL({evil})"
    )
    RLM(script, shout, verbose=True).run(evil, "vega")
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().err)
    assert not re.search(r"[\x07\x1b\x9b]", shown) and shown.count("[/bold]") >= 6


def test_neither_a_printer_nor_an_observer_can_end_a_run(monkeypatch):
    (closed := io.StringIO()).close()
    monkeypatch.setattr("sys.stderr", closed)
    with pytest.warns(UserWarning, match="observer failed"):
        run = RLM(scripted(cell("FINAL(6 * 7)")), observers=[VerbosePrinter(), lambda event: 1 / 0]).run("What?")
    assert run.answer == "42"


@pytest.mark.parametrize("log", EXAMPLES, ids=lambda log: log.name.partition("_")[0])
def test_the_example_runs_replay(log):
    (run,) = load_runs(log)
    assert run.metadata["root_model"].startswith("local:") and run.status == "answered"
    assert replay(run, ROOT / run.metadata["context"]["source"], sandbox="off").differences == []


def test_a_finished_log_of_format_1_opens_whole():
    (run,) = load_runs(FROZEN / "finished")
    assert (run.status, run.value, run.usage.calls, len(run.children)) == ("answered", ("VEGA", {"2"}, 7), 6, 1)
    results = [block.result for turn in run.iterations for block in turn.code_blocks]
    assert [result.outcome for result in results] == ["rolled_back", "skipped", "ok", "ok"]
    assert [call.reused for call in results[2].rlm_calls] == [True, False, False]
    assert (run.citations[0].quote, run.metadata["tags"]) == ("deneb", {"kind": "fixture"})
    assert replay(run, "vega deneb", sandbox="off").matches


def test_a_killed_log_of_format_1_opens_and_resumes():
    (run,) = load_runs(FROZEN / "killed")
    assert (run.status, [call.response for call in run.unfinished.calls]) == ("incomplete", ["VEGA"])
    resumed = resume(run, RLM(scripted("FINAL(loud)"), shout, sandbox="off"), "vega deneb")
    assert (resumed.value, resumed.usage.calls) == (["VEGA", "DENEB"], 2)
