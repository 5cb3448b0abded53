"""The toolset inside real Pydantic AI agents, with scripted models."""

import asyncio
import subprocess
import sys
from dataclasses import dataclass

import anyio
import psutil
import pytest
from model_server import Reply
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from support import is_alive, shout

from rlm_lit import RLM, RLMLogger
from rlm_lit.analysis import diagnose, load_runs, replay, resume, tables
from rlm_lit.errors import InputError
from rlm_lit.integrations.pydantic_ai import (
    RLMConfig,
    RLMDependencies,
    configure_logging,
    create_rlm_agent,
    create_rlm_toolset,
    run_rlm_analysis,
    run_rlm_analysis_sync,
)


def running(*cells, seen=None):
    "A model that calls the tool with all of `cells` at once, and then repeats what came back."

    async def script(messages, info):
        if seen is not None:
            seen.append(info)
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("execute_code", {"code": code}) for code in cells])
        return ModelResponse([TextPart("|".join(part.content for part in messages[-1].parts))])

    return FunctionModel(script)


def ask(agent, context="vega deneb", **config):
    return asyncio.run(agent.run("Which?", deps=RLMDependencies(context, RLMConfig(**config))))


def workers():
    return {child for child in psutil.Process().children(recursive=True) if is_alive(child)}


@pytest.fixture(autouse=True)
def every_repl_is_closed():
    before = workers()
    yield
    assert workers() <= before


def test_the_agent_is_told_of_the_tool_and_not_of_the_text():
    seen = []
    ask(create_rlm_agent(running("1", seen=seen), custom_instructions="Be brief."))
    (tool,), told = seen[0].function_tools, seen[0].instructions
    assert (tool.name, tool.parameters_json_schema["required"]) == ("execute_code", ["code"])
    assert "Be brief." in told and "10 characters" in told and "search(" in told
    assert "vega" not in told and "llm_query_batched" not in told


def test_cells_of_one_reply_run_in_order_and_errors_come_back_as_text():
    cells = "import time; time.sleep(0.1); stars = context['stars']", "1 / 0", "stars[0]", "FINAL(len(stars))"
    said = ask(create_rlm_agent(running(*cells)), {"stars": ["vega"]}).output.split("|")
    assert "ZeroDivisionError" in said[1] and said[2] == "'vega'" and said[3].endswith(": 1")


def test_runs_never_share_a_repl():
    arrived = asyncio.Barrier(4)

    async def meet(messages, info):
        await arrived.wait()  # so all four cells are under way together
        return ModelResponse([TextPart("met")])

    agent = create_rlm_agent(
        running("seen = [*globals().get('seen', []), context]; llm_query('wait')", "seen"), FunctionModel(meet)
    )
    shared = RLMDependencies("a")

    async def main():
        async with agent:
            everyone = shared, shared, RLMDependencies("b"), RLMDependencies("c")
            return await asyncio.gather(*(agent.run("Which?", deps=deps) for deps in everyone))

    assert [result.output for result in asyncio.run(main())] == [f"'met'|['{name}']" for name in "aabc"]


def test_a_run_that_fails_closes_its_repl():
    def fail(messages, info):
        assert workers()
        raise ConnectionError("gone")

    with pytest.raises(ConnectionError):
        ask(create_rlm_agent(FunctionModel(fail)))


@pytest.mark.parametrize("by", ["asyncio", "anyio"])
def test_cancelling_closes_the_repl_and_the_sub_call(by):
    async def main():
        asked, dropped = asyncio.Event(), asyncio.Event()

        async def hang(messages, info):
            asked.set()
            try:
                await asyncio.Event().wait()
            finally:
                dropped.set()

        question = "text", "Which?", running("llm_query('wait')"), FunctionModel(hang)
        if by == "asyncio":
            task = asyncio.create_task(run_rlm_analysis(*question))
            await asked.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        else:
            async with anyio.create_task_group() as group:
                group.start_soon(run_rlm_analysis, *question)
                await asked.wait()
                group.cancel_scope.cancel()
        await asyncio.wait_for(dropped.wait(), 60)

    asyncio.run(main())


def test_cancelling_while_the_repl_opens():
    async def main():
        before = workers()
        task = asyncio.create_task(run_rlm_analysis("text", "Which?", running("while True: pass")))
        while workers() <= before:
            await asyncio.sleep(0.002)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())


def test_the_config_overrides_the_toolset():
    agent = Agent(
        running("while True: pass", "'x' * 999", "llm_query('hi')"), toolsets=[create_rlm_toolset(code_timeout=900)]
    )
    slow, long, asked = ask(agent, code_timeout=0.5, truncate_output_chars=200, sub_model=shout).output.split("|")
    assert "0.5 s" in slow and "characters cut" in long and asked == "'HI'"
    assert "0.3 s" in ask(create_rlm_agent(running("while True: pass"), code_timeout=0.3)).output


@pytest.mark.parametrize("name", ["openai-chat:sub", "anthropic:claude-haiku-5-5", None])
def test_real_providers_as_the_sub_model(name, serve):
    server = serve(sub=lambda prompt: Reply(status=400) if prompt == "bad" else prompt.upper())
    model = name or OpenAIChatModel("sub", provider=OpenAIProvider(f"{server.url}/v1", "dummy"))
    agent = create_rlm_agent(
        running("llm_query_batched([word * 999 for word in context.split()])[1][:5]", "llm_query('bad')"), model
    )
    for _ in range(2):  # each on a new event loop
        result = ask(agent)
        good, bad = result.output.split("|")
        assert good == "'DENEB'" and "400" in bad and result.usage.input_tokens > 2000


def test_a_real_provider_as_the_agent(serve):
    server = serve(Reply(tool=("execute_code", {"code": "llm_query(context)"})), "It is VEGA.")
    assert run_rlm_analysis_sync("vega", "Which?", "openai-chat:root", "openai-chat:sub") == "It is VEGA."
    assert server.requests[0]["tools"][0]["function"]["name"] == "execute_code"
    assert server.requests[1]["messages"][-1]["content"] == "'VEGA'"


def test_dependencies_may_carry_more_and_must_be_given(tmp_path):
    @dataclass
    class Mine(RLMDependencies):
        user: str = "me"

    agent = create_rlm_agent(running("context"))
    assert asyncio.run(agent.run("Which?", deps=Mine("vega"))).output == "'vega'"
    with pytest.raises(InputError, match="deps=RLMDependencies"):
        asyncio.run(agent.run("Which?"))
    with pytest.raises(InputError, match="Cannot read"):
        ask(agent, tmp_path / "missing.txt")


def test_logging_goes_on_and_off(capsys):
    for enabled in (True, False):
        configure_logging(enabled)
        ask(create_rlm_agent(running("context.upper()")))
        assert ("VEGA DENEB" in capsys.readouterr().err) == enabled


def test_a_run_leaves_a_log_like_any_other(serve, tmp_path):
    serve(Reply(tool=("execute_code", {"code": "FINAL(llm_query(context))"})), "It is VEGA.")
    run_rlm_analysis_sync("vega", "Which?", "openai-chat:gpt-4o", "openai-chat:sub", logger=RLMLogger(tmp_path))
    (run,) = load_runs(tmp_path)
    assert (run.query, run.answer, run.status, run.usage.calls) == ("Which?", "It is VEGA.", "answered", 3)
    assert run.metadata["root_model"] == "openai:gpt-4o" and run.iterations[0].usage.cost > 0
    assert [message["role"] for message in run.messages(2)] == ["system", "user", "assistant", "user"]
    assert run.iterations[0].sub_calls[0].response == "VEGA"
    assert len(tables([run]).runs) == 1 and "It is VEGA." in run._repr_html_() and not diagnose(run)
    assert replay(run, "vega").matches and not replay(run, "deneb").matches
    with pytest.raises(InputError, match="Pydantic AI"):
        resume(run, RLM(shout), "vega")


def test_the_log_of_a_typed_answer_with_history_and_of_a_failure(tmp_path):
    @dataclass
    class Star:
        name: str

    replies = iter(
        [
            [ToolCallPart("execute_code", {"code": code}) for code in ("x = 1", "x + 1")],
            [ToolCallPart("execute_code", "{broken")],
            [ToolCallPart("final_result", {"name": "vega"})],
            [ToolCallPart("execute_code", {"code": "3"})],
        ]
    )

    async def script(messages, info):
        if not (parts := next(replies, None)):
            raise ConnectionError("gone")
        return ModelResponse(parts)

    logger = RLMLogger(tmp_path)
    agent = Agent(FunctionModel(script), output_type=Star, toolsets=[create_rlm_toolset(logger=logger)])
    history = ask(agent).all_messages()
    (run,) = load_runs(logger.log_file_path)
    assert (run.value, [len(turn.code_blocks) for turn in run.iterations]) == ({"name": "vega"}, [2, 0, 0])
    with pytest.raises(ConnectionError):
        asyncio.run(agent.run("And now?", deps=RLMDependencies("vega"), message_history=history))
    (run,) = load_runs(logger.log_file_path)
    assert (run.status, run.error, len(run.iterations)) == ("error", "ConnectionError: gone", 1)
    assert run.messages(1)[-1]["content"] == "And now?" and len(run.messages(1)) > 6


def test_the_log_of_a_streamed_run_that_starts_while_an_error_is_handled(serve, tmp_path):
    serve(Reply(tool=("execute_code", {"code": "context"})), "It is vega.")
    agent = create_rlm_agent("openai-chat:root", logger=RLMLogger(tmp_path))

    async def main():
        try:
            raise ConnectionError("an earlier attempt")
        except ConnectionError:
            async with agent.run_stream("Which?", deps=RLMDependencies("vega")) as streamed:
                await streamed.get_output()

    asyncio.run(main())
    (run,) = load_runs(tmp_path)
    assert (run.answer, run.iterations[0].code_blocks[0].result.stdout) == ("It is vega.", "'vega'\n")


def test_without_the_extra():
    code = "import sys; sys.modules['pydantic_ai'] = None\nimport rlm_lit.integrations.pydantic_ai"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert 'pip install ".[pydantic-ai]"' in said.splitlines()[-1]
