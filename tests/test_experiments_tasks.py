"""Generated questions have the right answers, and scorers are fair but not gullible."""

import json
import random
import re
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import pandas as pd
import pytest
import rdflib
from scipy.stats import binom, multinomial

from rlm_lit import InputError
from rlm_lit.experiments import Sample, code_task, jsonl_task, labelled_task, needle_task, ontology_task, table_task
from rlm_lit.experiments.intervals import difference_interval, mean_interval
from rlm_lit.experiments.scorers import by_type

ROOT = Path(__file__).parent.parent
OBSERVATORY = ROOT / "logs/examples/inputs/observatory.ttl"
_chance = random.Random(0)
SHIPS = pd.DataFrame(
    {
        "ship": [f"S{number}" for number in range(80)],
        "port": _chance.choices(["Bergen", "Cork", "Vigo", None], k=80),
        "cargo": _chance.choices(["salt", "timber", "wool"], k=80),
        "tonnes": _chance.choices([*range(100, 900), None], [1] * 800 + [80], k=80),
    }
)
NOTES = pd.DataFrame([(f"kind_{k}", f"note {k}.{n}") for k in "abcdef" for n in range(30)], columns=["label", "text"])
TASKS = {
    "needle": (needle_task, 200),
    "table": (lambda: table_task(SHIPS), 50),
    "labelled": (lambda: labelled_task(NOTES), 30),
    "pairs": (lambda: labelled_task(NOTES, pairs=True), 300),
    "ontology": (lambda: ontology_task(OBSERVATORY), None),
    "code": (lambda: code_task(ROOT / "rlm_lit/models"), 8),
}


def score(answer, sample):
    return (sample.scorer or by_type)(answer, sample)


def all_of(task):
    return [sample for seed in (0, 1) for sample in task.samples(count=10_000, seed=seed)]


@pytest.mark.parametrize("name", TASKS)
def test_seeds_repeat_and_split_and_only_the_answer_scores(name):
    make, length = TASKS[name]
    tuning, again, test = (make().samples(length, 12, seed) for seed in (0, 0, 1))
    assert [(s.id, s.query, s.answer) for s in tuning] == [(s.id, s.query, s.answer) for s in again]
    assert not {sample.id for sample in tuning} & {sample.id for sample in test}
    for sample in tuning + test:
        assert (score(str(sample.answer), sample), score("", sample)) == (1, 0), sample
        assert score(", ".join([*sample.choices, *map(str, range(999))]), sample) < 0.5, sample


def test_a_needle_is_in_its_haystack_once_beside_its_subject():
    samples = needle_task().samples(300, 24)
    for sample in samples:
        [line] = [line for line in sample.context.splitlines() if sample.answer in line]
        assert re.findall(r"the ([A-Z]\w+)", sample.query)[0] in line and sample.context.count("\n") == 299
    assert len({re.sub(r"the [A-Z]\w+", "", sample.query) for sample in samples}) > 8


def test_table_answers_agree_with_plain_python():
    rows = [{name: value for name, value in row.items() if pd.notna(value)} for row in SHIPS.to_dict("records")]

    def values(column, *conditions):
        wanted = {name: value.strip('"') for name, value in zip(conditions[::2], conditions[1::2], strict=True)}
        return [row[column] for row in rows if column in row and wanted.items() <= row.items()]

    answers = {
        "look-up": lambda key, value, column: values(column, key, value)[0],
        "count": lambda *conditions: len(values("ship", *conditions)),
        "count both": lambda *conditions: len(values("ship", *conditions)),
        "count above": lambda column, bound: sum(value > float(bound) for value in values(column)),
        "distinct": lambda column: len(set(values(column))),
        "commonest": lambda column: Counter(values(column)).most_common(1)[0][0],
        "largest": lambda *gaps: max(values(*gaps)),
    }
    samples = all_of(table_task(SHIPS))
    assert {sample.kind for sample in samples} == set(answers)
    for sample in samples:
        assert sample.answer == answers[sample.kind](*sample.id.removeprefix(sample.kind).split()), sample


def test_labels_are_hidden_and_counted_rightly():
    for sample in labelled_task(NOTES, labels=3).samples(200) + labelled_task(NOTES, pairs=True).samples(60):
        lines = re.findall(r"Date: (\S+)-\d\d \| User: (\S+) \| Text: note (.)", sample.context)
        question = sample.query.split(". ", 2)[2]
        assert "kind_" not in sample.context and len(lines) in (60, 200)
        if sample.kind == "commonest":
            assert sample.answer == "kind_" + Counter(label for _, _, label in lines).most_common(1)[0][0]
            continue
        lines = [line for line in lines if f"kind_{line[2]}" in question]
        if sample.kind == "pairs":
            least, written = int(re.findall(r"\d+", question)[0]), Counter(user for _, user, _ in lines)
            assert sample.answer == [*combinations(sorted(user for user in written if written[user] >= least), 2)]
            assert score("\n".join(f"{b} and {a}" for a, b in sample.answer), sample) == 1
        else:
            named = [sample.kind == "count" or month in question or user in question for month, user, _ in lines]
            assert sample.answer == sum(named)


def test_ontology_answers_agree_with_rdflib():
    graph, checked = rdflib.Graph().parse(OBSERVATORY), set()
    ends = {"parent": rdflib.RDFS.subClassOf, "domain": rdflib.RDFS.domain, "range": rdflib.RDFS.range}
    for sample in all_of(ontology_task(OBSERVATORY)):
        term = rdflib.URIRef(sample.id.split()[-1].replace("obs:", "https://example.org/observatory#"))
        children = sorted(map(str, graph.subjects(rdflib.RDFS.subClassOf, term)))
        if sample.kind in ends:
            named = [str(node) for node in graph.objects(term, ends[sample.kind]) if isinstance(node, rdflib.URIRef)]
            assert named == [sample.answer]
            assert score(f"{sample.query} It is x:{re.split('[#/]', sample.answer)[-1]}.", sample) == 1
        elif "subclasses" in sample.kind:
            assert sample.answer == (children if sample.kind == "subclasses" else len(children))
        checked.add(sample.kind)
    assert checked >= {*ends, "subclasses", "count subclasses"}


def test_code_answers(tmp_path):
    (tmp_path / "a.py").write_text("def sail(port, *, knots): ...\ndef twice(): ...\nsail(1, knots=2)")
    (tmp_path / "b.py").write_text("class Tug(x.Boat):\n def go(s): sail()\n async def twice(s): ...")
    (tmp_path / "broken.py").write_text("def (")
    assert {sample.id: sample.answer for sample in all_of(code_task(tmp_path))} == {
        "count functions a.py": 2,
        "file sail": "a.py",
        "file Tug": "b.py",
        "parameters sail": ["port", "knots"],
        "callers sail": ["a.py", "b.py"],
        "base Tug": "Boat",
        "count methods Tug": 2,
    }


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            1253,
            ["There are 1,253 requests.", "np.int64(1253)", "1253.0", "12 + 1241\nAnswer: 1253"],
            ["1253, 7", "-1253"],
        ),
        (3, ["Three.", "3 rows are above 23", "1. 3"], ["13", "3.5", "2 or 3", "U3", "twenty-three"]),
        (23, ["23", "There are 23 rows.", "23 rows are above 23"], ["5 rows are above 23", "five are above 23"]),
        (39.1, ["39.10 mm", "39.1mm", "39.14"], ["39", "391", "39.2"]),
        (0, ["0", "None."], ["", "I do not know."]),
        (
            "New York",
            ["new york.", "According to the text, it is New York.", "ex:NewYork"],
            ["York", "New York or Oslo"],
        ),
        ("Page, Ayala and Co", ['"Page, Ayala and Co"', "Page Ayala and Co"], ["Page", "Page, Ayala and Co, Fox"]),
        ("PATO:0000014", ["obo:PATO_0000014", "http://purl.obolibrary.org/obo/PATO_0000014"], ["PATO:0000015"]),
        ("C++", ["It is C++."], ["C", "C#"]),
        ("Zürich", ["Zurich", "ZÜRICH"], ["Zurich\nBern\nBasel", "Zurich is " + " ".join(f"w{n}" for n in range(50))]),
        ("東京", ["東京"], ["京都"]),
        (False, ["No.", "false"], ["Yes", "yes or no"]),
        ([7, 12], ["12 and 7", "[7.0, 12]", "2 subclasses:\n7\n12"], ["712", "7, 1, 2", "7, 12, 15"]),
        ([["Tern", None], ["Alk", ""]], ["Tern, Alk"], ["Tern"]),
        ([], ["[]", "There are none."], ["", "Vega"]),
    ],
)
def test_scores(expected, right, wrong):
    sample = Sample("one", "How many rows are above 23?", expected)
    assert [answer for answer in right + wrong if by_type(answer, sample) == 1] == right


def test_own_questions_may_answer_an_iri_by_its_label(tmp_path):
    (tmp_path / "firm.ttl").write_text('<http://x.test/d-7> <http://www.w3.org/2000/01/rdf-schema#label> "Sales" .')
    row = {"id": 1, "query": "Where?", "answer": ["http://x.test/d-7"], "context_path": "firm.ttl"}
    (tmp_path / "q.jsonl").write_text(json.dumps(row) + "\r\n", encoding="utf-8-sig")
    [sample] = jsonl_task(tmp_path / "q.jsonl").samples()
    assert [score(answer, sample) for answer in ("Sales", "x:d-7", "Legal")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("{oops", "not valid JSON"),
        ("[1]", "not a JSON object"),
        ({"id": "a"}, "used twice"),
        ({"query": " "}, "query is empty"),
        ({"answer": {"a": 1}}, "Give a number"),
        ({"context": None}, "either context or context_path"),
        ({"context": None, "context_path": "gone.txt"}, "gone.txt"),
        ({"scorer": "judge"}, "no scorer 'judge'"),
        ({"scorer": "numeric"}, "not a number"),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, message):
    good = {"id": "a", "query": "Why?", "answer": "Fog", "context": "Fog."}
    bad = change if isinstance(change, str) else json.dumps(good | {"id": "b"} | change)
    (tmp_path / "q.jsonl").write_text(f"{json.dumps(good)}\n\n{bad}\n")
    with pytest.raises(InputError, match=f"q.jsonl, line 3: .*{message}"):
        jsonl_task(tmp_path / "q.jsonl")


@pytest.mark.parametrize("n", [1, 5, 20])
def test_intervals_cover_the_truth(n):
    "Exactly, by summing over every possible result."
    means = {right: mean_interval([1] * right + [0] * (n - right)) for right in range(n + 1)}
    for truth in (0.01, 0.2, 0.5, 0.9, 0.999):
        assert sum(binom.pmf(k, n, truth) for k, (_, low, high) in means.items() if low <= truth <= high) >= 0.95
    splits = [(won, lost, n - won - lost) for won in range(n + 1) for lost in range(n + 1 - won)]
    intervals = [difference_interval([1] * won + [-1] * lost + [0] * tied) for won, lost, tied in splits]
    for win, loss in product((0.02, 0.2, 0.5, 0.75), (0.01, 0.2)):
        chances = multinomial.pmf(splits, n, [win, loss, 1 - win - loss])
        assert chances[[low <= win - loss <= high for _, low, high in intervals]].sum() >= 0.93
