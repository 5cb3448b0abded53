"""The %%rlm magic, in a real Jupyter kernel."""

import re

import pytest
from jupyter_client.manager import start_new_kernel

from rlm_lit import RLM, InputError
from rlm_lit.magics import choose_variables
from rlm_lit.models import scripted

SETUP = """
%load_ext rlm_lit
import psutil
from rlm_lit import RLM
from rlm_lit.models import scripted
def saying(*cells): return RLM(scripted(*(f"```repl\\n{code}\\n```" for code in cells)))
stars, private = ["vega", "deneb"], "not for the model"
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    "Run a cell. Returns its outputs as they finally stand, and presses the stop button on seeing `interrupt_at`."
    manager, client = start_new_kernel(cwd=tmp_path_factory.mktemp("notebook"))

    def run(code, interrupt_at=None):
        outputs = {}

        def receive(message):
            nonlocal interrupt_at
            content = message["content"]
            text = (
                content.get("text")
                or content.get("data", {}).get("text/plain")
                or "\n".join(content.get("traceback", ""))
            )
            outputs[content.get("transient", {}).get("display_id") or message["msg_id"]] = text
            if interrupt_at and interrupt_at in text:
                interrupt_at = manager.interrupt_kernel()

        reply = client.execute_interactive(code, output_hook=receive, timeout=120)
        return reply["content"]["status"], [text for text in outputs.values() if text]

    assert run(SETUP) == ("ok", [])
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_it_asks_about_copies_of_the_variables_that_are_mentioned(run):
    run("rlm = saying('stars.append(1); print(SHOW_VARS())', 'FINAL(len(stars) * 1111)')")
    status, outputs = run("%%rlm --using rlm --log-dir 'my logs' --max-iters 5\nHow many stars?")
    assert status == "ok" and "3333" in "".join(outputs) and "private" not in "".join(outputs)
    assert "Waiting for the model" not in "".join(outputs)
    check = "rlm_run.value, len(stars), rlm_run.log_path.parent.name, rlm_run.metadata['max_iterations'], rlm.observers"
    assert run(check)[1] == ["(3333, 2, 'my logs', 5, [])"]


def test_the_run_shows_live_and_the_stop_button_ends_it_cleanly(run):
    run("rlm = saying('print(6 * 1111)', 'while True: pass')")
    status, outputs = run("%%rlm stars --using rlm --out stopped --console\nWhy?", interrupt_at="while True")
    assert (status, outputs[-1]) == ("error", "Interrupted.")
    assert "6666" in outputs[0] and "interrupted" in outputs[0] and "Running a cell" not in outputs[0]
    assert run("stopped.status, psutil.Process().children(recursive=True)")[1] == ["('interrupted', [])"]
    run("rlm = saying('FINAL(context[0])')")
    shown = "Run(query='First?', status='answered', answer='vega', iterations=1)"
    assert run("%%rlm stars --using rlm -q\nFirst?")[1] == [shown]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%rlm planets\nWhy?", "There is no variable 'planets'"),
        ("%%rlm\nWhy?", "There are: stars, private"),
        ("%%rlm stars --using stars\nWhy?", "holds an RLM"),
        ("%%rlm stars --model nobody\nWhy?", "Unknown model"),
        ("%%rlm stars --max-iters many\nWhy?", "invalid int"),
    ],
)
def test_a_mistake_is_one_line(cell, message, run):
    status, (output,) = run(cell)
    assert status == "error" and message in output and len(output.splitlines()) == 1


def test_a_long_run_loses_no_line_between_outputs(run):
    run(
        "rlm = saying(*[f'print(*range({start}, {start + 500}), sep=chr(10))' for start in (0, 500)], 'FINAL(context)')"
    )
    _, outputs = run("%%rlm stars --using rlm --console\nCount.")
    numbers = re.findall(r"out │ \S*?m(\d+)$", "\n".join(outputs), re.MULTILINE)
    assert len(outputs) > 1 and numbers == [*map(str, range(1000))]


VARIABLES = {
    **{"report": "Sales rose.", "results": [1], "sales_2026": [2], "df2": [3], "known": [4]},
    **{"key": {"openai": "abc"}, "s": "some text", "a": [5], "year": 2026, "name": "vega", "api_key": "abc"},
}


@pytest.mark.parametrize(
    ("query", "sent"),
    [
        ("What is the key finding of the report?", ["report"]),
        ("What\u2019s a well-known name in the report's last year? What's the report for?", ["report"]),
        ("What are the results in `report`?", ["report"]),
        ("Is `s` in `report[:9]`, or in sales_2026?", ["s", "report", "sales_2026"]),
        ("Compare sales_2026 with df2.", ["sales_2026", "df2"]),
    ],
)
def test_only_what_was_plainly_meant_is_sent(query, sent):
    assert [*choose_variables([], query, VARIABLES)] == sent


@pytest.mark.parametrize("query", ["What's the key?", "Which results are in the report?", "The results of df2?"])
def test_in_doubt_nothing_is_sent(query):
    with pytest.raises(InputError, match="backticks"):
        choose_variables([], query, VARIABLES)


def test_a_value_with_two_names_is_sent_and_described_once():
    stars = ["vega", "deneb"]
    run = RLM(scripted("```repl\nFINAL(stars is context)\n```")).run("Same?", stars, variables={"stars": stars})
    assert run.value is True and str(run.messages(1)).count("vega") == 1


@pytest.mark.parametrize("line", ["planets", "stars --max-iters many", "stars --model nobody"])
def test_a_failed_cell_leaves_no_earlier_run(line, run):
    run("from rlm_lit import Run\nrlm_run = mine = Run('0', 'Earlier?')")
    run(f"%%rlm {line} --out mine\nWhy?")
    assert run("'rlm_run' in globals(), 'mine' in globals()")[1] == ["(True, False)"]
    run(f"%%rlm {line}\nWhy?")
    assert run("'rlm_run' in globals()")[1] == ["False"]
