"""Every API notebook runs from top to bottom, and its examples assert their results. test_guides.py runs the rest."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = [path for path in (ROOT / "nbs/api").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]


@pytest.mark.parametrize("folder", sorted({path.parent.relative_to(ROOT).as_posix() for path in NOTEBOOKS}))
def test_notebooks_in(folder):
    command = [Path(sys.executable).with_name("nbdev-test"), "--path-re", rf"/{folder}/[^/]+$"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert "Success." in result.stdout, result.stdout + result.stderr
