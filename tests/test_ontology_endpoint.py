"An endpoint as a context. Every server here is started by the test, on loopback, and every model is scripted."

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import pyoxigraph
import pytest
from sparql_servers import oxigraph, virtuoso, write_catalogue
from support import cell
from typer.testing import CliRunner

from rlm_lit import REPL, RLM, Limits, RLMLogger
from rlm_lit.analysis import load_runs, replay, resume, to_notebook
from rlm_lit.cli import app
from rlm_lit.errors import InputError
from rlm_lit.experiments import Sweep, jsonl_task
from rlm_lit.helpers import ontology as helpers
from rlm_lit.helpers.ontology import (
    Endpoint,
    describe_entity,
    instances,
    load_ontology,
    look_up,
    mentions,
    search_by_label,
    sparql,
)
from rlm_lit.helpers.ontology.query import select
from rlm_lit.models import scripted

INPUTS = Path(__file__).parents[1] / "logs/examples/inputs"
FILES = [INPUTS / "observatory.ttl", INPUTS / "sky.ttl"]
SERVERS = [oxigraph, pytest.param(virtuoso, marks=pytest.mark.servers)]
KEY = "dummy-key-0123456789"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def local():
    ont = load_ontology(*FILES)
    ont.contrast = None  # an endpoint's results make no remarks on inference
    return ont


@pytest.fixture(scope="module", params=SERVERS)
def remote(request, tmp_path_factory, local):
    with request.param(tmp_path_factory.mktemp("server"), *FILES) as url:
        yield Endpoint(url, prefixes={prefix: local.prefixes[prefix] for prefix in ("obs", "sky", "xl")})


@pytest.mark.parametrize(
    "call",
    [
        ("subclasses", "Telescope"),
        ("subclasses", "obs:Equipment", True),
        ("subclasses", "Sky subjects", True),
        ("subclasses", "stars"),
        ("superclasses", "reflector", True),
        ("superclasses", "Cepheids", True),
        ("instances", "Telescope"),
        ("instances", "Reflecting telescope (obs:ReflectingTelescope) [class]", False),
        ("properties_of", "Radio telescope"),
        ("properties_of", "Star"),
        ("related", "reflector", "has part", True),
        ("related", "Reflective coating", "has_part", True, True),
        ("related", "obs:T1", "mounted on"),
        ("neighbours", "Primary mirror"),
        ("neighbours", "obs:Galaxy"),
        ("search_by_label", "camera"),
        ("search_by_label", "pulsating"),
        ("search_by_label", "nuclear"),
        ("search_by_label", "obs:Vega"),
        *(
            ("describe_entity", name)
            for name in ["Observation", "reflector", "obs:T1", "obs:aperture", "variable stars"]
        ),
        ("sparql", "SELECT ?o ?night ?none { ?o obs:night ?night } ORDER BY ?night LIMIT 2 OFFSET 1"),
        ("sparql", "ASK { obs:Vega a obs:Star }"),
        ("sparql", 'SELECT * { ?telescope obs:apertur ?metres ; rdfs:label "Valley Dish" }'),
        ("sparql", 'SELECT * { ?camera obs:mountedOn "Ridge Reflector"@en }'),
        ("sparql", "SELECT ?camera { obs:T1 obs:mountedOn ?camera }"),
    ],
    ids=str,
)
def test_a_helper_gives_what_it_gives_on_the_loaded_graph(remote, local, call):
    there, here = (getattr(helpers, call[0])(graph, *call[1:]) for graph in (remote, local))
    assert there == here and repr(there) == repr(here)


def test_the_overview_and_other_forms_of_query(remote, local):
    overview = remote.overview()
    assert f"{len(local)} triples" in overview and "Top concepts: stars (sky:c1); nebulae (sky:c5)" in overview
    assert "obs:Star (1) rdfs:label" in overview and "obs: <https://example.org/observatory#>" in overview
    assert len(sparql(remote, "CONSTRUCT WHERE { obs:Vega ?p ?o }")) == 3
    query = 'SELECT ?term { ?term rdfs:label "Valley Dish"@en }'
    assert [row["term"] for row in select(remote, query)] == [row["term"] for row in select(local, query)]


def test_wrong_names_and_queries(remote):
    with pytest.raises(InputError, match="Did you mean: obs:Galaxy"):
        describe_entity(remote, "obs:Galaxie")
    with pytest.raises(InputError, match="answered 400"):
        sparql(remote, "SELECT * { ?s }")
    with pytest.raises(InputError, match="needs a loaded graph"):
        helpers.find_path(remote, "Vega", "obs:T1")
    assert search_by_label(remote, 'zzz" } \\ #\n{') == search_by_label(remote, "") == []


def test_citations(remote):
    true = ["obs:Star", "obs:I1 obs:mountedOn obs:T1", "Valley Dish", "by nuclear", "hasPart some PrimaryMirror"]
    true += ["{'camera': obs:I1, 'telescope': obs:T1}", "Ridge Reflector (obs:T1) [individual]"]
    false = ["obs:Comet", "obs:I1 obs:mountedOn obs:T2", "by burning coal", "{'camera': obs:I1, 'telescope': obs:T2}"]
    assert [quote for quote in true + false if mentions(remote, quote)] == true


def test_a_run_replays_with_the_server_stopped(tmp_path):
    script = [cell("print(instances(context, 'Telescope'))"), cell("FINAL(len(instances(context, 'Star')), ['Vega'])")]
    with oxigraph(tmp_path / "store", *FILES) as url:
        with pytest.raises(InputError, match=r"Use Endpoint\(url\)"):
            load_ontology(url)
        rlm = RLM(scripted(*script), strategy="small", logger=RLMLogger(tmp_path / "logs"))
        run = rlm.run("How many stars?", Endpoint(url), cite=True)
        short = RLM(scripted(script[0], "No idea."), limits=Limits(max_iters=1)).run("How many?", Endpoint(url))
        assert resume(short, RLM(scripted("unused", script[1])), Endpoint(url)).value == run.value
    [logged] = load_runs(tmp_path / "logs")
    assert (logged.status, logged.value) == ("answered", len(instances(load_ontology(*FILES), "Star")))
    assert {call.name for call in logged.iterations[0].code_blocks[0].result.tool_calls} == {"context.send"}
    assert replay(logged).matches and replay(logged, Endpoint(url)).matches
    assert replay(logged).run.messages() == logged.messages()
    assert CliRunner().invoke(app, ["replay", str(logged.log_path)]).exit_code == 0
    assert "Endpoint.from_log(" in json.dumps(to_notebook(logged))
    with pytest.raises(InputError, match="`context` was not given"):
        resume(short, RLM(scripted(script[1])))
    with pytest.raises(InputError, match="cannot be reached"):
        RLM(scripted()).run("How many?", Endpoint(url, retries=0))


@pytest.fixture
def imitate():
    "Start a server that answers from the observatory, and misbehaves as it is told. Gives its address and requests."

    def start(*statuses, extra="", description="", most_rows=None, headers=None):
        store, requests, waiting = pyoxigraph.Store(), [], list(statuses)
        store.load(FILES[0].read_text() + extra, pyoxigraph.RdfFormat.TURTLE)

        class Handler(BaseHTTPRequestHandler):
            def reply(self, status, body, media_type="text/plain"):
                self.send_response(status)
                for name, value in {"Content-Type": media_type, "Retry-After": "0", **(headers or {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

            def do_GET(self):
                self.reply(200, description, "text/turtle")

            def do_POST(self):
                [query] = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"]
                requests.append((query, self.headers["Authorization"]))
                if status := waiting and waiting.pop(0):
                    if status == "silence":
                        return stopping.wait()
                    return self.reply(status, f"Not with {self.headers['Authorization']}")
                result = json.loads(store.query(query).serialize(format=pyoxigraph.QueryResultsFormat.JSON))
                if "results" in result:
                    del result["results"]["bindings"][most_rows or 10**9 :]
                return self.reply(200, json.dumps(result), "application/sparql-results+json")

            def log_message(self, *details):
                pass

        server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        cleanup.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/sparql", requests

    with ExitStack() as cleanup:
        stopping = threading.Event()
        yield start
        stopping.set()


def test_a_busy_server_is_asked_again_and_a_slow_one_is_not(imitate):
    url, requests = imitate(429, 503, None, 503, 503, "silence")
    assert Endpoint(url).send("ASK { }") == {"ask": True} and len(requests) == 3
    with pytest.raises(InputError, match="answered 503") as caught:
        Endpoint(url, retries=1).send("ASK { }")
    with pytest.raises(InputError, match=r"did not answer within 0\.2 s"):
        Endpoint(url, seconds=0.2).send("ASK { }")
    assert (caught.value.kind, len(requests)) == ("busy", 6)


def test_a_redirect_is_not_followed(imitate):
    other, elsewhere = imitate()
    url, _ = imitate(307, headers={"Location": other})
    with pytest.raises(InputError, match=f"redirects to {other}"):
        Endpoint(url).send("ASK { }")
    assert elsewhere == []


def test_a_silent_limit_is_paged_past_and_a_cut_is_told(imitate, capsys):
    url, _ = imitate(extra="".join(f"<urn:n{n}> <urn:value> {n} ." for n in range(250)), most_rows=100)
    query = "SELECT ?n { ?s <urn:value> ?n }"
    whole = sparql(Endpoint(url), f"{query} ORDER BY ?n # a comment")
    assert ([row["n"] for row in whole], whole.note) == (list(range(250)), "")
    assert [row["n"] for row in sparql(Endpoint(url), f"{query} ORDER BY ?n LIMIT 120 OFFSET 5")] == list(range(5, 125))
    assert "Without ORDER BY" in sparql(Endpoint(url), query).note
    cut = sparql(Endpoint(url, max_rows=150), query)
    assert len(cut) == 150 and "cut at 150 rows" in repr(cut) and "cut at 150 rows" in capsys.readouterr().err
    url, _ = imitate(headers={"X-SQL-State": "S1TAT"})
    assert "ran out of time" in Endpoint(url).select(query).cut


VOID = """@prefix void: <http://rdfs.org/ns/void#> . <urn:all> void:triples 9000000 ;
    void:classPartition [ void:class <https://example.org/observatory#%s> ; void:entities 700000 ] ."""


def test_void_is_used_if_it_describes_this_graph(imitate):
    for place in ("extra", "description"):
        overview = Endpoint(imitate(**{place: VOID % "Star"})[0]).overview()
        assert "9,000,000 triples, counts from its VoID" in overview and "observatory:Star (700,000)" in overview
    assert "VoID" not in Endpoint(imitate(extra=VOID % "Comet")[0]).overview()


def test_a_term_in_a_list_is_described_in_full(imitate):
    disjoint = "[] a owl:AllDisjointClasses ; owl:members (obs:Comet obs:Star obs:Moon) ."
    star = describe_entity(Endpoint(imitate(extra=disjoint)[0]), "Star")
    assert {"observatory:Comet", "observatory:Moon"} <= set(star.disjoint_with)
    assert "observatory:Observation rdfs:subClassOf target only (Star or Galaxy)" in star.referenced_by


def test_example_queries(imitate):
    shapes = INPUTS / "observatory_shapes.ttl"
    endpoint = Endpoint(imitate(extra=shapes.read_text())[0], prefixes={"obs": "https://example.org/observatory#"})
    here = helpers.example_queries(load_ontology(FILES[0], shapes), "longest exposure")
    there = helpers.example_queries(endpoint, "longest exposure")
    assert [one.description for one in there] == [one.description for one in here]
    assert sparql(endpoint, there[0].query)[0]["seconds"] == 1800


def test_a_failed_query_costs_only_its_part_of_the_overview(imitate):
    overview = Endpoint(imitate(None, 500, 500)[0]).overview()
    assert "2 of the queries for this overview failed" in overview and "observatory:Star" in overview


def test_the_worker_gets_no_key_and_cannot_write(imitate):
    url, requests = imitate()
    endpoint = Endpoint(f"{url}?token={KEY}", headers={"Authorization": f"Bearer {KEY}"})
    with REPL("notes", variables={"archive": endpoint, "nested": [endpoint]}) as repl:
        assert KEY not in repl.execute("import pickle; print(pickle.dumps([archive, nested]))").stdout
        assert repl.execute("sparql(archive, 'ASK { ?s ?p ?o }')").stdout == "True\n"
        assert "cannot send requests" in repl.execute("sparql(nested[0], 'ASK { }')").stderr
        before = len(requests)
        for query in ["DROP ALL", f"ASK {{ SERVICE <{url}> {{ }} }}", f"ASK {{ \\u0053ERVICE <{url}> {{ }} }}"]:
            assert repl.execute(f"archive.send({query!r})").outcome == "error"
    assert len(requests) == before and {header for _, header in requests} == {f"Bearer {KEY}"}


def test_a_key_that_the_server_echoes_stays_out_of_the_log(imitate, tmp_path):
    url, _ = imitate(401)
    endpoint = Endpoint(url, headers={"Authorization": f"Bearer {KEY}"})
    endpoint.summary = Endpoint(imitate()[0]).summary
    run = RLM(scripted(cell("sparql(context, 'ASK { }')"), "FINAL(no)"), logger=RLMLogger(tmp_path)).run("?", endpoint)
    assert "answered 401" in run.log_path.read_text() and KEY not in run.log_path.read_text()


@pytest.mark.parametrize(
    "options", [{"headers": {"A": "b\nC: d"}}, {"seconds": 0}, {"max_rows": "9"}, {"language": '"'}]
)
def test_bad_settings(options):
    with pytest.raises(InputError):
        Endpoint("http://127.0.0.1:1/sparql", **options)


def test_ask_and_a_task_file(imitate, serve, tmp_path):
    url, requests = imitate()
    code = cell("FINAL(instances(context, 'Radio telescope')[0].label)")
    serve(code)
    arguments = ["ask", "Which?", url, "--header", f"Authorization: {KEY}", "--model", "openai:test", "--no-log", "-q"]
    assert CliRunner().invoke(app, arguments).stdout == "Valley Dish\n" and requests[-1][1] == KEY
    question = {"id": 1, "query": "Which?", "answer": "https://example.org/observatory#T3", "endpoint": url}
    (tmp_path / "task.jsonl").write_text(json.dumps(question))
    results = Sweep(jsonl_task(tmp_path / "task.jsonl"), ["rlm"], scripted(code), out=tmp_path / "out").run()
    assert results.trials["score"].tolist() == [1]


@pytest.mark.parametrize(
    ("server", "triples"),
    [(oxigraph, 40_000), *(pytest.param(one, 1_000_000, marks=pytest.mark.servers) for one in (oxigraph, virtuoso))],
)
def test_a_large_graph(server, triples, tmp_path):
    (tmp_path / "store").mkdir()
    with server(tmp_path / "store", write_catalogue(tmp_path / "catalogue.ttl", triples)) as url:
        endpoint = Endpoint(url, max_rows=15_000)
        overview = endpoint.overview()
        assert "from samples" in overview and "failed" not in overview and "catalogue:Field (10" in overview
        assert search_by_label(endpoint, "star 7001")[0].curie == "catalogue:body7001"
        assert describe_entity(endpoint, "Star 7001")["catalogue:near"] == ["Galaxy 3500 (catalogue:body3500)"]
        assert [term.label for term in helpers.subclasses(endpoint, "Body")] == ["Galaxy", "Star"]
        assert "more links to it" in describe_entity(endpoint, "catalogue:Star").incomplete[0]
        assert "more instances than were fetched" in instances(endpoint, "catalogue:Star").note
        assert sparql(endpoint, "SELECT (COUNT(*) AS ?n) { ?s a catalogue:Galaxy }") == [{"n": triples // 20}]
        rows = sparql(endpoint, "SELECT * { ?s ?p ?o }")
        assert len(rows) == 15_000 and "cut at 15,000 rows" in rows.note


@pytest.mark.parametrize("server", SERVERS)
def test_a_look_up_gives_the_same_rows_as_on_the_file(server, tmp_path):
    mills = Path(__file__).parent / "data/ontologies/mills.ttl"
    calls = [(("Miller", "Eastshire"), {"show": "badge"}), (("River", "rye"), {"highest": "rent"})]
    calls += [(("Mill",), {"without": "River"}), (("River",), {"count": "Mill"})]
    with server(tmp_path, mills) as url:
        answers = [
            [look_up(graph, *arguments, **options).answer for arguments, options in calls]
            for graph in (load_ontology(mills), Endpoint(url))
        ]
    assert answers[0] == answers[1] and all(answers[0])
