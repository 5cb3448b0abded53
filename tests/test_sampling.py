"""`estimate_count`: its coverage, its budget and its replay. Functions stand in for the sub-model."""

import pandas as pd
import pytest
from support import cell

from rlm_lit import REPL, RLM, InputError, Limits, Model, Reply, RLMError, RLMLogger, Usage
from rlm_lit.analysis import load_runs, replay
from rlm_lit.helpers import meaning
from rlm_lit.helpers.sampling import estimate_count
from rlm_lit.models import scripted


def items(yes, total=2000):
    return [f"{number} {'yes' if number < yes else 'no'}" for number in range(total)]


def last_word(prompts):
    return [prompt.split()[-1] for prompt in prompts]


def estimate(texts, ask=last_word, **options):
    return estimate_count(texts, "Is it?", llm_query_batched=ask, **options)


@pytest.mark.parametrize(("yes", "stratify"), [(10, False), (150, False), (1000, False), (700, True)])
def test_the_interval_holds_the_count_and_keeps_to_the_margin(yes, stratify, monkeypatch):
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: [at * 7 % 900 - at + 2000 for at in range(len(texts))])
    texts = items(yes)
    found = [estimate(texts, seed=seed, stratify=stratify) for seed in range(150)]
    assert sum(one.low <= yes <= one.high for one in found) >= 136  # 95% is 142, give or take 3
    assert all(max(one.high - one.count, one.count - one.low) <= 100 and one.stratified == stratify for one in found)
    assert max(one.calls for one in found) <= (250 if stratify else 350)


def test_a_sample_of_everything_is_exact_and_equal_items_are_asked_once():
    found = estimate("yes\nno\n\nyes\n", stratify=True)
    assert (found.low, found.count, found.high, found.total, found.calls, found.stratified) == (2, 2, 2, 3, 2, False)


def test_a_table_is_asked_about_row_by_row():
    table = pd.DataFrame({"sky": ["fog", "clear", "fog"], "night": [1, 2, 3]})
    assert estimate(table, lambda prompts: ["yes" if "fog" in prompt else "no" for prompt in prompts]).count == 2


@pytest.mark.parametrize("instead", [None, "I would rather not say."])
def test_replies_that_are_missing_for_one_side_do_not_hide_it(instead):
    found = estimate(items(600), lambda prompts: [word if word == "no" else instead for word in last_word(prompts)])
    assert found.count == 0 and found.high > 600 and found.calls <= 400 and "neither yes nor no" in repr(found)


def test_bad_input_and_a_question_that_gets_no_yes_or_no_are_errors():
    for texts, options in [([], {}), ({"a": "yes"}, {}), (["yes"], {"margin": 0}), (["yes"], {"margin": "5%"})]:
        with pytest.raises(InputError):
            estimate(texts, **options)
    with pytest.raises(RLMError, match="One was 'blue'"):
        estimate(items(5), lambda prompts: ["blue"] * len(prompts))


def reader(messages):
    return Reply(messages[-1]["content"].split()[-1], Usage(1, 20, 40))


def test_a_refused_batch_leads_to_a_sample_that_uses_what_is_left_and_replays(tmp_path):
    script = scripted(cell("llm_query_batched(context)"), cell("FINAL(estimate_count(context, 'Is it?'))"))
    run = RLM(script, reader, limits=Limits(max_calls=90), logger=RLMLogger(tmp_path)).run("How many?", items(900))
    assert "estimate_count(" in run.iterations[0].code_blocks[0].result.stderr
    assert run.value["calls"] == 90 and run.value["low"] < 900 < run.value["high"] and "max_calls" in run.answer
    assert replay(load_runs(tmp_path)[0], items(900)).matches


def test_calls_that_the_tokens_cut_off_are_no_part_of_the_sample():
    with REPL(items(900), sub_model=Model(reader, max_output_tokens=40), limits=Limits(max_total_tokens=3000)) as repl:
        repl.execute("found = estimate_count(context, 'Is it?')")
        found = repl.get("found")
        assert "estimate_count(" not in repl.execute("llm_query('a ' * 999)").stderr
    assert 40 < found["sampled"] <= 50 and not found["unreadable"] and "max_total_tokens" in found["stopped"]
