"""One budget for a whole tree of runs, and recursion under it."""

import random
import threading
import time
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import ModelServer
from support import LOOK, cell, lines_of, shout

from rlm_lit import REPL, RLM, Limits, Model, Reply, RLMLogger, Usage
from rlm_lit.errors import LimitError
from rlm_lit.models import scripted
from rlm_lit.models.dispatcher import Dispatcher


def family(parent, child):
    "A model that replies `child` to the question 'Child?', and else `parent`."
    return lambda messages: cell(child if "Question: Child?" in messages[1]["content"] else parent)


@pytest.mark.parametrize("limits", [Limits(max_total_tokens=9000), Limits(max_cost=0.012)])
def test_a_tree_never_spends_past_its_budget(limits):
    def wordy(messages):
        return Reply("word", Usage(1, 5, 100))

    model = family("recursive_llm_batched('Child?', ['a', 'b', 'c'])", "llm_query_batched(['tell me'] * 10)")
    priced = [Model(function, prices=(1, 2), max_output_tokens=100) for function in (model, wordy)]
    run = RLM(*priced, limits=limits).run("Go.")
    assert run.status == "limit" and run.children
    assert 4000 < run.usage.total_tokens <= (limits.max_total_tokens or 12_000)
    assert run.usage.cost <= (limits.max_cost or 1)


def test_max_calls_is_shared_with_children():
    asked = []
    model = family("FINAL(recursive_llm_batched('Child?', 'ab'.split('-') * 2))", "for _ in range(9): llm_query('x')")
    RLM(model, lambda messages: asked.append(1) or "y", limits=Limits(max_calls=7, max_iters=1)).run("Go.")
    assert len(asked) == 5


def test_a_batch_too_large_is_refused_with_its_estimate_and_the_run_goes_on():
    script = scripted(cell("llm_query_batched([context] * 50)"), "FINAL(too much)")
    run = RLM(script, shout, limits=Limits(max_total_tokens=20_000)).run("Go.", "word " * 1000)
    told = run.messages(2)[-1]["content"]
    assert (run.status, run.usage.calls) == ("answered", 2)
    assert "50 sub-calls: needs about 66," in told and "tokens]" in told


def test_output_is_reserved_only_for_calls_in_flight():
    with REPL(sub_model=Model(shout, max_output_tokens=1000), limits=Limits(max_total_tokens=3000)) as repl:
        assert repl.execute("FINAL(len(llm_query_batched(['a'] * 100)))").final_answer == "100"


def test_a_prompt_too_long_is_refused_with_a_size_that_fits():
    with REPL("word " * 9000, sub_model=Model(lambda messages: "ok", window=2000)) as repl:
        fits = repl.execute("llm_query(context)").stderr.partition("about ")[2].split()[0].replace(",", "")
        assert int(fits) > 4000 and repl.execute(f"llm_query(context[:{fits}])").outcome == "ok"


@pytest.mark.parametrize("stuck", ["in a cell", "in a sub-call", "in the root call"])
def test_max_seconds_ends_the_run_wherever_it_is(stuck, tmp_path):
    release = threading.Event()

    def hang(messages):
        return str(release.wait())

    root = {"in a cell": scripted(cell("sum(range(10**13))")), "in a sub-call": scripted(cell("llm_query('a')"))}
    run = RLM(root.get(stuck, hang), hang, limits=Limits(max_seconds=1.5), logger=RLMLogger(tmp_path)).run("Go.")
    release.set()
    assert (run.status, lines_of(run.log_path)[-1]["status"], "max_seconds" in run.error) == ("limit", "limit", True)


def test_waiting_for_a_sub_call_is_not_cell_time():
    with REPL(sub_model=lambda messages: time.sleep(0.8) or "late", limits=Limits(cell_seconds=0.4)) as repl:
        assert repl.execute("FINAL(llm_query('a'))").final_answer == "late"


def test_a_batch_fills_its_concurrency_and_no_more():
    together, inside, peak = threading.Barrier(4, timeout=30), [], []

    def sub(messages):
        inside.append(1)
        peak.append(len(inside))
        together.wait()
        return str(inside.pop())

    with REPL(sub_model=sub, limits=Limits(concurrency=4)) as repl:
        assert repl.execute("llm_query_batched(['a'] * 12)").outcome == "ok"
    assert max(peak) == 4


def test_the_default_concurrency_widens_while_calls_succeed():
    together = threading.Barrier(60, timeout=30)  # the first 32 pass alone; the rest need a wider limit

    def sub(messages):
        return str(messages[0]["content"] == "first" or together.wait())

    with closing(Dispatcher(Limits(), model := Model(sub))) as dispatcher:
        held = threading.Event()
        dispatcher._loop.call_soon_threadsafe(held.wait)  # so that the whole batch is waiting
        calls = [dispatcher.submit(model, [{"role": "user", "content": at}]) for at in ["first"] * 32 + ["later"] * 60]
        held.set()
        assert len({call.result().text for call in calls[32:]}) == 60


def test_children_run_at_once_with_linked_logs_and_repls_of_their_own(tmp_path):
    together, logger = threading.Barrier(3, timeout=30), RLMLogger(tmp_path)
    parent = "mine = 1\nFINAL(recursive_llm_batched('Child?', ['a', 'b', 'c']))"
    model = family(parent, "FINAL(llm_query(context) + str('mine' in globals()))")
    run = RLM(model, lambda messages: shout(messages) * (together.wait() >= 0), logger=logger).run("Go.")
    assert (run.value, run.usage.calls, logger.log_file_path) == (["AFalse", "BFalse", "CFalse"], 7, run.log_path)
    origins = {child.id: lines_of(child.log_path)[0]["origin"] for child in run.children}
    assert origins == {
        call.run_id: {"kind": "child", "run_id": run.id, "at": 1} for call in run.iterations[0].sub_calls
    }


def test_recursion_cannot_deadlock_on_one_place():
    def model(messages):
        return cell("FINAL('+'.join(recursive_llm_batched('Split.', [context[:len(context) // 2]] * 2)))")

    run = RLM(model, lambda messages: "x", limits=Limits(concurrency=1, max_depth=3)).run("Split.", "abcdefgh")
    assert run.answer == "+".join("x" * 8)


def test_a_childs_failure_raises_in_its_parents_cell():
    def model(messages):
        return 1 / 0 if "Child?" in messages[1]["content"] else script(messages)

    script = scripted(cell("recursive_llm('Child?', 'a')"), "FINAL(alone)")
    run = RLM(model).run("Go.")
    assert (run.answer, run.children[0].status) == ("alone", "error")
    assert "ZeroDivisionError" in run.iterations[0].code_blocks[0].result.stderr


def test_compaction_keeps_the_window_the_variables_and_the_log(tmp_path):
    seen, script = [], scripted(cell("kept = 7"), *[cell("print('word ' * 1500)")] * 15, LOOK, "FINAL(kept)")
    model = Model(lambda messages: seen.append(messages) or script(messages), window=20_000)
    run = RLM(model, logger=RLMLogger(tmp_path)).run("What was kept?", "vega")
    assert run.answer == "7" and max(len(str(messages)) for messages in seen) < 4 * 15_000
    assert seen == [run.messages(at) for at in range(1, 19)]
    assert 0 < sum(line.get("prompt_reset", False) for line in lines_of(run.log_path)) < 5


def bill(server, model):
    "What the server's own counts come to."
    names = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    return sum(model.priced(Usage(1, *(used[name] for name in names))).cost for _, used in server.usages)


def on(server, name, **options):
    return Model(name, base_url=server.url + "/v1" * name.startswith("openai"), api_key="dummy", **options)


@settings(max_examples=30)
@given(
    name=st.sampled_from(["claude-sub", "openai:sub"]),
    chars_per_token=st.floats(2, 5),
    cap=st.sampled_from([64, 1000, 8192]),
    max_cost=st.floats(0.01, 0.5),
    seed=st.integers(0, 999),
)
def test_the_bill_stays_within_max_cost(name, chars_per_token, cap, max_cost, seed):
    chance, words = random.Random(seed), ["a clear night ", "12.5,", "星", "x"]
    prompts = [(chance.choice(words) * 40_000)[: chance.choice([9, 3000, 40_000])] for _ in range(24)]
    lengths = {prompt: chance.choice([1, chance.randint(1, cap), 2 * cap]) for prompt in prompts}
    with ModelServer([], lambda prompt: "y" * int(lengths[prompt] * chars_per_token), chars_per_token) as server:
        model = on(server, name, prices=(3, 15), max_output_tokens=cap)
        with closing(Dispatcher(Limits(max_cost=max_cost), model)) as dispatcher:
            for call in [dispatcher.submit(model, [{"role": "user", "content": p}], seed % 2 == 0) for p in prompts]:
                with suppress(LimitError):
                    call.result()
    assert bill(server, model) == pytest.approx(dispatcher.budget.spent.cost or 0) and bill(server, model) <= max_cost
    assert server.usages or max_cost < 0.3


@pytest.mark.parametrize("chars_per_token", [2, 2.5, 5])
@pytest.mark.parametrize("limits", [Limits(max_cost=0.5), Limits(max_cost=0.1), Limits(max_total_tokens=40_000)])
def test_a_batch_hands_over_what_was_paid_for_and_leaves_enough_to_answer(chars_per_token, limits):
    script = cell("out = llm_query_batched([f'p{n}' for n in range(200)])\nprint(out)"), "FINAL_VAR(out)"
    with ModelServer(script, lambda prompt: "y" * 2000, chars_per_token) as server:
        root, sub = (on(server, name, prices=(3, 15)) for name in ("claude-root", "claude-sub"))
        run = RLM(root, sub, limits=limits).run("Go.", "vega")
    assert run.status == "answered" and 0 < len(server.sub_prompts) == 200 - run.value.count(None) < 200
    assert bill(server, root) <= (limits.max_cost or 9) and run.usage.total_tokens <= (limits.max_total_tokens or 1e9)
    assert "Answer now" in run.messages(2)[-1]["content"]


def test_long_prompts_to_haiku_are_reserved_at_its_higher_price():
    script = cell("llm_query_batched([context] * 30)"), "FINAL(a part)"
    with ModelServer(script, lambda prompt: "ok", chars_per_token=2.5) as server:
        root, haiku = on(server, "claude-root", prices=(0, 0)), on(server, "claude-haiku-5-5")
        run = RLM(root, haiku, limits=Limits(max_cost=0.5)).run("Go.", "a clear night " * 21_000)
    assert run.answer == "a part" and 0.3 < run.usage.cost <= 0.5


def test_a_batch_is_judged_by_the_tokens_that_the_model_really_counts():
    with ModelServer([], lambda prompt: "ok", chars_per_token=2) as server:
        sub_model, limits = on(server, "claude-sub", max_output_tokens=10), Limits(max_total_tokens=50_000)
        with REPL("a clear night " * 1000, sub_model=sub_model, limits=limits) as repl:
            assert "nothing was sent" in repl.execute("llm_query(context); llm_query_batched([context] * 8)").stderr


def test_asking_again_returns_what_was_paid_for():
    sub_model = Model(lambda messages: Reply("y", Usage(1, 900, 100)), max_output_tokens=100)
    with REPL("word " * 360, sub_model=sub_model, limits=Limits(max_total_tokens=5500)) as repl:
        batch = "llm_query_batched([context + str(n) for n in range(10)])"
        assert repl.execute(f"[reply.upper() for reply in {batch}]").outcome == "error"
        assert repl.execute(f"FINAL({batch}.count('y'))").final_answer == "5"


@pytest.mark.parametrize("seconds", [1e-9, 0.01, 0.1])
def test_a_time_limit_of_any_size_returns_a_run(seconds, tmp_path):
    rlm = RLM(
        scripted(cell("import time; time.sleep(60)")), limits=Limits(max_seconds=seconds), logger=RLMLogger(tmp_path)
    )
    with rlm.chat("vega") as chat:
        runs = [rlm.run("Go.", "vega"), chat.ask("Go.")]
    assert [(run.status, lines_of(run.log_path)[-1]["error_kind"]) for run in runs] == [("limit", "max_seconds")] * 2


def test_a_call_does_not_overtake_those_that_waited_for_the_connection(monkeypatch):
    "A budget must cut off the end of a batch, and not its start."
    asked, connected, go_on, connect = [], threading.Event(), threading.Event(), Dispatcher.connect
    model = Model(lambda messages: asked.append(messages[0]["content"]) or "ok")

    def slow_to_return(*arguments):
        connect(*arguments)
        connected.set()
        go_on.wait()

    with closing(Dispatcher(Limits(concurrency=1), other := Model(lambda messages: "ok"))) as dispatcher:
        monkeypatch.setattr(Dispatcher, "connect", slow_to_return)
        calls = [dispatcher.submit(model, [{"role": "user", "content": "first"}])]
        connected.wait()
        calls.append(dispatcher.submit(model, [{"role": "user", "content": "second"}]))
        dispatcher.submit(other, [{"role": "user", "content": "Another model is not held up."}]).result()
        go_on.set()
        assert [call.result().text for call in calls] == ["ok", "ok"] and asked == ["first", "second"]
