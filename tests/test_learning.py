"""Runs as training data, and as a strategy's examples."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rlm_lit import RLM, Model, RLMLogger, Strategy
from rlm_lit.analysis import confirmed, learn_from, load_runs, to_training
from rlm_lit.analysis.labels import label, record_scores
from rlm_lit.cli import app
from rlm_lit.errors import InputError
from rlm_lit.helpers import meaning
from rlm_lit.material import load_material
from rlm_lit.models import scripted
from rlm_lit.protocol import fenced
from rlm_lit.records import CodeBlock, REPLResult, RLMIteration, Run
from rlm_lit.strategy import Question
from rlm_lit.strategy.compaction import size
from rlm_lit.strategy.record import strategy_sha256

DIARY = "Fog until two.\nClear and very cold.\nClear, some wind."


def exported(runs, folder, **options):
    count = to_training(runs, folder / "train.jsonl", **options)
    lines = [json.loads(line) for line in (folder / "train.jsonl").read_bytes().splitlines()]
    assert len(lines) == count and all([*line] == ["messages"] for line in lines)
    return [line["messages"] for line in lines]


def test_every_reply_follows_what_it_was_written_from(tmp_path):
    class Forgetful(Strategy):
        def history(self, messages, window):
            return messages if len(messages) < 7 else window.opening + messages[-2:]

    model = scripted(*(fenced(f"print({number})") for number in range(4)), "FINAL(3)")
    run = RLM(model, strategy=Forgetful()).run("Count.")
    lines = exported(run, tmp_path)
    assert len(lines) == 2 and lines[-1][-1] == {"role": "assistant", "content": "FINAL(3)"}
    for at, turn in enumerate(run.iterations, 1):
        wanted = [*run.messages(at), {"role": "assistant", "content": turn.response}]
        assert any(line[: len(wanted)] == wanted for line in lines)


def test_children_that_answered_get_lines_and_an_empty_reply_ends_none(tmp_path):
    def run(query, status, *replies, children=()):
        turns = [RLMIteration(query, reply, []) for reply in replies]
        return Run(query, query, status=status, iterations=turns, children=[*children])

    children = [run("b", "answered", "B", children=[run("c", "answered", "C\ud800")]), run("d", "limit", "D")]
    parent = run("a", "forced", "A", " ", children=children)
    assert [line[-1]["content"][0] for line in exported(parent, tmp_path)] == ["A", "B", "C"]
    assert len(exported([parent], tmp_path, children=False)) == 1


def test_other_tools_logs(tmp_path):
    def turn(number, prompt, response):
        prompt = [{"role": role, "content": content} for role, content in prompt]
        return {"type": "iteration", "iteration": number, "prompt": prompt, "response": response, "code_blocks": []}

    forced = ("assistant", "Please provide a final answer")
    rlms = [
        turn(1, [("user", "Why?"), ("user", "Go")], "Hm"),
        turn(2, [("user", "Why?"), ("assistant", "Hm"), forced], "Fog"),
    ]
    steps = [(0, "", "Context: fog"), (1, "print(1)", "1"), (2, "FINAL(1)", "")]
    event = {"event_type": "execution_result", "run_id": "r", "time": "2026-01-01T00:00:00"}
    fast = [event | {"step": step, "code": code, "output": output} for step, code, output in steps]
    (logs := tmp_path / "logs").mkdir()
    for name, lines in {"fast": fast, "rlms": rlms}.items():
        (logs / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    rebuilt, first, second = exported(load_runs(logs), tmp_path)
    assert [one["content"] for one in rebuilt] == ["Context: fog", fenced("print(1)"), "Output:\n1", fenced("FINAL(1)")]
    assert [one["content"] for one in first] == ["Why?", "Go", "Hm"]
    assert [one["role"] for one in second] == ["user", "assistant"] * 2


def test_the_command_writes_confirmed_runs_and_overwrites_no_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    right, wrong = (RLM(scripted(f"FINAL({number})"), logger=RLMLogger("logs")).run("1 + 1?") for number in (2, 3))
    before = wrong.log_path.read_bytes()

    def export(*options):
        return CliRunner().invoke(app, ["export", "logs", "--to", "messages", *options])

    assert "is confirmed" in export("--confirmed").output
    label(right, correct=True)
    assert export().exit_code == export("--confirmed").exit_code == 0
    assert json.loads(Path("train.jsonl").read_text())["messages"][-1]["content"] == "FINAL(2)"
    assert export("--out", str(wrong.log_path)).exit_code and wrong.log_path.read_bytes() == before


@pytest.fixture
def solved(tmp_path):
    "Makes a run that printed one thing, and gives it a score."

    def make(query, code="print(len(context))", score=1, judged=False, kind="text", output="7"):
        cells = [CodeBlock("oops", REPLResult("", "NameError", {}, 0, outcome="error"))]
        turns = [RLMIteration(f"Question: {query}", fenced("oops"), cells)]
        turns += [RLMIteration("", fenced(code), [CodeBlock(code, REPLResult(output, "", {}, 0))])]
        turns += [RLMIteration("", "FINAL(7)", [])]
        about = {"metadata": {"context": {"kind": kind}}, "log_path": tmp_path / "run.jsonl"}
        run = Run(query + code, query, "7", status="answered", iterations=turns, **about)
        record_scores([(run, score, judged)])
        return run

    return make


def shown(strategy, query):
    messages = strategy.examples(Question(query, {"context": load_material(DIARY)}))
    return [one["content"].removeprefix("Question: ") for one in messages if one["content"].startswith("Question: ")]


def test_a_person_overrules_a_score_and_a_judge_confirms_nothing(solved):
    runs = [solved("a"), solved("b", score=0.9), solved("c", judged=True), solved("d"), solved("e", score=0)]
    label(runs[3], correct=False)
    label(runs[4], correct="Yes")
    assert [run.query for run in confirmed(runs)] == ["a", "e"]
    with pytest.raises(InputError, match="No run is confirmed"):
        learn_from(runs[1:4])


def test_the_most_similar_come_first_and_never_the_question_itself(solved, monkeypatch):
    runs = [solved(query) for query in ("Who wrote it?", "How many nights had wind?", "How many nights had fog?")]
    runs += [solved("How many nights had hail?", kind="table"), solved("How many nights had snow?", "look_up(1)")]
    runs += [replace(solved("How many nights had rain?"), supported=False)]
    learned = learn_from(runs)
    assert shown(learned, "how many nights had FOG") == ["How many nights had wind?", "Who wrote it?"]
    assert "oops" not in str(learned.examples(Question("Why?", {"context": load_material(DIARY)})))
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [float("wrote" in text) for text in texts])
    assert shown(learn_from(runs, count=1), "How many authors?") == ["Who wrote it?"]


def test_the_examples_are_in_the_hash_and_their_order_is_not(solved):
    one, two = solved("One?"), solved("Two?")
    variants = [[one], [one, two], [one, solved("Two?", "print(7)")]]
    assert len({strategy_sha256(learn_from(runs)) for runs in variants}) == 3
    assert strategy_sha256(learn_from([two, one])) == strategy_sha256(learn_from([one, two]))


def test_with_the_small_strategy_a_window_of_4096_has_room_for_a_turn(solved):
    import pandas as pd

    runs = [solved(f"What is row {number}?", kind="table", output="12; " * 60 * number) for number in range(1, 9)]
    model = Model(scripted(fenced("print('word ' * 500)"), fenced("FINAL(len(context))")), window=4096)
    table = pd.DataFrame({f"column {number}": range(50) for number in range(40)})
    run = RLM(model, strategy=learn_from(runs, "small")).run("How many rows?", table)
    assert "What is row" in str(run.messages()) and not run.iterations[-1].prompt_reset
    assert size(run.messages()) <= model.prompt_tokens


TRAIN = """import json
from datasets import load_dataset
from trl import SFTConfig, SFTTrainer

data = load_dataset("json", data_files="train.jsonl", split="train", cache_dir="cache")
settings = SFTConfig(
    "tuned", max_length=None, max_steps=4, learning_rate=1e-4, per_device_train_batch_size=2, logging_steps=1,
    use_cpu=True, bf16=False, gradient_checkpointing=False, save_strategy="no", report_to="none",
)
trainer = SFTTrainer("HuggingFaceTB/SmolLM2-135M-Instruct", settings, train_dataset=data)
trainer.train()
losses = [step["loss"] for step in trainer.state.log_history if "loss" in step]
texts = [trainer.processing_class.decode(row["input_ids"]) for row in trainer.train_dataset]
print("\\n" + json.dumps([losses, texts]))"""


@pytest.mark.training
def test_trl_trains_on_an_exported_file(tmp_path):
    python = os.environ.get("TRL_PYTHON") or pytest.fail("Set TRL_PYTHON to a Python that has TRL.")
    brief = Strategy(system="Use the REPL.", without=["search", "chunks", "tally"])
    models = {word: scripted(fenced(f"print(context.count({word!r}))"), "FINAL(1)") for word in ("Fog", "wind")}
    runs = [
        RLM(model, False, strategy=brief).run(f"How often is {word} named?", DIARY) for word, model in models.items()
    ]
    to_training(runs, tmp_path / "train.jsonl")
    printed = subprocess.check_output([python, "-c", TRAIN], cwd=tmp_path, text=True)
    losses, texts = json.loads(printed.splitlines()[-1])
    print(losses)
    assert all(text.endswith("assistant\nFINAL(1)<|im_end|>\n") for text in texts)
    assert len(losses) == 4 and losses[-1] < 0.8 * losses[0]  # every step sees the same two runs
