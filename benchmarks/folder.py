"""Time loading a folder as a context, then searching it.

    uv run python benchmarks/folder.py [FOLDER]

The default folder is Python's standard library.
"""

import argparse
import resource
import statistics
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from rlm_lit.helpers.text import search
from rlm_lit.material.load import load_material

PATTERNS = ["ThreadPoolExecutor", r"def \w+_cache\(", "how are temporary files removed"]


def seconds(action: Callable[[], object]) -> float:
    "The median time of three runs."
    times = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time loading a folder as a context, then searching it.")
    parser.add_argument("folder", nargs="?", type=Path, default=sysconfig.get_path("stdlib"))
    folder = parser.parse_args().folder

    print(f"load: {seconds(lambda: load_material(folder)):.1f} s")
    context = load_material(folder).value
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(context.files):,} files, {len(context):,} characters, peak memory {peak / 1e6:,.0f} MB")
    print("skipped:", dict(Counter(context.skipped.values())))
    for pattern in PATTERNS:
        taken = seconds(lambda pattern=pattern: search(pattern, context=context))
        print(f"search {pattern!r}: {len(search(pattern, context=context))} matches, {taken:.2f} s")


if __name__ == "__main__":
    main()
