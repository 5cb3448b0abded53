"What may reach a server and what may not. Every server here is started by the test, on loopback."

import threading
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import sparql_servers

from rlm_lit.errors import InputError
from rlm_lit.helpers.ontology import load_ontology, sparql, sparql_endpoint

OBSERVATORY = Path(__file__).parents[1] / "logs/examples/inputs/observatory.ttl"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def site():
    "The address of a file server, and the requests that it has had."
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *details):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=OBSERVATORY.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_url(site):
    url, _ = site
    assert load_ontology(f"{url}/observatory.ttl") == load_ontology(OBSERVATORY)
    with pytest.raises(InputError, match=r"absent\.ttl answered 404") as caught:
        load_ontology(f"{url}/absent.ttl?key=secret")
    assert "secret" not in str(caught.value)


def test_nothing_in_a_file_is_fetched(site, tmp_path):
    url, requests = site
    (tmp_path / "a.ttl").write_text(f"<urn:a> <http://www.w3.org/2002/07/owl#imports> <{url}/observatory.ttl> .")
    (tmp_path / "b.ofn").write_text(f"Ontology(<urn:b> Import(<{url}/observatory.ttl>))")
    for name in ["a.ttl", "b.ofn"]:
        assert load_ontology(tmp_path / name).missing_imports == [f"{url}/observatory.ttl"]
    (tmp_path / "c.jsonld").write_text(f'{{"@context": "{url}/context", "name": "c"}}')
    (tmp_path / "d.rdf").write_text(f'<!DOCTYPE r [<!ENTITY e SYSTEM "{url}/entity">]><r>&e;</r>')
    for name in ["c.jsonld", "d.rdf"]:
        with pytest.raises(InputError, match="not fetched"):
            load_ontology(tmp_path / name)
    assert requests == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "ASK { sErViCe silent<URL>{ ?s ?p ?o } }",
        "PREFIX : <URL> SELECT * { ?s ?p ?o.SERVICE:x{ ?s ?p ?o } }",
        "SELECT * { FILTER(1<2)SERVICE # a comment >\n <URL> { ?s ?p ?o } }",
        r"SELECT * { \u0053ERVICE <URL> { ?s ?p ?o } }",
        "LOAD <URL>",
    ],
)
def test_nothing_in_a_query_is_fetched(site, query):
    url, requests = site
    ont, query = load_ontology(OBSERVATORY), query.replace("URL", f"{url}/")
    for run in [partial(sparql, ont), ont.graph.query]:
        with pytest.raises((InputError, SyntaxError)):
            list(run(query))
    assert sparql(ont, f"SELECT * FROM <{url}/observatory.ttl> {{ ?s ?p ?o }}") == []
    assert requests == []


@pytest.fixture(scope="module")
def oxigraph(tmp_path_factory):
    "The query address of a real Oxigraph server that holds the observatory."
    with sparql_servers.oxigraph(tmp_path_factory.mktemp("oxigraph"), OBSERVATORY) as url:
        yield url


def test_endpoint_answers_as_the_loaded_graph_does(oxigraph):
    ont = load_ontology(OBSERVATORY)
    remote = sparql_endpoint(oxigraph, prefixes=ont.prefixes)
    query = "SELECT ?o ?night ?none { ?o obs:night ?night } ORDER BY ?night"
    assert remote(query) == sparql(ont, query) and remote(query)[0]["night"] == date(2025, 8, 14)
    assert remote("ASK { obs:Vega a obs:Star }") is True
    assert remote("CONSTRUCT WHERE { obs:T1 obs:aperture ?metres }").to_pandas()["object"].tolist() == [2.4]


def test_endpoint_errors(oxigraph, site):
    url, requests = site
    remote = sparql_endpoint(oxigraph)
    cases = {"SELECT {": "answered 400", "CLEAR ALL": "read-only", f"ASK {{ SERVICE <{url}> {{}} }}": "SERVICE"}
    for query, message in cases.items():
        with pytest.raises(InputError, match=message):
            remote(query)
    assert requests == []
