"""Watching a run: streamed text, batches, waits and the console view."""

import io
import re
import threading

import pytest
from model_server import Reply
from rich.console import Console
from support import LOOK, cell, shout, wait_for
from typer.testing import CliRunner

from rlm_lit import RLM, ConsoleView, Limits, Model, RLMLogger, VerbosePrinter
from rlm_lit.analysis import load_runs
from rlm_lit.cli import app
from rlm_lit.models import scripted

PROVIDERS = pytest.mark.parametrize("model", ["claude-sonnet-5-5", "openai:root"])
VIEWS = pytest.mark.parametrize("kind", [ConsoleView, VerbosePrinter])


def watching(kind, terminal=True):
    view, file = kind(), io.StringIO()
    file.isatty = lambda: terminal
    view.console = Console(file=file, width=120, _environ={"TERM": "xterm"})
    return view, file.getvalue


def unstamped(text):
    return [line[9:] for line in text.splitlines()]


@PROVIDERS
@VIEWS
def test_each_word_is_on_screen_before_the_next_is_sent(model, kind, serve):
    (view, shown), seen = watching(kind), []
    serve(
        Reply(
            "Fomalhaut Achernar\nFINAL(1)",
            after_word=lambda word: seen.append(wait_for(lambda: word.strip() in shown())),
        )
    )
    run = RLM(model, observers=[view]).run("Which?")
    assert (run.answer, run.iterations[0].response, len(seen)) == ("1", "Fomalhaut Achernar\nFINAL(1)", 3)


def test_only_those_who_ask_hear_of_progress(serve):
    class Listener(list):
        __call__ = on_progress = list.append

    serve(Reply(cell("FINAL(llm_query_batched([*'ab']))"), after_word=len))
    heard, plain = Listener(), []
    RLM("claude-sonnet-5-5", observers=[plain.append, heard]).run("Which?")
    assert [event.kind for event in plain] == ["start", "reply", "call", "call", "iteration", "end"]
    assert (
        " ".join(event.kind for event in heard)
        == "start text text text text reply code batch call call result iteration end"
    )


@VIEWS
def test_a_batch_shows_its_calls_and_cost_while_it_runs(kind):
    view, shown = watching(kind)

    def sub_model(messages):
        if messages[-1]["content"] == "d":
            wait_for(lambda: re.search(r"━.* 3 of 4 sub-calls · .*\$0\.\d+", shown()))
        return "yes"

    script = scripted(cell("FINAL(len(llm_query_batched([*'abcd'])))"))
    assert RLM(script, Model(sub_model, prices=(100, 100)), observers=[view]).run("How many?").value == 4


@PROVIDERS
@VIEWS
def test_a_long_wait_says_why(model, kind, serve):
    serve(Reply("Slow down", status=429, headers={"retry-after": "600"}))
    view, shown = watching(kind, terminal=False)

    def stop_once_told():
        wait_for(lambda: "Waiting" in shown())
        chat.close()

    with RLM(model, observers=[view]).chat() as chat, pytest.raises(KeyboardInterrupt):
        threading.Thread(target=stop_once_told).start()
        chat.ask("Why?")
    assert re.search(r"Waiting 600 s to try again\. \S+ failed with HTTP 429: Slow down\.", shown())


def test_a_log_shows_what_the_live_view_did(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-openai-key")
    first = "\n".join([cell("print(context, llm_query('a'))"), cell("1 / 0"), cell("'never'")])
    (live, shown), (later, _) = watching(ConsoleView, False), watching(ConsoleView, False)
    rlm = RLM(scripted(first, LOOK, "FINAL(no)"), shout, limits=Limits(2), logger=RLMLogger(tmp_path), observers=[live])
    run = rlm.run("[bold]Why?", "\x1b[2J dummy-openai-key")
    later.show(load_runs(tmp_path)[0])
    later.save(tmp_path / "run.txt")
    assert unstamped(live.text) == unstamped((tmp_path / "run.txt").read_text("utf-8")) and live.text == shown()
    assert all(re.match(r"\d\d:\d\d:\d\d (llm| in|out|err|sys) │", line) for line in later.text.splitlines())
    for line in (
        "sys │ question: [bold]Why?",
        "out │ \\x1b[2J [key removed] A",
        "sys │ 1 cell skipped",
        "sys │ forced: no",
    ):
        assert line in unstamped(live.text)
    assert CliRunner().invoke(app, ["show", str(run.log_path), "--console"]).stdout == later.text


def test_other_tools_logs_can_be_shown(request):
    for run in load_runs(request.path.parent / "data/trajectories"):
        view, _ = watching(ConsoleView)
        view.show(run)
        assert f"sys │ {run.status}" in view.text
