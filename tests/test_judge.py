"""A judge sees the run, is paid once, and fails one trial at a time."""

import json

import pytest
from typer.testing import CliRunner

from rlm_lit import Model
from rlm_lit.analysis import confirmed, load_runs
from rlm_lit.analysis.labels import score_of
from rlm_lit.cli import app
from rlm_lit.experiments import Judge, Sample, Sweep, Task
from rlm_lit.models import scripted
from rlm_lit.records import Run


def sweep(folder, scorer, expected="Vega", model=None, method="plain"):
    samples = [Sample(name, f"Which star is {name}?", expected, "Vega is here.") for name in "abc"]
    return Sweep(Task("stars", lambda length, seed: samples, scorer), method, model or scripted("Vega"), out=folder)


def test_a_judge_is_paid_once_and_again_only_for_another_question(tmp_path):
    asked = []

    def grader(messages):
        asked.append(messages[-1]["content"])
        return "They agree.\n**Verdict:** yes"

    assert set(sweep(tmp_path, Judge(grader)).results().trials.outcome) == {"pending"} and not asked
    for results in (sweep(tmp_path, Judge(grader)).run(), sweep(tmp_path, Judge(grader)).run()):
        assert results.trials.score.tolist() == [1, 1, 1] and "They agree" in results.trials.reason[0]
    assert sweep(tmp_path, Judge(grader)).results().trials.score.tolist() == [1, 1, 1] and len(asked) == 3
    assert set(sweep(tmp_path, Judge(grader), "Deneb").results().trials.outcome) == {"pending"}
    sweep(tmp_path, Judge(grader), "Deneb").run()
    sweep(tmp_path, Judge(grader, "Is it polite?")).run()
    assert (len(asked), len(load_runs(tmp_path))) == (9, 3)


def test_an_error_in_a_judge_costs_one_verdict_and_no_answer(tmp_path):
    seen = []

    def grade(answer, sample, run):
        seen.append(run.query)
        if sample.id == "b" and seen.count(run.query) == 1:
            raise ConnectionError("down")
        return 4 if sample.id == "c" else 0.5

    first, second = (sweep(tmp_path, grade).run().trials for _ in range(2))
    assert first.outcome.tolist() == ["answered", "failed", "failed"]
    assert "ConnectionError: down" in first.error[1] and "gave 4" in first.error[2]
    assert second.outcome.tolist() == ["answered", "answered", "failed"]
    assert (len(seen), len(load_runs(tmp_path))) == (5, 3)


def test_a_gold_answer_confirms_a_run_and_a_judge_does_not(tmp_path):
    sweep(tmp_path, Judge(scripted("Yes."))).run()
    runs = load_runs(tmp_path)
    assert [*map(score_of, runs)] == [1, 1, 1] and not confirmed(runs)
    sweep(tmp_path, None).results()
    assert confirmed(runs) == runs


def test_a_judge_is_shown_the_cells_within_its_window(tmp_path):
    asked = []

    def grader(messages):
        asked.append(messages[-1]["content"])
        return "Verdict: no"

    model = scripted("```repl\nprint('1;' * 4000)\nFINAL(context * 900)\n```")
    trials = sweep(tmp_path, Judge(Model(grader, window=4096), cells=True), model=model, method="rlm").run().trials
    assert trials.score.tolist() == [0, 0, 0] and "print('1;' * 4000)" in asked[0] and len(asked[0]) < 4096


def test_a_reply_without_a_verdict_is_no_score():
    with pytest.raises(ValueError, match="no verdict"):
        Judge(scripted("No idea, really."))("Vega", Sample("a", "Which?", "Vega"), Run("0badcafe", "Which?"))


def test_eval_takes_a_judge_at_the_model_s_address(tmp_path, serve):
    address = serve("The brightest in Lyra. Verdict: yes").env["OPENAI_BASE_URL"]
    unused = serve("Verdict: no")
    (task := tmp_path / "stars.jsonl").write_text('{"id": "a", "query": "Which?", "answer": "Vega", "context": "Vega"}')
    command = ["eval", str(task), "--out", str(tmp_path / "logs"), "--method", "plain:100", "--each", "--json"]
    command += ["--model", "openai:answerer", "--base-url", address]
    for flags, score in (([], 0), (["--judge", "openai:grader"], 1)):
        assert [row["score"] for row in json.loads(CliRunner().invoke(app, command + flags).stdout)] == [score]
    assert not unused.requests
