"""`rlm-lit repl`, through the real command, with a scripted loopback server for sub-calls."""

import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from model_server import Reply
from support import cell, is_alive, lines_of, wait_for
from typer.testing import CliRunner

from rlm_lit.analysis import load_runs, replay
from rlm_lit.cli import app

COMMAND = str(Path(sys.executable).with_name("rlm-lit"))
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def repl(*arguments, input=""):
    return subprocess.run([COMMAND, "repl", *map(str, arguments)], input=input, timeout=120, **PIPES)


def quick(*arguments):
    "The same command with its client in this process, which spares starting Python."
    return CliRunner().invoke(app, ["repl", *map(str, arguments)], catch_exceptions=False)


def start(*flags, path="stars.txt"):
    result = repl("start", path, "--model=openai:root", "--sub-model=openai:sub", *flags)
    assert result.returncode == 0, result.stderr
    return result


def servers():
    "Those that this test started."
    here = [process for process in psutil.process_iter(["cwd", "cmdline"]) if process.info["cwd"] == str(Path.cwd())]
    return [process for process in here if "agent_repl.server" in str(process.info["cmdline"]) and is_alive(process)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RLM_LIT_STATE_DIR", raising=False)
    Path("stars.txt").write_text("vega deneb")
    yield
    for server in servers():
        server.kill()


def test_a_session_from_start_to_replay(serve):
    serve(cell("FINAL(context[::-1])"))
    assert "vega deneb" in start().stdout
    (server,) = servers()
    family = [server, *server.children(recursive=True)]
    quiet = repl("exec", "-", input="loud = llm_query_batched(context.split())\n")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")
    failed = repl("exec", "print('é\\x1b[2J'); 1 / 0")
    assert (failed.returncode, failed.stdout) == (1, "é\\x1b[2J\n") and "ZeroDivisionError" in failed.stderr
    assert repl("exec", "recursive_llm('Reverse it.', loud[0])").stdout == "'AGEV'\n"
    final = repl("exec", "print('=== FINAL ===', end=''); FINAL(loud[1])")
    assert (final.returncode, final.stdout) == (0, " === FINAL ===\n=== FINAL ===\nDENEB\n")

    stopped = repl("stop")
    wait_for(lambda: not any(map(is_alive, family)))
    (run,) = [run for run in load_runs("logs") if not run.metadata["depth"]]
    assert stopped.returncode == 0 and run.log_path.name in stopped.stderr
    assert (run.status, run.answer, [turn.actor for turn in run.iterations]) == ("answered", "DENEB", ["user"] * 4)
    assert "dummy-openai-key" not in run.log_path.read_text() and replay(run, Path("stars.txt")).matches
    assert (repl("exec", "1").returncode, repl("stop").returncode) == (2, 0)


def test_bad_cells_cost_nothing_and_no_key_is_needed():
    start("--cell-seconds=1", "--no-log")
    cells = "kept = 7", "while True: pass", "import os; os._exit(1)", "llm_query('hi')", "kept"
    results = [quick("exec", code) for code in cells]
    assert [result.exit_code for result in results] == [0, 3, 1, 1, 0]
    assert "OPENAI_API_KEY" in results[3].stderr and results[4].stdout == "7\n" and not Path("logs").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines")
def test_cells_are_confined():
    start()
    assert "PermissionError" in quick("exec", f"open({str(Path('stars.txt').absolute())!r})").stderr


def test_it_outlives_its_shell_in_a_deep_private_folder():
    state = Path("deep" * 40, "er" * 60).absolute()
    script = 'umask 0; "$0" repl start stars.txt --model=openai:root --state-dir "$1"; kill -HUP 0'
    subprocess.run(["sh", "-c", script, COMMAND, state], start_new_session=True, timeout=120, **PIPES)
    assert quick("exec", "context", "--state-dir", state).stdout == "'vega deneb'\n"
    private = state, state / "repl.socket", state / "repl.messages", state / "repl.lock"
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o700, 0o600, 0o600, 0o600]


def test_two_repls_are_kept_apart():
    Path("moons.txt").write_text("io")
    start("--state-dir=a")
    assert quick("exec", "context").stdout == "'vega deneb'\n"  # the only one started from here
    start("--state-dir=b", path="moons.txt")
    assert [quick(*command).exit_code for command in (("exec", "context"), ("stop",))] == [2, 2]
    assert quick("stop", "--state-dir=a").exit_code == 0
    assert quick("exec", "context", "--state-dir=b").stdout == "'io'\n"


def test_only_a_dead_server_is_replaced():
    start()
    again = repl("start", "stars.txt", "--model=openai:root")
    assert again.returncode == 2 and "already running" in again.stderr
    assert quick("exec", "old = 1").exit_code == 0
    (server,) = servers()
    family = [server, *server.children(recursive=True)]
    server.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    assert "No REPL is running" in quick("exec", "old").stderr
    start()
    assert "NameError" in quick("exec", "old").stderr


def test_it_stops_when_idle():
    start("--idle-seconds=1")
    wait_for(lambda: not servers())
    assert not Path(".rlm_lit/repl.socket").exists() and "idle" in quick("exec", "1").stderr


@pytest.mark.parametrize("how", ["terminate", "remove its folder"])
def test_other_endings_finish_the_log(how):
    start()
    quick("exec", "1")
    servers()[0].terminate() if how == "terminate" else Path(".rlm_lit").rename("elsewhere")
    wait_for(lambda: not servers())
    assert lines_of(next(Path("logs").glob("*.jsonl")))[-1]["status"] == "interrupted"


def test_a_cell_is_undone_if_its_client_goes_or_the_repl_is_stopped(serve):
    model = serve(sub=lambda prompt: Reply("late", delay=600))
    start()
    quick("exec", "kept = 7")
    endings = [
        (lambda client: client.send_signal(signal.SIGINT), 130),
        (lambda client: client.kill(), -signal.SIGKILL),
        (lambda client: quick("stop"), 1),
    ]
    for number, (end, code) in enumerate(endings, 1):
        assert quick("exec", "kept").stdout == "7\n"
        client = subprocess.Popen([COMMAND, "repl", "exec", "kept = None; llm_query('wait')"], **PIPES)
        wait_for(lambda number=number: len(model.sub_prompts) == number)
        end(client)
        assert len(client.communicate(timeout=120)[1].splitlines()) <= 1 and client.returncode == code
    wait_for(lambda: not servers())


def test_clients_at_once_take_turns():
    start()
    quick("exec", "count = 0")
    clients = [subprocess.Popen([COMMAND, "repl", "exec", "count += 1; count"], **PIPES) for _ in range(4)]
    assert sorted(client.communicate(timeout=120)[0] for client in clients) == ["1\n", "2\n", "3\n", "4\n"]


@pytest.mark.parametrize(
    "flags", [["missing.txt"], ["--state-dir=stars.txt"], ["--state-dir=shared"], ["--max-calls=0"]]
)
def test_a_bad_start_is_one_line(flags):
    Path("shared").mkdir()
    Path("shared").chmod(0o777)
    result = repl("start", "stars.txt", "--model=openai:root", *flags)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines()), servers()) == (2, "", 1, [])


def test_the_skill_names_the_real_commands():
    skill, usage = quick("skill").stdout, quick("--help").stdout
    assert skill.startswith("---\nname: ") and "=== FINAL ===" in skill
    assert all(f"rlm-lit repl {name} " in skill and name in usage for name in ("start", "exec", "stop"))
