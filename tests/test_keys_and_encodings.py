"""What reaches a log or a terminal: no part of a key, and text in any encoding."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import cell

from rlm_lit import RLM, Limits, RLMLogger
from rlm_lit.models import scripted
from rlm_lit.utils.keys import redact

KEY = "dummy-Xq7Lm2Vz9Rk4Tn8Wb3Yc6Hd1Jf5Gs0PaUeKoNiMw"


@pytest.mark.parametrize(
    "code",
    [
        "llm_query_batched(['.' * n + context + '.' * 900 for n in range(350, 400)])",
        "print('.' * 100 + context + '.' * 900 + context + '.' * 30)",
        "raise ValueError('.' * 60 + context + '.' * 900)",
        "print(context[:30], context[5:-5], context[-12:])",
    ],
)
def test_no_piece_of_a_key_reaches_the_log(code, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model, limits = scripted(cell(code), "FINAL(done)"), Limits(max_output_chars=200)
    log = RLM(model, str, limits=limits, logger=RLMLogger(tmp_path)).run("Go.", KEY).log_path.read_text()
    assert not [at for at in range(len(KEY) - 11) if KEY[at : at + 12] in log]


def test_words_and_numbers_that_a_placeholder_key_holds_stay(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-no-key-required-123456789012345-000000000000000")
    assert redact(text := "A key is required: 123456789012345, 0.000000000000000") == text


@pytest.mark.parametrize(("encoding", "command"), [("ascii", "show"), ("cp1252", "show --console"), ("ascii", "logs")])
def test_commands_print_in_any_encoding(encoding, command, tmp_path):
    log = RLM(scripted(cell("FINAL('Brest 星')")), logger=RLMLogger(tmp_path)).run("Où?").log_path
    program = [Path(sys.executable).with_name("rlm-lit"), *command.split(), log]
    shown = subprocess.run(program, capture_output=True, env=os.environ | {"PYTHONIOENCODING": encoding}, check=True)
    assert rb"Brest \u661f" in shown.stdout and rb"\u25" not in shown.stdout
