"""Time loading a folder as a context, then searching it, and reading every file of a large one.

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
from tempfile import TemporaryDirectory

from rlm_lit.helpers.files import extract_file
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


def read_each(count: int) -> None:
    "Time `extract_file` on each of `count` small files, beside reading each from disk."
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"part{number // 100}", f"note{number}.txt") for number in range(count)]
        for path in paths:
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"This is {path.stem}.\n" * 20)
        context = load_material(Path(folder)).value
        assert len(context.files) == count
        start = time.perf_counter()  # once only, so that building the index counts
        extracted = [extract_file(path.name, context=context) for path in paths]
        middle = time.perf_counter()
        assert extracted == [path.read_text() for path in paths]
        print(f"{count:,} files: extract_file {middle - start:.2f} s, read_text {time.perf_counter() - middle:.2f} s")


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
    for count in (2000, 20_000):
        read_each(count)


if __name__ == "__main__":
    main()
