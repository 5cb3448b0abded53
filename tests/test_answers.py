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
from rlm_lit.protocol import parse_reply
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


@pytest.mark.parametrize(
    "after", ["", "\n\nAsk if you want more :)", "\nBecause:\n1) one\n2) two", "\n(checked twice)"]
)
@pytest.mark.parametrize(
    "answer",
    [
        "Three kinds:\n1) area\n2) length\n3) volume",
        "Three kinds: 1) area, 2) length (in m) and 3) volume",
        "a) area\nb) length",
        "i) area; ii) length; iii) volume",
        "**1)** area\n**2)** length",
        "Steps:\n1)\nstop\n2)\nlook",
        "1) 5\n2) 7",
        "Option b) is right",
        "Clear :)\nand cold",
        "It lies in [0, 1)\nand is small",
        "He wrote yes) and\nleft",
        "42",
        "A",
        "1",
    ],
)
def test_a_parenthesis_in_prose_does_not_close_final(answer, after):
    assert parse_reply(f"FINAL({answer}){after}").final.text == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("FINAL(3) is my answer :)", "3"),
        ("FINAL(B) because 1) it is near and 2) bright", "B"),
        ("FINAL(1) is right.", "1"),
        ("FINAL(1) area 2) length) Hope that helps.", "1) area 2) length"),
        ("FINAL(Kinds:\n1) area\n2) len", None),
    ],
)
def test_text_after_final_and_a_list_that_never_closes(reply, answer):
    final = parse_reply(reply).final
    assert (final and final.text) == answer


def test_a_list_that_the_token_limit_cut_is_no_answer():
    assert parse_reply("FINAL(Kinds:\n1) are", cut=True).final is None
