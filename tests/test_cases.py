"""Scripted runs with their right outcomes, through the public API, with the logger and printer on.

A case is a TOML table. `replies` are the root model's, and all must be asked for; "LOOK" stands for a harmless cell.
Optional: `context`, `limits`, `answer`, `status` (default "answered"), `sub_calls` (how many reach the sub-model),
`told` and `never_told` (text in what the model hears back). The sub-model returns its prompt in upper case, and
raises on "FAIL".
"""

import tomllib
from pathlib import Path

import pytest
from support import LOOK, lines_of

from rlm_lit import RLM, Limits, RLMLogger
from rlm_lit.analysis import load_runs, replay

FILES = sorted(Path(__file__).with_name("cases").glob("*.toml"))
CASES = {file.stem: tomllib.loads(file.read_text("utf-8")) for file in FILES}


def check(case, folder):
    replies = [LOOK if reply == "LOOK" else reply for reply in case["replies"]]
    heard, sub_prompts = [], []

    def root(messages):
        assert messages[-1]["role"] == "user" and all(message["content"].strip() for message in messages)
        heard.append(messages[-1]["content"])
        return replies[len(heard) - 1]

    def sub(messages):
        sub_prompts.append(prompt := messages[-1]["content"])
        if prompt == "FAIL":
            raise RuntimeError("the sub-model is down")
        return prompt.upper()

    rlm = RLM(root, sub, limits=Limits(**case.get("limits", {})), logger=RLMLogger(folder), verbose=True)
    run = rlm.run("What does the text say?", context := case.get("context", "alpha\nbeta\ngamma\n"))

    seen = {"status": run.status, "answer": run.answer, "turns": len(heard), "sub_calls": len(sub_prompts)}
    wanted = {"status": "answered", "turns": len(replies), **case}
    assert seen == {key: wanted.get(key, seen[key]) for key in seen}
    feedback = "\n".join(heard[1:])
    assert [text for text in case.get("told", []) if text not in feedback] == []
    assert [text for text in case.get("never_told", []) if text in feedback] == []
    lines = lines_of(run.log_path)
    assert [line["type"] for line in lines] == ["metadata"] + ["iteration"] * len(replies)
    assert (lines[-1]["status"], lines[-1]["final_answer"]) == (run.status, run.answer)
    assert run.log_path.stat().st_size < 200_000
    return run, context


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=name) for file in CASES.values() for name, case in file.items()]
)
def test_case_ends_as_it_should_and_replays(case, tmp_path):
    run, context = check(case, tmp_path)
    (loaded,) = load_runs(run.log_path)
    assert loaded.iterations == run.iterations
    assert replay(loaded, context, sandbox="off").differences == []


@pytest.mark.parametrize("name", CASES["faults"])
def test_fault_is_survived_without_fork(name, tmp_path, monkeypatch):
    monkeypatch.delattr("os.fork")
    run, _ = check(CASES["faults"][name], tmp_path)
    assert run.metadata["sandbox"]["snapshots"] is False
