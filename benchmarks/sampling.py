"""Measure the coverage and the calls of `estimate_count` on a labelled table.

    uv run python benchmarks/sampling.py FILE.tsv --exact
    uv run python benchmarks/sampling.py FILE.tsv --texts 2000 --trials 500 --stratify --words card transfer pin

The file has the columns `label` and `text`. A text counts if its label holds the word. The table's own labels
stand in for the sub-model, so this measures sampling alone. Without --words, it takes words from common to rare.
"""

import argparse
from collections import Counter, defaultdict
from functools import cache
from math import comb
from statistics import fmean

import pandas as pd

from rlm_lit.helpers import meaning
from rlm_lit.helpers.embeddings import similarities
from rlm_lit.helpers.sampling import _interval, _next_round, estimate_count


def row(word: str, table: pd.DataFrame, trials: int, margin: float, stratify: bool) -> str:
    fits = {text: word in label.lower().split("_") for text, label in zip(table.text, table.label, strict=True)}
    texts, question = [*table.text], f"Is this message about {word}?"
    truth = sum(map(fits.__getitem__, texts))

    def ask(prompts: list[str]) -> list[str]:
        return ["yes" if fits[prompt.partition("\n\n")[2]] else "no" for prompt in prompts]

    found = [estimate_count(texts, question, margin, seed, stratify, llm_query_batched=ask) for seed in range(trials)]
    assert all(one.stratified == stratify for one in found), "the embedding model is not available"
    covered = fmean(one.low <= truth <= one.high for one in found)
    near = fmean(abs(one.count - truth) <= margin * len(texts) for one in found)
    calls = [one.calls for one in found]
    cells = word, f"{truth / len(texts):.1%}", "stratified" if stratify else "plain", f"{covered:.1%}", f"{near:.1%}"
    return f"| {' | '.join(cells)} | {fmean(calls):,.0f} | {max(calls):,} |"


def exact_coverage(truth: int, total: int, margin: float) -> float:
    "The chance that a plain sample's interval holds `truth`. The paths left out, as too unlikely, count as misses."
    chances, covered = defaultdict[tuple[int, int], float](float, {(0, 0): 1.0}), 0.0
    while chances:
        chance = chances.pop(state := min(chances))
        size, yes = state
        answers = [True] * yes + [False] * (size - yes)
        if not (more := _next_round(answers, total, margin, 1)):
            low, high = _interval(answers, total)
            covered += chance * (low <= truth <= high)
        elif chance > 1e-5:
            fitting, others, ways = truth - yes, total - size - truth + yes, comb(total - size, more)
            for found in range(more + 1):
                if (reached := chance * (comb(fitting, found) * comb(others, more - found) / ways)) > 1e-7:
                    chances[size + more, yes + found] += reached
    return covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path")
    parser.add_argument("--words", nargs="+")
    parser.add_argument("--texts", type=int, default=10_000, help="drawn with replacement if the file has fewer")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--margin", type=float, default=0.05)
    parser.add_argument("--stratify", action="store_true", help="measure both kinds of sample")
    parser.add_argument("--exact", action="store_true", help="also work out the coverage of many counts exactly")
    given = parser.parse_args()
    table = pd.read_csv(given.path, sep="\t", dtype=str).dropna()
    table = table.sample(given.texts, replace=given.texts > len(table), random_state=0)
    ranked = [word for word, _ in Counter(w for label in table.label for w in label.lower().split("_")).most_common()]
    scores = cache(lambda question: similarities(question, [*table.text]))
    meaning.scorer = lambda question, texts: scores(question)
    print("| Word | Share | Sample | Interval holds the count | Within the margin | Mean calls | Most calls |")
    print("|---" * 7 + "|")
    for word in given.words or [ranked[0], ranked[2], ranked[len(ranked) // 8], ranked[len(ranked) // 2], ranked[-1]]:
        for stratify in sorted({False, given.stratify}):
            print(row(word, table, given.trials, given.margin, stratify), flush=True)
    if given.exact:
        counts = range(50, given.texts // 2 + 1, 75)  # larger ones mirror these
        least = min(exact_coverage(truth, given.texts, given.margin) for truth in counts)
        print(f"\nThe least exact coverage of {len(counts)} true counts is {least:.1%}.")


if __name__ == "__main__":
    main()
