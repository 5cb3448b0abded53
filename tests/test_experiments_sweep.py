"""Sweeps and `rlm-lit eval`, with scripted models."""

import json
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path
from types import ModuleType

import model_server
import pytest
from support import cell, lines_of, wait_for
from typer.testing import CliRunner

from rlm_lit import RLM, InputError, Limits, Model, Reply, RLMLogger, Usage
from rlm_lit.analysis import diagnose, load_runs, replay, tables, to_html
from rlm_lit.cli import app
from rlm_lit.experiments import Sample, Sweep, Task, jsonl_task, needle_task

LAST_WORD = cell("FINAL(context.split()[-1])")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_questions(4)


def write_questions(count, star="Vega"):
    Path("stars.txt").write_text(f"The star is {star}")
    rows = [{"id": n, "query": f"Star {n}?", "answer": "Vega", "context_path": "stars.txt"} for n in range(count)]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))


def sweep(methods="plain", models="openai:root", **options):
    return Sweep(jsonl_task("q.jsonl"), methods, models, out="out", **options)


def command(words):
    return CliRunner().invoke(app, f"eval {words}", catch_exceptions=False)


def counts(results):
    return results.table[["right", "wrong", "limit", "failed", "pending"]].to_numpy().tolist()


def test_every_method_leaves_ordinary_logs():
    def model(messages):
        return LAST_WORD if messages[0]["role"] == "system" else "Deneb"

    results = sweep(["rlm", "rlm-no-sub", "plain", "bm25"], model, samples=1).run()
    assert results.table.score.tolist() == [1, 1, 0, 0] and results.table.difference.fillna(9).tolist() == [1, 1, 9, 0]
    runs = {run.metadata["tags"]["method"]: run for run in load_runs("out")}
    assert [bool(runs[name].metadata["sub_model"]) for name in ("rlm", "rlm-no-sub")] == [True, False]
    assert runs["plain"].messages()[0]["content"].startswith("The star is Vega") and runs["plain"].answer == "Deneb"
    assert "Deneb" in to_html(runs["bm25"]) and not diagnose(runs["bm25"])
    assert replay(runs["rlm"], Path("stars.txt")).matches
    assert tables(runs.values()).runs.tree_tokens.sum() == results.table.tokens.sum() == results.spent.total_tokens


def test_a_rerun_skips_what_is_finished_and_nothing_else(serve):
    server = serve("Vega")

    def calls(*arguments, **options):
        before = len(server.requests)
        sweep(*arguments, **{"samples": 2} | options).run(progress=False)
        return len(server.requests) - before

    assert [calls(), calls(), calls(samples=3), calls(repeats=2), calls(limits=Limits(max_iters=2))] == [2, 0, 1, 2, 0]
    hot = Model("openai:root", temperature=1)
    changed = [calls(models=hot), calls(instructions="Hm."), calls("plain:9"), calls(limits=Limits(max_seconds=99))]
    assert changed == [2, 2, 2, 2]
    write_questions(4, star="Deneb")
    assert calls() == 2


def test_functions_that_differ_are_not_mistaken():
    def saying(word):
        return lambda trial: word

    def says(trial, word):
        return word

    methods = [saying("Vega"), saying("Deneb"), partial(says, word="Vega"), partial(says, word="Deneb")]
    assert [sweep(method).run(progress=False).table.score[0] for method in methods] == [1, 0, 1, 0]


def test_failures_are_not_wrong_answers_and_are_tried_again(serve):
    server = serve("Vega", model_server.Reply(status=400), "Deneb", model_server.Reply(status=401), "Vega")
    first = command("q.jsonl --method plain --model openai:root --out out --workers 1 --json")
    [row] = json.loads(first.stdout)
    assert (first.exit_code, row["n"], row["score"], row["wrong"], row["failed"]) == (3, 2, 0.5, 1, 2)
    assert "2/4 q.jsonl" in first.stderr and "HTTP 400" in first.stderr
    second = command("q.jsonl --method plain --model openai:root --out out --json --plot out/plot.svg")
    [row] = json.loads(second.stdout)
    assert (second.exit_code, row["score"], row["failed"], len(server.requests)) == (0, 0.75, 0, 6)
    assert 0 < row["low"] < 0.75 < row["high"] < 1 and "<svg" in Path("out/plot.svg").read_text()


def test_an_outage_in_a_sub_call_is_a_failure(serve):
    serve(cell("llm_query('Which?')"), "FINAL(I could not tell)", sub=lambda prompt: model_server.Reply(status=401))
    assert counts(sweep("rlm", sub_model="openai:sub", samples=1).run()) == [[0, 0, 0, 1, 0]]


def test_a_users_method_and_its_time_outs():
    def peer(trial):
        if trial.query == "Star 0?":
            raise subprocess.TimeoutExpired("peer", trial.limits.max_seconds)
        if trial.query == "Star 1?":
            raise ConnectionError("down")
        return "Deneb" if trial.query == "Star 2?" else Reply(trial.text.split()[-1], Usage(3, 1000, 0))

    results = sweep(peer, Model("openai:root", prices=(2, 0)), limits=Limits(max_seconds=600)).run()
    assert counts(results) == [[1, 1, 1, 1, 0]] and results.table.score[0] == pytest.approx(1 / 3)
    assert results.spent.cost == 0.002 and results.trials.seconds.notna().all()
    assert counts(sweep(lambda trial: "Vega", limits=Limits(max_seconds=1e-9)).run()) == [[0, 0, 4, 0, 0]]
    with pytest.raises(InputError, match="returned int"):
        sweep(lambda trial: 7).run()
    with pytest.raises(InputError, match="leaves one log"):
        sweep(lambda trial: trial.run_rlm().answer, lambda messages: LAST_WORD, samples=1).run()


def test_a_slow_model_is_a_limit_and_not_a_failure(serve):
    server = serve(model_server.Reply("Vega", delay=600))
    for _ in range(2):
        results = sweep(["rlm", "plain"], samples=1, limits=Limits(max_seconds=0.3)).run()
        assert counts(results) == [[0, 0, 1, 0, 0]] * 2 and results.table.median_seconds.tolist() == [0.3, 0.3]
    assert len(load_runs("out")) == 2 >= len(server.requests)


@pytest.mark.parametrize("workers", [1, 4])
def test_one_budget_covers_the_sweep_and_its_reruns(workers):
    write_questions(12)
    model = Model(lambda messages: Reply("Vega", Usage(1, 10, 100)), prices=(0, 1000), max_output_tokens=100)
    for _ in range(2):
        results = sweep(models=model, max_cost=0.55).run(workers)
        assert counts(results) == [[5, 0, 0, 0, 7]] and results.spent.cost == pytest.approx(0.5)
    estimate = sweep(models=model, max_cost=0.55).estimate()
    assert (estimate.table.basis[0], estimate.guess, estimate.bound) == ("measured", *map(pytest.approx, (0.7, 0.05)))
    assert counts(sweep(models=model, max_cost=5).run(workers)) == [[12, 0, 0, 0, 0]]


def test_a_run_that_the_budget_held_back_is_no_result():
    script = cell("try: llm_query('x ' * 90_000)\nexcept Exception: FINAL('Deneb')\nFINAL('Vega')")
    options = {"models": lambda messages: script, "samples": 1}
    assert counts(sweep("rlm", **options, max_total_tokens=20_000).run()) == [[0, 0, 0, 0, 1]]
    assert counts(sweep("rlm", **options, limits=Limits(max_total_tokens=20_000)).run()) == [[0, 1, 0, 0, 0]]


def test_trials_run_side_by_side():
    together = threading.Barrier(4)
    assert counts(sweep(lambda trial: together.wait(60) * "" + "Vega").run()) == [[4, 0, 0, 0, 0]]


def test_plain_shares_a_prefix_and_shrinks_when_told_to(serve):
    server = serve(model_server.Reply("prompt is too long", status=400), "Unknown")
    Sweep(needle_task(), "plain", Model("openai:root", window=2000), out="out", lengths=500, samples=4).run(1)
    shown = [request["messages"][0]["content"].split("Question:")[0] for request in server.requests]
    assert len(shown[1]) < len(shown[0]) < 4000 and shown[0] == shown[2] == shown[3] == shown[4]


def test_a_scorer_of_your_own_costs_nothing_to_change(serve):
    server = serve("Vega")

    def results(scorer):
        task = Task("own", lambda length, seed: [Sample("a", "Which?", "Vega", {"star": "Vega"})], scorer)
        return Sweep(task, "bm25", "openai:root", out="out").run()

    with pytest.raises(InputError, match="gave 4"):
        results(lambda answer, sample: len(answer))
    assert (results(lambda answer, sample: len(answer) / 8).table.score[0], len(server.requests)) == (0.5, 1)


def test_an_estimate_needs_no_key_and_writes_nothing():
    result = command("q.jsonl --model claude-haiku-4-5 --out out --estimate --trial-cost 0.5 --json")
    rlm, plain = json.loads(result.stdout)
    assert (rlm["basis"], rlm["bound"], plain["basis"]) == ("assumed", 2, "prompt") and not Path("out").exists()
    assert 0 < plain["guess"] < plain["bound"] < 2


def test_answers_stay_text_in_the_terminal(serve):
    serve("[bold]\x1b[2J dummy-openai-key")
    shown = command("q.jsonl --method plain --model openai:root --out out --each").output
    assert "[bold]\\x1b[2J" in shown and "\x1b" not in shown and "dummy-openai" not in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("haystack", "no task 'haystack'"),
        ("gone.jsonl", "gone.jsonl"),
        ("table:stars.txt", "not one table"),
        ("needle --method rag", "no method 'rag'"),
        ("needle --length 0", "A length is 0"),
        ("q.jsonl --baseline bm25", "not among the methods"),
        ("q.jsonl --max-cost 1", "price of openai:root is unknown"),
        ("q.jsonl --out stars.txt", "Cannot write logs"),
        ("q.jsonl --plot no/plot.png", "Cannot save a plot"),
    ],
)
def test_bad_input_gets_one_line_and_costs_nothing(serve, words, message):
    server = serve("Vega")
    result = command(f"{words} --model openai:root --quiet")
    assert (result.exit_code, result.stderr.count("\n"), server.requests) == (2, 1, []) and message in result.stderr


def test_ctrl_c_closes_the_logs_and_a_rerun_finishes(serve):
    server = serve("Vega", *[model_server.Reply("Deneb", delay=600)] * 2, LAST_WORD)
    words = "q.jsonl --samples 2 --method plain --method rlm --model openai:root --out out --workers 2"
    with subprocess.Popen([Path(sys.executable).with_name("rlm-lit"), "eval", *words.split()]) as process:
        wait_for(lambda: len(server.requests) == 3)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert sorted(run.status for run in load_runs("out")) == ["answered", "interrupted", "interrupted"]
    assert command(f"{words} --no-run").exit_code == 3
    assert (command(words).exit_code, len(server.requests)) == (0, 6)


@pytest.mark.parametrize("again", ["replay", "resume"])
def test_a_baselines_log_is_not_run_again(serve, again):
    serve(model_server.Reply(status=400))
    result = CliRunner().invoke(app, [again, sweep(samples=1).run().trials.log_path[0]], catch_exceptions=False)
    assert result.exit_code == 2 and "not run again" in result.stderr


def test_a_log_is_written_while_another_trial_is_importing_pandas(monkeypatch):
    for name in ("pandas", "numpy"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    run = RLM(lambda messages: LAST_WORD, logger=RLMLogger("out")).run("Which?", "Vega")
    assert lines_of(run.log_path)[-1]["status"] == "answered"
