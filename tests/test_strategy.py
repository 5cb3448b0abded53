"""Strategies: what they change, how they are logged, and how they go through reruns and sweeps."""

import json
import pickle
import subprocess
import sys
from dataclasses import dataclass, replace

import pytest
from model_server import Reply as ServerReply
from support import LOOK, cell, shout
from typer.testing import CliRunner

from rlm_lit import RLM, InputError, Limits, Material, Model, Reply, RLMLogger, Strategy, Usage
from rlm_lit.analysis import fork, load_runs, replay, resume
from rlm_lit.cli import app
from rlm_lit.experiments import Sample, Sweep, Task
from rlm_lit.models import scripted
from rlm_lit.repl.transfer import pack
from rlm_lit.strategy import Example, Small, small, standard
from rlm_lit.strategy.record import strategy_sha256
from rlm_lit.utils.strings import sha256

COUNT = cell("FINAL(len(context))")
TASK = Task("length", lambda length, seed: [Sample("one", "How long?", 4, "vega")], count=None)


class LookTwice(Strategy):
    def accept(self, run, answer):
        return "Check again." if len(run.iterations) < 2 else super().accept(run, answer)


def listening(*replies):
    script, heard = scripted(*replies), []
    return (lambda messages: heard.append(messages) or script(messages)), heard


def told(run):
    return "\n".join(message["content"] for message in run.messages(1))


# If the requests change, the hash must too: raise REVISION in strategy/record if need be, then update both here.
@pytest.mark.parametrize(
    ("strategy", "own_hash", "requests_hash"),
    [(standard, "0e6a1f0a4055", "d7a8be1d5e40"), (small, "7b0bda1bb685", "00bf13ae1cda")],
    ids=["standard", "small"],
)
def test_a_built_in_strategy_does_not_change_under_the_same_hash(strategy, own_hash, requests_hash):
    replies = ["FINAL(4)", "", "Hm.", Reply("```repl\nx =", Usage(), stop_reason="max_tokens"), cell("x = 0"), LOOK]
    replies += [LOOK, cell("print([])"), cell("raise KeyError") + "FINAL(4)", LOOK + "\nFINAL(4)", "FINAL_VAR(y)", "4"]
    model, heard = listening(*replies)
    word = Material("vega", overview="a word.")
    RLM(model, strategy=strategy, limits=Limits(max_iters=11)).run("How long?", word)
    assert (strategy_sha256(strategy)[:12], sha256(json.dumps(heard))[:12]) == (own_hash, requests_hash)


def test_the_default_follows_the_window_and_is_announced(capsys):
    assert RLM(Model(shout, window=16_385)).strategy is standard and not capsys.readouterr().err
    assert RLM(Model(shout, window=16_384)).strategy is small and "small strategy" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["standard", "small"])
def test_a_named_strategy_is_the_same_for_any_window(name):
    runs = [
        RLM(Model(scripted(COUNT), window=window), False, strategy=name).run("Q?", "vega") for window in (8000, None)
    ]
    assert runs[0].messages() == runs[1].messages() and runs[0].metadata["strategy"]["name"] == name


def test_the_system_prompt_is_replaced_whole():
    terse = Strategy(system='Reply {"a": 1}, in {output_chars}.', output_chars=20)
    run = RLM(scripted(cell("print('x' * 500)"), COUNT), strategy=terse, instructions="Be kind.").run("Q?", "vega")
    assert run.messages()[0]["content"] == 'Reply {"a": 1}, in 20.\n\nBe kind.'
    assert run.iterations[0].code_blocks[0].result.stdout.count("x") <= 20


@pytest.mark.parametrize("base", [standard, small], ids=repr)
@pytest.mark.parametrize("name", ["search", "llm_query", "llm_query_batched", "recursive_llm"])
def test_what_is_taken_away_is_neither_described_nor_bound(base, name):
    run = RLM(scripted(cell(f"FINAL({name!r} in globals())")), strategy=replace(base, without=[name])).run("Q?", ["a"])
    assert run.value is False and f"{name}(" not in told(run)


def test_examples_can_be_given_or_taken_away():
    own = Strategy(examples=[Example("Two and two?", "2 + 2", "4", "4")])
    assert "Two and two?" in told(RLM(scripted(COUNT), strategy=own).run("Q?", "vega"))
    assert len(RLM(scripted(COUNT), strategy=replace(small, examples=[])).run("Q?", "vega").messages()) == 2


def test_a_subclass_sets_fields_with_or_without_the_decorator():
    class Plain(Small):
        without = ("search",)
        tries: int = 2

    @dataclass(frozen=True)
    class Decorated(Plain):
        tries: int = 3

    assert (Plain().name, Plain().without, Plain().output_chars, Decorated().tries) == ("Plain", ("search",), 1000, 3)
    assert replace(Plain(tries=5), without=[]).without == ()
    assert strategy_sha256(Plain(tries=5)) != strategy_sha256(Plain())


def test_the_log_holds_exactly_what_a_changed_history_sent(tmp_path):
    class Forgetful(Strategy):
        def history(self, messages, window):
            messages[0]["content"] = "Be brief."
            return messages[:2] + messages[2:][-2:]

        def feedback(self, turn):
            return f"{turn.turns_left} left"

    model, heard = listening(LOOK, LOOK, LOOK, COUNT)
    run = RLM(model, strategy=Forgetful(), logger=RLMLogger(tmp_path)).run("Q?", "vega")
    assert [load_runs(run.log_path)[0].messages(at) for at in (1, 2, 3, 4)] == heard
    assert [len(messages) for messages in heard] == [2, 4, 4, 4] and heard[3][-1]["content"] == "17 left"


def test_accept_decides_but_cannot_waive_the_output_type():
    class Trusting(Strategy):
        def accept(self, run, answer):
            return None

    assert len(RLM(scripted("FINAL(four)"), strategy=Trusting()).run("Q?", "vega").iterations) == 1
    assert RLM(scripted("FINAL(four)", "FINAL(4)"), strategy=Trusting()).run("Q?", "vega", output_type=int).value == 4


def test_children_and_later_questions_inherit_it():
    def model(messages):
        return COUNT if "Question: Part?" in messages[1]["content"] else cell("FINAL(recursive_llm('Part?', 'ab'))")

    with RLM(model, strategy=LookTwice()).chat("vega") as chat:
        runs = [chat.ask("Whole?"), chat.ask("Again?")]
    for run in (runs[1], runs[0].children[0]):
        assert run.metadata["strategy"]["name"] == "LookTwice" and run.iterations[0].rejection == "Check again."


@pytest.mark.parametrize(
    ("method", "result", "turns", "said"),
    [
        ("opening", lambda *given: "Hello", 0, "opening returned str"),
        ("opening", lambda: [], 0, "opening raised TypeError"),
        ("feedback", lambda *given: None, 1, "feedback returned NoneType"),
        ("feedback", lambda *given: {}["a\nb"], 1, "feedback raised KeyError"),
        ("history", lambda self, messages, window: messages[:3], 1, "history returned messages that end on the assis"),
        ("history", lambda self, messages, window: [{"role": "user"}], 0, "history returned the message"),
        ("accept", lambda *given: False, 2, "accept returned bool. Return None"),
    ],
)
def test_a_mistake_is_one_line_and_the_run_so_far_is_logged(tmp_path, method, result, turns, said):
    broken = type("Broken", (Strategy,), {method: result})()
    with pytest.raises(InputError, match=f"^Broken.{said}[^\n]*$") as caught:
        RLM(scripted(LOOK, COUNT), strategy=broken, logger=RLMLogger(tmp_path)).run("Q?", "vega")
    (run,) = load_runs(tmp_path)
    assert (run.status, run.error_kind, len(run.iterations), run.id) == (
        "error",
        "strategy",
        turns,
        caught.value.run.id,
    )


def test_a_mistake_in_a_child_stops_the_whole_tree():
    class RootOnly(Strategy):
        def accept(self, run, answer):
            return 1 / 0 if run.metadata["depth"] else None

    with pytest.raises(InputError, match=r"RootOnly\.accept raised ZeroDivisionError"):
        RLM(scripted(cell("recursive_llm('Part?', 'ab')"), COUNT), strategy=RootOnly()).run("Q?", "vega")


def test_an_unknown_name_in_without_costs_no_call(tmp_path):
    model, heard = listening(COUNT)
    with pytest.raises(InputError, match=r"`without` names 'serach'.*can name: search"):
        RLM(model, strategy=Strategy(without=["serach"]), logger=RLMLogger(tmp_path)).run("Q?", "vega")
    assert not heard and load_runs(tmp_path)[0].status == "error"
    assert RLM(model, strategy=Strategy(without=["sparql"])).run("Q?", "vega").answer == "4"  # another kind's helper


def logged(tmp_path, strategy, *replies, **limits):
    rlm = RLM(scripted(*replies), strategy=strategy, logger=RLMLogger(tmp_path), limits=Limits(**limits))
    return load_runs(rlm.run("Q?", "vega").log_path)[0]


def test_a_strategy_of_fields_comes_back_from_the_log(tmp_path):
    terse = replace(small, name="terse", system="Be brief.", without=["search"])
    run = logged(tmp_path, terse, cell("search('v')"), LOOK, max_iters=1)
    assert replay(run, "vega").matches
    for again in (resume(run, RLM(scripted(COUNT)), "vega"), fork(run, 1, RLM(scripted(COUNT)), "vega")):
        assert again.answer == "4" and again.metadata["strategy"] == run.metadata["strategy"]


def test_a_strategy_with_code_has_to_be_passed_again(tmp_path):
    run, rlm = logged(tmp_path, LookTwice(), COUNT, COUNT), RLM(scripted(COUNT))
    for rerun in (lambda: replay(run, "vega"), lambda: resume(run, rlm, "vega"), lambda: fork(run, 1, rlm, "vega")):
        with pytest.raises(InputError, match=r"'LookTwice'.*Pass it again"):
            rerun()
    assert replay(run, "vega", strategy=LookTwice()).matches
    assert "have changed" in repr(replay(run, "vega", strategy=LookTwice(system="Other.")))
    assert len(fork(run, 1, RLM(scripted(COUNT), strategy=LookTwice()), "vega").iterations) == 2
    with pytest.raises(InputError, match="or use fork"):
        resume(run, rlm, "vega", strategy="standard")
    with pytest.warns(UserWarning, match="the answer"):  # this one accepts what LookTwice sent back
        assert len(fork(run, 1, rlm, "vega", strategy=Strategy(without=["search"])).iterations) == 1


def test_a_sweep_runs_a_changed_strategy_again(tmp_path):
    def logs_after(*methods):
        results = Sweep(TASK, methods, scripted(COUNT), out=tmp_path).run(progress=False)
        assert results.table.score.eq(1).all()
        return [*results.table.method], len([*tmp_path.glob("*.jsonl")])

    terse = Strategy("terse", "Be brief.", examples=Example("1?", "1", "1", "1").messages())
    assert logs_after("rlm", "small", terse, LookTwice(name="twice")) == (["rlm", "small", "terse", "twice"], 4)
    assert logs_after(terse, LookTwice(name="twice"))[1] == 4
    assert logs_after(replace(terse, system="Be very brief."))[1] == 5
    assert logs_after(type("LookTwice", (Strategy,), {"accept": lambda *given: None})(name="twice"))[1] == 6


def test_it_has_the_same_hash_in_a_process_that_cannot_import_it():
    class Local(LookTwice):
        tries: int = 2

    code = "import pickle, sys, rlm_lit.strategy.record as r; print(r.strategy_sha256(pickle.load(sys.stdin.buffer)))"
    there = subprocess.check_output([sys.executable, "-I", "-c", code], input=pack(Local(), "it"))
    assert there.decode().strip() == strategy_sha256(Local()) and pickle.loads(pickle.dumps(small)) == small


def test_the_commands_take_a_strategy_from_a_file(serve, tmp_path, monkeypatch):
    serve(COUNT), monkeypatch.chdir(tmp_path), (tmp_path / "star.txt").write_text("vega")
    source = "from rlm_lit import Strategy\nclass Mine(Strategy):\n    def feedback(self, turn): return 'Go on.'"
    (tmp_path / "mine.py").write_text(source)
    asked = CliRunner().invoke(app, ["ask", "Q?", "star.txt", "--strategy", "mine.py:Mine"])
    (log,) = map(str, tmp_path.glob("logs/*.jsonl"))
    assert (asked.stdout, load_runs(log)[0].metadata["strategy"]["name"]) == ("4\n", "Mine")
    assert "--strategy FILE.py:NAME" in " ".join(CliRunner().invoke(app, ["replay", log]).stderr.split())
    assert CliRunner().invoke(app, ["replay", log, "--strategy", "mine.py:Mine"]).exit_code == 0
    assert CliRunner().invoke(app, ["ask", "Q?", "star.txt", "--strategy", "tiny"]).exit_code == 2


def test_a_sub_call_that_broke_off_fails_its_trial(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("rlm_lit.models.faults.Fault.pause", lambda *given: None)
    serve(cell("llm_query('a')"), "FINAL(4)", sub=lambda prompt: ServerReply("some words", breaks="drop"))
    trials = Sweep(TASK, "rlm", "openai:root", sub_model="openai:sub", out=tmp_path).run(progress=False).trials
    assert [*trials.outcome] == ["failed"]
    assert load_runs(tmp_path)[0].iterations[0].sub_calls[0].error_kind == "passing"


def test_own_material_brings_its_overview_and_helpers(tmp_path):
    def heaviest(*, context):
        "The heaviest star."
        return max(context, key=context.get)

    def stars(words):
        return Material(
            {"vega": 2, "deneb": 19}, "stars", overview=lambda room: f"{words} in {room}.", helpers=[heaviest]
        )

    model = scripted(cell("FINAL(heaviest())"))
    run = RLM(model, strategy="small").run("Q?", stars("two stars"))
    assert "`context` is two stars in 700." in told(run) and "heaviest(): The heaviest star." in told(run)
    assert run.answer == "deneb" and replay(run, stars("two stars")).matches
    for words in ("two stars", "two stars", "a pair"):
        task = Task("stars", lambda length, seed, words=words: [Sample("one", "Q?", "deneb", stars(words))], count=None)
        assert Sweep(task, "rlm", model, out=tmp_path).run(progress=False).table.score[0] == 1
    assert len([*tmp_path.glob("*.jsonl")]) == 2  # another overview is another trial
