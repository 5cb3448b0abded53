"""Time a batch of sub-calls that take 200 ms each, beside rlms.

    uv run --with rlms==0.1.3 python benchmarks/batch.py

The server and the method are those of peers.py. No real model is involved.
"""

import statistics
import tempfile

from peers import measure, row, text_file


def main() -> None:
    row("Sub-calls", "rlms", "rlm_lit", "Ratio")
    row(*["---"] * 4)
    with tempfile.TemporaryDirectory() as folder:
        path = text_file(folder, 1)
        for calls, trials in [(200, 3), (2000, 1)]:
            cell = f"replies = llm_query_batched([f'prompt {{n}}' for n in range({calls})])"
            runs = [[measure(library, path, [cell]) for library in ("rlms", "rlm_lit")] for _ in range(trials)]
            assert all(run["sub_calls"] >= calls for pair in runs for run in pair)
            theirs, ours = (statistics.median(run["gaps"][0] for run in same) for same in zip(*runs, strict=True))
            row(f"{calls:,}", f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
