"""Claude and OpenAI calls on the wire: the real SDKs against a strict scripted server on loopback."""

import re
import socket

import pytest
from model_server import Reply, text_of
from support import LOOK, cell, lines_of
from typer.testing import CliRunner

from rlm_lit import RLM, Limits, Model, RLMError, RLMLogger
from rlm_lit.analysis import load_runs, replay
from rlm_lit.cli import app
from rlm_lit.models.faults import Fault
from rlm_lit.protocol import split_thinking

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


ECHO = cell("FINAL(llm_query(context))")
LONG_THOUGHT = Reply(COUNT, thinking="Hmm. " * 10_000)  # 12,500 tokens


def test_claude_has_room_to_think_and_its_thinking_is_logged(serve, tmp_path):
    server = serve(Reply(ECHO, thinking=LONG_THOUGHT.thinking), sub=lambda prompt: Reply("VEGA", thinking="Loud."))
    RLM(CLAUDE, logger=RLMLogger(tmp_path)).run("Shout it.", "vega")
    (turn,) = load_runs(tmp_path)[0].iterations
    assert (turn.final_answer, turn.thinking, turn.sub_calls[0].thinking) == ("VEGA", LONG_THOUGHT.thinking, "Loud.")
    assert server.requests[0]["thinking"] == {"type": "adaptive", "display": "summarized"}


def test_an_older_claude_is_not_asked_to_think(serve):
    server = serve(COUNT)
    RLM("claude-sonnet-4-5").run("How long?", "vega")
    assert "thinking" not in server.requests[0]


def test_an_unknown_model_that_thinks_gets_more_room(serve):
    server = serve(LONG_THOUGHT)
    assert RLM("openai:unlisted").run("How long?", "vega").answer == "4"
    assert [request["max_tokens"] for request in server.requests] == [8192, 32_000]


@both
@pytest.mark.parametrize("name", ["max_output_tokens", "max_tokens"])
def test_two_replies_cut_before_any_text_end_the_run(model, name, serve):
    server = serve(LONG_THOUGHT)
    run = RLM(Model(model, **{name: 500})).run("How long?", "vega")
    assert (run.status, run.error_kind, len(server.requests), run.usage.output_tokens) == ("limit", "empty", 2, 1000)
    assert "--max-output-tokens" in run.error


def test_a_sub_model_that_only_thinks_is_not_paid_for_a_whole_batch(serve):
    server = serve(cell("llm_query_batched(['a'] * 50)"), COUNT, sub=lambda prompt: LONG_THOUGHT)
    RLM(CLAUDE, Model("claude-sub", max_output_tokens=500), limits=Limits(concurrency=2)).run("How long?", "vega")
    assert len(server.sub_prompts) <= 4


def test_thinking_with_only_its_closing_tag_never_runs(serve):
    draft = f"Perhaps:\n{cell('FINAL(1)')}\nNo."
    serve(f"{draft}\n</think>\n{LOOK}", Reply(draft, stop="max_tokens"), f"{draft}</think>{COUNT}")
    run = RLM("openai:unlisted").run("How long?", "vega")
    assert (run.answer, [turn.thinking for turn in run.iterations]) == ("4", [draft] * 3)


@pytest.mark.parametrize(
    "text",
    [cell("print(context.split('</think>'))"), cell('end = """\n</think>\n"""'), "It ends with the </think> tag."],
)
def test_a_closing_tag_that_is_only_mentioned_closes_nothing(text):
    assert split_thinking(text) == ("", text)


DECLINED = Reply(stop="refusal", stop_details={"type": "refusal", "category": "bio", "explanation": "Lab methods."})
FILTERED = Reply("The prompt was filtered", status=400, error={"code": "content_filter"})


@pytest.mark.parametrize(("refused", "reason"), [(DECLINED, "bio: Lab methods."), (FILTERED, "filtered")])
def test_one_refusal_leaves_the_rest_of_its_batch(refused, reason, serve, tmp_path):
    code = "out = llm_query_batched(['a', 'no', 'b'], choices=['A', 'B'])"
    serve(cell(code), "FINAL_VAR(out)", sub=lambda prompt: refused if prompt.startswith("no") else prompt[0].upper())
    run = RLM(CLAUDE, logger=RLMLogger(tmp_path)).run("Shout them.", "vega")
    assert (run.value, run.error) == (["A", None, "B"], None) and reason in run.messages(2)[-1]["content"]
    assert replay(load_runs(tmp_path)[0], "vega", sandbox="auto").matches


def test_an_answer_from_a_batch_with_a_gap_says_so(serve):
    serve(cell("FINAL(llm_query_batched(['a', 'no']))"), sub={"a": "A", "no": DECLINED}.get)
    run = RLM(CLAUDE).run("Shout them.", "vega")
    assert (run.value, run.error_kind) == (["A", None], "refusal") and "may be partial" in run.error


def test_the_reason_for_a_root_refusal_is_kept(serve, tmp_path):
    serve(DECLINED)
    with pytest.raises(RLMError, match="Lab methods"):
        RLM(CLAUDE, logger=RLMLogger(tmp_path)).run("How long?", "vega")
    assert load_runs(tmp_path)[0].iterations[0].stop_details == "bio: Lab methods."


@pytest.mark.parametrize("text", ["http://127.0.0.1/pdf/1 is cited. Why?", "http://127.0.0.1/paper.pdf"])
def test_a_link_to_a_pdf_is_text(text, serve):
    server = serve(ECHO)
    RLM(CLAUDE).run("Shout it.", text)
    assert server.sub_prompts == [text]


AWS_KEYS = {"aws_access_key": "dummy-access", "aws_secret_key": "dummy-secret", "aws_region": "us-east-1"}
AWS_TOKEN = {"api_key": "dummy-token", "aws_region": "us-east-1"}
GOOGLE = {"api_key": "dummy-token", "region": "global", "project_id": "stars"}


@pytest.mark.parametrize(
    ("name", "settings", "path", "signed"),
    [
        ("bedrock:anthropic.claude-sonnet-5-5", AWS_TOKEN, "/v1/messages", "Bearer dummy-token"),
        ("bedrock:anthropic.claude-sonnet-5-5", AWS_KEYS, "/v1/messages", "Credential=dummy-access"),
        ("bedrock:us.anthropic.claude-sonnet-5-5", AWS_TOKEN, "/model/us.anthropic.claude-haiku-5-5/", "dummy-token"),
        ("bedrock:us.anthropic.claude-sonnet-5-5", AWS_KEYS, "/invoke-with-response-stream", "Credential=dummy-access"),
        (
            "vertex:claude-sonnet-5-5",
            GOOGLE,
            "stars/locations/global/publishers/anthropic/models/claude-haiku",
            "dummy-token",
        ),
    ],
)
def test_claude_on_bedrock_and_vertex(name, settings, path, signed, serve, tmp_path):
    server = serve(LOOK, ECHO)
    model = Model(name, base_url=server.url, **settings)
    run = RLM(model, limits=Limits(max_cost=1), logger=RLMLogger(tmp_path)).run("Shout it.", "vega")
    assert (run.answer, run.usage.calls) == ("VEGA", 3) and run.usage.cost > 0
    assert path in server.paths[-1] and all(signed in headers["authorization"] for headers in server.headers)
    assert "dummy" not in run.log_path.read_text() + str(server.requests)
    assert "dummy-anthropic-key" not in str(server.headers)


def test_a_missing_region_is_an_input_error(serve):
    with pytest.raises(ValueError, match="CLOUD_ML_REGION") as raised:
        RLM(Model("vertex:claude-sonnet-5-5", base_url=serve().url, api_key="dummy-token")).run("How long?", "vega")
    assert isinstance(raised.value, RLMError)


@pytest.mark.parametrize(("root", "sub"), [("team/claude-opus-5", "team/claude-haiku-5-5"), ("large", "large")])
def test_the_default_sub_model_follows_a_gateways_names(root, sub):
    assert RLM(f"anthropic:{root}").sub_model.name == sub


@pytest.mark.parametrize("missing", [Reply("model: nowhere", status=404), Reply("Invalid model name", status=400)])
@pytest.mark.parametrize("code", ["llm_query('a')", "try: llm_query_batched(['a'] * 99)\nexcept Exception: FINAL(1)"])
def test_a_sub_model_that_does_not_exist_stops_the_run(missing, code, serve):
    server = serve(cell(code), "FINAL(a guess)", sub=lambda prompt: missing)
    with pytest.raises(RLMError, match="claude-sub") as raised:
        RLM(CLAUDE, "claude-sub").run("Go.", "vega")
    assert (raised.value.run.status, raised.value.kind, len(server.requests)) == ("error", "denied", 1)


@pytest.mark.parametrize(("model", "reason"), [(OPENAI, "abort"), (OPENAI, "error"), (CLAUDE, "pause_turn")])
def test_a_reply_that_the_server_gave_up_on_is_paid_for_and_not_used(model, reason, serve):
    serve(half := Reply(cell("FINAL('half')"), stop=reason), COUNT)
    run = RLM(model).run("How long?", "vega")
    assert (run.answer, run.usage.calls) == ("4", 2)
    server = serve(half)
    with pytest.raises(RLMError, match=reason) as raised:
        RLM(model).run("How long?", "vega")
    assert len(server.requests) == raised.value.run.usage.calls == 3


def counts(prompt, completion, total, **details):
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": total,
        "prompt_tokens_details": details,
    }


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        (counts(3000, 10, 3910), (3000, 910, 0, 0)),
        (counts(3000, 10, None, cached_tokens=1000, cache_write_tokens=1500), (500, 10, 1000, 1500)),
        (counts(None, 10, 3010), (3000, 10, 0, 0)),
        (counts(3000, None, 3010), (3000, 10, 0, 0)),
    ],
)
def test_usage_in_each_form(reported, expected, serve):
    serve(Reply(COUNT, usage=reported))
    used = RLM(OPENAI).run("How long?", "vega").usage
    assert (used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens) == expected


@pytest.mark.parametrize(
    ("model", "reported"),
    [
        (OPENAI, counts(None, None, None)),
        (OPENAI, counts(0, 0, 0)),
        (OPENAI, {"total_tokens": 3000}),
        (CLAUDE, {"input_tokens": None, "output_tokens": None}),
    ],
)
def test_missing_counts_are_estimated(model, reported, serve):
    serve(Reply(COUNT, usage=reported))
    used = RLM(model).run("How long?", "vega").usage
    assert (
        used.input_tokens > 300
        and used.output_tokens
        and used.total_tokens == (reported.get("total_tokens") or used.total_tokens)
    )


def test_an_azure_deployment_of_any_name(serve):
    words = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    server = serve(LOOK, COUNT, rule=lambda body: Reply(words, status=400) if "max_tokens" in body else None)
    model = Model("openai:my-deployment", base_url=f"{server.url}/openai/v1/", api_key="dummy-token")
    assert RLM(model).run("How long?", "vega").answer == "4"
    assert server.paths == ["/openai/v1/chat/completions"] * 3


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens",
        "max_tokens=8192 cannot be greater than max_model_len=4096",
        "max_tokens is too large: 8192. This model supports at most 2048 completion tokens",
    ],
)
def test_a_server_that_takes_only_short_replies(words, serve):
    server = serve(LOOK, COUNT, rule=lambda body: Reply(words, status=400) if body["max_tokens"] > 2048 else None)
    assert (RLM("openai:unlisted").run("How long?", "vega").answer, len(server.paths)) == ("4", 3)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply(status=429, error={"details": {"error_code": "enforced_spend_limit_reached"}}), "denied"),
        (Reply(status=429, error={"code": "project_spend_limit_exceeded"}), "denied"),
        (Reply(status=429, error={"code": "credit_balance_exhausted"}), "denied"),
        (Reply("You have reached your specified API usage limits", status=400), "denied"),
        (
            Reply("Request too large for m on tokens per min (TPM): Limit 30000, Requested 35000", status=429),
            "too_long",
        ),
        (Reply("The input token count (9) exceeds the maximum number of tokens allowed (8)", status=400), "too_long"),
        (Reply("Input is too long for requested model", status=400), "too_long"),
    ],
)
@both
def test_a_fault_that_waiting_cannot_cure_is_not_tried_again(model, reply, kind, serve):
    server = serve(reply)
    with pytest.raises(RLMError) as raised:
        RLM(model).run("How long?", "vega")
    assert (raised.value.kind, len(server.requests)) == (kind, 1)


def like_ollama(window):
    "Drop old turns until the rest fits, and then keep half a window of a prompt that still does not."

    def rule(body):
        messages = body["messages"]
        while sum(len(text_of(message)) for message in messages) > 4 * window and len(messages) > 2:
            del messages[1]
        if sum(len(text_of(message)) for message in messages) > 4 * window:
            body["messages"] = [{"role": "user", "content": "".join(map(text_of, messages))[-2 * window :]}]

    return rule


def test_a_sub_prompt_that_the_server_cut_is_an_error(serve):
    serve(ECHO, COUNT, rule=like_ollama(4096))
    (call,) = RLM("openai:root", "openai:sub").run("Shout it.", "A clear night. " * 1200).iterations[0].sub_calls
    assert (call.response, call.error_kind, call.usage.input_tokens) == (
        None,
        "too_long",
        2048,
    ) and "--window" in call.error


def test_a_first_prompt_that_the_server_cut_stops_the_run(serve):
    serve(COUNT, rule=like_ollama(2048))
    with pytest.raises(RLMError, match="cut the prompt"):
        RLM("openai:root", instructions="Mind the units. " * 500).run("How long?", "vega")


def test_no_reply_is_used_once_the_server_has_dropped_the_question(serve):
    server = serve(*[cell(f"print('night {n} ' * 500)") for n in range(8)], COUNT, rule=like_ollama(4096))
    run = RLM("openai:root").run("How long is it?", "vega")
    read = [request["messages"] for request in server.requests]
    assert run.answer == "4" and any("How long is it?" not in str(messages) for messages in read)
    assert all(run.messages(at + 1) in read for at in range(len(run.iterations)))


@pytest.mark.parametrize("text", ["-" * 40_000, " " * 40_000 + "a", "internationalization " * 2000])
def test_text_that_makes_few_tokens_is_not_taken_for_cut(text, serve):
    serve(ECHO, sub=lambda prompt: Reply("ok", usage=counts(4000, 1, 4001)))
    assert RLM("openai:root", "openai:sub").run("Shout it.", text).answer == "ok"


def test_flags_say_what_a_model_can(serve, monkeypatch):
    seen = []
    server = serve(ECHO, rule=seen.append)
    serve(Reply(status=400))  # at the address in the environment
    flags = (
        f"--model openai:root --sub-model openai:sub --base-url {server.url}/v1 --window 50000 --max-output-tokens 777"
    )
    flags += " --option temperature=0.5 --option reasoning.effort=low --option prices=[1,2] --max-cost 1"
    flags += " --sub-option prices=[1,1] --sub-option max_output_tokens=99"
    result = CliRunner().invoke(app, f"ask Shout -q --no-log {flags}", input="vega")
    root, sub = seen
    assert (result.stdout, root["max_tokens"], root["temperature"], root["reasoning"]) == (
        "VEGA\n",
        777,
        0.5,
        {"effort": "low"},
    )
    assert (sub["max_tokens"], "temperature" in sub, "prices" in root) == (99, False, False)


@pytest.mark.parametrize(
    "flags", ["--option hot", "--option a=1 --option a.b=2", "--window 0", "--option prices=3", "--option name=x"]
)
def test_a_bad_model_flag_is_a_usage_error(flags, serve):
    server = serve(COUNT)
    result = CliRunner().invoke(app, f"ask Why --no-log --model openai:root {flags}", input="vega")
    assert (result.exit_code, server.paths, result.stderr.count("\n")) == (2, [], 1)


def doctor(flags=""):
    result = CliRunner().invoke(app, f"doctor {flags}")
    lines = [re.split(r" {2,}", line, maxsplit=2) for line in result.stdout.splitlines()]
    assert "dummy" not in result.output
    return result.exit_code, {name: verdict for verdict, name, _ in lines if name != "confinement"}


def test_doctor_with_all_well(serve):
    server = serve(Reply("One two three.", after_word=len))
    names = "key", "root model", "streaming", "usage", "cache", "sub-model", "price", "window", "spent"
    assert (doctor(), len(server.paths)) == ((0, dict.fromkeys(names, "ok")), 4)


def test_doctor_names_what_does_not_work(serve):
    serve(Reply("bad dummy-anthropic-key", status=401))
    code, verdicts = doctor()
    assert (code, verdicts["key"]) == (1, "failed")
    serve(Reply("One.", usage=counts(None, None, None)), sub=lambda prompt: Reply(status=404))
    code, verdicts = doctor("--model openai:root --sub-model openai:sub")
    assert (code, verdicts["root model"], verdicts["sub-model"]) == (1, "ok", "failed")
    assert {verdicts[name] for name in ("streaming", "usage", "cache", "price", "window")} == {"note"}
