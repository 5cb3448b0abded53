"Inference and its hints, SHACL, example queries and pictures."

import pickle
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis import load_runs
from rlm_lit.analysis.report.page import run_html
from rlm_lit.errors import InputError
from rlm_lit.helpers.ontology import (
    describe_entity,
    example_queries,
    find_path,
    instances,
    load_ontology,
    neighbours,
    related,
    sparql,
    subclasses,
    superclasses,
    validate,
)
from rlm_lit.helpers.ontology.vocabulary import STANDARD_PREFIXES
from rlm_lit.models import scripted

OBSERVATORY = Path(__file__).parents[1] / "logs/examples/inputs/observatory.ttl"
BOATS = """
:Sailboat owl:equivalentClass [ owl:intersectionOf (:Boat [ owl:onProperty :has ; owl:someValuesFrom :Sail ]) ] .
:Sloop rdfs:subClassOf :Boat, [ owl:onProperty :has ; owl:someValuesFrom :Jib ] .
:Canoe rdfs:subClassOf :Boat, [ owl:onProperty :has ; owl:allValuesFrom :Sail ] .
:Jib rdfs:subClassOf :Sail . :Boat owl:disjointWith :Sail .
:Craft owl:equivalentClass [ owl:unionOf (:Boat :Raft) ] .
:Harbour owl:equivalentClass :Port . :Marina rdfs:subClassOf :Port . :Leith a :Port .
:moors owl:inverseOf :mooredAt ; rdfs:range :Boat . :Leith :moors :Tern . :near a owl:SymmetricProperty .
:Leith :near :Granton ; :in :Scotland . :flag owl:propertyChainAxiom (:mooredAt :in) .
:Tern :has [ a :Jib ] ; :name "Tern"@en-GB . :name rdfs:subPropertyOf rdfs:label .
:Inland owl:equivalentClass [ owl:complementOf :Port ] .
"""


@pytest.fixture
def turtle(tmp_path):
    def load(body, **options):
        prefixes = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in {**STANDARD_PREFIXES, "": "urn:e:"}.items())
        (tmp_path / "a.ttl").write_text(prefixes + body, encoding="utf-8")
        return load_ontology(tmp_path / "a.ttl", **options)

    return load


def labels(terms):
    return sorted(term.label for term in terms)


@pytest.mark.parametrize(
    ("helper", "names", "stated", "added"),
    [
        (subclasses, ["Boat"], ["Canoe", "Sloop"], ["Sailboat"]),
        (superclasses, ["Sailboat"], [], ["Boat"]),
        (subclasses, ["Craft"], [], ["Boat", "Raft"]),
        (subclasses, ["Harbour"], [], ["Marina"]),
        (instances, ["Harbour"], [], ["Leith"]),
        (instances, ["Boat"], [], ["Tern"]),
        (related, ["Tern", "mooredAt"], [], ["Leith"]),
        (related, ["Granton", "near"], [], ["Leith"]),
    ],
)
def test_inference_adds_what_the_hint_names(turtle, helper, names, stated, added):
    plain, inferred = helper(turtle(BOATS), *names), helper(turtle(BOATS, infer=True), *names)
    listed = "; ".join(f":{name}" for name in added)
    assert labels(plain) == stated and f"would add at least: {listed}." in plain.note
    assert labels(inferred) == sorted(stated + added)
    assert inferred.note == (f"Inferred: {listed}." if stated else "All are inferred.")


def test_what_only_a_reasoner_finds(turtle):
    plain, ont = turtle(BOATS), turtle(BOATS, infer=True)
    assert "definition of: :Sailboat" in superclasses(plain, "Sloop").note
    assert "infer=True" in subclasses(plain, "Sailboat").note and not subclasses(plain, "Sail").note
    assert labels(subclasses(ont, "Sailboat")) == ["Sloop"]  # and not Canoe, which need have no sail at all
    assert labels(instances(ont, "Sailboat")) == ["Tern"] and not instances(ont, "Inland")
    assert labels(related(ont, "Tern", "flag")) == ["Scotland"]
    assert sparql(ont, 'ASK { GRAPH <urn:rlm-lit:inferred> { :Tern rdfs:label "Tern"@en-GB } }')
    assert describe_entity(ont, "Sloop").inferred == ["rdfs:subClassOf :Sailboat"]
    assert describe_entity(plain, "Sailboat").parents_by_inference == [":Boat"]
    assert ":Tern :mooredAt :Leith (inferred)" in map(repr, neighbours(ont, "Tern"))
    assert len(ont) == len(plain) and f"{ont.inferred_triples} inferred" in ont.overview()


@pytest.mark.parametrize("body", [BOATS, ":a :p :b .", "_:x owl:intersectionOf (_:x :A) ; rdfs:subClassOf 1, :B ."])
def test_inference_is_repeatable_and_travels(turtle, body):
    ont = turtle(body, infer=True)
    copy = pickle.loads(pickle.dumps(ont))
    assert copy.is_inferred and copy.overview() == ont.overview() and copy == turtle(body, infer=True)


def test_contradictions_are_named_and_spoil_nothing_else(turtle):
    ont = turtle(BOATS + ":Kite rdfs:subClassOf :Sloop, :Jib . :Wing a :Boat, :Sail .", infer=True)
    assert "Contradictory: :Kite; :Wing" in ont.overview() and labels(subclasses(ont, "Sailboat")) == ["Sloop"]


SHAPES = """
:Shape sh:targetClass :Boat ; sh:property
    [ sh:path :berths ; sh:minCount 1 ; sh:maxCount 1 ; sh:datatype xsd:nonNegativeInteger ] ,
    [ sh:path [ sh:inversePath :moors ] ; sh:minCount 1 ; sh:severity sh:Warning ; sh:message "Adrift" ] .
"""
FLEET = ':Tern a :Boat ; :berths "2"^^xsd:nonNegativeInteger . :Leith :moors :Tern .'


def test_validate(turtle):
    assert validate(turtle(FLEET), turtle(SHAPES)) == []
    rows = validate(turtle(SHAPES + FLEET + ':Gull a :Boat ; :berths "two" .'))
    assert [(row["focus"], row["path"], row["value"], row["severity"]) for row in rows] == [
        ("urn:e:Gull", "^:moors", None, "Warning"),
        ("urn:e:Gull", "urn:e:berths", "two", "Violation"),
    ]
    assert ":Gull ^:moors: Adrift [Warning]" in repr(rows) and rows.to_pandas().shape == (2, 6)
    assert describe_entity(turtle(SHAPES), "Boat").constraints == [
        ":berths: exactly 1, of type xsd:nonNegativeInteger",
        "^:moors: at least 1",
    ]


def test_a_constraint_may_be_a_query(turtle):
    check = 'sh:sparql [ sh:select "SELECT $this { $this <urn:e:berths> 2 }" ; sh:message "Too small" ]'
    ont = turtle(f"{FLEET} :Shape sh:targetClass :Boat ; a sh:NodeShape ; {check} .")
    assert [row["message"] for row in validate(ont)] == ["Too small"] and not example_queries(ont)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (SHAPES.replace(":Boat", ":Baot"), "No SHACL shape targets"),
        (SHAPES.replace("sh:maxCount 1", 'sh:maxCount "one"'), "cannot be applied"),
        (':S sh:targetClass :Boat ; sh:sparql [ sh:select "SELECT $this {" ] .', "cannot be applied"),
        (':S sh:targetClass :Boat ; sh:sparql [ sh:select "SELECT $this {SERVICE?x{$this ?p ?o}}" ] .', "SERVICE"),
    ],
)
def test_shapes_that_cannot_be_applied(turtle, shapes, message):
    with pytest.raises(InputError, match=message):
        validate(turtle(FLEET), turtle(shapes))


def test_example_queries_are_whole_and_run(turtle):
    query = "SELECT ?boat {\n" + "  # a long remark\n" * 100 + "  ?boat fleet:berths ?n }"
    examples = (
        f''':q1 rdfs:comment "Where to sleep" ; sh:select """{query}""" . :q2 sh:ask "ASK {{ ?a :moors ?b }}" .'''
    )
    ont = turtle(FLEET + examples + '[] sh:prefix "fleet" ; sh:namespace "urn:e:"^^xsd:anyURI .')
    for words in ("sleep", "berths"):
        (found,) = hits = example_queries(ont, words)
        assert query in repr(hits) and sparql(ont, found.query) == [{"boat": "urn:e:Tern"}]
    assert query in repr(describe_entity(ont, ":q1")) and len(example_queries(ont)) == 2


def drawn_text(html):
    picture = ElementTree.fromstring(html[html.index("<svg") : html.index("</svg>") + 6])
    assert {element.tag for element in picture.iter()} <= {"svg", "rect", "path", "text", "title"}
    return [element.text for element in picture.iter("text")]


def test_results_draw_themselves_and_labels_stay_text(turtle):
    ont = turtle(BOATS + ':X1 rdfs:subClassOf :Sloop ; rdfs:label "<script>&\\u0001" ; :near :X1 .')
    assert r"<script>&\x01 (:X1)" in drawn_text(subclasses(ont, "Boat", transitive=True)._repr_html_())
    assert {":Canoe", "has only", ":Sail"} <= {*drawn_text(neighbours(ont, "Canoe")._repr_html_())}
    assert "<script" not in neighbours(ont, ":X1")._repr_html_()
    assert drawn_text(find_path(ont, "Tern", "Scotland")._repr_html_()) == [
        "moors",
        "in",
        ":Tern",
        ":Leith",
        ":Scotland",
    ]
    assert subclasses(ont, "Canoe")._repr_html_() is None


def test_a_run_validates_and_its_report_draws_what_it_touched(tmp_path):
    ont = load_ontology(OBSERVATORY, OBSERVATORY.with_name("observatory_shapes.ttl"), infer=True)
    model = scripted(
        "```repl\nprint(subclasses(context, 'Telescope'))\n```", "```repl\nFINAL(len(validate(context)))\n```"
    )
    assert RLM(model, logger=RLMLogger(tmp_path)).run("How many violations?", ont).value == 1
    drawn = drawn_text(run_html(load_runs(tmp_path)[0]))
    assert {"obs:Telescope", "obs:RadioTelescope", "subClassOf"} <= {*drawn} and "obs:Star" not in drawn
