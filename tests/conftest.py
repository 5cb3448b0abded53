import os
import signal

import pytest
from hypothesis import settings
from model_server import ModelServer

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("quick")
os.environ["RLM_LIT_EMBEDDINGS"] = "off"  # no download; the tests marked `embedded` turn it on

# A shell starts background jobs with Ctrl-C ignored, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    "No test may find a real key, or an address other than the one it sets."
    for name in [
        name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "AWS_", "CLOUD_ML_", "RLM_LIT_MODEL"))
    ]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def own_cache(request, monkeypatch, tmp_path_factory):
    "Only the tests that need the embedded model use the real cache folder."
    if not request.node.get_closest_marker("embedded"):
        monkeypatch.setenv("RLM_LIT_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def serve(monkeypatch):
    "Start a scripted loopback server, and point both SDKs at it with dummy keys."
    servers = []

    def start(*script, **options):
        servers.append(server := ModelServer(script, **options).__enter__())
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        return server

    yield start
    for server in servers:
        server.__exit__()
