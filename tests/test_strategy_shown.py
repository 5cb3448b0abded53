"""Every view of a run names its strategy if it has one, and says why an answer was sent back."""

import io
import json
import re

import pytest
from rich.console import Console
from typer.testing import CliRunner

from rlm_lit import RLM, ConsoleView, Limits, RLMIteration, RLMLogger, Run, Strategy, VerbosePrinter
from rlm_lit.analysis import compare, load_runs, tables, to_html
from rlm_lit.analysis.report import run_fragment
from rlm_lit.cli import app
from rlm_lit.models import scripted

FIELDS = {"system": "Be brief.", "examples": [], "without": ["search"], "output_chars": 1234, "overview_chars": 567}
TERSE = {"name": "terse", "sha256": "ab" * 32, "fields": FIELDS}


def run_with(strategy):
    return Run("a1", "Why?", metadata={"root_model": "tiny", "strategy": strategy})


def words(html):
    return " ".join(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", html).split())


def printed(kind, run):
    view = kind()
    view.console = Console(file=io.StringIO(), width=100)
    view.print_start(run)
    view.print_turns(run)
    view.print_end(run, *[None] * (kind is VerbosePrinter))
    return view.console.file.getvalue()


@pytest.fixture
def logs(tmp_path):
    logger = RLMLogger(tmp_path)
    for about in ({"strategy": TERSE}, {"strategy": TERSE | {"name": "wordy"}}, {}):
        logger.log_metadata({"query": "Why?", **about})
        logger.log(RLMIteration("Why?", "FINAL(So.)", [], "So."))
    return tmp_path


@pytest.mark.parametrize(
    "show",
    [
        lambda run: printed(VerbosePrinter, run),
        lambda run: printed(ConsoleView, run),
        lambda run: words(run_fragment(run)),
        lambda run: words(to_html(run)).partition("What the log")[0],
    ],
    ids=["printer", "console", "notebook", "page"],
)
def test_a_header_names_the_strategy_if_the_log_has_one(show):
    assert re.search(r"strategy +terse", show(run_with(TERSE)))
    for missing in (None, "written by hand", {}):
        assert "strategy" not in show(run_with(missing))


def test_the_page_gives_the_hash_the_helpers_left_out_and_the_sizes():
    page = words(to_html(run_with(TERSE))).replace("&#34;", '"')
    assert f'Strategy terse SHA-256 {"ab" * 32} Helpers left out ["search"]' in page
    assert "Output characters 1234 Overview characters 567" in page


def test_the_index_has_a_strategy_column_only_if_a_run_has_one():
    assert re.search("tiny .* Answer Strategy .* terse", words(to_html([run_with(TERSE), run_with(None)])))
    assert "Strategy" not in to_html([run_with(None)])


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (TERSE, ""),
        (None, ""),
        (TERSE | {"name": "wordy"}, " Their strategies differ: A has terse (abababab), and B has wordy (abababab)."),
        (
            TERSE | {"sha256": "cd" * 32},
            " Their strategies differ: A has terse (abababab), and B has terse (cdcdcdcd).",
        ),
    ],
)
def test_compare_says_when_strategies_differ(other, said):
    comparison = compare(run_with(TERSE), run_with(other))
    assert str(comparison) == f"The runs have the same turns.{said}" and str(comparison) in to_html(comparison)


def test_compare_names_the_field_that_differs():
    other = TERSE | {"fields": FIELDS | {"without": []}}
    assert compare(run_with(TERSE), run_with(other)).settings == {"strategy.without": ('["search"]', "[]")}


def test_the_tables_have_the_name_and_the_hash(logs):
    runs = tables(load_runs(logs)).runs.fillna({"strategy": "", "strategy_sha256": ""})
    pairs = sorted(zip(runs.strategy, runs.strategy_sha256, strict=True))
    assert pairs == [("", ""), ("terse", "ab" * 32), ("wordy", "ab" * 32)]


def test_the_commands_name_the_strategy(logs):
    def output(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout

    assert {"strategy", "terse", "wordy"} <= set(output("logs", logs).split())
    ids = {row["strategy"]: row["run_id"] for row in json.loads(output("logs", logs, "--json"))}
    assert re.search(r"strategy +wordy", output("show", logs, "--run", ids["wordy"]))


def test_a_rejection_and_the_kinds_of_errors_are_shown(tmp_path):
    class Doubting(Strategy):
        def accept(self, run, answer):
            return "Look again."

    def broken(messages):
        raise ValueError("No.")

    model = scripted("FINAL(one)", "```repl\nllm_query('a')\n```", "```repl\n1\n```")
    rlm = RLM(model, broken, strategy=Doubting(name="doubt"), limits=Limits(max_iters=2), logger=RLMLogger(tmp_path))
    for run in (rlm.run("Why?", "text"), *load_runs(tmp_path)):
        found = tables(run)
        assert found.runs.strategy[0] == "doubt"
        assert (found.iterations.rejection[0], found.calls.error_kind[0]) == ("Look again.", "raised")
        for text in (printed(VerbosePrinter, run), printed(ConsoleView, run), words(to_html(run))):
            assert re.search(r"sent back:? +Look again\.", text)
    assert tables(Run("a1", "Why?", error="Too dear.", error_kind="max_cost")).runs.error_kind[0] == "max_cost"
