"Search, description and navigation on the shapes that real ontologies take."

import re
from pathlib import Path

import pytest

from rlm_lit import RLM, Strategy
from rlm_lit.errors import InputError
from rlm_lit.helpers import printing
from rlm_lit.helpers.ontology import (
    describe_entity,
    find_path,
    instances,
    load_ontology,
    mentions,
    neighbours,
    properties_of,
    related,
    search_by_label,
    sparql,
    subclasses,
    superclasses,
)
from rlm_lit.helpers.ontology.vocabulary import STANDARD_PREFIXES
from rlm_lit.models import scripted
from rlm_lit.repl.setup import Setup
from rlm_lit.strategy import Question
from rlm_lit.strategy.choose import as_strategy

OPTICS = Path(__file__).parent / "data/ontologies/optics.obo"


@pytest.fixture
def turtle(tmp_path):
    def load(text, **options):
        prefixes = STANDARD_PREFIXES | {"": "https://example.org/"}
        path = tmp_path / "a.ttl"
        path.write_text("".join(f"@prefix {name}: <{iri}> .\n" for name, iri in prefixes.items()) + text, "utf-8")
        return load_ontology(path, **options)

    return load


def labels(terms):
    return [term.label for term in terms]


def test_obo_synonyms_and_deprecated_terms():
    ont = load_ontology(OPTICS)
    hits = search_by_label(ont, "mirror")
    assert labels(hits) == ["mirror", "flat mirror", "obsolete mirror blank"]
    assert "deprecated, replaced by mirror (OPT:0000002)" in repr(hits)
    assert describe_entity(ont, "speculum").restrictions == ["part of (BFO:0000050) some tube assembly (OPT:0000003)"]
    assert len(sparql(ont, "SELECT * { ?c rdfs:subClassOf+ OPT:0000001 }")) == 2


def test_part_of_through_restrictions():
    ont = load_ontology(OPTICS)
    assert labels(related(ont, "flat mirror", "part_of")) == ["tube assembly"]
    assert labels(related(ont, "mirror", "part_of", transitive=True)) == ["telescope", "tube assembly"]
    parts = related(ont, "telescope", "part_of", transitive=True, inverse=True)
    assert labels(parts) == ["flat mirror", "mirror", "tube assembly"]
    assert [link.predicate.label for link in find_path(ont, "mirror", "telescope")] == ["part of", "part of"]


def test_only_and_not_are_no_relation(turtle):
    ont = turtle(""":A rdfs:subClassOf [ owl:onProperty :p ; owl:allValuesFrom :B ],
        [ owl:complementOf [ owl:onProperty :p ; owl:someValuesFrom :B ] ] .""")
    assert related(ont, "A", "p") == related(ont, "B", "p", inverse=True) == []


def test_a_deprecated_exact_match_past_the_limit_is_still_told(turtle):
    ont = turtle(":Lens owl:deprecated true . :LensCap a owl:Class . :LensHood a owl:Class .")
    hits = search_by_label(ont, "lens", limit=2)
    assert labels(hits) == ["LensCap", "LensHood"] and ":Lens [resource, deprecated]" in repr(hits)


def test_a_typo_in_the_ontology_does_not_hide_the_right_word(turtle):
    ont = turtle(":temperature a owl:Class . :temparatureUnit a owl:Class .")
    assert labels(search_by_label(ont, "temprature")) == ["temperature", "temparatureUnit"]


def test_languages_and_scripts(turtle):
    ont = turtle(':Star rdfs:label "Stern"@de-AT, "恒星"@ja, "Звезда"@ru . :Moon rdfs:label "Lua"@pt .', language="de")
    assert [search_by_label(ont, text)[0].label for text in ["星", "ЗВЕЗДА", "lua"]] == ["Stern", "Stern", "Moon"]
    assert search_by_label(ont, "?!") == search_by_label(ont, "") == []


def test_ambiguous_label_lists_candidates(turtle):
    ont = turtle(':P1 rdfs:label "Mercury" . :E80 rdfs:label "Mercury" .')
    with pytest.raises(InputError, match=r"ambiguous.*:E80.*:P1"):
        describe_entity(ont, "Mercury")


@pytest.mark.parametrize(
    ("expression", "phrase"),
    [
        ("[ owl:onProperty :p ; owl:minQualifiedCardinality 2 ; owl:onClass :B ]", "p min 2 B"),
        ("[ owl:onProperty [ owl:inverseOf :p ] ; owl:hasValue :b ]", "inverse p value b"),
        ("[ owl:onProperty :p ; owl:hasSelf true ]", "p Self"),
        ("[ owl:intersectionOf (:B [ owl:unionOf (:C [ owl:complementOf :D ]) ]) ]", "B and (C or not D)"),
        ("[ owl:oneOf (:a :b) ]", "{a, b}"),
        (
            "[ owl:onDatatype xsd:int ; owl:withRestrictions ([xsd:minInclusive 1] [xsd:maxExclusive 9]) ]",
            "xsd:int[>= 1, < 9]",
        ),
        ("_:loop . _:loop :p _:loop", "[p […]]"),
        ("_:list . _:list rdf:first :a ; rdf:rest _:list", "(a)"),
    ],
)
def test_blank_nodes_in_words(turtle, expression, phrase):
    assert describe_entity(turtle(f":A owl:equivalentClass {expression} ."), "A").equivalent_to == [phrase]


def test_cycles(turtle):
    ont = turtle(":A rdfs:subClassOf :B, :A . :B rdfs:subClassOf :C . :C rdfs:subClassOf :A . :Z a owl:Class .")
    assert labels(superclasses(ont, "A", True)) == labels(subclasses(ont, "A", True)) == ["B", "C"]
    assert "4 classes" in ont.overview(450)
    assert find_path(ont, "A", "Z") == []


def test_properties_from_every_kind_of_domain(turtle):
    ont = turtle(""":Child rdfs:subClassOf :Parent ; sh:property [ sh:path :shaped ] .
        :included schema:domainIncludes :Parent, :Other . :narrower rdfs:subPropertyOf :included .
        :either rdfs:domain [ owl:unionOf (:Child :Other) ] . :unrelated rdfs:domain :Other .""")
    assert labels(properties_of(ont, "Child")) == ["either", "shaped", "included", "narrower"]


def test_data_with_no_schema(turtle):
    ont = turtle(':a a :Dome ; :name "North" ; :slit 3 . :b a :Dome ; :slit 4 . :c a :Pier ; :height 2 .')
    assert labels(properties_of(ont, "Dome")) == ["name", "slit"]
    assert ":Dome (2) :slit :name" in ont.overview(450) and "labels in :name" in ont.overview(450)


def test_large_results_are_whole_but_print_short(turtle):
    facts = " ".join(f':Root :note{number} "{"word " * 99}" .' for number in range(50))
    children = " ".join(f':Root{n} rdfs:subClassOf :Root ; rdfs:comment "{"long " * 99}" .' for n in range(500))
    ont = turtle(f':Root rdfs:subClassOf :Top ; skos:definition "{"far " * 999}" . {facts} {children}')
    root, hits = describe_entity(ont, "Root"), search_by_label(ont, "Root", limit=100)
    assert (len(root.children), len(root.definition), len(hits)) == (500, 3995, 100)
    assert len(repr(root)) <= 1000 and "parents: :Top" in repr(root) and "500 in all" in repr(root)
    assert len(repr(hits)) <= 1000 and "501 terms" in repr(hits)


def test_a_hit_with_no_definition_shows_its_axioms(turtle):
    ont = turtle(":Kite rdfs:subClassOf :Toy, [a owl:Restriction; owl:onProperty :has; owl:someValuesFrom :Tail] .")
    assert repr(search_by_label(ont, "kite")).endswith("Kite is: Toy; has some Tail.")


def test_hits_make_room_for_the_axioms(turtle):
    parents = ", ".join(f":KindOfToy{number}" for number in range(40))
    others = " ".join(f':K{number} rdfs:label "kite {number}"; rdfs:comment "{"long " * 20}" .' for number in range(20))
    shown = repr(search_by_label(turtle(f":Kite rdfs:subClassOf {parents} . {others}"), "kite", 20))
    assert "Kite is: " in shown and len(shown) <= 1000


def told(ont, small):
    strategy = as_strategy("small" if small else "standard")
    contents = Setup(None, None, "auto", None).load(ont, None, strategy=strategy)
    messages = strategy.opening(Question("Why?", contents.by_name, contents.functions))
    return "\n".join(message["content"] for message in messages)


def test_only_a_large_model_is_told_of_the_advanced_helpers(turtle):
    ont = turtle(":Kite rdfs:subClassOf :Toy .")
    assert "find_path(" in told(ont, small=False)
    assert "find_path(" not in told(ont, small=True) and "related(" in told(ont, small=True)


def test_worked_examples_suit_classes_or_instances(turtle):
    classes, instances = turtle(":Kite rdfs:subClassOf :Toy ."), turtle(":a a :Kite . :b a :Kite . :c a :Kite .")
    assert ["look_up(" in told(ont, small=True) for ont in (classes, instances, instances.graph)] == [0, 1, 1]


SKY = Path(__file__).parents[1] / "logs/examples/inputs/sky.ttl"


def test_a_thesaurus_is_walked_whichever_way_its_links_are_stated():
    sky = load_ontology(SKY)
    assert labels(subclasses(sky, "stars")) == labels(describe_entity(sky, "stars").children)
    assert labels(subclasses(sky, "stars", transitive=True)) == ["binary stars", "Cepheids", "variable stars"]
    assert labels(superclasses(sky, "Cepheids", transitive=True)) == ["variable stars", "stars"]
    assert labels(describe_entity(sky, "variable stars").parents) == ["stars"]
    assert labels(subclasses(sky, "Sky subjects")) == ["nebulae", "stars"]
    assert "Concept schemes: Sky subjects (sky:subjects)\nTop concepts: stars (sky:c1); nebulae" in sky.overview()


def test_other_kinds_of_broader(turtle):
    ont = turtle(":b :broaderPartitive :a . :b skos:narrower :c . :c skos:broaderTransitive :a, :b .")
    assert labels(subclasses(ont, "a")) == ["b"] and "Top concepts: :a\n" in ont.overview()
    assert labels(subclasses(turtle(":b skos:broaderTransitive :a ."), "a")) == ["b"]


def test_labels_and_definitions_that_are_nodes(turtle):
    sky = load_ontology(SKY)
    assert [hit.name for hit in search_by_label(sky, "pulsating")] == ["Cepheids (sky:c4)"]
    assert "label4" not in repr(search_by_label(sky, "label4")) and "xl:Label" not in sky.overview()
    ont = turtle(':c skos:definition [ rdf:value "A cold cloud." ] .')
    assert search_by_label(ont, "cloud")[0].definition == "A cold cloud."


@pytest.mark.parametrize(("chars", "rows"), [(300, 6), (1000, 20), (4000, 80)])
def test_a_listing_follows_the_strategy(turtle, chars, rows):
    ont = turtle(" ".join(f":K{number} rdfs:subClassOf :Kite ." for number in range(500)))
    model = scripted("```repl\nsubclasses(context, 'Kite')\n```", "FINAL(500)")
    run = RLM(model, strategy=Strategy(output_chars=chars)).run("How many?", ont)
    count, *lines = run.iterations[0].code_blocks[0].result.stdout.splitlines()
    assert (count, len(lines)) == (f"500 subclasses, the first {rows} (the rest are [{rows}:]):", rows)


@pytest.mark.parametrize("size", [450, 700, 2500])
def test_the_overview_lists_each_prefix_that_it_uses(turtle, size):
    spaces = " ".join(f"@prefix v{n}: <https://example.org/terms/{n}#> . v{n}:Kind a owl:Class ." for n in range(30))
    overview = turtle(spaces).overview(size)
    listed = re.search("Prefixes: (.*)", overview)[1]
    assert set(re.findall(r"(v\d+:)Kind", overview)) == set(re.findall(r"v\d+:", listed)) and len(overview) <= size


def test_the_overview_leaves_out_obsolete_terms_and_shapes(turtle):
    ont = turtle(""":Kite a owl:Class, sh:NodeShape ; sh:property [ a sh:PropertyShape ; sh:path :tail ] .
        :Glider a owl:Class ; owl:deprecated true . :old a owl:ObjectProperty ; owl:deprecated true .""")
    assert not re.search("sh:|Glider|:old", ont.overview()) and "2 classes" in ont.overview()


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("SELECT (SUM(?mass) AS ?all) { ?s :mass ?mass }", "SUM(xsd:decimal(?mass))"),
        ("SELECT ?s (avg(?mass) as ?mean) { ?s :mass ?mass } GROUP BY ?s", "avg(xsd:decimal(?mass))"),
        ("SELECT * { ?s :mass ?mass FILTER(?mass > 2) }", "Compare xsd:decimal(?mass)"),
        ('SELECT * { ?s rdfs:label ?l FILTER(LANG(?l) = "en-GB") }', 'Write "en-gb"'),
        ("SELECT (COUNT(*) AS ?n) { ?moon :mass ?mass . :earth :orbits ?moon }", ":orbits runs the other way"),
        ("SELECT * { ?planet a :Planet ; :orbits+ ?moon }", ":orbits runs the other way"),
        ("SELECT * { ?s :mass ?mass FILTER(?mass > 9) }", None),
        ("SELECT * { :moon :orbits :moon }", None),
    ],
)
def test_an_empty_result_says_why(turtle, query, hint):
    note = sparql(
        turtle(':moon :orbits :earth ; :mass "7" . :earth a :Planet ; rdfs:label "Earth"@en-GB .'), query
    ).note
    assert hint in note and "\n" not in note if hint else note == ""


def test_rows_print_curies_and_hold_iris(turtle, monkeypatch):
    rows = sparql(turtle(':moon :page "https://example.org/moon" .'), "SELECT ?s ?page { ?s :page ?page }")
    assert rows == [{"s": "https://example.org/moon", "page": "https://example.org/moon"}]
    assert repr(rows) == "1 row:\n{'s': :moon, 'page': 'https://example.org/moon'}"
    monkeypatch.setattr(printing, "chars", 10_000)
    assert repr(rows).endswith("The rows hold full IRIs. : <https://example.org/>")


@pytest.mark.parametrize("path", [OPTICS, SKY, SKY.with_name("observatory.ttl")])
def test_each_line_that_a_helper_prints_can_be_cited(path):
    ont = load_ontology(path)
    terms = [row["s"] for row in sparql(ont, "SELECT DISTINCT ?s { ?s a ?kind FILTER(isIRI(?s)) } ORDER BY ?s")][::3]
    lines = repr(sparql(ont, "SELECT ?s ?o { ?s ?p ?o FILTER(isIRI(?s) && !isBlank(?o)) } ORDER BY ?o")).splitlines()[
        1:
    ]
    for term in terms:
        lines += repr(describe_entity(ont, term)).splitlines()
        for helper in (search_by_label, neighbours, subclasses, instances):
            lines += repr(helper(ont, term)).splitlines()[1:]
    assert [line for line in lines if not mentions(ont, line)] == []


def test_a_line_that_no_helper_would_print_cannot_be_cited():
    ont = load_ontology(SKY.with_name("observatory.ttl"))
    false = ["obs:Star [individual]", "parents: obs:Vega", "hasPart some Galaxy", "obs:aperture: 2.5", "3 rows:", "…"]
    false += [
        "{'n': 9999}",
        "Valley\nReflector",
        "{'t': obs:T1, 'name': 'Valley Dish'}",
        "Valley Dish (obs:T1)",
        "obs:I1 obs:mountedOn obs:T",
    ]
    assert [quote for quote in false if mentions(ont, quote)] == []
