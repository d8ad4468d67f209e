"""LangChain: agents, chains, models and tools, recorded and replayed."""

import asyncio
from dataclasses import dataclass, field

import pytest
from lab import changes, effects, named, notes
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ToolRetryMiddleware,
    before_model,
)
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableParallel
from langchain_core.tools import BaseTool, ToolException, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel
from support import outline, with_models, write_program

import unspool

both = pytest.mark.parametrize("method", ["invoke", "ainvoke"])


def model(**options):
    return ChatOpenAI(model="gpt-4o-mini", **options)


def ask(text):
    return {"messages": [{"role": "user", "content": text}]}


async def call(runnable, method, *args, **options):
    result = getattr(runnable, method)(*args, **options)
    return await result if method.startswith("a") else result


def answering(make_agent, method, text="Paris?", **options):
    async def program():
        return (await call(make_agent(), method, ask(text), **options))["messages"][-1].text

    return program


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    effects.append(f"weather {city}")
    return f"sunny in {city}"


@both
def test_one_call_that_both_hooks_see_counts_once(lab, method):
    async def program():
        return (await call(model(), method, "Hello")).text

    run = lab.round_trip(program)
    assert outline(run) == ["model gpt-4o-mini ok"]
    assert run.totals.input_tokens == lab.server.counts()["input_tokens"]
    assert run.spans[0].call.reply.text == "Reply to: Hello"


@both
def test_an_agent_shows_its_turns_and_parallel_tools(lab, method):
    agent = lambda: create_agent(model(), [weather], name="forecaster", system_prompt="Be brief.")  # noqa: E731
    run = lab.round_trip(answering(agent, method, "Paris and Tokyo?"))
    assert lab.result == "Answer: sunny in Paris; sunny in Tokyo"
    assert outline(run) == [
        "workflow forecaster ok",
        "  agent forecaster ok",
        "    step model ok",
        "      model gpt-4o-mini ok",
        "    step tools ok",
        "      tool weather ok",
        "    step tools ok",
        "      tool weather ok",
        "    step model ok",
        "      model gpt-4o-mini ok",
    ]
    assert sorted(span.input["city"] for span in named(run, "weather")) == ["Paris", "Tokyo"]
    assert all(span.attrs["call_id"] for span in named(run, "weather"))


def chain():
    return ChatPromptTemplate.from_template("About {topic}") | model() | StrOutputParser()


@both
def test_wrapper_runnables_stay_out_of_the_tree(lab, method):
    run = lab.round_trip(
        lambda: call(RunnableParallel(a=chain(), b=chain()), method, {"topic": "tea"})
    )
    assert outline(run) == ["workflow chain ok", *["  model gpt-4o-mini ok"] * 2]
    assert run.roots[0].output == {"a": "Reply to: About tea", "b": "Reply to: About tea"}


@pytest.mark.parametrize("method", ["batch", "abatch"])
def test_each_input_of_a_batch_keeps_its_own_model_call(lab, method):
    topics = [{"topic": str(number)} for number in range(4)]
    run = lab.round_trip(lambda: call(chain(), method, topics))
    pairs = [
        (root.input["topic"], child.call.reply.text)
        for root in run.roots
        for child in root.children
    ]
    assert sorted(pairs) == [(str(n), f"Reply to: About {n}") for n in range(4)]


@pytest.mark.parametrize("method", ["generate", "agenerate"])
def test_several_prompts_of_one_generate_are_separate_calls(lab, method):
    async def program():
        prompts = [[AIMessage("x"), *chain().first.format_messages(topic=t)] for t in "ab"]
        return [group[0].text for group in (await call(model(), method, prompts)).generations]

    run = lab.round_trip(program)
    assert sorted(span.call.reply.text for span in run.spans) == lab.result


def test_a_call_made_while_reading_a_stream_is_not_part_of_it(lab):
    def program():
        pieces = []
        for piece in chain().stream({"topic": "tea"}):
            if not pieces:
                pieces.append(model().invoke("Aside").text + weather.invoke({"city": "Oslo"}))
            pieces.append(piece)
        return pieces

    run = lab.round_trip(program)
    assert outline(run) == [
        "workflow chain ok",
        "  model gpt-4o-mini ok",
        "model gpt-4o-mini ok",
        "tool weather ok",
    ]
    assert run.roots[0].input == {"topic": "tea"}


def test_streamed_events_are_the_same_in_a_replay(lab):
    async def program():
        agent = create_agent(model(stream_usage=True), [weather])
        return [(e["event"], e["name"]) async for e in agent.astream_events(ask("Paris?"))]

    run = lab.round_trip(program)
    assert [span.call.streamed for span in run.spans if span.call] == [True, True]
    assert run.totals.output_tokens == lab.server.counts()["output_tokens"]


@pytest.mark.parametrize("source", [model, chain])
@pytest.mark.parametrize("style", ["sync", "async"])
def test_an_abandoned_stream_is_cancelled_and_not_failed(lab, source, style):
    given = "Hello there" if source is model else {"topic": "tea"}

    async def program():
        if style == "sync":
            stream = source().stream(given)
            next(stream), next(stream), stream.close()
        else:
            stream = source().astream(given)
            await anext(stream), await anext(stream), await stream.aclose()
            await asyncio.sleep(0.01)

    run = lab.round_trip(program)
    assert run.status == "ok"
    assert {span.status for span in run.spans} <= {"cancelled", "ok"}
    assert run.totals.model_calls == 1


@both
def test_a_model_without_http_is_recorded_from_its_messages(lab, method):
    async def program():
        usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
        fake = GenericFakeChatModel(messages=iter([AIMessage("Fine.", usage_metadata=usage)]))
        return (await call(fake, method, "How are you?")).text

    (span,) = lab.round_trip(program).spans
    assert span.call.prompt.messages[0].text == "How are you?"
    assert (span.call.reply.text, span.call.usage.input_tokens) == ("Fine.", 7)


def test_a_parser_is_shown_when_the_failure_began_in_it(lab):
    def program():
        with pytest.raises(ValueError, match="Invalid json"):
            (model() | JsonOutputParser()).invoke("Hello")

    run = lab.round_trip(program)
    assert run.span(run.roots[0].origin).name == "JsonOutputParser"


@both
def test_a_fallback_model_leaves_a_warning(lab, method):
    def agent():
        fallback = ModelFallbackMiddleware(model())
        return create_agent(ChatOpenAI(model="gpt-4-32k"), middleware=[fallback])

    run = lab.round_trip(answering(agent, method))
    assert [span.status for span in run.spans if span.call] == ["failed", "ok"]
    assert run.status == "warning"


@both
def test_middleware_retries_a_tool_and_adds_its_own_steps(lab, method):
    @tool
    def flaky(city: str) -> str:
        """Fails the first time."""
        effects.append("flaky")
        if len(effects) == 1:
            raise ConnectionError("no answer")
        return "fine"

    @before_model
    def watch(state, runtime):
        return None

    retry = ToolRetryMiddleware(retry_on=(ConnectionError,), initial_delay=0, jitter=False)
    agent = lambda: create_agent(model(), [flaky], middleware=[watch, retry])  # noqa: E731
    run = lab.round_trip(answering(agent, method))
    assert [span.status for span in named(run, "flaky")] == ["failed", "ok"]
    assert len(named(run, "watch.before_model", "step")) == 2


@both
def test_a_tool_that_waits_for_approval_pauses_and_resumes(lab, method):
    async def program():
        review = HumanInTheLoopMiddleware({"weather": True})
        agent = create_agent(model(), [weather], middleware=[review], checkpointer=InMemorySaver())
        config = {"configurable": {"thread_id": "t"}}
        await call(agent, method, ask("Paris?"), config)
        approve = Command(resume={"decisions": [{"type": "approve"}]})
        return (await call(agent, method, approve, config))["messages"][-1].text

    run = lab.round_trip(program)
    (pause,), (resume,) = notes(run, "pause"), notes(run, "resume")
    assert pause["payload"]["action_requests"][0]["name"] == "weather"
    assert (resume["token"], run.status, run.groups) == (pause["token"], "ok", ["t"])


class final_result(BaseModel):
    """The name that the scripted model knows as the output tool."""

    city: str
    celsius: int


@both
def test_structured_output_that_fails_validation_is_noted(lab, method):
    async def program():
        agent = create_agent(model(), response_format=ToolStrategy(final_result))
        return (await call(agent, method, ask("Paris, 21")))["structured_response"]

    run = lab.round_trip(program)
    assert lab.result == final_result(city="Paris", celsius=21)
    assert (run.totals.model_calls, run.totals.tool_calls, run.status) == (2, 0, "warning")
    assert "celsius" in notes(run, "validation")[0]["error"]


@dataclass
class Basket:
    items: list = field(default_factory=list)


class Report(BaseTool):
    name: str = "report"
    description: str = "A report, with its rows."
    response_format: str = "content_and_artifact"

    def _run(self, city: str):
        effects.append("report")
        return "1 row", [Basket([city])]


@both
def test_commands_artifacts_errors_and_context_come_back_from_the_tape(lab, method):
    @tool
    def add(city: str, runtime: ToolRuntime[Basket]) -> Command:
        """Put a city in the basket."""
        effects.append("add")
        runtime.context.items.append(city)
        return Command(
            update={"messages": [ToolMessage("added", tool_call_id=runtime.tool_call_id)]}
        )

    @tool
    def refuse(city: str) -> str:
        """Always refuses."""
        effects.append("refuse")
        raise ToolException("not today")

    refuse.handle_tool_error = True

    async def program():
        basket = Basket()
        agent = create_agent(model(), [add, Report(), refuse], context_schema=Basket)
        messages = (await call(agent, method, ask("Lima?"), context=basket))["messages"]
        return basket, messages[4].artifact, messages[-1].text

    run = lab.round_trip(program)
    assert lab.result == (Basket(["Lima"]), [Basket(["Lima"])], "Answer: added; 1 row; not today")
    assert named(run, "add")[0].input == {"city": "Lima"}
    assert changes(named(run, "add")[0]) == [("added", "items[0]", "Lima")]
    assert (run.totals.tool_calls, run.totals.tool_errors, run.status) == (3, 1, "warning")


@both
def test_an_agent_inside_a_tool_is_served_with_that_tool(lab, method):
    @tool
    def ask_forecaster(question: str) -> str:
        """Ask the forecaster."""
        effects.append("ask")
        inner = create_agent(model(), [weather], name="forecaster")
        return inner.invoke(ask(question))["messages"][-1].text

    run = lab.round_trip(answering(lambda: create_agent(model(), [ask_forecaster]), method))
    (inner,) = named(run, "ask_forecaster")[0].children
    assert (inner.kind, inner.name, inner.totals.model_calls) == ("agent", "forecaster", 2)


def test_a_cancelled_agent_leaves_no_span_open(lab):
    started = asyncio.Event()

    @tool
    async def slow(city: str) -> str:
        """Never answers."""
        started.set()
        await asyncio.Event().wait()

    async def program():
        task = asyncio.create_task(create_agent(model(), [slow]).ainvoke(ask("Paris?")))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])

    run = lab.record(program)
    assert named(run, "slow")[0].status == run.roots[0].status == "cancelled"
    assert run.status == "ok"


def test_the_handler_passed_by_hand_inside_a_run_records_nothing_twice(lab):
    from unspool.integrations.langchain import CallbackHandler

    agent = lambda: create_agent(model(), [weather])  # noqa: E731
    run = lab.round_trip(answering(agent, "invoke", config={"callbacks": [CallbackHandler()]}))
    assert (len(run.roots), run.totals.model_calls, run.totals.tool_calls) == (1, 2, 1)


def test_the_handler_alone_makes_a_run_of_each_call_that_is_given_it(lab):
    from unspool.integrations.langchain import CallbackHandler

    agent = create_agent(model(), [weather], name="forecaster")
    for city in ("Paris", "Lima"):
        agent.invoke(ask(city), {"callbacks": [CallbackHandler()]})
    agent.invoke(ask("Oslo"))
    runs = [unspool.load(summary.id) for summary in unspool.runs()]
    assert [(run.name, run.status) for run in runs] == [("forecaster", "ok")] * 2
    assert [named(run, "weather")[0].output for run in runs] == ["sunny in Lima", "sunny in Paris"]


def test_the_handler_can_be_the_first_import_and_prints_calls(tmp_path):
    program = write_program(
        tmp_path,
        """
        from unspool.integrations.langchain import CallbackHandler
        from langchain_core.tools import tool

        @tool
        def double(number: int) -> int:
            "Twice the number."
            return 2 * number

        double.invoke({"number": 21}, {"callbacks": [CallbackHandler(console=True)]})
        """,
    )
    result = with_models("run", program, cwd=tmp_path)
    assert "warning" not in result.stderr
    assert "double" in result.stderr and "42" in result.stderr
    assert outline(unspool.load("last")) == ["tool double ok"]
