"""Logs load as the runs that wrote them, and a bad file costs only itself."""

import gzip
import json
import random
import shutil
import tracemalloc
import warnings
from pathlib import Path

import pytest

from rlm_lit import RLM, CodeBlock, REPLResult, RLMIteration, RLMLogger
from rlm_lit.analysis.coverage import coverage
from rlm_lit.analysis.diagnose import diagnose
from rlm_lit.analysis.load import load_runs, walk_runs
from rlm_lit.analysis.tables import tables
from rlm_lit.errors import InputError
from rlm_lit.models import scripted

SAMPLES = Path(__file__).parent / "data" / "trajectories"
FOREIGN = ["rlms.jsonl", "rlms_completion.json", "la3d.jsonl", "fast_rlm.jsonl"]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def cell(code):
    return f"```repl\n{code}\n```"


def records(path):
    text = path.read_text()
    return [json.loads(text)] if path.suffix == ".json" else [json.loads(line) for line in text.splitlines()]


def write(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def facts(runs):
    return [(run.id, run.status, run.answer, run.usage, run.iterations) for run in walk_runs(runs)]


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """A run with a child, and a copy of its folder from the moment when the child had made one turn."""
    folder, killed = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("killed")

    def copy(event):
        if event.kind == "iteration" and event.run.metadata["depth"] and len(event.run.iterations) == 1:
            shutil.copytree(folder, killed, dirs_exist_ok=True)

    def pair():
        return 1, 2

    model = scripted(
        cell("print(pair())"),
        cell("llm_query('Hello')\nFINAL((recursive_llm('How long?', context), 'é'))"),
        cell("print(context)"),
        cell("FINAL(len(context))"),
    )
    rlm = RLM(model, lambda messages: "Hi", logger=RLMLogger(folder), observers=[copy], tools=[pair])
    return rlm.run("How long is it?", "a short text", tags={"sizes": (1, 2)}), killed


def test_a_loaded_run_equals_the_live_one(family):
    live, _ = family
    for path in (live.log_path, live.log_path.parent, live.log_path.parent / "*.jsonl"):
        [run] = load_runs(path)
        assert facts([run]) == facts([live])
        assert (run.value, run.metadata["tags"], run.messages()) == (live.value, {"sizes": (1, 2)}, live.messages())


def test_a_child_without_its_parent_stands_alone(family):
    child = family[0].children[0]
    assert facts(load_runs(child.log_path)) == facts([child])


def test_a_killed_parent_has_its_journal_and_its_child(family):
    live, killed = family
    [run] = load_runs(killed / live.log_path.name)
    assert (run.status, [call.response for call in run.unfinished.calls]) == ("incomplete", ["Hi"])
    assert [len(child.iterations) for child in run.children] == [1]
    assert run.usage.calls == 4  # two replies, a sub-call and the child's reply
    found = tables(run)
    assert found.iterations.unfinished.sum() == 1
    assert found.runs.input_tokens.sum() == found.iterations.input_tokens.sum() + found.calls.input_tokens.sum()


def test_a_log_cut_at_any_byte_keeps_its_whole_lines(family, tmp_path):
    data, path = family[0].log_path.read_bytes(), tmp_path / "cut.jsonl"
    for size in [*random.Random(0).sample(range(data.index(b"\n") + 1, len(data)), 40), data.index("é".encode()) + 1]:
        path.write_bytes(data[:size])
        with warnings.catch_warnings(action="ignore"):
            runs = load_runs(path)
        assert len(runs[0].iterations) == data[: size + 1].count(b"\n") - 1
        assert bool(runs.problems) == (b"\n" not in data[size - 1 : size + 1])


def test_a_resumed_run_is_a_root_and_its_copied_turns_are_free(family, tmp_path):
    metadata, first, _ = records(family[0].log_path)
    write(tmp_path / "a.jsonl", [metadata, first])
    origin = {"kind": "resume", "run_id": metadata["run_id"], "at": 1}
    write(tmp_path / "b.jsonl", [metadata | {"run_id": "b", "origin": origin}, first | {"reused": True}, first])
    runs = load_runs(tmp_path)
    assert [run.usage.calls for run in runs] == [1, 1]
    assert tables(runs).iterations.input_tokens.sum() == sum(run.usage.input_tokens for run in runs)


def test_joined_logs_and_unknown_fields_and_lines(family, tmp_path):
    live, _ = family
    lines = [*records(live.log_path), {"type": "note"}, *records(live.children[0].log_path)]
    with pytest.warns(UserWarning, match=r"line \d+: this line \(of type 'note'\) was not understood"):
        assert facts(load_runs(write(tmp_path / "all.jsonl", [line | {"new": 1} for line in lines]))) == facts([live])


@pytest.mark.parametrize(
    "log", sorted((Path(__file__).parent / "data/trajectories").glob("*.jsonl")), ids=lambda log: log.stem
)
def test_a_line_that_is_not_understood_is_reported_in_any_tool_s_log(log, tmp_path):
    first, *rest = records(log)
    with pytest.warns(UserWarning, match="line 2: .* left out, with 1 more"):
        runs = load_runs(write(tmp_path / "log.jsonl", [first, {"type": "iteraton"}, *rest, {}]))
    assert len(runs.problems) == 1 and not load_runs(log).problems


def test_a_copy_counts_once_and_the_longer_wins(family, tmp_path):
    live, killed = family
    shutil.copytree(killed, tmp_path / "a")
    shutil.copytree(live.log_path.parent, tmp_path / "b")
    with pytest.warns(UserWarning, match="counts once"):
        assert facts(load_runs(tmp_path)) == facts([live])


def test_logs_that_name_each_other_as_parents_still_load(tmp_path):
    for one, other in ("ab", "ba", "cc"):
        line = {"type": "metadata", "format": 1, "run_id": one, "origin": {"kind": "child", "run_id": other}}
        write(tmp_path / f"{one}.jsonl", [line])
    assert sorted(tables(load_runs(tmp_path)).runs.run_id) == ["a", "b", "c"]


def test_a_log_written_by_hand(tmp_path):
    logger = RLMLogger(tmp_path)
    logger.log_metadata({"query": "Sum?", "context": "numbers", "tags": ["x"], "depth": "deep"})
    logger.log(RLMIteration("Add.", "7", [CodeBlock("x = 7", REPLResult("", "", {"x": 7}, 1, [{"prompt": "Hi"}]))], 7))
    [run] = load_runs(tmp_path)
    assert (run.answer, run.status, coverage(run)) == ("7", "answered", None)
    assert list(tables(run).calls.prompt) == ["Hi"]


START = b'{"type": "metadata", "format": 1, "run_id": "a"}\n'
BAD = {
    "empty": (b"", "line 1: the file holds no whole record"),
    "unrelated": (b'{"tea": 3}\n', "line 1: no log of"),
    "numbers": (b"[1, 2]\n", "line 1: no log of"),
    "binary": (bytes(range(128, 256)), "line 1: this is not one JSON"),
    "wide": (START.decode().encode("utf-16"), "UTF-16"),
    "middle": (START + b'{"type": "iter\n' + START, "line 2: this is not one JSON"),
    "field": (START + b'\n{"type": "iteration"}\n' + START, "line 3: the record is damaged"),
    "typed": (START + b'{"type": "iteration", "prompt": [], "response": 5, "code_blocks": []}\n', "line 2.*response"),
    "indented": (b'{\n "a": 1,\n "b": oops\n}', "line 3: this is not valid JSON"),
    "deep": (b"[" * 100_000 + b"\n", "line 1"),
    "packed": (b"\x1f\x8b not really gzip", "Cannot read"),
    "newer": (b'{"type": "metadata", "format": 2}\n', "Upgrade rlm_lit"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_and_the_rest_load(name, tmp_path):
    (data, message), path = BAD[name], tmp_path / f"{name}.jsonl"
    path.write_bytes(data)
    shutil.copy(SAMPLES / "la3d.jsonl", tmp_path)
    with pytest.raises(InputError, match=message) as raised:
        load_runs(path)
    with pytest.warns(UserWarning, match=path.name):
        runs = load_runs(tmp_path)
    assert (len(runs), runs.problems) == (1, [str(raised.value)])


def test_nothing_there(tmp_path):
    assert load_runs(tmp_path) == []
    with pytest.raises(InputError, match="There is nothing at"):
        load_runs(tmp_path / "*.jsonl")


SAVED = {
    "gzip": gzip.compress,
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: data.replace(b"\n", b"\n\n"),
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("way", [*SAVED, "jq"])
def test_files_as_people_save_them(name, way, tmp_path):
    indented = "".join(json.dumps(line, indent=2) + "\n" for line in records(SAMPLES / name)).encode()
    (tmp_path / name).write_bytes(SAVED[way]((SAMPLES / name).read_bytes()) if way in SAVED else indented)
    assert facts(load_runs(tmp_path)) == facts(load_runs(SAMPLES / name))


def test_rlms_gives_each_prompt_as_it_was_sent():
    sent = [run.messages(at + 1) for run in load_runs(SAMPLES / "rlms.jsonl") for at in range(len(run.iterations))]
    assert sent == [line["prompt"] for line in records(SAMPLES / "rlms.jsonl")[1:]]


def test_rlms_metadata_alone_and_python_json(tmp_path):
    metadata, first, *_ = records(SAMPLES / "rlms.jsonl")
    first["code_blocks"][0]["result"]["locals"] |= {"ratio": float("nan"), "half": "\ud83d"}
    alone, run = load_runs(write(tmp_path / "log.jsonl", [metadata, metadata | {"timestamp": "2026-03-03"}, first]))
    assert (alone.status, alone.iterations, alone.metadata["root_model"]) == ("incomplete", [], "demo-model")
    assert run.iterations[0].code_blocks[0].result.locals == {"ratio": "float", "half": "str of 1 characters"}
    assert (run.usage.cost, run.usage.total_tokens, run.iterations[0].usage) == (None, None, None)


@pytest.mark.parametrize(("name", "cost"), [("fast_rlm.jsonl", 0.004), ("rlms_completion.json", 0.0013)])
def test_foreign_children_count_once(name, cost):
    [run] = load_runs(SAMPLES / name)
    assert (len(run.children), run.usage.calls, run.usage.cost) == (1, 3, pytest.approx(cost))


def test_rlms_memory_does_not_grow_with_the_log(tmp_path):
    metadata, line, *_ = records(SAMPLES / "rlms.jsonl")
    line["code_blocks"][0]["result"]["locals"]["text"] = "x" * 200_000
    line["prompt"][0]["content"] = "y" * 200_000
    path = write(tmp_path / "large.jsonl", [metadata, *(line | {"iteration": at} for at in range(1, 61))])
    tracemalloc.start()
    [run] = load_runs(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(run.iterations) == 60
    assert peak < 8 * 400_000


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", [*FOREIGN, "ours"])
def test_any_one_wrong_field_is_refused_or_harmless(name, family, tmp_path):
    source, chance, loaded = family[0].log_path if name == "ours" else SAMPLES / name, random.Random(0), []
    for _ in range(300):
        lines = records(source)
        holder, key = chance.choice([*places(lines)])
        holder[key] = chance.choice([None, "text", -1, 1.5, True, [], [[]], {}, {"a": 1}])
        try:
            with warnings.catch_warnings(action="ignore"):
                loaded += load_runs(write(tmp_path / "changed.jsonl", lines))
        except InputError as error:
            assert "changed.jsonl, line" in str(error)
    for run in walk_runs(loaded):
        diagnose(run), coverage(run), str(run.usage), run.messages()
    assert len(tables(loaded).runs) >= len(loaded) > 50


def test_the_material_of_a_run_is_not_taken_for_a_damaged_log(tmp_path):
    examples = shutil.copytree(Path(__file__).parent.parent / "logs/examples", tmp_path / "examples")
    assert load_runs(examples).problems == []
    shutil.copy(examples / "inputs/nights.jsonl", examples / "other.jsonl")
    with pytest.warns(UserWarning, match="other.jsonl"):
        assert len(load_runs(examples).problems) == 1
