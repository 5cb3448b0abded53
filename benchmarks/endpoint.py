"""The time and memory of an endpoint's overview, and the time of its helpers, on a loopback server.

    python benchmarks/endpoint.py              Oxigraph, with 100,000 and 1,000,000 generated triples
    python benchmarks/endpoint.py virtuoso     the same from Virtuoso, which must be installed

Each size is measured once, in a fresh process, after the server has loaded it. Memory is the client's.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import sparql_servers

SIZES = (100_000, 1_000_000)


def measure(url: str) -> dict[str, float]:
    from rlm_lit.helpers.ontology import Endpoint, describe_entity, search_by_label, subclasses

    endpoint, figures = Endpoint(url), {}
    calls = {
        "overview": endpoint.overview,
        "describe_entity": lambda: describe_entity(endpoint, "Star 7001"),
        "subclasses": lambda: subclasses(endpoint, "Body"),
        "search_by_label": lambda: search_by_label(endpoint, "star 7001"),
    }
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        figures[f"{name}, wall s"] = time.perf_counter() - start
        if name == "overview":
            unit = 2**20 if sys.platform == "darwin" else 2**10
            figures["overview, peak memory, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    return figures


def serve_and_measure(server: str, triples: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as store, tempfile.TemporaryDirectory() as folder:
        file = sparql_servers.write_catalogue(Path(folder, "catalogue.ttl"), triples)
        with getattr(sparql_servers, server)(store, file) as url:
            return json.loads(subprocess.check_output([sys.executable, __file__, "--measure", url]))


if __name__ == "__main__":
    match sys.argv[1:] or ["oxigraph"]:
        case ["--measure", url]:
            print(json.dumps(measure(url)))
        case ["oxigraph" | "virtuoso" as server]:
            small, large = (serve_and_measure(server, triples) for triples in SIZES)
            print(f"| Triples | {SIZES[0]:,} | {SIZES[1]:,} |\n|---|---|---|")
            for name in small:
                print(f"| {name} | {small[name]:,.2f} | {large[name]:,.2f} |")
        case _:
            sys.exit(__doc__)
