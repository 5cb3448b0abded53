"""`classify` with a local sub-model. Functions stand in for it and for the embeddings."""

import pytest
from support import cell

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis import load_runs, replay
from rlm_lit.helpers import meaning
from rlm_lit.helpers.classify import classify
from rlm_lit.models import scripted
from rlm_lit.models.function import Function

LINES = [f"03-01 c{at} Note {at} is on {'fog' if at % 2 else 'rain'}" for at in range(60)]


@pytest.mark.parametrize(
    ("nearness", "calls"),
    [
        pytest.param(lambda choice, text: choice in text, 12, id="right"),
        pytest.param(lambda choice, text: choice in text and "Note 5" not in text, 12 + 11, id="unsure of some"),
        pytest.param(lambda choice, text: choice in text and "Note 5" in text, 60, id="unsure of most"),
        pytest.param(lambda choice, text: choice not in text, 60, id="sure and wrong"),
    ],
)
def test_meaning_stands_in_for_the_model_only_where_it_is_clear_and_the_model_agrees(nearness, calls, monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda choice, texts: [float(nearness(choice, text)) for text in texts])
    asked = []

    def ask(prompts, choices, only):
        asked.extend(prompts)
        return [prompt.split()[-1] for prompt in prompts]

    labels = classify(["fog", "rain"], context=LINES, llm_query_batched=ask, local_sub_model=True)
    assert labels.lines == [(line, line.split()[-1]) for line in LINES]
    assert (len(asked), labels.by_meaning, "by meaning" in repr(labels)) == (calls, 60 - calls, calls < 60)


def test_a_local_sub_model_is_held_to_the_choices_and_asked_once_for_equal_texts(tmp_path, monkeypatch):
    class Local(Function):
        async def reply(self, messages, *arguments, grammar):
            assert grammar == 'root ::= "fog" | "rain"'
            return await super().reply(messages, *arguments)

    def connect(model):
        is_local = model.provider == "local"
        return (
            Local(model, lambda sent: sent[-1]["content"].split()[-1]) if is_local else Function(model, model.function)
        )

    monkeypatch.setattr("rlm_lit.models.dispatcher.connect", connect)
    lines = ["03-01 c1 Thick fog", "03-02 c2 Thick fog", "03-03 c1 Some rain"]
    script = scripted(cell("FINAL(dict(classify(['fog', 'rain'])))"))
    run = RLM(script, "local", logger=RLMLogger(tmp_path)).run("How many?", lines)
    assert (run.value, len(run.iterations[0].sub_calls)) == ({"fog": 2, "rain": 1}, 2)
    assert replay(load_runs(tmp_path)[0], lines).matches
