"""How fast logs load, and in how much memory.

python benchmarks/analysis.py many [--runs 10000]   copies of one scripted run, from files to tables
python benchmarks/analysis.py scan [--runs 10000]   the same logs, scanned with a function
python benchmarks/analysis.py large [--mb 900]      one log in the format of rlms
"""

import argparse
import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.scan import ScanResult, scan
from rlm_lit.analysis.tables import tables
from rlm_lit.models import scripted


def nights(count):
    return "".join(f"Night {number}: {number * 7 % 31} stars were seen through the cloud.\n" for number in range(count))


def write_many(folder, count):
    """Five turns, four cells and five sub-calls in each log."""
    cells = [
        "print(len(context))\nprint(context[:800])",
        "search('Night 77:')",
        "notes = llm_query_batched(['Summarize: ' + context[at : at + 2000] for at in range(0, 10_000, 2000)])",
        "print(notes)",
    ]
    model = scripted(*(f"I will look further.\n```repl\n{code}\n```" for code in cells), "FINAL(Mostly cloudy.)")
    rlm = RLM(model, sub_model=lambda messages: "Some stars were seen on most nights.", logger=RLMLogger(folder))
    run = rlm.run("How was the sky?", nights(1000), tags={"task": "sky"})
    text = run.log_path.read_text()
    run.log_path.unlink()
    for number in range(count):
        (folder / f"rlm_{number:08x}.jsonl").write_text(text.replace(run.id, f"{number:08x}"))


def seconds(work):
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    started = time.process_time()
    kept = work()
    spent = time.process_time() - started
    del kept
    return spent


def many(folder, count):
    write_many(folder, count)
    paths = sorted(folder.iterdir())
    lines = [line for path in paths for line in path.read_text().splitlines()]

    def parse_lines():
        for line in lines:
            json.loads(line)

    def parse_files():
        for path in paths:
            with path.open() as file:
                for line in file:
                    json.loads(line)

    def to_tables():
        runs = load_runs(folder)
        return runs, tables(runs)

    tables([])  # importing pandas is not what is measured
    trials = [[seconds(work) for work in (parse_lines, parse_files, to_tables)] for _ in range(3)]
    in_memory, from_files, ours = map(min, zip(*trials, strict=True))
    print(f"{count:,} runs, {len(lines):,} lines, {sum(map(len, lines)) / 1e6:.0f} MB; the best of 3")
    print(f"tables(load_runs(folder))            {ours:.2f} s")
    print(f"json.loads, reading the files        {from_files:.2f} s  (ratio {ours / from_files:.1f})")
    print(f"json.loads, lines already in memory  {in_memory:.2f} s  (ratio {ours / in_memory:.1f})")


def scanned(folder, count):
    def counted_calls(run):
        return sum(len(turn.sub_calls) for turn in run.iterations)

    def quoted_search(run):
        return ScanResult(True, evidence="search('Night 77:')")

    def first_scan(function):
        (folder / "runs.scans").unlink(missing_ok=True)  # so that every result is written
        return seconds(lambda: scan(runs, function, progress=False))

    write_many(folder, count)
    tables([])
    loading = min(seconds(lambda: load_runs(folder, progress=False)) for _ in range(3))
    runs = load_runs(folder, progress=False)
    print(f"{count:,} runs; the best of 3\nload_runs      {loading:.2f} s")
    for function in (counted_calls, quoted_search):
        spent = min(first_scan(function) for _ in range(3))
        print(f"{function.__name__}  {spent:.2f} s  (ratio {spent / loading:.2f})")


def write_large(path, megabytes):
    """rlms logs the whole history and every variable on each line; here a 10 MB context, three times."""
    context, history = nights(200_000), [{"role": "system", "content": "Use the REPL."}]
    history.append({"role": "user", "content": f"Your context is a str of {len(context)} total characters."})
    with path.open("w") as file:
        print(json.dumps({"type": "metadata", "root_model": "scripted"}), file=file)
        while file.tell() < megabytes * 1e6:
            number = len(history) // 2
            code, output = f"print(context[{number}000:][:2000])", context[number * 1000 :][:2000]
            result = {
                "stdout": output,
                "stderr": "",
                "locals": dict.fromkeys(("context", "context_0", "text"), context),
            }
            reply = f"```repl\n{code}\n```"
            line = {"type": "iteration", "iteration": number, "prompt": history, "response": reply}
            print(json.dumps(line | {"code_blocks": [{"code": code, "result": result}]}), file=file)
            history += [{"role": "assistant", "content": reply}, {"role": "user", "content": output}]


def load_large(path):
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    [run] = load_runs(path)
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / 1e6  # Linux counts in KiB
    return f"{len(run.iterations)} iterations in {time.perf_counter() - started:.1f} s; peak memory grew {grown:.0f} MB"


def large(folder, megabytes):
    path = folder / "large.jsonl"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        fresh.submit(write_large, path, megabytes).result()  # each in a process of its own, so that peaks stay apart
        outcome = fresh.submit(load_large, path).result()
    with path.open("rb") as file:
        print(f"{path.stat().st_size / 1e6:.0f} MB, longest line {max(map(len, file)) / 1e6:.0f} MB: {outcome}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("which", choices=["many", "scan", "large"])
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--mb", type=int, default=900)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure = {"many": many, "scan": scanned, "large": large}[given.which]
        measure(Path(folder), given.mb if given.which == "large" else given.runs)
