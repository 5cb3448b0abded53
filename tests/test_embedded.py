"""The embedded model. The real one runs only under `pytest -m embedded`; the rest use a tiny random checkpoint."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from huggingface_hub.errors import DryRunError
from safetensors.numpy import save_file
from support import is_alive, wait_for
from typer.testing import CliRunner

from rlm_lit import RLM, Limits, Model, RLMError, Strategy
from rlm_lit.cli import app
from rlm_lit.models import convert, embedded, weights
from rlm_lit.models.llama_cpp import LlamaCpp
from rlm_lit.strategy import Example
from rlm_lit.utils.cache import cache_folder

NAME = "HuggingFaceTB/SmolLM2-tiny"


@pytest.mark.embedded
def test_the_real_model_finds_the_needle(tmp_path):
    result = CliRunner().invoke(app, ["demo", "--model=local", f"--log-dir={tmp_path}"])
    assert (result.exit_code, result.stdout[:7]) == (0, "Correct"), result.stderr


def write_checkpoint(folder):
    "Random weights in the shape of a one-layer SmolLM2. It can only babble."
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*map(chr, printable), *map(chr, range(256, 256 + 68)), "ab", "<|im_end|>"]  # each byte, one merge, an end
    vocabulary, end = {token: at for at, token in enumerate(tokens[:-1])}, len(tokens) - 1
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = {"model_type": "llama", "num_hidden_layers": 1, "max_position_embeddings": 8192, "eos_token_id": end}
    files = {
        "config": {**config, **sizes, "rope_theta": 1e4, "rms_norm_eps": 1e-5, "vocab_size": len(tokens)},
        "tokenizer": {
            "model": {"vocab": vocabulary, "merges": ["a b"]},
            "added_tokens": [{"id": end, "content": tokens[end], "special": True}],
        },
        "tokenizer_config": {"chat_template": "{% for message in messages %}{{ message.content }}{% endfor %}"},
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    square = [*(f"self_attn.{part}_proj" for part in "qkvo"), *(f"mlp.{part}_proj" for part in ("gate", "up", "down"))]
    shapes = {"embed_tokens": (len(tokens), 64), "norm": 64} | {f"layers.0.{name}": (64, 64) for name in square}
    shapes |= {"layers.0.input_layernorm": 64, "layers.0.post_attention_layernorm": 64}
    normal = np.random.default_rng(0).normal
    tensors = {f"model.{name}.weight": normal(size=shape).astype("float32") for name, shape in shapes.items()}
    save_file(tensors, folder / "model.safetensors")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    "A stand-in for the Hub's client. Returns the list of its calls."
    calls = []

    def snapshot_download(repository, allow_patterns, dry_run=False):
        calls.append(repository)
        return [SimpleNamespace(file_size=6.2e9, will_download=True)] if dry_run else str(tmp_path)

    write_checkpoint(tmp_path)
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setenv("RLM_LIT_CACHE", str(tmp_path / "cache"))
    return calls


def test_first_use_survives_an_interrupted_conversion_and_later_use_needs_no_network(hub, monkeypatch, capsys):
    def interrupted(folder, target, progress):
        target.write_text("half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "convert", interrupted)
        weights.gguf_path(NAME)
    assert "6.2 GB" in capsys.readouterr().err and not weights.converted_path(NAME).exists()
    assert weights.gguf_path(NAME).read_bytes()[:4] == b"GGUF"
    hub.clear()
    assert (weights.gguf_path(NAME).exists(), hub) == (True, [])


def test_a_failed_download_is_one_line(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *arguments, **options: 1 / 0)
    with pytest.raises(RLMError, match=r"^Could not download .* try again\.$"):
        weights.gguf_path("owner/repository/model.gguf")


def test_a_failed_download_names_what_the_server_said(hub, monkeypatch):
    def refused(*arguments, **options):
        raise DryRunError("Dry run cannot be performed.") from OSError("404 Not Found")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refused)
    with pytest.raises(RLMError, match="owner/repository: 404 Not Found"):
        weights.gguf_path("owner/repository/model.gguf")


def test_any_gguf_file_is_served_and_the_server_dies_with_the_program(hub):
    program = f"""
from rlm_lit import RLM, Limits, Model
model = Model("local:{weights.gguf_path(NAME)}", max_output_tokens=1, logit_bias={{"64": 1000}})
run = RLM(model, limits=Limits(max_iters=1)).run("Babble.")
print(run.iterations[0].response, run.usage.calls, run.usage.cost, flush=True)
input()"""
    with psutil.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        assert caller.stdout.readline() == b"a 2 0.0\n"
        (server,) = caller.children()
        assert {link.laddr.ip for link in server.net_connections()} == {"127.0.0.1"}
        caller.kill()
    wait_for(lambda: not is_alive(server))


@pytest.fixture
def ask_anew(hub):
    "Ask the babbling model in a server that has just started. Returns the reply, and what was done with the slot."
    model = Model(f"local:{weights.gguf_path(NAME)}", max_output_tokens=6)
    strategy = Strategy(examples=[Example("Any fog?", 'search("fog")', "1 match", "Yes")])

    def ask(query, material="Dry all week."):
        actions, slot = [], LlamaCpp._slot
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(LlamaCpp, "_slot", lambda self, *given: actions.append(given[0]) or slot(self, *given))
            turn = RLM(model, strategy=strategy, limits=Limits(max_iters=1)).run(query, material).iterations[0]
        embedded._servers.pop((model.name, model.window)).stop()
        assert turn.usage.cache_read_tokens > 500
        return turn.response, actions

    return ask


def test_a_saved_prefix_serves_other_questions_and_damage_changes_no_reply(ask_anew):
    reply, actions = ask_anew("Any rain?")
    assert (actions, ask_anew("Any rain?")) == (["save", "save"], (reply, ["restore"]))
    assert ask_anew("Another?")[1] == ["restore"]
    assert ask_anew("Any rain?", "Other material.")[1] == ["restore", "save"]
    states = [*cache_folder("prefixes").iterdir()]
    assert len(states) == 3
    for state in states:
        state.write_bytes(state.read_bytes()[:-200] + bytes(200))
    assert ask_anew("Any rain?") == (reply, ["save", "save"])


def test_a_prefix_that_cannot_be_saved_is_no_fault(ask_anew):
    cache_folder("prefixes").write_text("a file where the folder should be")
    assert ask_anew("Any rain?")[1] == ["save", "save"]
