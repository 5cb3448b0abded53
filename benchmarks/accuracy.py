"""Measure how often the embedded model is right, as an RLM and without one.

    uv run python benchmarks/accuracy.py DATA lookup rlm plain bm25:1000
    uv run python benchmarks/accuracy.py DATA labelling rlm plain bm25:1000 --seed 2
    uv run python benchmarks/accuracy.py DATA ck25 rlm plain bm25:1000
    uv run python benchmarks/accuracy.py DATA wtq rlm
    uv run python benchmarks/accuracy.py DATA graph rlm no-links no-grammar no-examples no-look-ups
    uv run python benchmarks/accuracy.py DATA everyday rlm --seed 22
    uv run --with rlms==0.1.3 python benchmarks/accuracy.py DATA peer rlm rlms

DATA is a folder with the public files that nbs/guides/accuracy.ipynb lists. Even seeds are for reporting;
tune on odd seeds, which share no question with them. A rerun skips what is finished in --out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from rlm_lit import Limits, Model
from rlm_lit.experiments import (
    Sample,
    Sweep,
    Task,
    Trial,
    jsonl_task,
    labelled_task,
    needle_task,
    ontology_task,
    table_task,
)
from rlm_lit.experiments.task import seed_split
from rlm_lit.models.embedded import Server
from rlm_lit.models.weights import gguf_path
from rlm_lit.strategy import small

PEER_SECONDS = 600
QUESTIONS = Path(__file__).parent / "questions"
ABLATIONS = {
    name: replace(small, name=name, **change)
    for name, change in {
        "no-links": {"links": False},
        "no-grammar": {"constrain": False},
        "no-examples": {"examples": ()},
        "no-send-back": {"require_support": False},
        "no-look-ups": {"without": ["look_up", "find_rows"]},
    }.items()
}


def access_log_task(path: Path) -> Task:
    "Counting questions about a web server's log, in Apache's combined format."
    rows = [line.split() for line in path.read_text().splitlines()]

    def questions() -> Iterator[tuple[str, str, int]]:
        for status, count in Counter(row[8] for row in rows).items():
            yield "status", f"How many requests got the status {status}?", count
        for client, count in Counter(row[0] for row in rows).most_common(50):
            yield "client", f"How many requests came from {client}?", count
        for page, count in Counter(row[6] for row in rows).most_common(20):
            yield "page", f"How many times was {page} requested?", count
        for (client, status), count in Counter((row[0], row[8]) for row in rows).most_common(50):
            yield "both", f"How many of the requests from {client} were answered with {status}?", count

    samples = [Sample(query, query, answer, path, kind) for kind, query, answer in questions()]
    return Task("access log", lambda length, seed: seed_split(samples, seed))


def task_from(name: str, rows: list[dict], folder: Path) -> Task:
    "A task from the lines of a task file whose paths start at `folder`."
    with tempfile.TemporaryDirectory() as scratch:
        lines = [json.dumps(row | {"context_path": str((folder / row["context_path"]).resolve())}) for row in rows]
        (questions := Path(scratch, name)).write_text("\n".join(lines))
        return jsonl_task(questions)


def rows_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def ck25_task(folder: Path) -> Task:
    "CK25's questions, scored by the F1 of the values in the gold answer."
    rows = rows_of(folder / "questions.jsonl")
    return task_from(
        "CK25", [row | {"query": row["question"], "context_path": "prod-inst.ttl"} for row in rows], folder
    )


def wtq_task(folder: Path) -> Task:
    "One WikiTableQuestions question a table. Seed 0 takes the first of each, seed 1 the second, and so on."
    by_table: dict[str, list[Sample]] = {}
    for sample in jsonl_task(folder / "questions.jsonl").samples(None, None, 0):
        by_table.setdefault(str(sample.context), []).append(sample)
    return Task("WTQ", lambda length, seed: [own[seed] for own in by_table.values() if seed < len(own)], count=None)


def question_file(suite: str, seed: int) -> Path:
    names = {0: "test", 2: "fresh"} if suite == "graph" else {}
    path = QUESTIONS / f"{suite}_{'tuning' if seed % 2 else names.get(seed, seed)}.jsonl"
    return path if path.exists() else sys.exit(f"There are no {suite} questions for seed {seed}.")


def tasks_of(suite: str, data: Path, seed: int = 0) -> list[Task]:
    if suite in ("graph", "everyday"):
        return [task_from(suite, rows_of(question_file(suite, seed)), QUESTIONS if suite == "graph" else data)]
    if suite == "wtq":
        return [wtq_task(data / "wtq")]
    if suite == "ck25":
        return [ck25_task(data / "ck25")]
    if suite == "labelling":
        return [replace(labelled_task(data / "labelled/banking77_train.tsv", labels=3), length=120, count=15)]
    counts = [
        (replace(needle_task(), length=100_000), 8),
        (access_log_task(data / "text/apache_access.log"), 8),
        (table_task(data / "text/penguins_raw.csv"), 14),
        (ontology_task(data / "ontologies/pato-base.obo"), 8),
        (ontology_task(data / "ontologies/prov-o.ttl"), 7),
    ]
    return [replace(task, count=1 if suite == "peer" else count) for task, count in counts]


_PEER = """import json, sys, rlm
settings, turns, logs, text, query = json.load(sys.stdin)
peer = rlm.RLM("openai", settings, max_iterations=turns, logger=rlm.logger.RLMLogger(logs))
print(peer.completion(text, query).response)"""


@cache
def peer_server(model: str) -> Server:
    "One for all questions, so that the prompt of rlms stays cached. That prompt needs a larger window than ours."
    return Server(gguf_path(model), 16_384)


def rlms(trial: Trial, logs: str) -> str:
    "The rlms package, with its own prompts, on the same weights and sampling. It runs model code unconfined."
    server, no_thinking = peer_server(trial.model.name), {"chat_template_kwargs": {"enable_thinking": False}}
    sampling = {"temperature": 0, "max_tokens": trial.model.max_output_tokens, "extra_body": no_thinking}
    settings = {"model_name": "local", "base_url": f"{server.url}/v1", "api_key": server.key, "sampling_args": sampling}
    job = json.dumps([settings, trial.limits.max_iters, logs, trial.text, trial.query])
    with tempfile.TemporaryDirectory() as scratch:
        options = {"cwd": scratch, "env": {"HOME": scratch}, "timeout": PEER_SECONDS, "text": True}
        try:
            return subprocess.check_output([sys.executable, "-c", _PEER], input=job, **options).strip()
        except subprocess.TimeoutExpired:
            server.stop()  # or it would go on reading, at the cost of the next question
            peer_server.cache_clear()
            raise TimeoutError(f"No answer in {PEER_SECONDS} s.") from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("suite", choices=["lookup", "labelling", "ck25", "wtq", "graph", "everyday", "peer"])
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--model", default="local", help="another local:NAME")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="logs/accuracy")
    given = parser.parse_args()
    peer = partial(rlms, logs=f"{Path(given.out).resolve()}_rlms")  # its own logs show where a time-out stopped it
    methods = [{"rlms": peer, **ABLATIONS}.get(method, method) for method in given.methods]
    tasks, model = tasks_of(given.suite, given.data, given.seed), Model(given.model, window=4096)
    results = Sweep(tasks, methods, model, out=given.out, seed=given.seed, limits=Limits(max_iters=4)).run()
    trials = results.trials
    marks = trials.groupby([trials.method, trials.score.eq(1).rename("right"), "supported"], dropna=False).size()
    print(results, results.by().round(2).to_string(index=False), marks.to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
