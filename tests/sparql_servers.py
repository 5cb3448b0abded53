"Real SPARQL servers on loopback, for tests and benchmarks."

import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from support import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _running(command, port, **options):
    def is_up():
        assert server.poll() is None, "the server ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            wait_for(is_up, 180)
            yield
        finally:
            server.kill()


@contextmanager
def oxigraph(folder, *files):
    "The query address of an Oxigraph server that holds `files`."
    program, port = Path(sys.executable).with_name("oxigraph"), free_port()
    subprocess.run([program, "load", "--location", folder, "--file", *files], check=True, capture_output=True)
    with _running([program, "serve", "--location", folder, "--bind", f"127.0.0.1:{port}"], port):
        yield f"http://127.0.0.1:{port}/query"


@contextmanager
def virtuoso(folder, *files, max_rows=10_000):
    "The same from Virtuoso (Debian's virtuoso-opensource-7-bin), which sends at most `max_rows` rows at once."
    sql, http = free_port(), free_port()
    allowed = ", ".join(str(Path(file).resolve().parent) for file in files)
    Path(folder, "virtuoso.ini").write_text(
        f"[Parameters]\nServerPort = 127.0.0.1:{sql}\nDisableUnixSocket = 1\nDirsAllowed = ., {allowed}\n"
        f"NumberOfBuffers = 20000\n[HTTPServer]\nServerPort = 127.0.0.1:{http}\nServerThreads = 4\n"
        f"[SPARQL]\nResultSetMaxRows = {max_rows}\n"
    )
    with _running(["virtuoso-t", "+foreground"], http, cwd=folder):
        for file in files:
            load = f"exec=DB.DBA.TTLP(file_to_string_output('{Path(file).resolve()}'), '', 'urn:data', 0);"
            done = subprocess.run(["isql-vt", f"127.0.0.1:{sql}", "dba", "dba", load], capture_output=True, text=True)
            assert "Error" not in done.stdout + done.stderr, done
        yield f"http://127.0.0.1:{http}/sparql?default-graph-uri=urn:data"


def write_catalogue(path, triples):
    "A made-up star catalogue of about that many triples: two large classes, and a small one that a sample could miss."
    with Path(path).open("w") as file:
        file.write("@prefix : <https://example.org/catalogue/> .\n")
        file.write("@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n")
        file.write(":Star rdfs:subClassOf :Body . :Galaxy rdfs:subClassOf :Body .\n")
        for number in range(10):
            file.write(f':field{number} a :Field ; rdfs:label "Field {number}"@en .\n')
        for number in range(triples // 5):
            kind = "Star" if number % 4 else "Galaxy"
            file.write(f':body{number} a :{kind} ; rdfs:label "{kind} {number}"@en ; :magnitude {number % 23} ; ')
            file.write(f":inField :field{number % 10} ; :near :body{number // 2} .\n")
    return path
