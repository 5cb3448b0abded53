"""Time `classify` with the embedded model, and check its labels.

    uv run python benchmarks/classify.py FILE.tsv
    uv run python benchmarks/classify.py FILE.tsv --every-line

The file has the columns `label` and `text`. The sets of lines are those of `accuracy.py DATA labelling --seed 2`.
Even seeds are for reporting; tune on odd ones.
"""

import argparse
import time

import pandas as pd

from rlm_lit import REPL, Model
from rlm_lit.experiments import labelled_task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--sets", type=int, nargs="+", default=[0, 1, 2, 3])
    parser.add_argument("--lines", type=int, default=120, help="take only the first of each set")
    parser.add_argument("--every-line", action="store_true", help="as with a sub-model that is not local")
    given = parser.parse_args()
    table = pd.read_csv(given.path, sep="\t", dtype=str)
    truth = {" ".join(text.split()): label for text, label in zip(table.text, table.label, strict=True)}
    samples = labelled_task(given.path, labels=3).samples(120, 15, given.seed)
    sets = [*{sample.context: [*sample.choices] for sample in samples}.items()]
    print("| Set | Time | Sub-calls | Right | By meaning alone |\n" + "|---" * 5 + "|")
    for number in given.sets:
        context, choices = sets[number]
        with REPL(context.split("\n")[: given.lines], sub_model=Model("local", window=4096)) as repl:
            repl.execute("llm_query('Reply OK.')")  # load the weights
            started = time.perf_counter()
            result = repl.execute(f"found = classify({choices}, local_sub_model={not given.every_line})")
            seconds = time.perf_counter() - started
            lines, unread = repl.get("found.lines"), repl.get("found.by_meaning")
        right = sum(truth[line.partition("Text: ")[2]] == label for line, label in lines)
        cells = number, f"{seconds:.0f} s", len(result.rlm_calls), f"{right} of {len(lines)}", unread
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
