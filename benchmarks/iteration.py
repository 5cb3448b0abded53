"""The overhead of an iteration, beside that of rlms and of a bare call through the Anthropic SDK.

    uv run --with rlms==0.1.3 python benchmarks/iteration.py

It is the time between two requests to a scripted loopback server, with the logger on. It needs 2 GB of temporary disk.
"""

import statistics
import tempfile
from itertools import pairwise

from anthropic import Anthropic
from peers import ROOT, TimedServer, measure, row, text_file, turns


def bare_gaps(count: int) -> list[float]:
    "The gaps in a streamed conversation that grows by a kilobyte a turn, with no REPL and no log."
    with TimedServer(turns(count)) as server, Anthropic(base_url=server.url, api_key="dummy") as client:
        messages = []
        for _ in range(count):
            messages.append({"role": "user", "content": "the tide. " * 100})
            with client.messages.stream(model=ROOT, max_tokens=1000, messages=messages) as stream:
                messages.append({"role": "assistant", "content": stream.get_final_text()})
        return [later - earlier for earlier, later in pairwise(server.arrivals)]


def main() -> None:
    row("Text", "Turns", "rlms", "rlm_lit", "Ratio", "The SDK alone")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as folder:
        for megabytes, count in [(10, 30), (100, 10)]:
            path = text_file(folder, megabytes)
            gaps = [measure(library, path, turns(count), log=True)["gaps"] for library in ("rlms", "rlm_lit")]
            theirs, ours, bare = (1000 * statistics.median(run) for run in [*gaps, bare_gaps(count)])
            figures = f"{theirs:,.0f} ms", f"{ours:.1f} ms", f"{theirs / ours:.1f}", f"{bare:.1f} ms"
            row(f"{megabytes} MB", str(count), *figures)


if __name__ == "__main__":
    main()
