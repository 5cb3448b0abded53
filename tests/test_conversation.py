"""Conversations: what they keep, what they log, and running their logs again."""

import json
import os
import signal
import sys
import threading

import pexpect
import pytest
from model_server import Reply
from support import LOOK, cell, lines_of, shout, wait_for
from typer.testing import CliRunner

from rlm_lit import RLM, InputError, Limits, Model, RLMError, RLMLogger
from rlm_lit.analysis import diagnose, fork, load_runs, replay, resume, tables, to_html
from rlm_lit.cli import app
from rlm_lit.models import scripted
from rlm_lit.strategy.compaction import size

STARS = "vega deneb altair"
LOUD = cell("loud = llm_query_batched(context.split())\nFINAL(len(loud))")


def loaded(run):
    (again,) = load_runs(run.log_path)
    return again


def test_later_turns_replay_resume_and_fork_after_the_earlier_ones(tmp_path):
    asked = []
    script = scripted(LOUD, cell("print(loud)"), cell("FINAL(loud[-1])"))
    rlm = RLM(script, lambda messages: asked.append(1) or shout(messages), logger=RLMLogger(tmp_path))
    with rlm.chat(STARS) as chat:
        chat.ask("How many?", output_type=int)
        chat.execute("loud.append(llm_query('sirius'))")
        assert chat.execute("loud.reverse(); 1 / 0").outcome == "error"
        last = chat.ask("Which is last?")
    assert (last.answer, len(asked), last.usage.calls) == ("VEGA", 4, 2)
    assert [lines_of(run.log_path)[0]["origin"] for run in chat.runs] == [
        None,
        {"kind": "turn", "run_id": chat.runs[0].id, "at": 1},
        {"kind": "turn", "run_id": chat.runs[1].id, "at": 2},
    ]
    runs = load_runs(tmp_path)
    assert len(runs) == len(tables(runs).runs) == 3
    assert all(replay(run, STARS).matches and to_html(run) and diagnose(run) is not None for run in runs)
    assert loaded(last).messages() == last.messages()
    with pytest.warns(UserWarning, match="earlier question came out differently"):
        assert not replay(loaded(last), "other stars here").matches

    branch = fork(loaded(last), 1, RLM(scripted(cell("FINAL(loud[0])")), shout, logger=rlm.logger), STARS)
    assert branch.answer == "SIRIUS" and replay(loaded(branch), STARS).matches
    assert resume(loaded(last), rlm, STARS).answer == "VEGA" and len(asked) == 4
    with pytest.raises(InputError, match="by hand"):
        resume(chat.runs[1], rlm, STARS)
    chat.runs[0].log_path.unlink()
    with pytest.raises(InputError, match=f"follows run {chat.runs[0].id}"):
        replay(loaded(last), STARS)
    assert replay(last, STARS).matches  # a live run needs no logs


def test_cells_by_hand_need_no_key_and_have_no_limit_on_turns(tmp_path):
    rlm = RLM("claude-sonnet-5-5", limits=Limits(max_iters=1), logger=RLMLogger(tmp_path))
    with rlm.chat(STARS) as chat:
        results = [chat.execute(code) for code in ("", "text = '''\n```\n'''", "llm_query('Why?')")]
        assert "needs a key" in results[-1].stderr
        with pytest.raises(InputError, match="needs a key"):
            chat.ask("Why?")
        assert chat.execute("print(text); FINAL('written')").final_answer == "written"
    (run,) = load_runs(tmp_path)
    assert (run.status, [turn.actor for turn in run.iterations]) == ("answered", ["user"] * 4)
    assert replay(run, STARS).matches


@pytest.mark.parametrize("model", ["claude-sonnet-5-5", "openai:root"])
def test_the_history_is_sent_and_a_dead_provider_loses_nothing(model, serve):
    server = serve(cell("first = context[:4]\nFINAL(first)"), Reply(status=401), "FINAL(It was vega.)")
    with RLM(model).chat(STARS) as chat:
        chat.execute("mine = 6 * 7")
        chat.ask("Which is first?")
        with pytest.raises(RLMError, match="401"):
            chat.ask("Lost?")
        assert (chat.ask("What did you say?").answer, chat.get("first")) == ("It was vega.", "vega")
    sent = json.dumps(server.requests[-1])
    assert all(part in sent for part in ("mine = 6 * 7", "Which is first?", "You answered: vega", "What did you say?"))


def test_each_question_has_a_budget_of_its_own():
    with RLM(scripted(LOUD), shout, limits=Limits(max_calls=3)).chat(STARS) as chat:
        assert [chat.ask("How many?").value for _ in range(2)] == [3, 3]
        assert [chat.execute("llm_query_batched([*'ab'])").outcome for _ in range(2)] == ["ok", "error"]


def test_max_seconds_ends_a_run_and_not_the_conversation():
    with RLM(scripted(cell("while True: pass")), limits=Limits(max_seconds=0.3)).chat(STARS) as chat:
        assert chat.ask("Forever?").status == "limit"
        assert chat.execute("while True: pass").outcome == "rolled_back"
        assert chat.get("context") == STARS
    assert [run.status for run in chat.runs] == ["limit", "limit"]


def test_a_long_conversation_stays_within_the_window():
    sizes, script = [], scripted(*[cell("print(context * 40)"), cell("FINAL(kept)")] * 8)
    model = Model(lambda messages: sizes.append(size(messages)) or script(messages), window=3000)
    with RLM(model).chat(STARS) as chat:
        chat.execute("kept = 7")
        runs = [chat.ask(f"Question {number}?") for number in range(8)]
    assert [run.value for run in runs] == [7] * 8 and max(sizes) <= model.prompt_tokens
    assert any(turn.prompt_reset for run in runs for turn in run.iterations)
    assert all(run.query in str(run.messages()) for run in runs)


def test_ctrl_c_undoes_the_cell_and_keeps_the_rest(tmp_path):
    def interrupt():
        signal.raise_signal(signal.SIGINT)

    script = scripted(cell("count += 1\ninterrupt()"), cell("FINAL(count)"))
    with RLM(script, tools=[interrupt], logger=RLMLogger(tmp_path)).chat(STARS) as chat:
        chat.execute("count = 1")
        for attempt in (lambda: chat.execute("count += 1\ninterrupt()"), lambda: chat.ask("Stop?")):
            with pytest.raises(KeyboardInterrupt):
                attempt()
        last = chat.ask("Count?")
    assert (last.value, chat.runs[1].status) == (1, "interrupted") and replay(loaded(last), STARS).matches


def test_one_thing_at_a_time_and_closing_stops_it():
    chat, stopped = RLM(scripted(cell("while True: pass"))).chat(STARS), []

    def ask():
        with pytest.raises(KeyboardInterrupt):
            chat.ask("Forever?")
        stopped.append(True)

    (thread := threading.Thread(target=ask)).start()
    wait_for(lambda: chat.runs)
    with pytest.raises(RLMError, match="busy"):
        chat.execute("1")
    chat.close()
    thread.join()
    assert stopped and chat.runs[0].status == "interrupted"


@pytest.fixture
def stars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stars.txt").write_text(STARS)
    return "stars.txt"


def test_interactive_from_a_pipe(stars, serve):
    serve(LOUD, cell("FINAL(loud[0])"))
    typed = "!for star in loud[:1]:\\\n  print(star)\n/what\n\n!loud.sort()\nFirst?\n/get loud\n/new\n/get loud\n"
    result = CliRunner().invoke(app, ["ask", "-i", "How many?", stars], input=typed, catch_exceptions=False)
    assert result.stdout.splitlines() == ["3", "VEGA", "ALTAIR", "['ALTAIR', 'DENEB', 'VEGA']"]
    assert result.exit_code == 1 and "Cannot understand" in result.stderr and "no variable 'loud'" in result.stderr
    assert all(CliRunner().invoke(app, ["replay", str(run.log_path)]).exit_code == 0 for run in load_runs("logs"))


@pytest.mark.parametrize("words", [[], ["-i"], ["-i", "Why?"], ["-i", "Why?", "missing.txt"]])
def test_interactive_with_nothing_to_ask_about(words, stars):
    result = CliRunner().invoke(app, ["ask", "--model=claude-sonnet-5-5", *words])
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)


def test_interactive_on_a_terminal_survives_ctrl_c(stars, serve):
    server = serve(Reply(LOOK, delay=60), cell("FINAL(mine * 6)"))
    arguments = ["-c", "from rlm_lit.cli import app; app()", "ask", "-i", stars]
    with pexpect.spawn(sys.executable, arguments, 60, env=os.environ | {"TERM": "xterm"}, encoding="utf-8") as shell:
        for line in ("!mine = 1111", "Slow?"):
            shell.expect("rlm> ")
            shell.sendline(line)
        shell.expect("Waiting for the model")
        wait_for(lambda: server.requests)
        shell.sendintr()
        shell.expect("(?s)The variables are kept.*rlm> ")
        shell.sendline("Six times?")
        shell.expect("(?s)6666.*rlm> ")
        shell.sendeof()
        shell.expect(pexpect.EOF)
    assert shell.exitstatus == 0
