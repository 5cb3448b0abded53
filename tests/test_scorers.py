"""The fixed scorers pass a right answer however it is put, and fail one that lists candidates."""

import pytest

from rlm_lit.experiments import Sample, Sweep, Task
from rlm_lit.experiments.scorers import by_type
from rlm_lit.models import scripted

MOONS = ["Phobos", "Deimos", "Io", "Titan", "Europa", "Charon"]
MARS = Sample("mars", "Which moons has Mars?", MOONS[:2])
SATURN = Sample("saturn", "Which is the largest moon of Saturn?", "Titan")
COUNT = Sample("count", "How many requests had status 404?", 1253)


def with_choices(sample):
    return Sample(sample.id, sample.query, sample.answer, choices={name: name for name in MOONS})


@pytest.mark.parametrize(
    ("sample", "answer"),
    [
        (MARS, "Phobos (inner, larger) and Deimos (outer, smaller)"),
        (MARS, "Sure, after searching I found these:\n1. Phobos - larger, closer\n2. Deimos - smaller, farther"),
        (MARS, "- **Phobos**: larger, closer\n- **Deimos**: smaller\n\nHope this helps."),
        (MARS, "Phobos and Deimos, which Asaph Hall discovered. Neither is round, unlike Titan."),
        (MARS, [{"name": "Phobos", "radius": 11.3}, {"name": "Deimos", "radius": 6.2}]),
        (MARS, [["Phobos", 11.3], ["Deimos", 6.2]]),
        (MARS, {"moons": ["Deimos", "Phobos"]}),
        (MARS, {"Phobos": 11.3, "Deimos": 6.2}),
        (SATURN, "Titan (radius 2,575 km)"),
        (SATURN, "Titan, because its radius exceeds every other radius listed under Saturn by several thousand km."),
        (COUNT, "1,253 requests (12.5%). I searched 10,000 lines."),
        (COUNT, "1000 + 253 = 1253"),
        (COUNT, {"status_404": 1253}),
    ],
)
def test_a_right_answer_scores_one_however_it_is_put(sample, answer):
    assert by_type(answer, sample) == by_type(answer, with_choices(sample)) == 1


@pytest.mark.parametrize(
    ("sample", "answer"),
    [
        (SATURN, "Titan (or Io)"),
        (SATURN, "Titan (Io, Europa, Charon)"),
        (SATURN, "Io (Titan, Europa)"),
        (SATURN, "Titan - Io - Europa - Charon"),
        (SATURN, "Titan. Io. Europa."),
        (SATURN, [MOONS[3:]]),
        (SATURN, {"first": "Titan", "second": "Io"}),
        (SATURN, ["Titan", "Io, the innermost of the large moons"]),
        (MARS, [f"{name} is one of the moons in the list" for name in MOONS]),
        (MARS, dict.fromkeys(MOONS, 1)),
        (COUNT, "1253 (1254)"),
        (COUNT, "It is 1253. It could be 1254 too."),
        (COUNT, [1253, 1254]),
    ],
)
def test_listing_candidates_is_never_right(sample, answer):
    assert max(by_type(answer, sample), by_type(answer, with_choices(sample))) < 0.7


def test_known_candidates_count_in_any_sentence_that_only_names_them():
    assert by_type("The answer is Titan. The answer is Io.", with_choices(SATURN)) == 0


def test_a_sweep_scores_the_value_and_a_method_may_ask_for_a_type_and_for_quotes(tmp_path):
    def typed(trial):
        return trial.run_rlm(output_type=list[dict], cite=True)

    model = scripted(
        "```repl\nFINAL([{'name': name, 'seen': 1877} for name in context.split()], quotes=[context])\n```"
    )
    task = Task("moons", lambda length, seed: [Sample("mars", MARS.query, MARS.answer, "Phobos Deimos")])
    sweep = Sweep(task, typed, model, out=tmp_path)
    assert sweep.run(progress=False).trials.score.tolist() == sweep.results().trials.score.tolist() == [1]


def test_a_term_may_be_given_by_its_label_and_its_identifier():
    sample = Sample("1", "Which property is for the rent?", "yearlyDues")
    assert by_type("Money owed (mill:yearlyDues)", sample) == 1
    assert by_type("Money owed (mill:otherDues)", sample) == by_type("Tithe, Money owed (mill:yearlyDues)", sample) == 0
