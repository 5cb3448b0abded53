"""Seeded properties of the reply parser, the data codec and the log."""

import json
import tempfile

from hypothesis import given
from hypothesis import strategies as st

from rlm_lit import CodeBlock, REPLResult, RLMIteration, RLMLogger, SubCall, ToolCall, Usage
from rlm_lit.analysis import load_runs
from rlm_lit.protocol import fenced, parse_reply
from rlm_lit.repl.values import decode, encode
from rlm_lit.utils.strings import Clipped, clip

PIECES = [
    "```",
    "repl",
    "~~~",
    "FINAL(",
    "FINAL_VAR(",
    ")",
    "(",
    '"',
    "'",
    "\n",
    "\r\n",
    "   ",
    "x",
    "*",
    "\\",
    "quotes=[",
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)
prose = st.text("abc ,.\n", max_size=30).map(lambda text: "\n".join(map(str.strip, text.split("\n"))))
code = st.lists(st.sampled_from(["x = 1", "```", "FINAL(x)", "  y", "s = '''", "# é"]), min_size=1).map("\n".join)
balanced = st.recursive(st.text("ab =,.", min_size=1), lambda inner: st.builds("{}({}){}".format, inner, inner, inner))


@given(noise, st.booleans())
def test_any_text_parses(text, cut):
    reply = parse_reply(text, cut)
    assert all(cell.strip() for cell in reply.cells)
    assert reply.final is None or "FINAL" in text


@given(st.lists(st.tuples(prose, code), min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_cells_come_back_in_order_and_hide_their_finals(parts, newline):
    text = "\n".join(f"{words}\n{fenced(source)}" for words, source in parts).replace("\n", newline)
    reply = parse_reply(text)
    assert (reply.cells, reply.final) == ([source for _, source in parts], None)


@given(st.lists(code, min_size=1, max_size=3), st.data())
def test_a_cut_reply_runs_only_whole_cells(sources, data):
    text = "\n".join(map(fenced, sources))
    cells = parse_reply(text[: data.draw(st.integers(0, len(text)))], cut=True).cells
    assert cells == sources[: len(cells)]


@given(prose, balanced, st.sampled_from(["{}", "**{}**", "## {}", "`{}`", "```\n{}\n```"]))
def test_a_balanced_answer_comes_back_whole(before, answer, dress):
    assert parse_reply(f"{before}\n" + dress.format(f"FINAL({answer})")).final.text == answer.strip()


@given(st.lists(st.text(max_size=40)), st.integers(1, 60))
def test_clipping_does_not_depend_on_how_output_arrives(pieces, limit):
    clipped = Clipped(limit)
    for piece in pieces:
        clipped.add(piece)
    assert clipped.within(limit) == clip("".join(pieces), limit)


scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.dates() | st.datetimes()
)
keys = st.sampled_from(["$type", "value"]) | scalars
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.sets(scalars) | st.dictionaries(keys, inner),
    max_leaves=8,
)


@given(values)
def test_data_survives_strict_json(value):
    assert decode(json.loads(json.dumps(encode(value), allow_nan=False))) == value


text, seconds, count = st.text(max_size=20), st.floats(0, 1e4), st.integers(0, 10**6)
usages = st.builds(Usage, st.just(1), count, count, count, count, st.none() | seconds)
sub_calls = st.builds(SubCall, count, text, text, st.none() | text, usage=usages, reused=st.booleans())
tool_calls = st.builds(ToolCall, count, text, st.lists(values, max_size=2), result=values)
results = st.builds(
    REPLResult,
    text,
    text,
    st.dictionaries(st.text("xy"), text),
    seconds,
    st.lists(sub_calls, max_size=2),
    tool_calls=st.lists(tool_calls, max_size=1),
)
prompts = st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": text}), min_size=1, max_size=2)
blocks = st.lists(st.builds(CodeBlock, text, results), max_size=2)
iterations = st.builds(RLMIteration, prompts, text, blocks, st.none(), seconds, usages, prompt_reset=st.booleans())


@given(text, st.lists(iterations, max_size=2))
def test_a_log_gives_back_what_was_written(query, written):
    with tempfile.TemporaryDirectory() as folder:
        logger = RLMLogger(folder)
        logger.log_metadata({"query": query})
        for iteration in written:
            logger.log(iteration)
        assert len(logger.log_file_path.read_text("utf-8").splitlines()) == 1 + len(written)
        (run,) = load_runs(logger.log_file_path)
    assert (run.query, run.iterations) == (query, written)
