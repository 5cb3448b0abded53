"""Programs written for rlm-minimal, against a scripted loopback server."""

import gc

import psutil
import pytest
from support import LOOK, cell, is_alive, shout

from rlm_lit.errors import RLMError
from rlm_lit.integrations.minimal import (
    RLM_REPL,
    ColorfulLogger,
    OpenAIClient,
    REPLEnv,
    REPLEnvLogger,
    build_system_prompt,
    check_for_final_answer,
    find_code_blocks,
    next_action_prompt,
    process_code_execution,
)


def test_no_key_is_needed_until_a_model_is_called():
    rlm, client = RLM_REPL(), OpenAIClient()
    with REPLEnv() as env:
        assert env.code_execution("6 * 7").stdout == "42\n"
        assert "OPENAI_API_KEY" in env.code_execution("llm_query('hi')").stderr
    for call in (lambda: rlm.completion("text", "Why?"), lambda: client.completion("hi")):
        with pytest.raises(RLMError, match="OPENAI_API_KEY"):
            call()


def test_bare_names_mean_openai(serve):
    server = serve(cell("FINAL(llm_query(context[0]))"))
    rlm = RLM_REPL(model="gpt-5", recursive_model="gpt-5-sub", api_key="given-dummy-key")
    assert rlm.completion(context=["vega"], query="Which?") == "VEGA"
    assert server.requests[0]["model"] == "gpt-5"
    assert [headers["authorization"] for headers in server.headers] == ["Bearer given-dummy-key"] * 2


def test_a_key_goes_to_no_other_provider(serve):
    server = serve(cell("FINAL(llm_query(context))"))
    assert RLM_REPL("gpt-5", "claude-haiku-5-5", api_key="given-dummy-key").completion("vega") == "VEGA"
    assert "given-dummy-key" not in str(server.headers[1])


def test_a_forced_answer_warns(serve, capsys):
    serve(LOOK, "Probably vega.")
    with pytest.warns(UserWarning, match="forced"):
        assert RLM_REPL(enable_logging=True, max_iterations=1).completion("vega", "Which?") == "Probably vega."
    assert "Which?" in capsys.readouterr().err


def test_the_client_takes_text_or_messages(serve):
    server, message = serve("hello"), {"role": "user", "content": "hi"}
    client = OpenAIClient("given-dummy-key", "gpt-5")
    replies = [
        client.completion(asked, max_tokens=50, temperature=0.5, timeout=60) for asked in ("hi", message, [message])
    ]
    assert [*replies, client.completion(messages="hi")] == ["hello"] * 4
    assert all(request["messages"] == [message] for request in server.requests)
    assert (server.requests[0]["max_completion_tokens"], server.requests[0]["temperature"]) == (50, 0.5)


def test_locals_map_names_to_values():
    with REPLEnv(shout, context_json={"stars": ["vega"]}) as env:
        env.code_execution("loud = llm_query(context['stars'][0])\ndef twice(x): return 2 * x")
        values = dict(env.locals)
        assert (values["context"], values["loud"], len(env.locals)) == ({"stars": ["vega"]}, "VEGA", 3)
        assert "twice" in values["twice"] and env.locals.get("missing") is None


def test_a_forgotten_env_ends_its_worker():
    before = set(psutil.Process().children(recursive=True))
    assert REPLEnv(context_str="").locals["context"] == ""
    gc.collect()
    assert not any(map(is_alive, set(psutil.Process().children(recursive=True)) - before))


def test_code_blocks_are_stripped():
    assert find_code_blocks("So:\n```repl\n\n  a = 1\n  b = 2  \n```\n```json\n{}\n```") == ["a = 1\nb = 2"]
    assert find_code_blocks("No code.") == []


def test_final_answers():
    with REPLEnv() as env:
        env.code_execution("total = 0")
        said = ["FINAL(f(x) is 2)", "FINAL_VAR('total')", "FINAL(total)", "FINAL('total')", "FINAL_VAR(none)", "Hm."]
        assert [check_for_final_answer(text, env, None) for text in said] == [
            "f(x) is 2",
            "0",
            "0",
            "total",
            None,
            None,
        ]
    assert check_for_final_answer("FINAL(42)", None, None) == "42"


def test_a_loop_by_hand(serve, capsys):
    server = serve(cell("first = context[:4]") + "\n" + cell("print(first.upper())"), cell("FINAL(first)"))
    messages, loggers, answers = (
        build_system_prompt(),
        (REPLEnvLogger(enabled=False), ColorfulLogger(enabled=False)),
        [],
    )
    with REPLEnv(context_str="vega deneb") as env:
        for iteration in range(2):
            response = OpenAIClient().completion([*messages, next_action_prompt("Which?", iteration)])
            messages = process_code_execution(response, messages, env, *loggers)
            answers.append(check_for_final_answer(response, env, loggers[1]))
    sent = server.requests[1]["messages"]
    assert [message["role"] for message in sent] == ["system", "user", "user", "user"]
    assert "VEGA" in sent[2]["content"] and "Which?" in sent[3]["content"]
    assert (answers, capsys.readouterr().err) == ([None, "vega"], "")
    assert "best answer" in next_action_prompt("Which?", 2, final_answer=True)["content"]
