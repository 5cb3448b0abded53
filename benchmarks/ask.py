"""Time the README's `rlm-lit ask` with the embedded model: from an empty cache, again, and with another question.

uv run python benchmarks/ask.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rlm_lit import Model
from rlm_lit.models.weights import gguf_path

ONTOLOGY = Path(__file__).parent.parent.resolve() / "logs/examples/inputs/observatory.ttl"
QUESTIONS = ["What parts does a reflector have?"] * 2 + ["What kinds of telescope are there?"]


def main() -> None:
    weights, command = gguf_path(Model("local").name), Path(sys.executable).with_name("rlm-lit")
    with TemporaryDirectory() as cache:
        Path(cache, weights.name).symlink_to(weights)
        options = {"cwd": cache, "env": os.environ | {"RLM_LIT_CACHE": cache}, "stderr": subprocess.DEVNULL}
        for question in QUESTIONS:
            start = time.perf_counter()
            answer = subprocess.check_output([command, "ask", question, ONTOLOGY, "--model", "local"], **options)
            print(f"{time.perf_counter() - start:5.1f} s  {question} {answer.decode().strip()}")


if __name__ == "__main__":
    main()
