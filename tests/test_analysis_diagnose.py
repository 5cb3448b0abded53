"""Each finding appears where it should, and its look-alikes give none."""

from pathlib import Path

import pytest

from rlm_lit import RLM
from rlm_lit.analysis.diagnose import diagnose
from rlm_lit.analysis.load import load_runs
from rlm_lit.models import scripted
from rlm_lit.records import CodeBlock, REPLResult, RLMIteration, Run, SubCall, Usage

SAMPLES = Path(__file__).parent / "data" / "trajectories"


def cell(code):
    return f"```repl\n{code}\n```\n"


def found(run):
    return [(finding.kind, finding.iteration, finding.cell) for finding in diagnose(run)]


LOOK = cell("print(context)")
LIVE = {
    "clean": ([LOOK, "FINAL(cloud)"], []),
    "a variable's value": ([cell("sky = context\nprint(sky)") + "FINAL(sky)"], []),
    "a value that is its own name": ([cell("cloud = 'cloud'"), "FINAL(cloud)"], []),
    "a computed answer": ([cell("print(context)\nFINAL(context[:5])")], []),
    "skipped": ([cell("1 / 0") + LOOK, "FINAL(cloud)"], [("code_not_run", 1, 2)]),
    "early, in a cell": ([cell("print(context)\nFINAL('sun')"), "FINAL(cloud)"], [("answer_before_output", 1, None)]),
    "cut": ([cell("print('x' * 50_000)"), "FINAL(cloud)"], [("cut_output", 1, 1)]),
    "unread": (["FINAL(sun)", LOOK, "FINAL(cloud)"], [("idle", 1, None)]),
    "same code, new output": ([cell("n = 0"), *[cell("n += 1\nprint(n)")] * 2, "FINAL(cloud)"], []),
    "same error, new code": ([cell("1 / 0"), cell("2 / 0"), LOOK, "FINAL(cloud)"], [("repeated_error", 2, 1)]),
}


@pytest.mark.parametrize("name", LIVE)
def test_live_runs(name):
    replies, expected = LIVE[name]
    run = RLM(scripted(*replies)).run("How was the sky?", "cloud and wind")
    assert (run.status, found(run)) == ("answered", expected)


def test_another_tools_runs():
    first, second = load_runs(SAMPLES / "rlms.jsonl")
    assert found(first) == [("answer_is_name", 2, None), ("serial_calls", 2, 1)]
    assert [kind for kind, *_ in found(second)] == ["code_not_run", "repeated_code", "repeated_error", "forced_answer"]


def one_cell(code, calls=()):
    return Run("a", "?", iterations=[RLMIteration("", "", [CodeBlock(code, REPLResult("", "", {}, 1, [*calls]))])])


@pytest.mark.parametrize(
    ("code", "serial"),
    [
        ("for part in parts:\n    note = llm_query(part)\n    notes.append(note)", True),
        ("def ask(part):\n    return llm_query(part)\nnotes = [ask(part) for part in parts]", True),
        ("for at in range(3):\n    notes += llm_query_batched(parts[at])", False),
        ("for part in parts:\n    prompt = note + part\n    note = llm_query(prompt)", False),
        ("for part in parts:\n    notes.append(llm_query(str(notes) + part))", False),
        ("for part in parts:\n    if 'yes' in llm_query(part):\n        break", False),
        ("notes = await asyncio.gather(*[llm_query(part) for part in parts])", False),
    ],
)
def test_serial_calls(code, serial):
    assert found(one_cell(code, [SubCall(at, "m", "?") for at in range(3)])) == [("serial_calls", 1, 1)] * serial


def test_failed_calls_and_silent_cells():
    assert found(one_cell("ask()", [SubCall(0, "m", "?", error="Overloaded")])) == [("failed_calls", 1, 1)]
    assert found(one_cell("context[:100]")) == [("silent_cell", 1, 1)]


@pytest.mark.parametrize("reply", ["<repl>print(1)</repl>", "```\nrepl\nprint(1)\n```", "```python\nprint(1)\n```"])
def test_code_that_never_became_a_cell(reply):
    assert found(Run("a", "?", iterations=[RLMIteration("", reply, [])])) == [("code_not_run", 1, None)]


def misses(*usages, reset=None):
    turns = [RLMIteration("", "", [], usage=usage, prompt_reset=at == reset) for at, usage in enumerate(usages, 1)]
    return [at for kind, at, _ in found(Run("a", "?", iterations=turns)) if kind == "cache_miss"]


def test_cache_misses():
    written, read, plain = Usage(1, 9, 9, 0, 5000, 0.1), Usage(1, 9, 9, 5000, 90, 0.1), Usage(1, 5000, 9, cost=0.1)
    assert misses(written, read, written, read) == [3]
    assert misses(written, read, written, read, reset=3) == []
    assert misses(plain, plain, plain) == [2]
    assert misses(*[Usage(1, 500, 9, cost=0.1)] * 3) == []
