"""Replay, resume, fork and exported notebooks."""

import random
import signal
import subprocess
import sys
from collections import Counter

import nbformat
import pytest
from nbclient import NotebookClient
from support import cell, lines_of, shout

from rlm_lit import REPL, RLM, Limits, Model, RLMError, RLMLogger, Strategy
from rlm_lit.analysis import fork, load_runs, replay, resume, to_notebook
from rlm_lit.analysis.load import walk_runs
from rlm_lit.analysis.recording import calls_of
from rlm_lit.models import scripted


def never(*arguments):
    pytest.fail("something was called again")


def recorded(folder, *replies, context="vega deneb", sub=shout, **settings):
    run = RLM(scripted(*replies), sub, logger=RLMLogger(folder), **settings).run("Go.", context)
    return load_runs(run.log_path)[0]


def test_replay_reports_the_first_cell_that_differs(tmp_path):
    run = recorded(
        tmp_path, cell("object()"), cell("print(1)") + "\n" + cell("import time\ntime.time()"), "FINAL(done)"
    )
    first = replay(run, "vega deneb").differences[0]
    assert (first.iteration, first.cell, first.what) == (2, 2, "stdout")


def test_replay_matches_by_prompt_whatever_the_order_and_runs_no_tool(tmp_path):
    shuffled = "import random\nwords = context.split() * 3\nrandom.SystemRandom().shuffle(words)\n"
    asked = "FINAL([sorted((word, llm_query(word)) for word in words), today()])"
    run = recorded(tmp_path, cell(shuffled + asked), context="a b c d e", tools={"today": lambda: (2026, 3)})
    assert replay(run, "a b c d e").matches
    assert [difference.iteration for difference in replay(run, "a b c d e ").differences] == [0]


UNREPEATABLE = "import os\nids = ['same', os.urandom(8).hex()]\npairs = list(zip(ids, llm_query_batched(ids)))"


@pytest.mark.parametrize(
    "code",
    [
        UNREPEATABLE,
        "import os\ntry:\n    llm_query(os.urandom(8).hex())\nexcept Exception:\n    pass",
        "import os\nsame = size(os.urandom(8).hex())",
    ],
)
def test_replay_reports_a_call_that_asks_something_else(code, tmp_path):
    result = replay(recorded(tmp_path, cell(code), "FINAL(done)", tools={"size": len}), "vega deneb")
    assert result.differences[0].what == "calls" and "prompts or tool calls differ" in repr(result)
    assert not calls_of(result.run.iterations)


def test_resume_pays_for_a_new_prompt_and_says_so(tmp_path):
    run = recorded(tmp_path, cell(UNREPEATABLE), "FINAL(no idea)", limits=Limits(max_iters=1))
    with pytest.warns(UserWarning, match="iteration 1, cell 1: its prompts"):
        resumed = resume(run, RLM(scripted("FINAL_VAR(pairs)"), shout), "vega deneb")
    assert [reply == prompt.upper() for prompt, reply in resumed.value] == [True, True]
    assert [call.reused for call in resumed.iterations[0].sub_calls] == [True, False]


def test_numpy_follows_the_seed_and_is_not_loaded_for_it():
    code = "import numpy as np\nprint(np.random.rand(), np.random.default_rng().random())"

    def draw(seed):
        with REPL("text", seed=seed) as repl:
            assert repl.execute("import sys; 'numpy' in sys.modules").stdout == "False\n"
            return repl.execute(code).stdout.split()

    assert (first := draw(1)) == draw(1) and len({*first, *draw(-2)}) == 4


def test_replay_and_the_notebook_go_without_what_the_strategy_took_away(tmp_path):
    class Own(Strategy):
        def accept(self, run, answer):
            return "Look again." if len(run.iterations) < 2 else None

    own = Own(without=["search", "llm_query"])
    replies = cell("search = 7\nFINAL(search)"), cell("FINAL([search, 'llm_query' in globals()])")
    run = recorded(tmp_path, *replies, strategy=own)
    with pytest.raises(RLMError, match="Pass it again"):
        replay(run, "vega deneb")
    assert replay(run, "vega deneb", strategy=own).matches
    notebook = nbformat.from_dict(to_notebook(run, "vega deneb"))
    NotebookClient(notebook, timeout=60).execute()
    assert notebook.cells[-2].outputs[0].text == "FINAL: [7, False]\n"
    assert "Look again." in "".join(each.source for each in notebook.cells)


def test_code_from_a_log_is_confined_whatever_the_log_says(tmp_path):
    (canary := tmp_path / "canary").write_text("secret")
    run = recorded(tmp_path, cell(f"FINAL(open({str(canary)!r}).read())"), sandbox="off", allow_read=[canary])
    assert "PermissionError" in replay(run, "vega deneb").run.iterations[0].code_blocks[0].result.stderr
    assert replay(run, "vega deneb", sandbox="off").matches
    with pytest.warns(UserWarning, match="came out differently"):
        assert resume(run, RLM(scripted("FINAL(shut)")), "vega deneb").answer == "shut"


def test_a_forced_run_goes_on_with_more_turns(tmp_path):
    run = recorded(tmp_path, cell("loud = llm_query(context)"), "FINAL(no idea)", limits=Limits(max_iters=1))
    before = run.log_path.read_bytes()
    resumed = resume(run, RLM(scripted("FINAL(loud)"), never, logger=RLMLogger(tmp_path)), "vega deneb")
    assert (resumed.answer, resumed.status, run.log_path.read_bytes()) == ("VEGA DENEB", "answered", before)
    assert lines_of(resumed.log_path)[0]["origin"] == {"kind": "resume", "run_id": run.id, "at": 1}
    assert sum(loaded.usage.calls for loaded in load_runs(tmp_path)) == 4
    assert replay(load_runs(resumed.log_path)[0], "vega deneb").matches


def test_a_fork_takes_other_instructions_and_keeps_its_chunks(tmp_path):
    text = "word " * 2000
    replies = cell("loud = llm_query_batched(chunks())"), cell("llm_query('later')"), "FINAL(first)"
    run = recorded(tmp_path, *replies, context=text, sub=Model(shout, window=4000))
    rlm = RLM(scripted(cell("FINAL([len(loud), llm_query('later')])")), shout, instructions="Be brief.")
    branch = fork(run, 1, rlm, text)
    assert (branch.value, branch.usage.calls) == ([len(run.iterations[0].sub_calls), "LATER"], 1)
    assert branch.messages(2)[0]["content"].endswith("Be brief.")
    with pytest.raises(RLMError, match="has 3 iterations"):
        fork(run, 4, rlm, text)


def test_an_exported_notebook_executes_with_no_model(tmp_path):
    (stars := tmp_path / "stars.txt").write_text("vega deneb")
    replies = [
        "<script>alert(1)</script>\n" + cell("loud = llm_query_batched(context.split())\nsearch = 1\n1 / 0"),
        cell("import os\nos._exit(1)"),
        cell("print(len(search('vega')), size(), llm_query('vega'))\nwhile True:\n    FINAL(loud[1])"),
    ]
    notebook = nbformat.from_dict(to_notebook(recorded(tmp_path, *replies, context=stars, tools={"size": lambda: 7})))
    nbformat.validate(notebook)
    assert "unconfined" in notebook.cells[0].source
    assert "```text\n<script>" in "".join(each.source for each in notebook.cells)
    NotebookClient(notebook, timeout=60).execute()
    assert "".join(output.text for output in notebook.cells[-2].outputs) == "1 7 VEGA\nFINAL: DENEB\n"


def test_the_notebook_of_a_later_turn_has_the_variables_of_earlier_ones():
    script = scripted(cell("loud = llm_query(context)\nFINAL(len(loud))"), cell("FINAL(loud)"))
    with RLM(script, shout).chat("vega") as chat:
        chat.ask("How long is it?")
        notebook = nbformat.from_dict(to_notebook(chat.ask("And aloud?"), "vega"))
    NotebookClient(notebook, timeout=60).execute()
    assert notebook.cells[-2].outputs[0].text == "FINAL: VEGA\n"


# Each model call is noted as it starts. The `kill_at`th kills the whole program, with others still in flight.
PROGRAM = """
import itertools, os, signal, sys, time
from pathlib import Path
from rlm_lit import RLM, Limits, RLMLogger
from rlm_lit.analysis import load_runs, resume

folder, kill_at, log = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
count = itertools.count(1)
ROOT = [
    "first = llm_query_batched([f'a{n}' for n in range(10)])",
    "second = recursive_llm_batched('Child?', ['x', 'y'])",
    "FINAL(' '.join(first + second + [llm_query('last')]))",
]
CHILD = ["loud = llm_query_batched([f'{context}{n}' for n in range(4)])", "FINAL('+'.join(loud))"]

def call(name, reply):
    with (folder / "calls.txt").open("a") as calls:
        calls.write(name + "\\n")
    if next(count) == kill_at:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02)
    return reply

def root(messages):
    turn, opening = len(messages) // 2 - 1, messages[1]["content"]
    who = opening.partition("It starts:")[2].split()[0]
    return call(f"{who}:{turn}", f"```repl\\n{(CHILD if 'Child?' in opening else ROOT)[turn]}\\n```")

def sub(messages):
    return call(messages[0]["content"], messages[0]["content"].upper())

rlm = RLM(root, sub, limits=Limits(concurrency=3), logger=RLMLogger(folder))
print((resume(load_runs(log[0])[0], rlm, "top") if log else rlm.run("Go.", "top")).answer)
"""
ANSWER = "A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 X0+X1+X2+X3 Y0+Y1+Y2+Y3 LAST\n"
CALLS = 26


def attempt(folder, kill_at, *log):
    "Run the program, and return its output and the calls that it started."
    (calls := folder / "calls.txt").write_text("")
    result = subprocess.run([sys.executable, "-c", PROGRAM, folder, str(kill_at), *log], capture_output=True, text=True)
    assert result.returncode in (0, -signal.SIGKILL) and not result.stderr, result.stderr
    return result.stdout, calls.read_text().split()


def paid_for(folder):
    "The calls whose replies are on disk."
    names = set()
    for run in walk_runs(load_runs(folder)):
        who = (
            run.messages(1)[1]["content"]
            if run.iterations
            else run.unfinished and run.unfinished.iteration.prompt[1]["content"]
        )
        for turn in range(len(run.iterations) + bool(run.unfinished)):
            names.add(f"{who.partition('It starts:')[2].split()[0]}:{turn}")
        names |= {
            call.prompt for call in [*calls_of(run.iterations), *(run.unfinished.calls if run.unfinished else [])]
        }
    return names


@pytest.mark.parametrize("seed", range(8))
def test_a_run_killed_twice_resumes_to_the_same_answer(seed, tmp_path):
    chance, started, log = random.Random(seed), Counter(), []
    for kill_at in (3 * seed + chance.randint(1, 3), chance.randint(1, 8), 0):
        on_disk = paid_for(tmp_path) if log else set()
        answer, calls = attempt(tmp_path, kill_at, *log)
        assert not on_disk & set(calls)
        started.update(calls)
        if answer:
            break
        log = [max(load_runs(tmp_path), key=lambda run: run.metadata["timestamp"]).log_path]
    assert (answer, len(started)) == (ANSWER, CALLS)
    assert started.total() - CALLS <= 2 * 6  # for each kill: the 3 in flight, and 3 replies on their way to the journal
