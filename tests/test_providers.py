"""Claude and OpenAI calls on the wire: the real SDKs against a strict scripted server on loopback."""

import socket

import pytest
from model_server import Reply
from support import LOOK, cell, lines_of

from rlm_lit import RLM, Limits, Model, RLMError, RLMLogger
from rlm_lit.models.faults import Fault

CLAUDE, OPENAI = "anthropic:claude-sonnet-5-5", "openai:gpt-5"
both = pytest.mark.parametrize("model", [CLAUDE, OPENAI])
COUNT = cell("FINAL(len(context))")
AT_ONCE = {"retry-after": "0"}


def test_claude_by_default_with_haiku_for_sub_calls(serve, capsys):
    server = serve(Reply(cell("FINAL(llm_query(context))"), thinking=cell("FINAL('draft')")))
    run = RLM().run("Shout it.", "vega")
    assert "claude-sonnet-5-5" in capsys.readouterr().err
    assert (run.answer, run.iterations[0].thinking) == ("VEGA", cell("FINAL('draft')"))
    assert run.iterations[0].sub_calls[0].root_model == "anthropic:claude-haiku-5-5"
    assert ["dummy-anthropic-key" in str(headers) for headers in server.headers] == [True, True]
    assert run.usage.calls == 2 and run.usage.cost > 0


@both
def test_settings_reach_the_request_and_the_key_no_log(model, serve, tmp_path):
    server = serve(cell("print(context)"), "FINAL(the key is given-key-12345)")
    url = server.url + "/v1" * (model == OPENAI)
    settings = Model(
        model, base_url=url, api_key="given-key-12345", max_output_tokens=777, thinking={"type": "adaptive"}
    )
    run = RLM(settings, logger=RLMLogger(tmp_path)).run("What is the key?", "KEY=given-key-12345")
    request = server.requests[0]
    assert (request["thinking"], request.get("max_tokens") or request["max_completion_tokens"]) == (
        {"type": "adaptive"},
        777,
    )
    assert "given-key-12345" in str(server.headers[0]) and "given-key" not in run.log_path.read_text()


@pytest.mark.parametrize("model", ["anthropic:claude-unlisted", "openai:unlisted"])
def test_an_unknown_price_is_none(model, serve):
    serve(COUNT)
    usage = RLM(model).run("How long?", "vega").usage
    assert usage.cost is None and usage.input_tokens > 0


def test_a_long_conversation_is_read_from_the_cache(serve):
    server = serve(*[cell(f"print('{turn}' * 3000)") for turn in range(9)], COUNT)
    usage = RLM(CLAUDE).run("How long?", "vega").usage
    assert usage.cache_read_tokens > 3 * (usage.input_tokens + usage.cache_write_tokens)
    assert server.billed == pytest.approx(
        usage.input_tokens + usage.cache_read_tokens / 10 + usage.cache_write_tokens * 1.25
    )


@both
@pytest.mark.parametrize("status", [429, 500, 529])
def test_eight_failures_in_a_row_are_ridden_out(model, status, serve):
    server = serve(*[Reply(status=status, headers=AT_ONCE)] * 8, COUNT)
    run = RLM(model).run("How long?", "vega")
    assert (run.answer, run.usage.calls, len(server.requests)) == ("4", 1, 9)


def test_retry_after_sets_the_pause(serve, monkeypatch):
    serve(Reply(status=429, headers={"retry-after": "0.3"}), COUNT)
    pauses, pause = [], Fault.pause
    monkeypatch.setattr(Fault, "pause", lambda *arguments: pauses.append(pause(*arguments)) or pauses[-1])
    assert (RLM(CLAUDE).run("How long?", "vega").answer, pauses) == ("4", [0.3])


def test_a_batch_narrows_to_what_the_provider_takes(serve):
    def sub(prompt):
        return Reply(status=429, headers=AT_ONCE) if server.active >= 4 else Reply(prompt.upper(), delay=0.03)

    server = serve(cell("FINAL(len(set(llm_query_batched([f'q{n}' for n in range(80)]))))"), sub=sub)
    assert RLM(CLAUDE).run("How many?").answer == "80"
    assert len(server.sub_prompts) < 200


@both
@pytest.mark.parametrize("breaks", ["drop", "end", "overload"])
def test_half_a_stream_is_never_taken_for_a_reply(model, breaks, serve):
    serve(Reply(cell("FINAL('half')"), breaks=breaks), COUNT)
    assert RLM(model).run("How long?", "vega").answer == "4"


@both
def test_a_hang_is_tried_again(model, serve):
    serve(Reply("late", delay=600), COUNT)
    assert RLM(Model(model, timeout=1)).run("How long?", "vega").answer == "4"


@both
@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_rejection_is_final_and_keeps_the_run(model, status, serve, tmp_path):
    server = serve(LOOK, Reply("not dummy-anthropic-key\nnor dummy-openai-key", status=status))
    with pytest.raises(RLMError, match=str(status)) as raised:
        RLM(model, logger=RLMLogger(tmp_path)).run("How long?", "vega")
    run = raised.value.run
    assert (len(server.requests), run.status, len(run.iterations)) == (2, "error", 1)
    assert "dummy" not in str(raised.value) + run.log_path.read_text() and "\n" not in str(raised.value)
    assert [lines_of(run.log_path)[-1][name] for name in ("status", "response")] == ["error", ""]


@both
def test_a_server_that_is_not_there(model):
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unopened.getsockname()[1]}"
        with pytest.raises(RLMError, match="cannot be reached"):
            RLM(Model(model, base_url=url, api_key="dummy")).run("How long?", "vega")


@both
def test_cut_thinking_only_and_refused_replies_each_get_a_line(model, serve):
    cut, refused = Reply("```repl\nFINAL('cut')", stop="max_tokens"), Reply(cell("FINAL('no')"), stop="refusal")
    serve(cut, Reply(thinking="Hmm."), refused, COUNT)
    run = RLM(model).run("How long?", "vega")
    assert (run.answer, [len(turn.code_blocks) for turn in run.iterations]) == ("4", [0, 0, 0, 1])
    told = [run.messages(at)[-1]["content"] for at in (2, 3, 4)]
    assert ["token limit" in told[0], "empty" in told[1], "refusal" in told[2]] == [True] * 3


def test_two_refusals_end_the_run(serve):
    server = serve(Reply(stop="refusal"))
    with pytest.raises(RLMError, match="refused twice"):
        RLM(CLAUDE).run("How long?", "vega")
    assert len(server.requests) == 2


def test_sub_replies_do_not_pretend(serve):
    replies = {"cut": Reply("half", stop="max_tokens"), "no": Reply("I cannot", stop="refusal")}
    serve(cell("llm_query('cut')"), cell("llm_query('no')"), COUNT, sub=replies.get)
    cut, refused, _ = (turn.code_blocks[0].result for turn in RLM(CLAUDE).run("How long?", "vega").iterations)
    assert "cut short" in cut.stderr and refused.outcome == "error"


def test_a_prompt_that_the_provider_finds_too_long_is_compacted(serve):
    filler = [cell(f"kept = {turn}\nprint('x' * 4000)") for turn in range(5)]
    server = serve(*filler, Reply("prompt is too long: 9000 tokens > 8000 maximum", status=400), "FINAL(kept)")
    run = RLM(CLAUDE, limits=Limits(max_iters=6)).run("What was kept?", "vega")
    assert (run.answer, run.iterations[-1].prompt_reset) == ("4", True)
    assert len(str(server.requests[-1])) < len(str(server.requests[-2])) / 2
