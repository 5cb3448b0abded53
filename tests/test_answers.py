"""An answer is whole, or says that it is not."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from support import cell

from rlm_lit import RLM
from rlm_lit.models import scripted
from rlm_lit.repl.values import as_answer, decode, is_cut_printout

NAMES = pd.Series([f"item{number}" for number in range(1500)], name="name")


@dataclass
class Found:
    names: object


@pytest.mark.parametrize(
    "value",
    [
        NAMES.unique(),
        NAMES.astype("category").unique(),
        pd.Index(NAMES),
        deque(NAMES),
        {"names": NAMES, "period": pd.Period("2026-03")},
        [NAMES.to_frame()],
        Found(NAMES.to_numpy()),
        pd.Series([NAMES.tolist()]),
        pd.DataFrame({"names": [NAMES.tolist()]}),
        pd.Series([" ".join(NAMES)]),
        NAMES.to_frame().assign(size=pd.interval_range(0, 1500)),
        NAMES.set_axis(pd.period_range("1900-01", periods=1500, freq="M")),
        NAMES.groupby(NAMES.str.len()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_item_is_in_the_text_and_in_the_value(value):
    text, data = as_answer(value)
    assert text.count("item") == str(data).count("item") == 1500
    assert decode(data) is not None and not is_cut_printout(text)


def test_times_do_not_become_numbers():
    assert decode(as_answer(np.array(["2026-03-12"], "datetime64[ns]"))[1]) == [datetime(2026, 3, 12)]


@pytest.mark.parametrize(
    "value",
    [NAMES, NAMES.to_frame(), NAMES.unique(), pd.Index(NAMES), pd.Categorical(NAMES), np.arange(5000)],
    ids=lambda value: type(value).__name__,
)
def test_a_cut_printout_is_known(value):
    assert is_cut_printout(f"They are {value}.") and is_cut_printout(repr(value))
    assert not is_cut_printout(f"Well... they are {value[:5]}.")


def test_an_answer_that_is_not_whole_is_sent_back():
    cells = "FINAL(f'{context}')", "FINAL(name for name in context.name)", "FINAL(context.name.unique())"
    run = RLM(scripted(*map(cell, cells))).run("Which?", NAMES.to_frame())
    assert "printout" in run.iterations[0].rejection
    assert "list(...)" in run.iterations[1].code_blocks[0].result.stderr
    assert run.value == NAMES.tolist()
