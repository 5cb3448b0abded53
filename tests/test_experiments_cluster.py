"""A sweep on a real Dask scheduler and two worker processes, all on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster
from model_server import Reply
from support import cell, wait_for

from rlm_lit import InputError, Strategy
from rlm_lit.analysis import load_runs
from rlm_lit.experiments import Sweep, jsonl_task
from rlm_lit.utils.threads import in_thread

WORKER = """
import asyncio, sys
from distributed import Worker

async def work():
    async with Worker(sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0") as w:
        await w.finished()

asyncio.run(work())
"""


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "stars.txt").write_text("The star is Vega")
    rows = [{"id": n, "query": f"Star {n}?", "answer": "VEGA", "context_path": "stars.txt"} for n in range(4)]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))

    class Checked(Strategy):  # the workers cannot import it, as with one from a notebook
        def accept(self, run, answer):
            return None if answer.isupper() else "Shout it."

    return Sweep(
        jsonl_task(tmp_path / "q.jsonl"), Checked(), "openai:root", sub_model="openai:sub", out=tmp_path / "out"
    )


def test_a_killed_worker_loses_no_sample(serve, sweep, tmp_path, monkeypatch):
    server = serve(Reply(delay=600), cell("FINAL(llm_query(context.split()[-1]))"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster, set_as_default=False) as client:
        address = cluster.scheduler_address
        workers = [subprocess.Popen([sys.executable, "-c", WORKER, address]) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            pids = client.run(lambda: psutil.Process().pid)
            running = in_thread(lambda: sweep.run(scheduler=address))
            wait_for(lambda: len(list(tmp_path.glob("out/*.jsonl"))) == 3, 120)
            [stuck] = [worker for worker, tasks in client.processing().items() if tasks]
            psutil.Process(pids[stuck]).kill()
            results = running.result(120)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert (results.table.right[0], len(server.requests)) == (4, 5)
    runs = load_runs(tmp_path / "out")
    assert [run.iterations[0].sub_calls[0].response for run in runs] == ["VEGA"] * 4
    assert {run.metadata["context"]["source"] for run in runs} == {None}  # the text was sent, and not its path
    assert {run.metadata["strategy"]["name"] for run in runs} == {"Checked"}
    assert {Path(path).parent for path in results.trials.log_path} == {tmp_path / "out"}
    assert sweep.run().table.right[0] == 4 and len(server.requests) == 5  # finished there is finished here


def test_a_missing_extra_is_named(sweep, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\.\[dask\]"):
        sweep.run(scheduler="unused")
