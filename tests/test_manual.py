"""The tools that build the docs site: entries, the sidebar and the link checker."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from fastcore.nbio import read_nb
from nbdev.processors import FilterDefaults

from manual.entries import entry, signature
from manual.sidebar import NOTEBOOKS, page_of, pages, sidebar
from manual.source import public_names, read, unexplained

SAMPLE = """
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

Size = int | None

def find(
    text: str,  # What to look for: a|b, `c|d` or <e>
    /,
    # The most hits,
    # or all of them
    limit: Size = 1_000,
    *more: str,  # noqa: A002
    exact=False, fold=True,  # Ignore case
    **options: int,  # Passed on  # type: ignore[misc]
) -> list[str]:
    "Find it."

# A comment about the function
def count(text: str) -> int: ...

@dataclass
class Base:
    kind: ClassVar[str] = "base"
    name: str  # What it is called

    def show(self, width: int = 80) -> None:
        "Print it."

@dataclass
class Shelf(Base):
    _: KW_ONLY
    books: list[str] = field(
        default_factory=list,
    )  # Its titles
    count: int = field(default=0, init=False)

    def __new__(cls, *values, **named): ...

    @property
    def empty(self) -> bool:
        "Whether it has no books."
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    (tmp_path / "manual_sample.py").write_text(SAMPLE)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda name: read("manual_sample", name)


def test_a_signature_is_as_written(sample):
    expected = "def find( text: str, /, limit: Size = 1_000, *more: str, exact = False, fold = True, **options: int, )"
    assert " ".join(signature(sample("find")).split()) == f"{expected} -> list[str]"
    assert signature(sample("Shelf")) == "class Shelf(name: str, *, books: list[str] = list())"
    assert signature(sample("Size")) == "Size = int | None"


def test_comments_explain_arguments(sample):
    meanings = {argument.name: argument.meaning for argument in sample("find").arguments}
    assert (meanings["limit"], meanings["**options"]) == ("The most hits, or all of them", "Passed on")
    assert unexplained(sample("count")) == ["count(text)"]
    assert unexplained(sample("find")) == ["find(*more, exact)"]
    assert r"a\|b, `c|d` or \<e>" in entry(sample("find"), 3, "sample")


def test_a_class_shows_what_it_inherits(sample):
    shelf = sample("Shelf")
    assert [each.meaning for each in shelf.arguments] == ["What it is called", "", "Its titles"]
    assert [each.name for each in shelf.attributes] == ["kind", "count", "empty"]
    assert unexplained(shelf) == ["Shelf.show(width)"]


def test_every_public_name_and_method_has_an_entry():
    headings = set()
    for module in {module for module, _ in public_names()}:
        FilterDefaults()(notebook := read_nb(NOTEBOOKS / page_of(module)))
        text = "\n".join(cell.source for cell in notebook.cells)
        headings |= {(module, name) for name in re.findall(r"^#+ (\S+) \{\.entry\}", text, re.MULTILINE)}
    assert {*public_names(), ("rlm_lit.core", "RLM.run")} <= headings


def test_the_sidebar_lists_every_page_once():
    generated = (NOTEBOOKS / "sidebar.yml").read_text("utf-8")
    assert generated == sidebar(), "Run `uv run python -m manual.sidebar`."
    by_hand = (NOTEBOOKS / "_quarto.yml").read_text("utf-8").split("sidebar:")[1]
    assert sorted(re.findall(r"\S+\.ipynb", by_hand + generated)) == pages(), "Guides are listed in nbs/_quarto.yml."
    assert generated.index("api/core.ipynb") < generated.index("Internals") < generated.index("api/compat.ipynb")


def test_the_link_checker_finds_dead_links_and_other_hosts(tmp_path):
    (site := tmp_path / "_docs").mkdir()
    (site / "theme.css").write_text("@import url('https://example.org/font');")
    (site / "index.html").write_text(
        '<h1 id="top"></h1><a href="#top"></a><a href="https://example.org/page"></a><link href="theme.css">'
        '<a href="gone.html"></a><a href="index.html#gone"></a><script src="//example.org/a.js"></script>'
        '<script>import("https://example.org/b.js")</script><p style="background: url(https://example.org/c.png)">'
    )
    checker = Path(__file__).parent.parent / ".ci/check_links.py"
    result = subprocess.run([sys.executable, checker], cwd=tmp_path, capture_output=True, text=True)
    found = {address.split("/")[-1] for address in re.findall(r"(?:loads|links to) ([^\s,]+)", result.stdout)}
    assert (result.returncode, found) == (1, {"font", "gone.html", "index.html#gone", "a.js", "b.js", "c.png"})
