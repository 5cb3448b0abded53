"""Measure rlm_lit beside rlms, the library of the RLM paper.

    uv run --with rlms==0.1.3 python benchmarks/peers.py

Both libraries talk to the same scripted loopback server through the Anthropic SDK, each job in a process of its own.
No real model is involved. It needs Linux, about 4 GB of memory and 3 GB of temporary disk.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from model_server import ModelServer, Reply

ROOT, SUB, QUERY = "claude-sonnet-5-5", "claude-haiku-5-5", "What does the text say?"
FINISH = {"rlm_lit": "FINAL(len(context))", "rlms": "answer['content'] = str(len(context))\nanswer['ready'] = True"}


def child(library: str, path: str, turns: str, logs: str) -> None:
    "One run, in this process."
    if library == "rlm_lit":
        from rlm_lit import RLM, Limits, RLMLogger

        logger = RLMLogger(logs) if logs else None
        rlm = RLM(ROOT, SUB, limits=Limits(max_iters=int(turns), max_calls=2000), logger=logger, sandbox="require")
        print(rlm.run(QUERY, Path(path)).answer)
    else:
        import rlm
        from rlm.logger import RLMLogger

        root, sub = ({"model_name": name, "api_key": "dummy"} for name in (ROOT, SUB))
        peer = rlm.RLM(
            "anthropic",
            root,
            other_backends=["anthropic"],
            other_backend_kwargs=[sub],
            max_iterations=int(turns),
            logger=RLMLogger(logs) if logs else None,
        )
        print(peer.completion(Path(path).read_text(), QUERY).response)


class TimedServer(ModelServer):
    "Notes when each root request arrives."

    def __init__(self, cells: list[str]) -> None:
        super().__init__([f"```repl\n{code}\n```" for code in cells], lambda prompt: Reply(prompt, delay=0.2))
        self.arrivals: list[float] = []

    def answer(self, body: dict) -> tuple:
        if body["model"] == ROOT:
            self.arrivals.append(time.perf_counter())
        return super().answer(body)


def shared_once(process: psutil.Process) -> int:
    "The bytes of a process and its descendants. PSS splits each shared page among those that hold it."
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def measure(library: str, path: Path, cells: list[str], log: bool = False, memory: bool = False) -> dict:
    "Run `cells`, then one that answers. Watching memory takes a core, so it is off where time matters."
    with TimedServer([*cells, FINISH[library]]) as server, tempfile.TemporaryDirectory() as logs:
        command = [sys.executable, __file__, library, str(path), str(len(cells) + 1), logs if log else ""]
        started, peak = time.perf_counter(), 0
        with psutil.Popen(command, env=os.environ | server.env, stdout=subprocess.PIPE, text=True) as process:
            while memory and process.poll() is None:
                peak = max(peak, shared_once(process))
                time.sleep(0.02)
            assert process.communicate()[0].strip() == str(path.stat().st_size), f"{library} gave a wrong answer"
        return {
            "seconds": time.perf_counter() - started,
            "gaps": [later - earlier for earlier, later in pairwise(server.arrivals)],
            "billed": server.billed,
            "sub_calls": len(server.sub_prompts),
            "log": sum(file.stat().st_size for file in Path(logs).iterdir()),
            "peak": peak,
        }


def text_file(folder: str, megabytes: int) -> Path:
    path = Path(folder, f"{megabytes}.txt")
    with path.open("w") as file:
        for block in range(megabytes):
            file.write(
                "".join(f"{block * 20_000 + n:09} the tide came in and the tide went out.\n" for n in range(20_000))
            )
    return path


def turns(count: int) -> list[str]:
    "Cells that each print a different kilobyte of the context."
    return [f"print(context[{turn * 30_000}:{turn * 30_000 + 1000}])" for turn in range(count - 1)]


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, medium, large = (text_file(folder, megabytes) for megabytes in (10, 100, 1000))
        libraries = ("rlms", "rlm_lit")

        def compare(work: str, values: list[float], unit: str, digits: int = 0) -> None:
            row(work, *(f"{value:,.{digits}f} {unit}" for value in values), f"{values[0] / values[1]:,.1f}")

        row("Work", *libraries, "Ratio")
        row(*["---"] * 4)
        long = [measure(library, small, turns(30), log=True) for library in libraries]
        compare("Input billed, 30 turns of 1 kB", [run["billed"] for run in long], "tokens")
        compare("Log of that run, over 10 MB", [run["log"] / 1e3 for run in long], "kB")
        huge = [measure(library, large, turns(3), memory=True) for library in libraries]
        compare("Peak memory, 1 GB of text", [run["peak"] / 1e9 for run in huge], "GB", 2)
        print()
        row("rlm_lit", "Time", "Peak memory", "Log")
        row(*["---"] * 4)
        for path, count in [(medium, 3), (large, 3), (small, 30), (small, 300)]:
            timed, watched = (
                measure("rlm_lit", path, turns(count), log=True, memory=memory) for memory in (False, True)
            )
            figures = f"{timed['seconds']:.1f} s", f"{watched['peak'] / 1e6:,.0f} MB", f"{timed['log'] / 1e3:,.0f} kB"
            row(f"{path.stem} MB, {count} turns", *figures)


if __name__ == "__main__":
    child(*sys.argv[1:]) if sys.argv[1:] else main()
