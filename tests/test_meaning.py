"""Search by meaning. The tests marked `embedded` use the real embedding model."""

import json

import pandas as pd
import pytest

from rlm_lit import REPL, InputError
from rlm_lit.helpers import meaning
from rlm_lit.helpers.embeddings import similarities
from rlm_lit.helpers.ontology import load_ontology, search_by_label
from rlm_lit.helpers.reranker import relevances
from rlm_lit.helpers.text import search
from rlm_lit.material import load_material
from rlm_lit.material.links import links_of

STORY = "\n\n".join(
    ["The fields lay quiet all winter. " * 14] * 3 + ["A physician was sent for, and he set the boy's arm."]
)
PEOPLE = """@prefix : <http://example.org/people#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
:worksFor a owl:ObjectProperty . :bornIn a owl:ObjectProperty . :marriedTo a owl:ObjectProperty . :River a owl:Class .
:MountainLake a owl:Class ."""


@pytest.fixture
def people(tmp_path):
    (tmp_path / "people.ttl").write_text(PEOPLE)
    return load_ontology(tmp_path / "people.ttl")


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.delenv("RLM_LIT_EMBEDDINGS")
    monkeypatch.setenv("RLM_LIT_CACHE", str(tmp_path))


def test_without_the_model_words_work_and_say_so(people):
    assert meaning.WORDS_ONLY in repr(search_by_label(people, "employer"))
    assert search_by_label(people, "deep mountain lake")[0].label == "MountainLake"
    with REPL(STORY) as repl:
        printed = repl.execute("search('who set his broken arm')").stdout
    assert "physician" in printed and meaning.WORDS_ONLY in printed


@pytest.mark.embedded
def test_terms_passages_files_and_columns_are_found_by_meaning(model, people, tmp_path):
    assert search_by_label(people, "employer")[0].label == "worksFor"
    assert "physician" in search("doctor", context=STORY).near[0]
    birds = load_material(pd.DataFrame({"Island": ["Dream"], "Body Mass (g)": [3750], "Flipper Length (mm)": [181]}))
    assert links_of(birds, "What is the greatest weight?").fields == ["Body Mass (g)"]
    (folder := tmp_path / "project").mkdir()
    (
        (folder / "auth.py").write_text("def check_password(user, password): ..."),
        (folder / "plot.py").write_text("import pylab"),
    )
    with REPL(folder, sandbox="require") as repl:
        assert "Nearest in meaning: auth.py" in repl.execute("list_files('user login')").stdout


@pytest.mark.embedded
def test_one_shared_word_does_not_outrank_the_meaning_of_a_sentence(model, tmp_path):
    (tmp_path / "people.ttl").write_text(f"{PEOPLE} :Field a owl:Class .")
    people = load_ontology(tmp_path / "people.ttl")
    assert search_by_label(people, "the field for someone's husband or wife")[0].label == "marriedTo"
    assert search_by_label(people, "deep mountain lake")[0].label == "MountainLake"


@pytest.mark.embedded
def test_a_long_definition_that_has_every_word_by_chance_does_not_outrank_the_meaning(model, tmp_path):
    essay = "The person fishes. A husband rows, or a wife. " * 30
    (tmp_path / "people.ttl").write_text(f'{PEOPLE} :River <http://www.w3.org/2000/01/rdf-schema#comment> "{essay}" .')
    assert search_by_label(load_ontology(tmp_path / "people.ttl"), "the husband or wife")[0].label == "marriedTo"


def test_terms_are_compared_in_the_preferred_language(monkeypatch, tmp_path):
    labels = '"dæmning"@da, "weir"@en, "presa"@es; rdfs:comment "En lav mur."@da, "A low dam."@en, "Un muro."@es'
    (tmp_path / "river.ttl").write_text(
        f"@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . {PEOPLE} :W1 a owl:Class; rdfs:label {labels} ."
    )
    compared = []
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: compared.extend(texts) or [0.5] * len(texts))
    search_by_label(load_ontology(tmp_path / "river.ttl"), "barrier")
    assert any(text.startswith("weir: a low dam") for text in compared) and "mur" not in str(compared)


def test_a_search_can_keep_to_one_kind(people):
    assert [term.label for term in search_by_label(people, "river born", kind="property")] == ["bornIn"]
    with pytest.raises(InputError, match="Use one of: class"):
        search_by_label(people, "river", kind="noun")


@pytest.mark.embedded
def test_the_reranker_puts_the_passage_that_answers_first(model):
    scores = relevances("Who mended the wheel?", ["The wheel broke in March.", "The smith repaired the wheel."])
    assert scores[1] > scores[0] + 2


@pytest.mark.embedded
def test_a_worker_gets_the_choosers_scores_whatever_is_scored_beside_them(model):
    prompt = "Ada broke the wheel. Reed had it turning again. Who mended the wheel?"
    answers = ["Reed", "Ada", "the old miller of Ashby \ud800"]
    with REPL(STORY) as repl:
        code = f"from rlm_lit.helpers import meaning\nprint(meaning.likelihoods_of({prompt!r}, {answers!r}))"
        together = json.loads(repl.execute(code).stdout)
    assert together == pytest.approx([meaning.likelihoods_of(prompt, [answer])[0] for answer in answers], abs=0.02)
    assert together[0] == max(together)


@pytest.mark.embedded
def test_the_cache_changes_no_result(model, tmp_path):
    texts = ["body mass", "a much longer text about the length of a flipper"]
    fresh = similarities("weight", texts)
    assert similarities("weight", texts) == fresh
    for file in (tmp_path / "embeddings").glob("cache.db*"):
        file.write_bytes(b"damaged" * 1000)
    assert similarities("weight", texts[::-1]) == fresh[::-1]


@pytest.mark.embedded
def test_a_question_is_offered_the_answer_that_follows_its_best_passage(model):
    tale = f"""{STORY}\r\n\r\nThe miller bought a grey horse at the fair,\r\nand rode it home along the river.
    Nobody in the village had ever seen so fine an animal. He named it Bramble, after the hedge that it ate."""
    with REPL(tale) as repl:
        printed = repl.execute('print(search("What was the miller\'s horse called?"))').stdout
    assert "named it Bramble" in printed.splitlines()[2] and printed.strip().endswith("Likeliest answer: Bramble")


@pytest.mark.embedded
def test_the_kind_that_is_asked_for_links_a_column_and_none_of_its_values(model):
    table = pd.DataFrame({"Species": ["coyote", "bobcat", "gray_fox"] * 5, "Mass": range(15)})
    links = links_of(load_material(table), "Which animal has the highest mass?")
    assert "Species" in links.fields and not links.values


@pytest.mark.embedded
def test_lines_of_a_log_that_differ_only_in_digits_are_offered_once(model):
    log = "".join(f"tests/test_spokes.py::test_{number} PASSED\n" for number in range(12)) + "[INFO] The gate shut\n"
    lines = [hit.line_text for hit in search("which tests looked at the spokes?", context=log).near]
    assert sum("test_spokes" in line for line in lines) == 1


@pytest.mark.embedded
def test_an_answer_is_found_far_from_the_name_that_the_question_uses(model):
    filler = "The rain went on for most of that week, and the lanes were deep in mud from end to end. "
    trip = "{} woke early on the day that the long journey was to begin, and packed.\n{}"
    trip += "At last she bought a ticket for {}, and took her seat on the train without a word.\n"
    others = [("Mabel", "Dover"), ("Ada", "Leeds"), ("Ruth", "Bath")]
    tale = (filler * 90).join(trip.format(name, filler * 5, town) for name, town in others)
    assert search("Which town did Ada buy a ticket for?", context=tale).near[0].groups == ("Leeds",)
