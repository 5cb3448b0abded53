"""What model code can reach, tried only on canary files, processes and loopback listeners that these tests make."""

import socket
import subprocess
import sys
import tempfile

import pytest
from support import cell

from rlm_lit import REPL, RLM, RLMError
from rlm_lit.models import scripted
from rlm_lit.repl import setup

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement is for Linux")


@pytest.fixture
def canary(tmp_path, monkeypatch):
    "A secret in a project folder that is on sys.path, as in a notebook."
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / ".env").write_text("canary")
    return path


def attempt(code, **settings):
    with REPL(**{"sandbox": "require", **settings}) as repl:
        return repl.execute(f"import os, socket, subprocess\n{code}")


@pytest.mark.parametrize(
    "code",
    [
        "open(PATH).read()",
        "open(PATH, 'w')",
        "open(PATH + '.new', 'w')",
        "os.listdir(os.path.dirname(PATH))",
        "os.remove(PATH)",
        "os.truncate(PATH, 0)",
        "os.chmod(PATH, 0o777)",
        "os.utime(PATH, (0, 0))",
        "os.symlink(PATH, 'link')\nopen('link').read()",
        "os.link(PATH, 'link')",
        "os.rename(PATH, 'moved')",
    ],
)
def test_other_files_are_out_of_reach(code, canary):
    before = canary.stat()
    assert attempt(code.replace("PATH", repr(str(canary)))).outcome == "error"
    assert (canary.stat(), list(canary.parent.iterdir())) == (before, [canary])


def test_allow_read_opens_reading_only_and_off_opens_all(canary):
    read, write = f"open({str(canary)!r}).read()", f"open({str(canary)!r}, 'a').write('!')"
    assert attempt(read, allow_read=[canary]).stdout == attempt(read, allow_read=["."]).stdout == "'canary'\n"
    assert attempt(write, allow_read=[canary]).outcome == "error"
    assert attempt(write, sandbox="off").outcome == "ok"


@pytest.mark.parametrize("mode", ["O_RDONLY", "O_ACCMODE"])
def test_truncating_without_write_access_is_refused_whatever_landlock_allows(mode):
    with REPL(sandbox="require") as repl:
        repl.execute("import os, pathlib\n(own := pathlib.Path('own')).write_text('kept')")
        assert repl.execute(f"os.open(own, os.{mode} | os.O_TRUNC)").outcome == "error"
        assert repl.execute("FINAL(own.read_text())").final_answer == "kept"


def test_a_snapshot_is_confined_too(canary):
    with REPL(sandbox="require") as repl:
        repl.execute("import os\nos._exit(1)")
        assert "PermissionError" in repl.execute(f"open({str(canary)!r})").stderr


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_no_socket_reaches_a_listener(family, kind):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(getattr(socket, family), getattr(socket, kind)) as listener,
    ):
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else f"{folder}/socket")
        if kind == "SOCK_STREAM":
            listener.listen()
        code = f"socket.socket(socket.{family}, socket.{kind}).connect({listener.getsockname()!r})"
        assert (attempt(code).outcome, attempt(code, sandbox="off").outcome) == ("error", "ok")
        through_a_pair = f"socket.socketpair(type=socket.{kind})[0].sendto(b'x', {listener.getsockname()!r})"
        assert attempt(through_a_pair).outcome == "error"


def test_no_other_program_starts():
    code = f"subprocess.run([{sys.executable!r}, '-c', 'pass'], check=True)"
    assert (attempt(code).outcome, attempt(code, sandbox="off").outcome) == ("error", "ok")


def test_the_environment_and_other_processes_are_out_of_reach(monkeypatch):
    monkeypatch.setenv("CANARY_KEY", "canary")
    assert "canary" not in attempt("print(os.environ)").stdout
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert attempt(f"open('/proc/{other.pid}/environ').read()").outcome == "error"
        run = RLM(scripted(cell(f"import os\nos.kill({other.pid}, 0)"), "FINAL(done)")).run("Go.")
        is_shut = "signals" in run.metadata["sandbox"]["shut"]
        assert run.iterations[0].code_blocks[0].result.outcome == ("error" if is_shut else "ok")
        other.communicate(b"\n")


def test_ordinary_work_still_works():
    code = """import hashlib, shutil, sqlite3, ssl, tempfile, zoneinfo, numpy, pandas, rdflib
pandas.DataFrame({'a': numpy.arange(4)}).to_csv('a.csv')
shutil.copyfile('a.csv', tempfile.mkdtemp() + '/b.csv')
sqlite3.connect('notes.db').execute('create table t(a)')
FINAL(pandas.read_csv('a.csv').a.sum())"""
    assert attempt(code).final_answer == "6"


def test_harmless_library_calls_work():
    code = """import getpass, mimetypes, zoneinfo, concurrent.futures, multiprocessing.dummy
print(mimetypes.guess_type('a.csv')[0], getpass.getuser(), zoneinfo.ZoneInfo('Europe/Paris'))
print(*concurrent.futures.ThreadPoolExecutor(2).map(len, ['a']), multiprocessing.dummy.Pool(2).map(len, ['ab']))"""
    assert attempt(code).stdout == "text/csv rlm_lit Europe/Paris\n1 [2]\n"


def test_a_refusal_says_what_was_refused_and_what_to_do(canary):
    with socket.create_server(("127.0.0.1", 0)) as listener, REPL(sandbox="require") as repl:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        notes = {
            f"open({str(canary)!r})": "current folder",
            f"import urllib.request; urllib.request.urlopen({address!r})": "a network connection",
            "import subprocess; subprocess.run(['true'])": "to start a program",
            "import os; os.system('true')": "to start a program",
            "import multiprocessing; multiprocessing.Pool(1)": "ThreadPoolExecutor",
            "import shutil; open('a', 'w').close(); shutil.copy('a', 'b')": "shutil.copyfile",
        }
        for code, note in notes.items():
            said = repl.execute(code).stderr.splitlines()[-1]
            assert said.startswith("The sandbox refused") and note in said
        assert "sandbox" not in repl.execute("open('missing')").stderr
    assert "sandbox" not in attempt("raise PermissionError(13, 'Denied', 'a')", sandbox="off").stderr


def test_a_rollback_names_the_variables_that_lost_their_threads():
    start = """import concurrent.futures, multiprocessing.pool, threading
pools = {'first': concurrent.futures.ThreadPoolExecutor(1)}
pools['first'].submit(int)
other, timer, idle = multiprocessing.pool.ThreadPool(1), threading.Timer(999, int), list(range(10**5))
timer.start()"""
    with REPL() as repl:
        repl.execute(start)
        assert "no longer work: `pools`, `other`, `timer`." in repl.execute("import os; os._exit(1)").stderr
        assert "threads" not in repl.execute("import os; os._exit(1)").stderr


def test_a_system_that_cannot_confine_warns_once_or_refuses(monkeypatch, recwarn):
    monkeypatch.setattr(setup, "ESSENTIAL", ("files", "telepathy"))
    rlm = RLM(scripted(cell("FINAL(6 * 7)")))
    assert rlm.run("Go.").metadata["sandbox"]["mode"] == rlm.run("Go.").metadata["sandbox"]["mode"] == "auto"
    assert ["telepathy" in str(warning.message) for warning in recwarn] == [True]
    with pytest.raises(RLMError, match="leaves open: telepathy"):
        REPL(sandbox="require")
