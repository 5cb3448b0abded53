"""How quick the page of a run with 2,000 sub-calls is to make and to use.

    python benchmarks/report.py

The run is made by the real loop with scripted models, and read back from its log. Each time is the median of three
fresh tabs of headless Chromium, and lasts until the browser has drawn the next frame.
"""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from rlm_lit import RLM, Limits, RLMLogger
from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.report import to_html
from rlm_lit.models import scripted

CALLS, PROMPT_CHARS, REPLY_CHARS = 2000, 2000, 400
BATCH = f"""```repl
pieces = [context[at : at + {PROMPT_CHARS}] for at in range(0, len(context), {PROMPT_CHARS})]
FINAL(len(llm_query_batched([f"Summarise piece {{at}}: {{piece}}" for at, piece in enumerate(pieces)])))
```"""
TIMED = """async action => {
    const start = performance.now();
    await action();
    await new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)));
    return performance.now() - start;
}"""
SEARCH = """const box = document.querySelector("#search");
    box.value = "{}";
    box.dispatchEvent(new Event("input"));
    box.dispatchEvent(new KeyboardEvent("keydown", {{key: "Enter"}}));"""
ACTIONS = {
    "unfold all the calls": 'document.querySelector(".more").open = true',
    "scroll to the middle": "scrollTo(0, document.body.scrollHeight / 2)",
    "first search, one hit": SEARCH.format(f"piece {CALLS - 1}:"),
    "search for one common letter": SEARCH.format("e"),
}


def write_page(folder: Path) -> Path:
    "Make the run and its page."
    context = "".join(random.Random(0).choices("etaoinshrdlu  ", k=CALLS * PROMPT_CHARS))
    limits, logger = Limits(max_calls=CALLS), RLMLogger(folder)
    rlm = RLM(scripted(BATCH), lambda messages: messages[-1]["content"][-REPLY_CHARS:], limits=limits, logger=logger)
    (run,) = load_runs(rlm.run("Summarise each piece.", context).log_path)
    assert len(run.iterations[0].sub_calls) == CALLS
    start = time.perf_counter()
    page = to_html(run).encode()
    print(f"{'to_html':30}{(time.perf_counter() - start) * 1000:6.0f} ms, {len(page) / 1e6:.1f} MB")
    (path := folder / "page.html").write_bytes(page)
    return path


def main() -> None:
    "Print each time."
    with tempfile.TemporaryDirectory() as folder:
        path, times = write_page(Path(folder)), {name: [] for name in ("open", *ACTIONS)}
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for _ in range(3):
                page = browser.new_page(offline=True)
                page.goto(path.as_uri())
                times["open"].append(page.evaluate(f"({TIMED})(() => {{}}).then(() => performance.now())"))
                for name, action in ACTIONS.items():
                    times[name].append(page.evaluate(f"({TIMED})(() => {{ {action} }})"))
                page.close()
    for name, milliseconds in times.items():
        print(f"{name:30}{statistics.median(milliseconds):6.0f} ms")


if __name__ == "__main__":
    main()
