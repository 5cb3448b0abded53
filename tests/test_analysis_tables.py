"""The tables join, add up, and stay text in a spreadsheet; the plots draw what the tables hold."""

import csv
import io
from pathlib import Path

import pytest

from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.plots import plot_run, plot_runs
from rlm_lit.analysis.tables import tables
from rlm_lit.errors import InputError
from rlm_lit.records import CodeBlock, REPLResult, RLMIteration, Run, SubCall, Usage

SAMPLES = Path(__file__).parent / "data" / "trajectories"


def test_the_tables_join_on_their_keys():
    found = tables(load_runs(SAMPLES))
    joined = found.calls.merge(found.cells, on=["run_id", "iteration", "cell"], validate="m:1")
    assert len(joined) == found.cells.sub_calls.sum() == found.runs.sub_calls.sum() == 5
    assert len(found.cells.merge(found.iterations, on=["run_id", "iteration"], validate="m:1")) == len(found.cells)
    assert set(found.calls.child_id.dropna()) == set(found.runs.dropna(subset="parent_id").run_id)


def test_each_dollar_is_in_one_row():
    found = tables(load_runs(SAMPLES / "fast_rlm.jsonl"))
    assert found.runs.cost.sum() == pytest.approx(0.004)
    assert found.iterations.cost.sum() + found.calls.cost.sum() == pytest.approx(0.004)


def test_a_reused_call_is_free_and_an_unknown_price_is_missing():
    calls = [SubCall(at, "m", "Hi", usage=Usage(1, 10, 1), reused=bool(at)) for at in range(2)]
    turn = RLMIteration("Go.", "", [CodeBlock("", REPLResult("", "", {}, 0.1, calls))])
    found = tables(Run("a", "Why?", iterations=[turn]))
    assert list(found.calls.input_tokens) == [10, 0]
    assert list(found.calls.cost.isna()) == [True, False]
    assert found.iterations.input_tokens.isna().all()


def test_no_runs_give_the_same_columns():
    empty, full = tables([]), tables(load_runs(SAMPLES))
    for name in ("runs", "iterations", "cells", "calls"):
        assert [kind.kind for kind in getattr(empty, name).dtypes] == [kind.kind for kind in getattr(full, name).dtypes]


def test_tags_are_columns_and_replace_none():
    found = tables([Run("a", "?", metadata={"tags": {"size": 3, "status": "mine"}}), Run("b", "?")]).runs
    assert (found["size"][0], found.tag_status[0], found.status[0]) == (3, "mine", "incomplete")
    assert found["size"].isna()[1]


def test_a_path_is_not_runs():
    with pytest.raises(InputError, match="load_runs"):
        tables("logs")


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1"])
def test_no_formula_reaches_a_csv_file(text, tmp_path):
    turn = RLMIteration(
        "", text, [CodeBlock(text, REPLResult(text, "é\ud83d", {}, 0.1, [SubCall(0, text, text, text)]))]
    )
    found = tables(Run(text, text, text, iterations=[turn], metadata={"tags": {text: text}}))
    for path in found.to_csv(tmp_path / "new"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            fields = [field for row in csv.reader(file) for field in row]
        assert text not in fields
        assert f"'{text}" in fields
    assert found.runs.answer[0] == text


def test_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose another folder"):
        tables([]).to_csv(tmp_path / "file")


def test_plots_say_what_is_unknown_and_take_labels_as_text():
    figure = plot_run(load_runs(SAMPLES / "la3d.jsonl")[0])
    assert [text.get_text() for panel in figure.axes for text in panel.texts] == ["not in the log"] * 3
    figure = plot_runs([Run("a", "?", usage=Usage(1, 5, 5), metadata={"root_model": r"$\nosuch{$"})])
    figure.savefig(io.BytesIO())
    assert figure.axes[0].collections[0].get_offsets().tolist() == [[10, 0]]
