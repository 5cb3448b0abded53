"""Time to a first search, peak memory and search speed, beside plain rdflib.

    python benchmarks/ontology.py                  a generated ontology of 500,000 triples
    python benchmarks/ontology.py --large          5,000,000 triples, without rdflib
    python benchmarks/ontology.py PATH WORD...     a Turtle file, or a folder of them

Each load is in a fresh process. rlm_lit runs with an empty cache, then again with what it kept.
Times to load include the imports.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PREFIXES = """@prefix : <https://example.org/generated/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
CLASS = """:C{number:07} a owl:Class ; rdfs:label "{label}"@en ; skos:altLabel "{synonym}"@en ;
    skos:definition "{definition}."@en ; skos:notation "C:{number:07}" ;
    rdfs:subClassOf :C{parent:07}, [ a owl:Restriction ; owl:onProperty :partOf ; owl:someValuesFrom :C{whole:07} ] .
"""
LABEL_FILTER = 'SELECT ?s {{ ?s rdfs:label ?label FILTER(CONTAINS(LCASE(STR(?label)), "{}")) }}'


def generate(path: Path, classes: int) -> list[str]:
    "Write classes of ten triples each, and return words to search for, from common to rare."
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    vocabulary = ["".join(chance.choices(syllables, k=chance.randint(3, 4))) for _ in range(10_000)]

    def phrase(length: int) -> str:
        # Ranks that are uniform on a log scale follow Zipf's law, as real words do.
        return " ".join(vocabulary[int(len(vocabulary) ** chance.random())] for _ in range(length))

    with path.open("w") as file:
        file.write(PREFIXES)
        for number in range(1, classes + 1):
            texts = {"label": phrase(3), "synonym": phrase(2), "definition": phrase(14).capitalize()}
            file.write(CLASS.format(number=number, parent=number // 5, whole=chance.randrange(number), **texts))
    return [vocabulary[rank] for rank in (10, 100, 1000)]


def ready_rlm_lit(path: Path) -> tuple[int, Callable[[str], object]]:
    from rlm_lit.helpers.ontology import load_ontology, search_by_label

    ont = load_ontology(path)
    search_by_label(ont, "class")  # the first search builds the index
    return len(ont), lambda word: search_by_label(ont, word)


def ready_rdflib(path: Path) -> tuple[int, Callable[[str], object]]:
    import rdflib

    graph = rdflib.Graph()
    for file in sorted(path.rglob("*.ttl")) if path.is_dir() else [path]:
        graph.parse(file)
    return len(graph), lambda word: list(graph.query(LABEL_FILTER.format(word.lower())))


LIBRARIES = {"rlm_lit": ready_rlm_lit, "rdflib": ready_rdflib}


def measure(library: str, path: Path, words: list[str]) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    triples, search = LIBRARIES[library](path)
    figures = {
        "triples": triples,
        "ready, wall s": time.perf_counter() - wall,
        "ready, CPU s": time.process_time() - cpu,
    }
    unit = 2**20 if sys.platform == "darwin" else 2**10
    figures["peak memory, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    walls = []
    for word in words:
        wall, cpu = time.perf_counter(), time.process_time()
        search(word)
        walls.append(time.perf_counter() - wall)
        figures[f"search {word}, CPU ms"] = 1000 * (time.process_time() - cpu)
    return figures | {"median search, wall ms": 1000 * statistics.median(walls)}


def compare(path: Path, words: list[str], with_rdflib: bool = True) -> None:
    loads = {"rlm_lit, first load": "rlm_lit", "second load": "rlm_lit"} | ({"rdflib": "rdflib"} if with_rdflib else {})
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"RLM_LIT_CACHE": cache, "RLM_LIT_EMBEDDINGS": "off"}
        commands = [[sys.executable, __file__, "--measure", library, str(path), *words] for library in loads.values()]
        columns = [json.loads(subprocess.check_output(command, env=environment)) for command in commands]
        kept = sum(file.stat().st_size for file in Path(cache).glob("*/*"))
    print(f"| | {' | '.join(loads)} |\n|---|{'---|' * len(loads)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:,.1f}' for column in columns)} |")
    print(f"\nThe cache took {kept / 1e6:,.0f} MB.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--measure", library, path, *words]:
            print(json.dumps(measure(library, Path(path), words)))
        case [path, *words] if words:
            compare(Path(path), words)
        case [] | ["--large"] as large:
            with tempfile.TemporaryDirectory() as folder:
                generated = Path(folder, "generated.ttl")
                compare(generated, generate(generated, 500_000 if large else 50_000), with_rdflib=not large)
        case _:
            sys.exit(__doc__)
