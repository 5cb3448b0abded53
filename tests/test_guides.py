"""The code of each guide and of the README runs as its page shows it, from the root of a clone."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from fastcore.nbio import read_nb
from nbclient import NotebookClient
from nbdev.processors import FilterDefaults

from manual.sidebar import NOTEBOOKS, pages

ROOT = Path(__file__).parent.parent
PYTHON_BLOCK = re.compile(r"^(`{3,})python\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def shown_code(page, section=None):
    "The cells and Python blocks that are left after the processors that build the site, in one section or in all."
    notebook, code, heading = read_nb(NOTEBOOKS / page), [], None
    FilterDefaults()(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^## (.*)", cell.source, re.MULTILINE)][-1]
        if section not in (None, heading):
            continue
        if cell.cell_type == "markdown":
            code += [block for _, block in PYTHON_BLOCK.findall(cell.source)]
        elif cell.cell_type == "code" and cell.directives_.get("eval") != "false":  # that marks a run of a real model
            code.append(cell.source)
    return code


@pytest.fixture
def paste(serve, tmp_path, monkeypatch):
    "Run code in a new kernel beside a clone's sample files. The default model and Claude are a scripted server."
    serve("```repl\nFINAL('scripted')\n```")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("RLM_LIT_CACHE", str(tmp_path / "cache"))
    for folder in ("logs/examples", "logs/learning", "benchmarks/questions", "tests/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def paste(code):
        notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, code)])
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    return paste


@pytest.mark.parametrize("page", [page for page in ["index.ipynb", *pages("guides")] if shown_code(page)])
def test_page_runs_as_shown(page, paste):
    paste(shown_code(page))


def test_resume_example_runs_by_itself(paste):
    code = shown_code("guides/analysis.ipynb", "Resume a run")
    assert "resume(" in code[0]
    paste(code)


def test_a_page_keeps_its_magics_and_loses_its_hidden_cells():
    assert "%load_ext rlm_lit" in shown_code("guides/notebooks.ipynb")
    assert "chdir" in (NOTEBOOKS / "guides/analysis.ipynb").read_text("utf-8")
    assert not any("chdir" in code for code in shown_code("guides/analysis.ipynb"))
