"""What a search offers for a question about prose, and how sure it says that it is."""

import pytest
from support import cell

from rlm_lit import RLM
from rlm_lit.engine.guesses import is_guess
from rlm_lit.helpers import meaning
from rlm_lit.helpers.text import search
from rlm_lit.material.links import Links
from rlm_lit.models import scripted

STORY = "The smith was Tom Reed, and all knew Tom Reed. In April the wheel was put right by Reed."
FILLER = "The rain went on all through the day, and nobody in the village cared to go out in it.\n\n"


@pytest.fixture
def finder(monkeypatch):
    "Scripts the answer finder with a score for each answer, and gives the passages that it is asked to read."

    def script(scores, score_of_none=0):
        read = []

        def spans(query, texts):
            read.extend(texts)
            found = [next((said for said in scores if said in text), "") for text in texts]
            starts = [text.index(said) for text, said in zip(texts, found, strict=True)]
            return [
                (at, at + (len(said) or 3), scores.get(said, -20), score_of_none)
                for at, said in zip(starts, found, strict=True)
            ]

        monkeypatch.setattr(meaning, "scorer", lambda query, texts: [0.5] * len(texts))
        monkeypatch.setattr(meaning, "answer_finder", spans)
        return read

    return script


def offered(query, text):
    last = repr(search(query, context=text)).splitlines()[-1]
    return last if " answer: " in last else ""


@pytest.mark.parametrize(
    ("query", "scores", "score_of_none", "line"),
    [
        ("Who mended the wheel?", {"Reed": 5}, 0, "Likeliest answer: Tom Reed"),
        ("Who mended the wheel?", {"Reed": 0}, 0, "Possible answer: Tom Reed"),
        ("Who mended the wheel?", {"Reed": -3}, 0, ""),
        ("Who mended the wheel?", {"Reed": 5}, 12, ""),
        ("What is the surname of the man at the wheel?", {"Reed": 5}, 0, "Likeliest answer: Reed"),
        ("What is the name of the man at the wheel?", {"smith": 5}, 0, "Possible answer: smith"),
    ],
)
def test_an_answer_is_offered_as_surely_as_the_finder_gives_it(finder, query, scores, score_of_none, line):
    finder(scores, score_of_none)
    assert offered(query, STORY) == line


def mended_by(*names):
    line = "After the flood had gone down the valley, the wheel was mended by {} in a week.\n\n"
    return "".join(FILLER * 50 + line.format(name) + FILLER * 50 for name in names)


def test_passages_that_agree_outweigh_a_surer_one(finder):
    finder({"Ada": 9, "Reed": 8})
    assert offered("Who mended the wheel?", mended_by("Ada", "Reed", "Reed", "Reed")) == "Likeliest answer: Reed"


@pytest.mark.parametrize(("names", "supported"), [(["Ada"], True), (["Ada", "Bert", "Cora"], False)])
def test_an_answer_with_rivals_is_marked(finder, names, supported):
    finder(dict.fromkeys(names, 9))
    text, query = mended_by(*names), "Who mended the wheel?"
    line = offered(query, text)
    assert line.startswith("Likeliest" if supported else "Possible")
    printed = repr(search(query, context=text))
    assert is_guess(query, Links(), [f'print(search("{query}"))'], printed) is not supported


@pytest.mark.parametrize(
    ("likelihoods", "line"),
    [
        ({"Ada": -9, "Reed": -0.5}, "Likeliest answer: Reed"),
        ({"Ada": -0.5, "Reed": -9}, "Likeliest answer: Ada"),
        ({"Ada": -9, "Reed": -12}, "Possible answer: Ada"),
        ({"Ada": -30, "Reed": -30}, ""),
        (None, "Likeliest answer: Ada"),
    ],
)
def test_the_chooser_decides_between_close_rivals(finder, monkeypatch, likelihoods, line):
    finder({"Ada": 9, "Reed": 8})
    asked = []

    def chooser(prompt, answers):
        asked.append(prompt)
        return likelihoods and [likelihoods.get(answer, -40) for answer in answers]

    monkeypatch.setattr(meaning, "answer_chooser", chooser)
    assert offered("Who mended the wheel?", mended_by("Ada", "Reed")) == line
    assert "mended by Ada" in asked[0] and "mended by Reed" in asked[0] and asked[0].endswith("Who mended the wheel?")


def test_the_chooser_is_not_asked_about_a_sure_answer(finder, monkeypatch):
    finder({"Reed": 12})
    monkeypatch.setattr(meaning, "answer_chooser", lambda prompt, answers: pytest.fail("it would be downloaded"))
    assert offered("Who mended the wheel?", mended_by("Reed")) == "Likeliest answer: Reed"


@pytest.mark.parametrize(
    ("query", "detail"), [("Who mended the wheel?", "by Reed"), ("How many mended the wheel?", "by twelve")]
)
def test_the_passage_with_the_kind_of_thing_asked_for_is_read_first(finder, query, detail):
    read = finder({})
    search(query, context=mended_by(*["someone"] * 25, "Reed", "twelve"))
    assert detail in read[0]


def book(*headings, gap=FILLER * 10):
    return "".join(f"{heading}\n\n{gap}" for heading in headings)


THREE = ["Chapter 1. Rain", "Chapter 2. Flood", "Chapter 3. Wheel"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (book(*THREE), 3),
        (book(*THREE).replace("\n", "\r\n"), 3),
        (book(*THREE, gap="") + FILLER * 30 + book(*THREE), 3),
        (book("CHAPTER I", "CHAPTER II", "VOLUME II", "CHAPTER I", "CHAPTER II", "CHAPTER III"), 5),
        (book("## Chapter One", "## Chapter Two", "## Chapter three", "## CHAPTER FOUR"), 4),
        (book("Chapter 1", "Chapter 1", "Chapter 2", "Chapter 2", "Chapter 3"), 3),
        (book("Chapter 1", "Chapter 2", "Chapter Illustrations", "chapter 7 of her life"), 2),
        (book("I", "II.", "III. THE WHEEL", "I said so."), 3),
        (book("Chapter 7", "Chapter 11"), None),
        pytest.param(book(*THREE, gap=FILLER * (3_400_000 // len(FILLER))), 3, id="too long for the answer finder"),
    ],
)
def test_chapters_are_counted_by_their_headings(text, count):
    assert offered("how many chapters does this book have?", text) == (f"Likeliest answer: {count}" if count else "")


def test_a_count_of_chapters_with_gaps_in_their_numbers_is_in_doubt():
    assert (
        offered("How many chapters?", book("Chapter One", "Chapter Twenty", "Chapter Twenty-One"))
        == "Possible answer: 3"
    )


@pytest.mark.parametrize("query", ["How many chapters mention rain?", "How many chapters are in volume 2?"])
def test_a_question_about_some_chapters_is_not_given_the_count_of_all(query):
    assert offered(query, book(*THREE)) == ""


@pytest.mark.parametrize("gap", ["", "while the disk was being written to\n", "    at write(path=disk_0)\n" * 20])
def test_numbered_lines_that_head_no_prose_are_not_counted(gap):
    assert offered("how many errors are there?", book(*(f"Error {code}" for code in "12122"), gap=gap)) == ""


def test_a_count_of_chapters_is_a_supported_answer():
    query = "How many chapters are there?"
    run = RLM(scripted(cell(f'print(search("{query}"))'), "FINAL(3)")).run(query, book(*THREE))
    assert "Likeliest answer: 3" in run.iterations[0].code_blocks[0].result.stdout and run.supported


def test_a_question_on_prose_too_long_to_embed_whole_still_gets_an_answer(finder, monkeypatch):
    finder({"Reed": 5})
    embedded = []
    monkeypatch.setattr(meaning, "scorer", lambda query, texts: embedded.extend(texts) or [0.5] * len(texts))
    text = FILLER * (1_600_000 // len(FILLER)) + "In the end old Reed mended the wheel, and he was well paid for it.\n"
    assert offered("Who mended the wheel?", text) == "Likeliest answer: Reed"
    assert len(embedded) < 1000
