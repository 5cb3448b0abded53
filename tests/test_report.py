"""What a report says, and the command that writes it. No browser is needed."""

import gzip
import re
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.report import compare, run_fragment, to_html, write_index
from rlm_lit.cli.report import report
from rlm_lit.models import scripted
from rlm_lit.records import CodeBlock, REPLResult, RLMIteration, Run, SubCall, ToolCall, Unfinished, Usage


def turn(code="print(1)", stdout="1\n", calls=(), seconds=1.0):
    block = CodeBlock(code, REPLResult(stdout, "", {}, 0.1, list(calls)))
    return RLMIteration("Go on.", f"```repl\n{code}\n```", [block], iteration_time=seconds)


def run_of(*turns, **fields):
    return Run("a1", "Why?", iterations=list(turns), **fields)


def words(html):
    return " ".join(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", html).split())


def command(*arguments):
    app = typer.Typer()
    app.command()(report)
    return CliRunner().invoke(app, [*map(str, arguments)])


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    "Two scripted runs over a text, with their logs. The first has a child run and a citation."
    logs = tmp_path_factory.mktemp("logs")
    text = "\n".join(f"Line {number} of the ship's log tells of calm weather." for number in range(200))
    model = scripted(
        "```repl\nprint(context[:200])\nprint(recursive_llm('Is it calm?', context[:5000]))\n```",
        "```repl\nFINAL('Calm, says the child' if 'calm' in context else 'No')\n```",
        "```repl\nFINAL(context[-13:], quotes=[context.splitlines()[7]])\n```",
    )
    first = RLM(model, logger=RLMLogger(logs)).run("How is the weather?", text, cite=True)
    second = RLM(scripted("```repl\nFINAL(len(context))\n```"), logger=RLMLogger(logs)).run("How long is it?", text)
    return first, second


def test_a_page_has_the_child_the_citation_and_the_coverage(logged):
    for run in (logged[0], load_runs(logged[0].log_path)[0]):
        page = to_html(run)
        assert page.count('class="child"') == 1 and "no recorded sub-call" not in page
        assert "Line 7 of the ship&#39;s log tells of calm weather.</q>" in page
        assert "Shown to the model" in page and "scan text without showing it" in page


def test_a_killed_run_shows_its_unfinished_turn_and_its_unlinked_child():
    paid = SubCall(0, "haiku", "First chunk", "paid for", usage=Usage(1, 50, 5, cost=0.25))
    unfinished = Unfinished(RLMIteration("Go on.", "```repl\nllm_query_batched(parts)\n```", []), [paid])
    page = words(to_html(run_of(turn(), unfinished=unfinished, children=[Run("c1", "A child's task")])))
    for expected in ("Turn 2", "stopped during this turn", "llm_query_batched (parts)", "paid for", "$0.2500", "c1"):
        assert expected in page


def test_what_is_unknown_is_not_shown_as_zero():
    page = words(to_html(run_of(turn(seconds=None), usage=Usage(None, None, None, None, None))))
    assert "Tokens in – Tokens out – Time – Cost unknown" in page


def test_findings_link_to_their_turns():
    page = to_html(run_of(turn(), turn()))
    assert '<a href="#turn-2">2</a>' in page.partition('id="findings"')[2] and 'id="turn-2"' in page


def test_no_key_and_no_broken_character_is_written(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-abcdefghijklmnop")
    run = run_of(turn(f"key = '{key}'", "x" * 260 + key + "\ud800" + "y" * 500), answer=key)
    for html in (to_html(run), run_fragment(run), to_html([run]), to_html(compare(run, run_of(turn())))):
        assert b"sk-abc" not in html.encode() and "key removed" in html


def test_a_fragment_is_small_and_inert_however_long_the_run():
    run = run_of(*[turn("x = 1\n\n" * 500, "$a$ *b* `c` [d](e) \\f\n\n    g" * 500)] * 300)
    fragment = run_fragment(run)
    assert len(fragment) < 50_000 and "292 turns left out" in fragment
    assert "\n" not in fragment and "<script" not in fragment
    assert not set("$*`[\\") & set(fragment.partition("</style>")[2])


@pytest.mark.parametrize(
    ("later", "iteration", "reason"),
    [
        ([turn(seconds=9.0)], None, ""),
        ([turn("print(2)")], 2, "the replies differ"),
        ([turn(stdout="2\n")], 2, "the output differs"),
        ([turn(calls=[SubCall(0, "haiku", "Why?", "So.")])], 2, "only B makes it"),
        ([], 2, "only A goes on"),
        ([turn(), turn()], 3, "only B goes on"),
    ],
)
def test_where_two_runs_first_differ(later, iteration, reason):
    comparison = compare(run_of(turn(), turn(), metadata={"seed": 1}), run_of(turn(), *later, metadata={"seed": 2}))
    assert (comparison.iteration, comparison.reason, comparison.settings) == (iteration, reason, {"seed": ("1", "2")})
    assert str(comparison) in to_html(comparison) and str(comparison) in words(comparison._repr_html_())


def batch(size=300, changed=(), **change):
    calls = [SubCall(at, "haiku", f"Day {at}?", "yes" if at % 3 else "no") for at in range(size)]
    return [replace(call, **change) if call.index in changed else call for call in calls]


@pytest.mark.parametrize(
    ("calls", "said", "changes"),
    [
        (batch()[::-1], "have the same turns.", ()),
        (batch(changed=[211], response="no"), "sub-call 212 of 300: the sub-calls got different", ("-yes", "+no")),
        (batch(changed=[4, 8, 9], error="Busy"), "That cell has 2 more calls with", ("-yes", "+Error: Busy")),
        (batch(changed=[7], prompt="Night?"), "sub-call 8 of 300: the prompts differ.", ("-Day 7?", "+Night?")),
        (batch(changed=[7], prompt_sha256="ab"), "prompts differ, in a part that the log does not hold.", ()),
        (batch()[1:], "sub-call 1 of 300: only A makes it.", ("-Day 0?",)),
        ([SubCall(0, "haiku", "First?"), *batch()], "sub-call 1 of 301: only B makes it.", ("+First?",)),
    ],
)
def test_calls_are_paired_and_the_one_that_differs_is_named(calls, said, changes):
    comparison = compare(run_of(turn(calls=batch())), run_of(turn(calls=calls)))
    assert said in str(comparison) and comparison.changes[1:] == changes
    assert said in words(comparison._repr_html_())


def test_tool_calls_are_paired_too():
    def fetching(name, result):
        run = run_of(turn())
        run.iterations[0].code_blocks[0].result.tool_calls = [ToolCall(0, "fetch", [name], result=result)]
        return run

    for other, reason in [(fetching("b", 1), "the arguments differ"), (fetching("a", 2), "the results differ")]:
        comparison = compare(fetching("a", 1), other)
        assert (comparison.place, comparison.reason) == ("tool call 1", reason)
        assert "Call fetch(" in words(to_html(comparison)) and reason in comparison._repr_html_()


def test_a_change_in_the_middle_of_a_long_output_is_not_cut_out():
    a, b = (run_of(turn(stdout=f"{'calm ' * 20_000}{word}{' calm' * 20_000}")) for word in ("whale", "squid"))
    shown = words(compare(a, b)._repr_html_())
    assert "calm whale calm" in shown and "calm squid calm" in shown


def test_runs_that_part_inside_a_child(tmp_path):
    def run(code):
        cells = [f"```repl\n{each}\n```" for each in ("x = recursive_llm('Part?', 'abcd')", code)]
        return RLM(scripted(*cells, "FINAL(four)", "FINAL(done)"), logger=RLMLogger(tmp_path)).run("Why?", "Text.")

    a, b = run("print(len(context))"), run("print(context.upper())")
    said = "The runs first differ at turn 1, in sub-call 1, in the child run's turn 1: the replies differ."
    assert str(compare(a, b)) == said and "+print(context.upper())" in compare(a, b).changes
    assert compare(a, load_runs(a.log_path)[0]).iteration is None
    orphans = compare(*(run_of(turn(), children=each.children) for each in (a, b)))
    assert orphans.where == "turn 1, in child run 1, in the child run's turn 1"


def test_every_link_to_a_failed_cell_in_a_comparison_has_its_target():
    failed = turn("1 / 0")
    failed.code_blocks[0].result.outcome = "error"
    for ours, theirs in [([failed, turn()], [failed]), ([turn(), failed], [failed]), ([failed], [failed])]:
        page = to_html(compare(run_of(*ours), run_of(*theirs)))
        assert [page.count(f'id="{anchor}"') for anchor in re.findall('href="#([^"]+)"', page)] == [1, 1]


def test_the_index_names_a_shared_model_once():
    haiku, opus = (run_of(metadata={"root_model": name}) for name in ("haiku", "opus"))
    assert words(to_html([haiku, haiku])).count("haiku") == 1
    assert re.search("Model .* haiku .* opus", words(to_html([haiku, opus, run_of()])))


def test_an_index_removes_its_own_old_pages_and_no_other_file(tmp_path):
    runs, folder = [Run(name, "Why?") for name in "abc"], tmp_path / "index-runs"
    write_index(runs, tmp_path / "index.html")
    (folder / "2-b-kept.html").write_bytes((folder / "2-b.html").read_bytes())
    (folder / "3-c.html").write_text("My own page, under a name that the index once used.")
    (folder / "4-d.html").write_bytes(b"\xff")
    (folder / "5-e.html").mkdir()
    write_index(runs[:1], tmp_path / "index.html")
    assert sorted(path.stem for path in folder.iterdir()) == ["1-a", "2-b-kept", "3-c", "4-d", "5-e"]


def test_a_log_gives_one_page(logged, tmp_path):
    packed = tmp_path / "second.jsonl.gz"
    packed.write_bytes(gzip.compress(logged[1].log_path.read_bytes()))
    for out, page in [(tmp_path, tmp_path / "second.html"), (tmp_path / "new/one.html",) * 2]:
        assert command(packed, "--out", out).stdout == f"{page}\n"
        assert "How long is it?" in page.read_text(encoding="utf-8")


def test_a_folder_or_a_file_of_several_runs_gives_an_index(logged, tmp_path):
    (joined := tmp_path / "both.jsonl").write_bytes(b"".join(run.log_path.read_bytes() for run in logged))
    for source in (logged[0].log_path.parent, joined):
        index = Path(command(source, "--out", tmp_path / source.stem).stdout.strip())
        links = re.findall(r'<a href="([^"]+)"', index.read_text(encoding="utf-8"))
        assert len(links) == 2 and all((index.parent / link).is_file() for link in links)


def test_bad_input_gets_one_line_and_no_log_is_written_over(logged, tmp_path):
    log, before = logged[1].log_path, logged[1].log_path.read_bytes()
    cases = {
        "nothing at": [tmp_path / "missing.jsonl"],
        "holds no run": [tmp_path],
        "holds 2 runs": [log.parent, "--compare", log],
        "not a page": [log, "--out", log],
    }
    for cause, arguments in cases.items():
        result = command(*arguments)
        assert result.exit_code == 2 and cause in result.stderr and result.stderr.count("\n") == 1
    assert log.read_bytes() == before
