"""Small things that many tests need."""

import json
import time

import psutil

LOOK = "```repl\nprint(len(context))\n```"


def cell(code):
    return f"```repl\n{code}\n```"


def shout(messages):
    return messages[-1]["content"].upper()


def lines_of(path):
    def not_json(constant):
        raise ValueError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=not_json) for line in path.read_text("utf-8").splitlines()]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
