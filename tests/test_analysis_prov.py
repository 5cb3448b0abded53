"""A run's graph keeps to PROV-O, survives its serializations, and answers the ontology helpers."""

from pathlib import Path

import pytest
from rdflib import PROV, RDF, Graph

from rlm_lit.analysis.load import load_runs
from rlm_lit.analysis.prov import to_prov
from rlm_lit.helpers.ontology import load_ontology, sparql
from rlm_lit.records import Citation, RLMIteration, Run

SAMPLES = Path(__file__).parent / "data" / "trajectories"
DOMAINS_AND_RANGES = {
    PROV.used: (PROV.Activity, PROV.Entity),
    PROV.wasGeneratedBy: (PROV.Entity, PROV.Activity),
    PROV.wasDerivedFrom: (PROV.Entity, PROV.Entity),
    PROV.wasInformedBy: (PROV.Activity, PROV.Activity),
    PROV.wasAssociatedWith: (PROV.Activity, PROV.SoftwareAgent),
}


def test_every_relation_joins_the_classes_that_prov_names():
    graph = sum(map(to_prov, load_runs(SAMPLES)), Graph())
    for relation, kinds in DOMAINS_AND_RANGES.items():
        pairs = list(graph.subject_objects(relation))
        assert pairs
        assert all((node, RDF.type, kind) in graph for pair in pairs for node, kind in zip(pair, kinds, strict=True))


def test_the_helpers_find_a_childs_code():
    ontology = load_ontology(to_prov(load_runs(SAMPLES / "fast_rlm.jsonl")[0]))
    query = """SELECT ?code WHERE { [] a rlm:SubCall ; prov:wasInformedBy ?child .
        [] a rlm:Cell ; dcterms:isPartOf+ ?child ; prov:used/prov:value ?code }"""
    assert [row["code"] for row in sparql(ontology, query)] == ["FINAL('wind')"]


@pytest.mark.parametrize("syntax", ["turtle", "xml", "nt"])
def test_text_stays_text(syntax):
    text = '""" . <a> <b> <c> . \\ \x00 \ud83d é'
    turns, metadata = [RLMIteration(text, text, [])], {"root_model": text}
    graph = to_prov(Run(text, text, text, iterations=turns, citations=[Citation(text)], metadata=metadata))
    assert set(Graph().parse(data=graph.serialize(format=syntax), format=syntax)) == set(graph)
