"""The public face of a run: what goes in, what comes out, and bad input."""

import asyncio
import datetime
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import rdflib
from support import LOOK, cell, shout

from rlm_lit import REPL, RLM, Limits, Model, RLMError, RLMLogger
from rlm_lit.helpers.ontology import load_ontology, search_by_label
from rlm_lit.models import scripted

OBSERVATORY = Path(__file__).parent.parent / "logs/examples/inputs/observatory.ttl"


@dataclass
class Star:
    name: str
    magnitude: float


def brightest(stars: list) -> str:
    "The name of the brightest star."
    return min(stars, key=lambda star: star.magnitude).name


def test_importing_loads_no_heavy_library():
    heavy = "anthropic openai pandas numpy rdflib pyoxigraph rich pydantic"
    code = f"from rlm_lit import *; import sys; print([name for name in {heavy.split()} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_helpers_and_classes_from_the_users_own_module_reach_the_worker():
    run = RLM(scripted(cell("FINAL(brightest(context))")), helpers=[brightest]).run(
        "Which?", [Star("a", 2), Star("b", 1)]
    )
    assert run.answer == "b"
    assert "brightest(stars: list) -> str: The name of the brightest star." in run.messages(1)[-1]["content"]


def test_a_helper_may_use_the_repls_names_as_globals():
    with REPL("vega", helpers={"loud": lambda: llm_query(context)}, sub_model=shout) as repl:  # noqa: F821
        assert repl.execute("FINAL(loud())").final_answer == "VEGA"


@pytest.mark.parametrize("how", ["run", "arun", "run inside a loop"])
def test_tools_run_on_the_callers_thread_even_for_a_child(how):
    def model(messages):
        is_child = messages[-1]["content"].endswith("Child?")
        return cell("FINAL(where())" if is_child else "FINAL([where(), int(recursive_llm('Child?', 'x')), later()])")

    async def later():
        return "awaited"

    async def inside():
        return await rlm.arun("Where?") if how == "arun" else rlm.run("Where?")

    rlm = RLM(model, tools={"where": threading.get_ident, "later": later})
    run = rlm.run("Where?") if how == "run" else asyncio.run(inside())
    assert run.value == [threading.get_ident()] * 2 + ["awaited"]


def test_a_tools_fault_raises_in_the_cell():
    with REPL(tools={"divide": lambda a, b: a / b, "lock": threading.Lock}) as repl:
        assert "divide raised ZeroDivisionError" in repl.execute("divide(1, b=0)").stderr
        assert "cannot be sent" in repl.execute("lock()").stderr
        assert "module cannot leave" in repl.execute("import os\ndivide(os, 1)").stderr


def test_what_comes_out_is_data_and_never_a_pickle(tmp_path):
    values = [{1, 2}, (1, "a"), {3: datetime.date(2026, 3, 12)}, float("inf"), 10**4000]
    table, canary = pd.DataFrame({"a": [1, 2]}, index=["x", "y"]), tmp_path / "canary"
    with REPL(variables={"values": values, "table": table, "star": Star("a", 1.0), "ont": OBSERVATORY}) as repl:
        assert (repl.get("values") == values, repl.get("star")) == (True, {"name": "a", "magnitude": 1.0})
        pd.testing.assert_frame_equal(repl.get("table"), table)
        repl.execute("found = search_by_label(ont, 'telescope')")
        assert repl.get("found") == search_by_label(load_ontology(OBSERVATORY), "telescope")
        repl.execute(
            f"class Trap:\n    def __reduce__(self):\n        return open, ({str(canary)!r}, 'w')\ntrap = Trap()"
        )
        with pytest.raises(RLMError, match="Trap cannot leave"):
            repl.get("trap")
        assert "Trap object" in repl.execute("FINAL(trap)").final_answer
    assert not canary.exists()


def test_two_ontologies_each_get_an_overview():
    graph = rdflib.Graph().parse(OBSERVATORY)
    script = scripted(cell("FINAL([type(b).__name__, len(a) == len(b), bool(subclasses(b, 'telescope'))])"))
    run = RLM(script).run("Same?", variables={"a": OBSERVATORY, "b": graph})
    assert run.value == ["Graph", True, True]
    assert run.messages(1)[-1]["content"].count("Main classes") == 2


def test_the_seed_fixes_random_and_hash_order():
    rlm = RLM(scripted(cell("import random\nFINAL([random.random(), hash('vega')])")))
    first, again, other = (rlm.run("Roll.", seed=seed).value for seed in (1, 1, 2))
    assert first == again and first[0] != other[0] and first[1] != other[1]


def test_a_wrong_type_or_quote_goes_back_with_the_reason():
    replies = [
        cell("FINAL([{'name': 'Vega'}], quotes=[context[:4]])"),
        cell("stars = [{'name': 'Vega', 'magnitude': 0}]\nFINAL(stars, quotes=['Vega is dim'])"),
        "FINAL(stars, quotes=['is   bright'])",
    ]
    run = RLM(scripted(*replies)).run("Which?", "Vega is\nbright.", output_type=list[Star], cite=True)
    assert (run.value, [(cited.start, cited.end) for cited in run.citations]) == ([Star("Vega", 0)], [(5, 14)])
    assert "magnitude" in run.messages(2)[-1]["content"] and "Vega is dim" in run.messages(3)[-1]["content"]


def test_cited_terms_must_be_in_the_graph():
    script = scripted(LOOK, "FINAL(yes, quotes=['obs:Spaceship'])", "FINAL(yes, quotes=['obs:Telescope'])")
    run = RLM(script).run("Any telescopes?", OBSERVATORY, cite=True)
    assert (len(run.iterations), [cited.quote for cited in run.citations]) == (3, ["obs:Telescope"])


def test_sub_calls_can_be_typed():
    with REPL(variables={"Star": Star}, sub_model=scripted("Vega", '{"name": "Vega", "magnitude": 0}')) as repl:
        result = repl.execute("FINAL(llm_query('Name one.', output_type=Star).name)")
    assert (result.final_answer, len(result.rlm_calls)) == ("Vega", 2)


def test_completion_says_when_an_answer_is_forced_or_missing():
    limits = Limits(max_iters=1)
    with pytest.warns(UserWarning, match="forced"):
        assert RLM(scripted(LOOK, "FINAL(4)"), limits=limits).completion(context="vega", query="How long?") == "4"
    with pytest.raises(RLMError, match="no answer") as raised:
        RLM(scripted(LOOK), limits=limits).completion(context="vega", query="How long?")
    assert raised.value.run.status == "forced"


def test_without_a_sub_model_none_is_offered():
    run = RLM(scripted(cell("llm_query('a')"), "FINAL(ok)"), False).run("Why?")
    assert "llm_query" not in run.messages(1)[0]["content"] and run.usage.calls == 2


def never(messages):
    pytest.fail("a model was called")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: RLM(never).run("Why?", Path("missing.txt")), "missing.txt"),
        (lambda: RLM("mistral:large"), "Use anthropic:NAME"),
        (lambda: RLM("claude-sonnet-5-5").run("Why?"), "Set ANTHROPIC_API_KEY"),
        (lambda: RLM(never, "openai:gpt-5").run("Why?"), "Set OPENAI_API_KEY"),
        (lambda: RLM("local:missing.gguf").run("Why?"), "missing.gguf does not exist"),
        (lambda: Limits(concurrency=0), "concurrency is 0"),
        (lambda: Limits(max_cost=float("nan")), "above 0"),
        (lambda: RLMLogger(Path(__file__) / "logs"), "Choose another log folder"),
        (lambda: RLM(never).run("Why?", (n for n in [1])), "cannot be sent to the worker"),
        (lambda: RLM(never).run("Why?", variables={"FINAL": 1}), "already taken"),
        (lambda: RLM(never).run(" "), "question is empty"),
        (lambda: RLM(never, sandbox="on"), "'require'"),
        (lambda: RLM(never, limits=Limits(max_cost=1)).run("Why?"), "prices="),
        (lambda: RLM(never, limits=Limits(memory_mb=1)).run("Why?", "vega"), "memory_mb"),
        (lambda: RLM(never).run("Why?", output_type=threading.Thread), "output_type"),
        (lambda: Model(never, window=0), "window is 0"),
    ],
)
def test_bad_input_gets_one_line_before_any_call(attempt, message):
    with pytest.raises(RLMError, match=message) as raised:
        attempt()
    assert "\n" not in str(raised.value)


def test_a_value_that_pickles_but_does_not_load():
    class Fragile:
        def __reduce__(self):
            return int, ("not a number",)

    with pytest.raises(RLMError, match=r"could not be loaded in the worker .*not a number"):
        RLM(never).run("Why?", Fragile())
