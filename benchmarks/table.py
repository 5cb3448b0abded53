"""Compare the time and memory of loading a CSV file with those of `pandas.read_csv`.

    uv run python benchmarks/table.py [FILE | --rows N]

The default file is generated: a million rows of an id, a date, two categories, a count and a price.
Each figure is the median of three fresh processes.
"""

import argparse
import random
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from rlm_lit.material.load import load_material
from rlm_lit.readers.table import read_csv

READERS = {"pandas.read_csv": pd.read_csv, "the reader": read_csv, "load_material": load_material}


def write_sales(path: Path, rows: int) -> Path:
    pick = random.Random(0).randrange
    with path.open("w") as file:
        file.write("id,day,port,cargo,crates,price\n")
        for number in range(rows):
            day = f"2024-{pick(1, 13):02}-{pick(1, 29):02}"
            file.write(f"{number},{day},port {pick(200)},cargo {pick(8)},{pick(500)},{pick(100_000) / 100}\n")
    return path


def measure(name: str, path: Path) -> tuple[float, float]:
    "The processor seconds of one load, and the peak megabytes of the process."
    start = time.process_time()
    READERS[name](path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.process_time() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare loading a CSV file with pandas.read_csv.")
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        path = options.file or write_sales(Path(folder) / "sales.csv", options.rows)
        rounds = [{name: fresh.submit(measure, name, path).result() for name in READERS} for _ in range(3)]
    for name in READERS:
        seconds, megabytes = map(statistics.median, zip(*(figures[name] for figures in rounds), strict=True))
        print(f"{name}: {seconds:.2f} s, {megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
