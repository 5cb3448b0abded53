"""Time and peak memory of loading an ontology, without and with inference.

    python benchmarks/inference.py PATH...

Each load runs three times, in a fresh process, and the medians are shown. Times include the imports.
"""

import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path


def measure(path: str, infer: bool) -> list[float]:
    started = time.perf_counter()
    from rlm_lit.helpers.ontology import load_ontology

    ont = load_ontology(path, infer=infer)
    sizes = [len(ont), ont.inferred_triples]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return [*sizes, time.perf_counter() - started, time.process_time(), megabytes]


def compare(paths: list[str]) -> None:
    print("| File | `infer` | Triples | Inferred | Wall | CPU | Peak memory |\n|---|---|---|---|---|---|---|")
    for path in paths:
        for infer in ("False", "True"):
            command = [sys.executable, __file__, "--measure", infer, path]
            runs = [json.loads(subprocess.check_output(command)) for _ in range(3)]
            triples, inferred, wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
            figures = f"{triples:,} | {inferred:,} | {wall:.1f} s | {cpu:.1f} s | {memory:.0f} MB"
            print(f"| {Path(path).name} | `{infer}` | {figures} |")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--measure", infer, path]:
            print(json.dumps(measure(path, infer == "True")))
        case []:
            sys.exit(__doc__)
        case paths:
            compare(paths)
