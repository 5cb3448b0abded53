"""Coverage is the same from a log as from the context, and unknown where neither can tell."""

import random
from pathlib import Path

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis.coverage import Coverage, coverage, merged
from rlm_lit.analysis.load import load_runs
from rlm_lit.models import scripted

SAMPLES = Path(__file__).parent / "data" / "trajectories"
TEXT = random.Random(0).randbytes(5000).hex()


def test_from_the_log_alone_and_from_the_context(tmp_path):
    (path := tmp_path / "text.txt").write_text(TEXT)
    code = "print(context[100:400])\ncontext.count('a')\nllm_query_batched([context[2000:5000], context[4000:7000]])"
    model = scripted(f"```repl\n{code}\n```", "FINAL(Digits.)")
    RLM(model, lambda messages: "Digits.", logger=RLMLogger(tmp_path)).run("What is it?", path)
    [run] = load_runs(tmp_path)
    assert coverage(run) == Coverage(10_000, [(100, 400)], [(2000, 7000)])
    assert coverage(run).unseen == [(0, 100), (400, 2000), (7000, 10_000)]
    run.iterations[0].code_blocks[0].result.spans = []
    assert coverage(run, path).shown == coverage(run, TEXT).shown == [(100, 400)]


def test_a_context_that_is_not_text():
    run = RLM(scripted("```repl\nFINAL(len(context))\n```")).run("How many?", [1, 2, 3])
    assert coverage(run) is coverage(run, [1, 2, 3]) is None


def test_rlms_logs_hold_their_context_and_others_do_not():
    covered = coverage(load_runs(SAMPLES / "rlms.jsonl")[0])
    assert covered.shown == [(0, 67)]
    assert covered.share(covered.sent) > 0.95
    assert coverage(load_runs(SAMPLES / "fast_rlm.jsonl")[0]) is None


def test_merged_spans_hold_the_same_characters():
    chance = random.Random(0)
    for _ in range(200):
        spans = [sorted(chance.choices(range(40), k=2)) for _ in range(chance.randrange(6))]
        joined = merged(spans)
        assert [at for span in joined for at in range(*span)] == sorted({at for span in spans for at in range(*span)})
        assert not {start for start, _ in joined} & {end for _, end in joined}
