"""Scans, labels, agreement and failure groups. Every model here is scripted."""

import json
import math
import shutil
from pathlib import Path

import model_server
import numpy
import pytest
from IPython.lib.pretty import pretty
from support import cell
from typer.testing import CliRunner

from rlm_lit import RLM, InputError, Model, Reply, Run, Usage
from rlm_lit.analysis import (
    ScanResult,
    agreement,
    failure_groups,
    label,
    labels_of,
    load_runs,
    scan,
    scans_of,
    score_of,
    tables,
)
from rlm_lit.analysis.labels import record_scores
from rlm_lit.analysis.scan_model import WordedScan
from rlm_lit.cli import app
from rlm_lit.models import scripted

ROOT = Path(__file__).parents[1]


@pytest.fixture
def runs(tmp_path):
    "Three runs of ours, then those of three other tools."
    for log in [*ROOT.glob("logs/examples/*.jsonl"), *ROOT.glob("tests/data/trajectories/*")]:
        shutil.copy(log, tmp_path / f"{'a' if log.parent.name == 'examples' else 'b'}_{log.name}")
    return load_runs(tmp_path)


def counting(reply, tokens=200):
    def model(messages):
        asked.append(messages[-1]["content"])
        return Reply(reply(asked[-1]) if callable(reply) else reply, Usage(1, tokens, 10))

    asked = []
    return model, asked


def test_nothing_changes_a_log_or_is_taken_for_one(runs, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for run in runs:
        label(run, correct=True)
    record_scores((run, 1.0, False) for run in runs)
    assert scan(runs, "Right?", scripted("Quote: Question:\nAnswer: yes")).quote_found.all()
    assert {path: path.read_bytes() for path in before} == before
    for again in (load_runs(tmp_path), load_runs(tmp_path / "*")):
        assert (again, again.problems) == (runs, [])


def test_a_scan_is_never_a_label_and_a_judge_is_never_gold(runs):
    scan(runs[0], "Right?", scripted("Answer: yes"), name="correct")
    record_scores([(runs[0], 1.0, True)])
    assert (labels_of(runs[0]), scans_of(runs[0]), score_of(runs[0], judged=False)) == ({}, {"correct": True}, None)
    label(runs[0], correct=False, status="odd")
    label(runs[0], iteration=2, lost=numpy.True_)
    found = tables(runs)
    columns = ["score", "judged", "scan_correct", "correct", "status", "label_status"]
    assert found.runs.loc[0, columns].tolist() == [1, True, True, False, "answered", "odd"]
    assert found.runs.correct.count() == 1
    assert found.iterations.query("lost")[["run_id", "iteration"]].to_numpy().tolist() == [[runs[0].id, 2]]
    with pytest.warns(UserWarning, match="a judge's"):
        assert agreement(runs, "scan_correct", "score").share == 1


def test_a_torn_line_loses_no_other_label(runs, tmp_path):
    label(runs[0], first=1)
    with (tmp_path / "runs.labels").open("ab") as file:
        file.write(b'{"run_id": "\xff')
    label(runs[0], second="zwölf\n")
    with pytest.warns(UserWarning, match="line 2"):
        assert labels_of(runs[0]) == {"first": 1, "second": "zwölf\n"}


@pytest.mark.parametrize("bad", [{}, {"x": [1]}, {"x": math.nan}, {"iteration": 0, "x": 1}, {"fine": 1, "x": {}}])
def test_a_bad_label_writes_nothing(runs, tmp_path, bad):
    with pytest.raises(InputError):
        label(runs[0], **bad)
    assert not (tmp_path / "runs.labels").exists()


def test_one_failure_is_one_row_and_quotes_are_checked(runs):
    def look(run):
        return {
            runs[0].id: lambda: 1 / 0,
            runs[1].id: lambda: ScanResult(True, "words that nobody wrote", 1),
            runs[2].id: lambda: ScanResult(True, "Final\nanswer:", 1),
        }.get(run.id, bool)()

    found = scan(runs, look)
    assert found.error.dropna().tolist() == ["ZeroDivisionError: division by zero"]
    assert found.quote_found.dropna().tolist() == [False, True]
    assert found.iteration.dropna().to_dict() == {2: len(runs[2].iterations)}
    assert found[found.value].evidence.dropna().tolist() == ["Final\nanswer:"]


def test_a_model_is_paid_once_for_each_run_and_question(runs, tmp_path):
    model, asked = counting("Answer: 3")
    first = scan(runs, "How many?", model, name="n")
    again = scan(load_runs(tmp_path), "How many?", model, name="n")
    assert len(asked) == len(runs) and again.cached.all() and again.tokens.sum() == 0
    assert first.value.tolist() == again.value.tolist() == [3] * len(runs)
    runs[0].answer = "another"
    assert scan(runs, "How many?", model).cached.tolist().count(False) == 1
    assert not scan(runs, "How many?", Model(model, temperature=1)).cached.any()
    assert not scan(runs, "How many?", model, fresh=True).cached.any()
    assert scan(runs, "Which?", model, name="n", choices=["a", "b"]).error.count() == len(runs)
    assert "n" not in scans_of(runs[1])


def test_a_scan_keeps_to_its_budget_and_goes_on_later(runs):
    model, asked = counting("Answer: no")
    priced = Model(model, prices=(1, 1), max_output_tokens=20)
    found = scan(runs, "Lucky?", priced, max_cost=0.0012)
    assert 0 < found.cost.sum() <= 0.0012 and set(found.error_kind.dropna()) == {"max_cost"}
    assert not scan(runs, "Lucky?", priced).error.count() and len(asked) == len(runs)


def test_a_long_run_is_read_by_an_rlm_within_the_same_budget(runs):
    runs[1].iterations[0].response += "\n" + "Nothing of note. " * 10_000 + "I shall guess."
    read = cell("FINAL('yes', quotes=[context[context.index('I shall') :][:13]])")
    model, asked = counting(lambda prompt: "Answer: no" if "<record>" in prompt else read, tokens=1000)
    model = Model(model, window=20_000, max_output_tokens=100)
    assert scan(runs[:2], "Guessed?", model, max_total_tokens=2000).error_kind[1] == "max_total_tokens"
    found = scan(runs[:2], "Guessed?", model)
    assert found.loc[1, ["value", "iteration", "evidence", "tokens"]].tolist() == [True, 1, "I shall guess", 1010]
    assert max(map(len, asked)) < 20_000


def test_a_run_that_the_provider_finds_too_long_is_read_by_an_rlm(runs, serve):
    serve(
        model_server.Reply("Input is too long for requested model", status=400),
        cell("FINAL('no', quotes=['Final answer:'])"),
    )
    found = scan(runs[0], "Guessed?", "openai:any")
    assert found.loc[0, ["value", "quote_found"]].tolist() == [False, True]


def test_ctrl_c_keeps_what_was_paid_for(runs):
    def reply(prompt):
        if len(asked) == 3:
            raise KeyboardInterrupt
        return "Answer: yes"

    model, asked = counting(reply)
    with pytest.raises(KeyboardInterrupt):
        scan(runs, "Lucky?", model, concurrency=1)
    assert len(asked) == 3
    assert scan(runs, "Lucky?", model).cached.sum() == 2


def test_a_quote_from_a_child_points_to_the_turn_that_started_it():
    model = scripted(cell("1"), cell("FINAL(recursive_llm('Why?', context))"), cell("FINAL('a' + ' guess')  # dunno"))
    run = RLM(model).run("Who?", "text")
    assert scan(run, lambda run: ScanResult(True, "# dunno")).iteration.tolist() == [2]


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("Answer: No.", False),
        ("Yes, it did.", True),
        ("**Answer:** 2.5", 2.5),
        ("Answer: no rows were found", "no rows were found"),
        ("Quote: Answer: yes\nTurn: 1\nAnswer: no", False),
    ],
)
def test_replies_are_read(reply, value):
    assert WordedScan("?", [], Model("local")).read(reply).value == value


def test_agreement_with_scores_and_labels(runs):
    record_scores(zip(runs, [1.0, 0.5, 0.0, 1.0], [False] * 4, strict=False))
    checked = agreement(runs, scan(runs, lambda run: "Yes" if run in runs[:2] else "no"), "score")
    assert (checked.share, checked.kappa, checked.left_out) == (0.5, 0, len(runs) - 4)
    assert checked.disagreements.run_id.tolist() == [runs[1].id, runs[3].id]
    label(runs[1], correct=True)
    assert agreement(runs, "score").share == 0
    assert math.isnan(agreement(runs, "score", threshold=0.5).kappa)
    with pytest.raises(InputError, match="They have: score, correct"):
        agreement(runs, "score", "corect")


def test_a_label_outranks_a_score_and_a_score_the_status(runs):
    ours = runs[:3]
    assert failure_groups(ours).empty
    record_scores((run, 0.0, False) for run in ours)
    label(ours[2], correct=True)
    groups = failure_groups(ours)
    assert groups[["error", "count", "others"]].to_numpy().tolist() == [["(no error)", 2, 1]]
    assert "llm_query" in " ".join(failure_groups(ours, "helpers").helpers)


def test_a_notebook_shows_the_question_first_and_as_text(runs):
    runs[0].query = "<script>Who?</script>"
    assert list(tables(runs).runs)[:4] == ["run_id", "query", "status", "answer"]
    for shown in (runs._repr_html_(), tables(runs)._repr_html_()):
        assert "&lt;script&gt;Who?" in shown and shown.index("query") < shown.index("status") < shown.index("run_id")
    assert pretty([Run("a", "Who?")]).startswith("[Run(query='Who?', status=")


def test_commands(runs, tmp_path, serve):
    def command(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments)])

    assert command("label", tmp_path, "correct=no").exit_code == 2  # which run?
    assert command("label", runs[0].log_path, "correct").exit_code == 2
    command("label", tmp_path, "--run", runs[0].id, "correct=no", "code=007", "gone=1")
    assert json.loads(command("label", runs[0].log_path, "gone=").stdout) == {"correct": False, "code": "007"}
    assert runs[0].id in command("failures", runs[0].log_path).stdout

    (tmp_path / "mine.py").write_text("def turns(run):\n    return len(run.iterations)")
    rows = json.loads(command("scan", f"{tmp_path}/mine.py:turns", tmp_path, "--json").stdout)
    assert [row["value"] for row in rows] == [len(run.iterations) for run in runs]
    assert command("scan", f"{tmp_path}/mine.py:other", tmp_path).exit_code == 2
    assert "mine.py:NAME" in command("scan", "mine.py", tmp_path).stderr

    serve("Quote: llm_query\nTurn: 1\nAnswer: \x1b[2Jmaybe")
    done = command("scan", "Right?", runs[0].log_path, "--model", "openai:any", "--against", "correct")
    assert done.exit_code == 0 and "agree on 0 of 1 run" in done.stderr and "\x1b" not in done.output
