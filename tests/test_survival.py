"""Nothing outlives a run, and nothing paid for is lost, however the run ends."""

import asyncio
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from model_server import Reply
from support import LOOK, cell, is_alive, lines_of, shout, wait_for

from rlm_lit import REPL, RLM, Limits, RLMError, RLMLogger
from rlm_lit.models import scripted


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def start_caller(logs):
    command = [sys.executable, "-c", "from rlm_lit.cli import app; app()", "ask", "Go.", __file__]
    return psutil.Popen([*command, "--model=claude-sonnet-5-5", f"--log-dir={logs}"], stderr=subprocess.PIPE, text=True)


STUCK = cell("llm_query('paid')\nopen('started', 'w')\nsum(range(10**13))")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_caller_that_is_stopped_in_a_stuck_cell_leaves_nothing_behind(number, serve, scratch, tmp_path):
    serve(STUCK)
    with start_caller(tmp_path) as caller:
        wait_for(lambda: list(scratch.glob("*/started")))
        family = caller.children(recursive=True)
        caller.send_signal(number)
        assert "Traceback" not in caller.communicate()[1] and len(family) == 3
    wait_for(lambda: not any(map(is_alive, family)) and not list(scratch.iterdir()))
    (log,) = tmp_path.glob("*.jsonl")
    if number == signal.SIGKILL:
        assert [line["response"] for line in lines_of(log.with_suffix(".journal"))] == [STUCK, "PAID"]
    else:
        last = lines_of(log)[-1]
        assert (caller.returncode, last["status"], log.with_suffix(".journal").exists()) == (130, "interrupted", False)
        assert last["code_blocks"][0]["result"]["rlm_calls"][0]["response"] == "PAID"


def test_cancelling_arun_stops_calls_in_flight_and_children(serve, scratch, tmp_path):
    batch = cell("llm_query_batched([f'q{n}' for n in range(50)])")
    server = serve(cell("recursive_llm('Child?', 'a')"), batch, sub=lambda prompt: Reply("late", delay=600))

    async def cancel():
        rlm = RLM("claude-sonnet-5-5", limits=Limits(concurrency=4), logger=RLMLogger(tmp_path))
        task = asyncio.create_task(rlm.arun("Go."))
        await asyncio.to_thread(wait_for, lambda: len(server.sub_prompts) == 4)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert [lines_of(log)[-1]["status"] for log in tmp_path.glob("*.jsonl")] == ["interrupted"] * 2
    assert (len(server.sub_prompts), psutil.Process().children(), list(scratch.iterdir())) == (4, [], [])
    to_server = [
        link for link in psutil.Process().net_connections() if link.raddr and str(link.raddr.port) in server.url
    ]
    assert to_server == []


@pytest.mark.parametrize("where", ["model", "sub-model", "tool", "observer"])
def test_ctrl_c_in_the_users_own_code(where, tmp_path):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    script = scripted(cell("tool()" if where == "tool" else "llm_query('a')"))
    observers = [lambda event: event.kind == "reply" and interrupt()] * (where == "observer")
    logger, model = RLMLogger(tmp_path), interrupt if where == "model" else script
    with pytest.raises(KeyboardInterrupt):
        RLM(model, interrupt, tools={"tool": interrupt}, logger=logger, observers=observers).run("Go.")
    assert (lines_of(logger.log_file_path)[-1]["status"], psutil.Process().children()) == ("interrupted", [])


def test_ctrl_c_undoes_a_cell_run_by_hand():
    with REPL(tools={"press": lambda: os.kill(os.getpid(), signal.SIGINT)}, sub_model=shout) as repl:
        repl.execute("kept = 'vega'")
        with pytest.raises(KeyboardInterrupt):
            repl.execute("kept = 'lost'\npress()\nsum(range(10**13))")
        assert repl.execute("FINAL(llm_query(kept))").final_answer == "VEGA"


def test_a_rollback_restores_random_and_keeps_what_was_printed():
    with REPL() as repl, REPL() as untouched:
        crash = repl.execute("import os, random\nprint('so far', random.random())\nos._exit(1)")
        assert (crash.outcome, crash.stdout[:6]) == ("rolled_back", "so far")
        roll = "import random\nrandom.random()"
        assert repl.execute(roll).stdout == untouched.execute(roll).stdout


def test_a_worker_that_talks_nonsense_is_rolled_back():
    with REPL("vega") as repl:
        link = "import gc\nlink = next(o for o in gc.get_objects() if type(o).__name__ == 'Worker').link\n"
        for message in (b"not json", b'{"report": {"answer": 1}}', b'{"number": 0, "request": {"kind": "llm"}}'):
            assert (
                repl.execute(f"{link}link.channel.post({message})\nimport time\ntime.sleep(60)").outcome
                == "rolled_back"
            )
        assert repl.get("context") == "vega"


def test_a_lost_snapshot_ends_the_run_as_an_error(tmp_path):
    kill_both = "import os, psutil\nfor child in psutil.Process().children():\n    child.kill()\nos._exit(1)"
    with pytest.raises(RLMError, match="could not be brought back") as raised:
        RLM(scripted(cell(kill_both)), sandbox="off", logger=RLMLogger(tmp_path)).run("Go.")
    assert (lines_of(raised.value.run.log_path)[-1]["status"], psutil.Process().children()) == ("error", [])


def test_without_fork_a_cell_that_runs_differently_ends_the_run(tmp_path, monkeypatch):
    monkeypatch.delattr("os.fork")
    once = cell(f"open({str(tmp_path / 'once')!r}, 'x')")
    with pytest.raises(RLMError, match="ended differently") as raised:
        RLM(scripted(once, cell("import os\nos._exit(1)")), sandbox="off").run("Go.")
    assert (raised.value.run.status, psutil.Process().children()) == ("error", [])


def test_a_full_disk_costs_a_warning_and_not_the_answer(tmp_path):
    program = f"""
import resource
from rlm_lit import RLM, RLMLogger
from rlm_lit.models import scripted
resource.setrlimit(resource.RLIMIT_FSIZE, (6000, -1))
script = scripted({LOOK!r}, {cell("print('x' * 9000)")!r}, "FINAL(kept)")
print(RLM(script, logger=RLMLogger({str(tmp_path)!r})).run("Go.", "vega").answer)"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr.count("Cannot write")) == ("kept\n", 1)
    assert [line["type"] for line in lines_of(*tmp_path.glob("*.jsonl"))] == ["metadata", "iteration"]


FAULTS = [
    "import os\nos._exit(1)",
    "import ctypes\nctypes.string_at(0)",
    "while True: pass",
    "sum(range(10**13))",
    "blob = b'x' * 400_000_000",
    "print(context * 200_000)",
    "llm_query_batched([context, 'FAIL'])",
    "import sys\nsys.exit(3)",
]


@pytest.mark.parametrize("count", [24, pytest.param(200, marks=pytest.mark.soak)])
def test_soak_of_runs_on_8_threads(count, tmp_path, scratch):
    def model(messages):
        seed, turn = int(messages[1]["content"].rpartition("Run ")[2]), len(messages) // 2
        drawn = random.Random(seed).choices(FAULTS, weights=[4, 4, 1, 1, 1, 3, 4, 2])[0]
        fault = FAULTS[seed] if seed < len(FAULTS) else drawn  # so that a short soak meets them all
        return cell(["kept = llm_query(context)\nprint(context)", fault, "print(context)\nFINAL(kept)"][turn - 1])

    def sub(messages):
        return 1 / 0 if messages[0]["content"] == "FAIL" else shout(messages)

    me, rlm = (
        psutil.Process(),
        RLM(model, sub, limits=Limits(cell_seconds=2, memory_mb=200), logger=RLMLogger(tmp_path)),
    )
    descriptors, threads = me.num_fds(), threading.active_count()
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda seed: rlm.run(f"Run {seed}", f"<text-{seed}>"), range(count)))
    for seed, run in enumerate(runs):
        first, _, last = (line["code_blocks"][0]["result"]["stdout"] for line in lines_of(run.log_path)[1:])
        assert (run.answer, first, last) == (f"<TEXT-{seed}>", f"<text-{seed}>\n", f"<text-{seed}>\n")
    assert (me.children(recursive=True), list(scratch.iterdir())) == ([], [])
    assert not [process for process in psutil.process_iter(["cmdline"]) if str(scratch) in str(process.info["cmdline"])]
    wait_for(lambda: me.num_fds() <= descriptors and threading.active_count() <= threads)
