"Every syntax, files as people save them, bad files, imports, and the same result in every process."

import gzip
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rdflib
from pyoxigraph import DefaultGraph, NamedNode, RdfFormat
from rdflib.compare import isomorphic

from rlm_lit.errors import InputError
from rlm_lit.helpers.ontology import describe_entity, instances, load_ontology, search_by_label, sparql, superclasses

DATA = Path(__file__).parent / "data/ontologies"
OBSERVATORY = Path(__file__).parents[1] / "logs/examples/inputs/observatory.ttl"
OWL = "http://www.w3.org/2002/07/owl#"
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="urn:e:">\n'


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("suffix", ["ttl", "rdf", "jsonld", "nt", "nq", "trig", "n3"])
@pytest.mark.parametrize("name", ["a.{}", "a.{}.gz", "a.owl"])
def test_rdf_syntaxes(tmp_path, suffix, name):
    original = load_ontology(OBSERVATORY)
    data = original.store.dump(format=RdfFormat.from_extension(suffix), from_graph=DefaultGraph())
    ont = load_ontology(write(tmp_path / name.format(suffix), gzip.compress(data) if "gz" in name else data))
    assert isomorphic(ont.graph, original.graph)


@pytest.mark.parametrize("suffix", ["obo", "ofn", "owx"])
@pytest.mark.parametrize("name", ["a.{}", "a.owl"])
def test_owl_syntaxes(tmp_path, suffix, name):
    ont = load_ontology(shutil.copy(DATA / f"optics.{suffix}", tmp_path / name.format(suffix)))
    assert [term.label for term in superclasses(ont, "OPT:0000002")] == ["optical part"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_on_windows(tmp_path, encoding):
    text = OBSERVATORY.read_text("utf-8").replace("\n", "\r\n")
    assert load_ontology(write(tmp_path / "a.ttl", text.encode(encoding))) == load_ontology(OBSERVATORY)


def test_xml_keeps_its_declared_encoding_entities_and_prefixes(tmp_path):
    head = '<?xml version="1.0" encoding="ISO-8859-1"?>\n<!DOCTYPE rdf:RDF [<!ENTITY e "urn:e:">]>\n'
    text = head + RDF_XML + '<e:Star rdf:about="&e;a"><e:name>Étoile</e:name></e:Star></rdf:RDF>'
    ont = load_ontology(write(tmp_path / "a.rdf", text.encode("latin-1")))
    assert describe_entity(ont, "e:a").label == "Étoile"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ttl", "<urn:a> <urn:b> 1 .\n<urn:a> b 2 .", ", line 2: not valid Turtle"),
        ("a.ttl", b'\n\n<urn:a> <urn:b> "\xe9" .', ", line 3: the text is not UTF-8"),
        ("a.rdf", RDF_XML + '<e:A rdf:about="urn:a"/>', ", line 2: not valid XML"),
        ("a.rdf", RDF_XML + '\n<e:A rdf:about="urn:a b"/>\n\n</rdf:RDF>', ", line 3: <urn:a b> is not valid RDF"),
        ("a.jsonld", '{"@id": "urn:a",\n"urn:b"}', ", line 2: not valid JSON-LD"),
        ("a.ofn", "Ontology(\nDeclaration(Clas(<urn:a>))\n)", ", line 2: not valid OWL functional"),
        ("a.owx", f'<Ontology xmlns="{OWL}">\n<Declaration><Clas IRI="a"/></Declaration></Ontology>', ", line 2"),
        ("a.obo", "format-version: 1.2\n\n[Term]\nid: A:1\nname x\n", ", line 5: not valid OBO"),
        ("a.owl", "<!DOCTYPE html>\n<html><body>Not found</body></html>", " is a web page"),
        ("a.ttl.gz", gzip.compress(b"<urn:a> <urn:b> 1 .", mtime=0)[:-9], " is a damaged gzip"),
        ("a.ttl", "", " holds no triples"),
        ("a.obo", "", " holds no triples"),
    ],
)
def test_bad_file_is_named_in_one_line(tmp_path, name, content, message):
    with pytest.raises(InputError) as caught:
        load_ontology(write(tmp_path / name, content), strict=True)
    assert name + message in str(caught.value) and "\n" not in str(caught.value)


def test_named_graphs_count_once_and_survive_pickling(tmp_path):
    text = "@prefix e: <urn:e:> . e:g { e:a e:p 1, [] } e:h { e:a e:p 1 }"
    ont = load_ontology(write(tmp_path / "a.trig", text), language="fr")
    copy = pickle.loads(pickle.dumps(ont))
    assert (copy, len(copy), len(copy.graph), copy.language) == (ont, 2, 2, "fr")
    assert len(sparql(copy, "SELECT * { ?s e:p 1 }")) == 1
    assert [row["g"] for row in sparql(copy, "SELECT ?g { GRAPH ?g { ?s e:p 1 } } ORDER BY ?g")] == [
        "urn:e:g",
        "urn:e:h",
    ]


def test_folder_keeps_blank_nodes_apart_and_skips_what_is_not_its_own(tmp_path):
    write(tmp_path / "in/a.ttl", "_:x <urn:p> 1 .")
    write(tmp_path / "in/deep/b.nt", '_:x <urn:p> "2" .')
    write(tmp_path / "in/.cache/c.ttl", "broken")
    write(tmp_path / "in/notes.txt", "broken")
    (tmp_path / "in/link.ttl").symlink_to(write(tmp_path / "out.ttl", "broken"))
    ont = load_ontology(tmp_path / "in")
    assert len(sparql(ont, "SELECT DISTINCT ?s { ?s ?p ?o }")) == len(ont) == 2
    assert ont.sha256 == load_ontology(tmp_path / "in/deep/b.nt", tmp_path / "in/a.ttl").sha256


def test_imports_by_catalog_name_and_declaration(tmp_path):
    imports = "<urn:listed>, <https://example.org/named.ttl>, <urn:declared>, <urn:absent>, <../outside.ttl>"
    main = write(tmp_path / "in/main.ttl", f"<urn:main> a <{OWL}Ontology> ; <{OWL}imports> {imports} .")
    write(tmp_path / "in/catalog-v001.xml", '<catalog><uri name="urn:listed" uri="imports/x.ttl"/></catalog>')
    write(tmp_path / "in/imports/x.ttl", "<urn:one> a <urn:Thing> .")
    write(tmp_path / "in/named.ttl", "<urn:two> a <urn:Thing> .")
    write(
        tmp_path / "in/z.ttl",
        f"<urn:declared> a <{OWL}Ontology> ; <{OWL}imports> <urn:main> . <urn:three> a <urn:Thing> .",
    )
    write(tmp_path / "in/broken.ttl", "broken")
    write(tmp_path / "outside.ttl", "<urn:four> a <urn:Thing> .")
    ont = load_ontology(main)
    assert [term.label for term in describe_entity(ont, "urn:Thing").instances] == ["one", "three", "two"]
    assert (len(ont), ont.imported_triples) == (6, 5)
    assert ont.missing_imports == ["file:///outside.ttl", "urn:absent"]
    assert "urn:absent" in ont.overview(2500)


def test_obo_import(tmp_path):
    shutil.copy(DATA / "optics.obo", tmp_path)
    text = (
        "format-version: 1.2\nimport: http://purl.obolibrary.org/obo/optics.obo\n\n[Term]\nid: A:1\nis_a: OPT:0000002\n"
    )
    assert superclasses(load_ontology(write(tmp_path / "a.obo", text)), "A:1")[0].label == "mirror"


def test_rdflib_both_ways():
    graph, ont = rdflib.Graph().parse(OBSERVATORY), load_ontology(OBSERVATORY)
    assert isomorphic(graph, ont.graph) and isomorphic(graph, pickle.loads(pickle.dumps(ont.graph)))
    assert repr(describe_entity(graph, "reflector")) == repr(describe_entity(ont, "reflector"))
    assert search_by_label(ont.graph, "dish")[0].curie == "obs:RadioTelescope"
    assert len(rdflib.Graph() + ont.graph) == len(ont)
    assert ont.graph.query("ASK { obs:I1 obs:mountedOn obs:T1 }").askAnswer
    dataset = rdflib.Dataset()
    dataset.parse(data="<urn:g> { <urn:a> <urn:p> 1 }", format="trig")
    assert sparql(dataset, "ASK { GRAPH <urn:g> { ?s ?p 1 } }")


REPORT = """
import os, pickle, sys
from rlm_lit.helpers.ontology import *

def report(ont):
    found = [sparql(ont, "SELECT ?s (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?s"), sparql(ont, "SELECT * { ?s ?p ?o }")]
    found += [search_by_label(ont, "tele"), neighbours(ont, "Star"), find_path(ont, "Star", "Camera")]
    return repr([ont.sha256, ont.overview(2500), dict(describe_entity(ont, "Observation")), *map(list, found)])

ont = load_ontology("observatory.ttl")
assert report(ont) == report(pickle.loads(pickle.dumps(ont)))
assert not {"rdflib", "pandas", "pyhornedowl"} & sys.modules.keys()
if not (child := os.fork()):
    os._exit(report(ont) != report(load_ontology("observatory.ttl")))
assert os.waitpid(child, 0)[1] == 0
import rdflib
print(ascii(report(ont)), ascii(report(load_ontology(rdflib.Graph().parse("observatory.ttl")))))
"""


def test_same_output_in_any_process_and_folder(tmp_path):
    outputs = set()
    for seed in "12":
        write(tmp_path / seed / "observatory.ttl", OBSERVATORY.read_bytes())
        environment = os.environ | {"PYTHONHASHSEED": seed}
        outputs.add(
            subprocess.check_output([sys.executable, "-c", REPORT], cwd=tmp_path / seed, env=environment, timeout=120)
        )
    assert len(outputs) == 1


def test_relative_iris_do_not_depend_on_the_folder(tmp_path):
    first, second = (load_ontology(write(tmp_path / folder / "a.ttl", "<#a> <#b> [] .")) for folder in "xy")
    assert first.sha256 == second.sha256 != load_ontology(OBSERVATORY).sha256


def test_obo_pasted_from_a_web_page(tmp_path):
    ont = load_ontology(
        write(tmp_path / "a.obo", (DATA / "optics.obo").read_text().replace("def: ", "def:\xa0").rstrip())
    )
    assert len(ont) == len(load_ontology(DATA / "optics.obo"))


def in_xml(flaw):
    return f'{RDF_XML}<e:A rdf:about="urn:a"/>\n{flaw}\n<e:A rdf:about="urn:z"/></rdf:RDF>'


def in_turtle(flaw):
    return f"@prefix e: <urn:e:> .\n<urn:a> a e:A .\n{flaw}\n<urn:z> a e:A ."


def in_json(flaw):
    first, last = (f'{{"@id": "urn:{name}", "@type": "urn:e:A", "comment": "no term"}}' for name in "az")
    return f"[\n{first},\n{flaw},\n{last}]"


def in_functional(flaw):
    return f"Ontology(\nClassAssertion(<urn:e:A> <urn:a>)\n{flaw}\nClassAssertion(<urn:e:A> <urn:z>)\n)"


def in_owl_xml(flaw):
    first, last = (
        f'<ClassAssertion><Class IRI="urn:e:A"/><NamedIndividual IRI="urn:{name}"/></ClassAssertion>' for name in "az"
    )
    return f'<Ontology xmlns="{OWL}">\n{first}\n{flaw}\n{last}</Ontology>'


@pytest.mark.parametrize(
    ("content", "value"),
    [
        (in_turtle("e:m e:p <urn:x y> ."), "<urn:x%20y>"),
        (in_turtle("e:m e:p <urn:100%|a#b#c> ."), "<urn:100%25%7Ca#b%23c>"),
        (in_turtle('e:m e:p "@x_y"@en_GB .'), '"@x_y"@en-gb'),
        (in_turtle('e:m e:p "x"@britishenglish .'), '"x"'),
        (in_turtle('e:m e:p "x"^^<urn:a type> .'), '"x"^^<urn:a%20type>'),
        (in_turtle("e:m e:p undeclared:x ."), None),
        (in_turtle("e:m e:p <http://host:port/> ."), None),
        (in_xml('<e:B rdf:about="urn:e:m"><e:p rdf:resource="urn:x y "/></e:B>'), "<urn:x%20y>"),
        (in_xml('<e:B rdf:about="urn:e:m"><e:p xml:lang="en_GB">x</e:p></e:B>'), '"x"@en-gb'),
        (in_xml('<e:B rdf:ID="1 m"><e:p>x</e:p></e:B>'), None),
        (in_xml('<e:B rdf:about="urn:e:m"><e:p>x</e:p>stray text</e:B>'), None),
        (in_json('{"@id": "urn:e:m", "urn:e:p": {"@id": "urn:x y"}}'), "<urn:x%20y>"),
        (in_json('{"@id": "urn:e:m", "urn:e:p": {"@value": "x", "@language": "en_GB"}}'), '"x"@en-gb'),
        (in_functional("Declaration(Class(<urn:x y>))"), None),
        (in_owl_xml('<Declaration><Clas IRI="urn:x"/></Declaration>'), None),
    ],
)
def test_one_flaw_is_mended_or_skipped_with_its_line(tmp_path, content, value):
    with pytest.warns(UserWarning, match="a.owl, line 3: "):
        ont = load_ontology(write(tmp_path / "a.owl", content))
    assert [term.uri for term in instances(ont, "urn:e:A")] == ["urn:a", "urn:z"]
    assert [str(quad.object) for quad in ont.triples(None, NamedNode("urn:e:p"))] == [value] * bool(value)
    assert [(flaw.line, flaw.mended is None) for flaw in ont.flaws] == [(3, value is None)]
    assert "Flaws in the source" in ont.overview() and pickle.loads(pickle.dumps(ont)).flaws == ont.flaws


@pytest.mark.parametrize(
    ("header", "clause", "kept"),
    [
        ("", 'xref: PARTS LIST:12-3 "catalogue"', "PARTS LIST:12-3"),
        ("", 'synonym: "speculum" []', "speculum"),
        ("", "creation_date: 2020-01-31 10:00:00", "2020-01-31T10:00:00"),
        ("", "creation_date: last spring", None),
        ("", 'def: "a "quoted" word" []', None),
        ("date: 2020-01-31", "", None),
    ],
)
def test_flawed_obo_clause(tmp_path, header, clause, kept):
    text = f"format-version: 1.2\n{header}\n[Term]\nid: A:1\n{clause}\nname: mirror\nis_a: A:2\nis_obsolete: false\n"
    with pytest.warns(UserWarning, match=" OBO "):
        ont = load_ontology(write(tmp_path / "a.obo", text))
    assert [term.curie for term in superclasses(ont, "mirror")] == ["A:2"]
    assert [(flaw.line, flaw.mended is None) for flaw in ont.flaws] == [(2 if header else 5, kept is None)]
    assert kept is None or kept in {quad.object.value for quad in ont.triples()}


def test_obo_clause_that_changes_an_axiom_is_no_flaw(tmp_path):
    text = "format-version: 1.2\n[Typedef]\nid: A:1\nis_metadata_tag: true\nis_transitive: false\nbuiltin: true\n"
    assert (
        describe_entity(load_ontology(write(tmp_path / "a.obo", text), strict=True), "A:1").kind
        == "annotation property"
    )


def test_xml_that_is_valid_but_unusual_has_no_flaw(tmp_path):
    entities = """<!-- it's > all --><!ENTITY e 'urn:e:'>\n<!ENTITY star "&e;Star"><!ENTITY says 'a "b"'>"""
    body = '<rdf:Description rdf:about="&star;" e:p="&says;"><e:q xml:lang=""><![CDATA[&e;]]></e:q></rdf:Description>'
    ont = load_ontology(
        write(tmp_path / "a.rdf", f"<!DOCTYPE rdf:RDF [{entities}]>{RDF_XML}{body}</rdf:RDF>"), strict=True
    )
    assert sparql(ont, "SELECT * { e:Star e:p ?p ; e:q ?q }") == [{"p": 'a "b"', "q": "&e;"}]


@pytest.mark.parametrize(
    ("around", "opening", "inmost", "closing"),
    [
        ('{"@id": "urn:a", "urn:p": %s}', '{"urn:p":', '"]}"', "}"),
        ("<urn:a> <urn:p> %s .", "<<( <urn:a> <urn:p> ", "1", " )>>"),
        ("Ontology(SubClassOf(<urn:a> %s))", "ObjectComplementOf(", "<urn:b>", ")"),
        (
            in_owl_xml('<SubClassOf><Class IRI="urn:a"/>%s</SubClassOf>'),
            "<ObjectComplementOf>",
            '<Class IRI="urn:b"/>',
            "</ObjectComplementOf>",
        ),
    ],
)
def test_deep_nesting_is_refused(tmp_path, around, opening, inmost, closing):
    assert len(load_ontology(write(tmp_path / "a.owl", around % (opening * 190 + inmost + closing * 190))))
    with pytest.raises(InputError, match="nested more than 200"):
        load_ontology(write(tmp_path / "a.owl", around % (opening * 20_000 + inmost + closing * 20_000)))


def test_a_long_chain_of_json_ld_terms_is_refused(tmp_path):
    context = {f"t{number}": f"t{number + 1}:x" for number in range(20_000)}
    with pytest.raises(InputError, match="nested more than 200"):
        load_ontology(write(tmp_path / "a.jsonld", json.dumps({"@context": context, "@id": "urn:a", "t0": 1})))


def test_a_linked_page_is_not_a_term(tmp_path):
    links = "<http://www.w3.org/2000/01/rdf-schema#seeAlso> <urn:boat%20notes.pdf>, <urn:Boathouse>"
    ont = load_ontology(write(tmp_path / "a.ttl", f"<urn:Boat> {links} . <urn:Boathouse> a <urn:Shed> ."))
    assert [term.label for term in search_by_label(ont, "boat")] == ["Boat", "Boathouse"]
