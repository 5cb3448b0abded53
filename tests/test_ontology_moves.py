"""Which replies the grammar of a local model allows on an ontology."""

import pytest
import rdflib
from support import cell
from test_valid_moves import allows

from rlm_lit import REPL, RLM, Limits
from rlm_lit.errors import InputError
from rlm_lit.helpers import meaning
from rlm_lit.helpers.ontology import describe_entity, list_terms, load_ontology
from rlm_lit.material import load_material
from rlm_lit.models import scripted
from rlm_lit.strategy.ontology_moves import _kind_asked, ontology_moves
from rlm_lit.strategy.term_cues import asks_for_a_term, fact_asked, listing_asked
from rlm_lit.strategy.valid_answers import _from_search

MILL_ONTOLOGY = """@prefix : <http://example.org/mill#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix dc: <http://purl.org/dc/elements/1.1/> .
<http://example.org/mill> a owl:Ontology ; rdfs:label "Mills" ; dc:creator "The millers' guild" .
:Gear a owl:Class . :Wheel a owl:Class ; rdfs:label "Wheel" ; rdfs:subClassOf :Gear .
:Overshot a owl:Class ; rdfs:subClassOf :Wheel . :wheelTag a :Tag ; rdfs:label "Wheel" .
:turnedByWater a owl:ObjectProperty ; owl:inverseOf :turns ; rdfs:domain :Wheel ; rdfs:range :Gear .
:turnedByFlood rdfs:subPropertyOf :turnedByWater ; rdfs:comment "Joins it to the storm that drives it." ."""


@pytest.fixture
def mill(tmp_path):
    (path := tmp_path / "mill.ttl").write_text(MILL_ONTOLOGY)
    return path


@pytest.mark.parametrize(
    ("query", "helper", "name", "printed"),
    [
        ("Who made this vocabulary?", "describe_entity", "http://example.org/mill", "The millers' guild"),
        ("What's the full title of this vocabulary?", "describe_entity", "http://example.org/mill", "Mills"),
        ("When was this last updated?", "describe_entity", "http://example.org/mill", "Mills"),
        ("What sort of machinery is a wheel?", "describe_entity", "Wheel", "Gear"),
        ("What broader category does a wheel fall under?", "describe_entity", "Wheel", "Gear"),
        ("What other type of wheel is there?", "subclasses", "Wheel", "Overshot"),
        ("What falls under wheel?", "subclasses", "Wheel", "Overshot"),
        ("How many kinds of wheel are right under the general one?", "subclasses", "Wheel", "1 subclass"),
        ("How many direct subclasses does Wheel have?", "subclasses", "Wheel", "1 subclass"),
        ("What is a wheel a kind of?", "describe_entity", "Wheel", "Gear"),
        ("What's the opposite of turnedByWater?", "describe_entity", "turnedByWater", "turns"),
    ],
)
def test_an_ontology_is_asked_about_itself_a_parent_or_a_kind(mill, query, helper, name, printed):
    about = f', about="{query}"' * name.startswith("http")
    code = f'print({helper}(context, "{name}"{about}))'
    assert allows(mill, query, f"```repl\n{code}\n```")
    assert not allows(mill, query, '```repl\nprint(search_by_label(context, "wheel"))\n```')
    with REPL(mill) as repl:
        assert printed in repl.execute(code).stdout


@pytest.mark.parametrize(
    ("query", "parents", "answer"),
    [
        ("What does a wheel fall under?", "Turning Gear (mill:0007)", "Turning Gear (mill:0007)"),
        ("What does a wheel fall under?", "mill:Gear; mill:Part", ""),
        ("What is two levels above the parent of a wheel?", "mill:Gear", ""),
        ("Explain why the parent of Wheel suits it", "mill:Gear", ""),
    ],
)
def test_the_one_parent_in_a_description_is_the_answer(query, parents, answer):
    assert _from_search(f"mill:Wheel [class]\nparents: {parents}\nchildren: mill:Overshot", query) == answer


@pytest.mark.parametrize(
    ("query", "code", "answer"),
    [
        ("What is the reverse of turnedByWater?", 'print(describe_entity(context, "turnedByWater"))', ":turns"),
        ("How many classes does this mill model have?", "print(context)", "4"),
    ],
)
def test_an_inverse_or_the_size_of_an_ontology_is_the_only_answer(mill, query, code, answer):
    assert allows(mill, query, f"```repl\n{code}\n```")
    with REPL(mill) as repl:
        assert _from_search(repl.execute(code).stdout, query) == answer


def test_properties_of_one_sort_are_counted_as_instances(mill):
    code = 'print(instances(context, "owl:ObjectProperty"))'
    assert allows(mill, "How many object properties are there?", f"```repl\n{code}\n```")
    assert not allows(mill, "How many object properties does a wheel have?", f"```repl\n{code}\n```")


def test_the_atoms_of_rules_do_not_make_an_ontology_a_graph_of_data(mill):
    atoms = "[] a <http://www.w3.org/2003/11/swrl#ClassAtom> .\n" * 30
    mill.write_text(f"{MILL_ONTOLOGY}\n{atoms}")
    assert allows(mill, "What falls under wheel?", '```repl\nprint(subclasses(context, "Wheel"))\n```')


@pytest.mark.parametrize(
    ("query", "call", "answer"),
    [
        ("What sort of thing is turnedByWater used on?", 'describe_entity(context, "turnedByWater")', ":Wheel"),
        ("What does turnedByWater point at?", 'describe_entity(context, "turnedByWater")', ":Gear"),
        ("How many fields are there for a wheel?", 'related(context, "Wheel", "rdfs:domain", inverse=True)', "1"),
        ("How many tags are listed?", 'instances(context, "Tag")', "1"),
        (
            "How many properties sit under turnedByWater?",
            'related(context, "turnedByWater", "rdfs:subPropertyOf", inverse=True)',
            "1",
        ),
        (
            "The storm that drives it is a special case of what?",
            'describe_entity(context, ":turnedByFlood")',
            ":turnedByWater",
        ),
    ],
)
def test_a_fact_of_a_term_has_one_call_and_one_answer(mill, query, call, answer):
    assert allows(mill, query, f"```repl\nprint({call})\n```")
    assert not allows(mill, query, '```repl\nprint(describe_entity(context, "Gear"))\n```')
    with REPL(mill) as repl:
        assert _from_search(repl.execute(f"print({call})").stdout, query) == answer


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("What must the owner of a mill be, and what class does it have to belong to?", "range"),
        ("Which class has the most subclasses?", ""),
        ('What is the definition of "parent company"?', ""),
        ("How many instances of Wheel are there?", "instances"),
        ("What licence is this under?", ""),
        ("Which type of gate shuts when the water drops under a mark?", ""),
        ("How many subclasses does the class for things that turn have?", "children"),
    ],
)
def test_a_word_asks_for_a_fact_only_in_its_sense_for_ontologies(query, fact):
    assert fact_asked(query) == fact


def test_only_a_class_has_instances():
    assert _kind_asked("How many instances of things that turn are there?") == "class"


def test_a_term_is_chosen_from_the_matches(mill):
    query, code = (
        "Which property says what is turned?",
        'print(search_by_label(context, "what is turned", limit=3, kind="property"))',
    )
    assert asks_for_a_term(query) and allows(mill, query, f"```repl\n{code}\n```")
    run = RLM(scripted(cell(code), "FINAL(:turnedByWater)"), limits=Limits(max_iters=2)).run(query, mill)
    del run.iterations[1:]
    names = [":turnedByWater", "turnedByWater", ":spunBy"]
    assert [allows(mill, query, f"FINAL({name})", run) for name in names] == [True, True, False]


def test_an_rdflib_graph_is_not_printed_for_its_size(mill):
    assert "context" not in ontology_moves(load_material(rdflib.Graph().parse(mill)), "How many classes are there?")


def test_the_members_of_a_code_list_are_terms_unless_they_link_to_things(mill):
    codes = "".join(f'\n:grade{number} a :Tag ; rdfs:comment "A grade of flour." .' for number in range(30))
    mill.write_text(MILL_ONTOLOGY + codes)
    assert not load_ontology(mill).is_mostly_instances
    mill.write_text(MILL_ONTOLOGY + codes.replace(" ; ", " ; :turns :wheelTag ; "))
    assert load_ontology(mill).is_mostly_instances


def test_of_two_terms_with_one_label_the_one_that_is_spelt_so_is_meant(mill):
    mill.write_text(f'{MILL_ONTOLOGY} :wheel a owl:ObjectProperty ; rdfs:label "Wheel" .')
    assert describe_entity(load_ontology(mill), "Wheel").kind == "class"


@pytest.mark.parametrize("opening", ["Is there something for", "What's it called when", "What would I use for"])
def test_the_opening_of_a_question_for_a_term_is_not_searched_for(mill, opening):
    code = 'print(search_by_label(context, "a storm drives it", limit=3))'
    assert allows(mill, f"{opening} a storm drives it?", f"```repl\n{code}\n```")


@pytest.mark.parametrize("query", ["Which release is this?", "Who last saved this file?"])
def test_an_ontology_without_a_title_is_asked_about_itself(mill, query):
    mill.write_text(MILL_ONTOLOGY.replace('rdfs:label "Mills" ;', ""))
    assert allows(mill, query, cell(f'print(describe_entity(context, "http://example.org/mill", about="{query}"))'))


MORE = """:Undershot rdfs:subClassOf :Wheel . :feeds a owl:ObjectProperty, owl:TransitiveProperty .
:Quern a owl:Class ; rdfs:label "obsolete quern" ; owl:deprecated true ; <http://purl.org/dc/terms/isReplacedBy> :Gear .
:grinds a owl:DeprecatedProperty . :fedBy owl:inverseOf :feeds .
:rent a owl:DatatypeProperty ; <https://schema.org/rangeIncludes> :Shillings ."""


@pytest.mark.parametrize(
    ("query", "call", "answer"),
    [
        ("Which class has the most direct subclasses?", 'list_terms(context, most="subclasses")', ":Wheel"),
        ("Which class is the domain of the most properties?", 'list_terms(context, most="properties")', ":Wheel"),
        ("How many terms are deprecated?", "list_terms(context, deprecated=True)", "2"),
        ("How many classes shouldn't be used any more?", 'list_terms(context, kind="class", deprecated=True)', "1"),
        ("How many relations are transitive?", 'instances(context, "owl:TransitiveProperty")', "1"),
        ("What is the range of rent?", 'describe_entity(context, "rent")', ":Shillings"),
    ],
)
def test_a_question_about_all_terms_or_schema_orgs_range_has_one_answer(mill, query, call, answer):
    mill.write_text(f"{MILL_ONTOLOGY}\n{MORE}")
    assert allows(mill, query, cell(f"print({call})"))
    with REPL(mill) as repl:
        assert _from_search(repl.execute(f"print({call})").stdout, query) == answer


@pytest.mark.parametrize(
    ("query", "call", "printed"),
    [
        ("Quern is deprecated. What took its place?", 'describe_entity(context, "obsolete quern", about="{}")', "Gear"),
        ("What is the converse of feeds?", 'related(context, "feeds", "owl:inverseOf", inverse=True)', ":fedBy"),
        (
            "Which property says whether a part is obsolete?",
            'search_by_label(context, "whether a part is obsolete", limit=3, kind="property")',
            "match",
        ),
    ],
)
def test_a_retired_term_and_an_inverse_stated_on_the_other_side_are_found(mill, query, call, printed):
    mill.write_text(f"{MILL_ONTOLOGY}\n{MORE}")
    assert allows(mill, query, cell(code := f"print({call.format(query)})"))
    with REPL(mill) as repl:
        assert printed in repl.execute(code).stdout


@pytest.mark.parametrize("arguments", [{"most": "children"}, {"most": 3}, {"kind": "thing"}])
def test_a_listing_names_what_it_takes(mill, arguments):
    with pytest.raises(InputError, match="Use one of"):
        list_terms(load_ontology(mill), **arguments)


@pytest.mark.parametrize("scorer", [None, lambda query, texts: None])
def test_the_fact_that_is_asked_about_is_printed_however_many_there_are(mill, monkeypatch, scorer):
    monkeypatch.setattr(meaning, "scorer", scorer)
    notes = "".join(f'\n:Gear :note{at} "{"Nothing to add. " * 6}" .' for at in range(30))
    mill.write_text(f'{MILL_ONTOLOGY}{notes}\n:Gear :weight "{"Very heavy. " * 9}" .')
    plain, asked = (describe_entity(load_ontology(mill), "Gear", about=about) for about in ("", "its weight"))
    assert plain == asked and "Very heavy" not in repr(plain) and repr(asked).split("\n")[1].startswith(":weight: Very")


def test_an_obo_file_keeps_its_title_licence_and_release(tmp_path):
    (path := tmp_path / "mill.obo").write_text("""format-version: 1.2
data-version: 2019-05-03
saved-by: the "guild"
idspace: dc http://purl.org/dc/elements/1.1/
ontology: mill
property_value: dc:title "Mills" xsd:string
property_value: dc:rights https://example.org/licence

[Term]
id: MILL:1
property_value: dc:creator "A miller" xsd:string
""")
    header = describe_entity(load_ontology(path), "Mills")
    assert (header.kind, header["owl:versionInfo"]) == ("ontology", ["2019-05-03"])
    assert header["oboInOwl:saved-by"] == ['the "guild"'] and "example.org/licence" in header["dc:rights"][0]
    assert "dc:creator" not in header


def test_a_question_that_names_a_term_starts_from_its_description(mill):
    query = "A wheel can never also be a what?"
    assert allows(mill, query, cell(f'print(describe_entity(context, "Wheel", about="{query}"))'))
    assert not allows(mill, query, cell('print(search_by_label(context, "Wheel"))'))
    assert not allows(mill, query, cell('print(subclasses(context, "Wheel"))'))


def test_a_ranking_that_is_read_from_one_term_is_marked(mill):
    model = scripted(cell('print(subclasses(context, "Wheel"))'), "FINAL(Overshot)")
    assert RLM(model, strategy="small").run("Which wheel has the most parts?", mill).supported is False


@pytest.mark.parametrize("query", ["Which wheel has the most subclasses?", "How many kinds of wheel are obsolete?"])
def test_a_question_about_one_branch_does_not_list_the_whole_ontology(query):
    assert not listing_asked(query)


def test_a_broader_term_may_be_what_a_property_is_for():
    assert asks_for_a_term("Which property links a topic to a broader one?")
    assert fact_asked("What broader property does turning sit directly under?") == "parents"


@pytest.mark.parametrize(
    ("opening", "text"),
    [("Which term is defined as", "Joins a wheel to the storm that drives it."), ("For a wheel, define", "rent")],
)
def test_a_quotation_that_names_no_term_is_searched_for(mill, opening, text):
    assert allows(mill, f'{opening} "{text}"?', cell(f'print(search_by_label(context, "{text}"))'))
