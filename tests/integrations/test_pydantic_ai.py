"""Pydantic AI: agents, tools, validation, delegation and deferred tools."""

import asyncio
from dataclasses import dataclass, field
from datetime import date

import pytest
from lab import changes, effects, named, notes
from pydantic_ai import (
    Agent,
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    Tool,
    ToolReturn,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.test import TestModel as Canned
from support import outline

from unspool.integrations.pydantic_ai.graph import declared_graph

MODEL = "openai:gpt-4o-mini"


def weather(city: str) -> str:
    """The weather in a city."""
    effects.append(f"weather {city}")
    return f"sunny in {city}"


def forecaster(model=MODEL, **options):
    return Agent(model, name="forecaster", instructions="Be brief.", tools=[weather], **options)


async def plain(agent, text):
    return (await agent.run(text)).output


async def streamed(agent, text):
    async with agent.run_stream(text) as result:
        return "".join([piece async for piece in result.stream_text(delta=True, debounce_by=None)])


async def events(agent, text):
    async with agent.run_stream_events(text) as stream:
        return [event async for event in stream][-1].result.output


async def by_node(agent, text):
    async with agent.iter(text) as run:
        async for _ in run:
            pass
    return run.result.output


def blocking(agent, text):
    return agent.run_sync(text).output


@pytest.mark.parametrize("way", [plain, streamed, events, by_node, blocking])
def test_every_way_of_running_an_agent_gives_the_same_tree(lab, way):
    run = lab.round_trip(lambda: way(forecaster(), "Paris and Lima?"))
    assert outline(run) == [
        "workflow forecaster ok",
        "  agent forecaster ok",
        "    step turn 1 ok",
        "      model gpt-4o-mini ok",
        "      tool weather ok",
        "      tool weather ok",
        "    step turn 2 ok",
        "      model gpt-4o-mini ok",
    ]
    agent = run.roots[0].children[0]
    assert agent.output == lab.result == "Answer: sunny in Paris; sunny in Lima"
    assert (agent.attrs["instructions"], agent.attrs["tools"]) == ("Be brief.", ["weather"])
    assert run.totals.input_tokens == lab.server.counts()["input_tokens"]


@pytest.mark.parametrize(
    "model", ["openai-chat:gpt-4o-mini", "anthropic:claude-haiku-4-5", "google:gemini-2.5-flash"]
)
def test_other_providers_are_one_call_for_each_request(lab, model):
    run = lab.round_trip(lambda: plain(forecaster(model), "Paris?"))
    assert (run.totals.model_calls, run.totals.tool_calls) == (2, 1)
    assert run.totals.output_tokens == lab.server.counts()["output_tokens"]


def test_the_scenario_says_which_field_was_invalid(recorded):
    run = recorded("pydantic_retry").run
    (validation,) = notes(run, "validation")
    assert validation["ok"] is False and validation["error"].startswith("celsius: ")
    assert run.roots[0].output == {"city": "Tokyo", "celsius": 21}


def test_an_output_validator_that_asks_again_is_noted(lab):
    def program():
        agent, seen = Agent(MODEL, name="writer"), []

        @agent.output_validator
        def longer(text):
            seen.append(text)
            if len(seen) == 1:
                raise ModelRetry("too short")
            return text

        return plain(agent, "Hi")

    run = lab.round_trip(program)
    assert ([note["error"] for note in notes(run, "validation")], run.status) == (
        ["too short"],
        "warning",
    )


def test_a_tool_that_asks_for_a_retry_has_failed(lab):
    def find(city: str) -> str:
        effects.append("find")
        raise ModelRetry("be more exact")

    run = lab.round_trip(lambda: plain(Agent(MODEL, tools=[find]), "Paris?"))
    assert (run.totals.tool_errors, run.status) == (1, "warning")
    assert str(run.span(run.origin).error) == "ModelRetry: be more exact"


def test_a_tools_exception_fails_the_agent_and_is_raised_again(lab):
    def find(city: str) -> str:
        effects.append("find")
        raise KeyError(city)

    async def program():
        with pytest.raises(KeyError, match="Paris"):
            await plain(Agent(MODEL, tools=[find]), "Paris?")

    run = lab.round_trip(program)
    assert run.span(run.roots[0].origin).name == "find"


@dataclass
class Trip:
    cities: list = field(default_factory=list)


def test_what_a_tool_does_to_the_deps_is_a_diff_and_is_done_again(lab):
    def visit(ctx: RunContext[Trip], city: str) -> str:
        effects.append("visit")
        ctx.deps.cities.append(city)
        return "noted"

    async def program():
        agent, trip = Agent(MODEL, deps_type=Trip, tools=[visit]), Trip()
        agent.instructions(lambda ctx: f"Visited: {ctx.deps.cities}")
        await agent.run("Paris?", deps=trip)
        return trip

    run = lab.round_trip(program)
    assert lab.result == Trip(["Paris"])
    assert changes(named(run, "visit")[0]) == [("added", "cities[0]", "Paris")]


def test_a_delegate_stands_inside_its_tool_and_its_usage_still_adds_up(lab):
    delegate = forecaster()

    async def ask_forecaster(ctx: RunContext, question: str) -> str:
        return (await delegate.run(question, usage=ctx.usage)).output

    planner = Agent(MODEL, name="planner", tools=[ask_forecaster])

    async def program():
        result = await planner.run("Paris?")
        return result.output, result.usage.requests, result.usage.input_tokens

    run = lab.round_trip(program)
    (inner,) = named(run, "ask_forecaster")[0].children
    assert (inner.kind, inner.name, inner.totals.model_calls) == ("agent", "forecaster", 2)
    assert lab.result[1] == run.totals.model_calls
    edges = [(edge["source"], edge["target"]) for edge in declared_graph(planner)["edges"]]
    assert edges == [
        ("agent:planner", "tool:ask_forecaster"),
        ("tool:ask_forecaster", "agent:forecaster"),
        ("agent:forecaster", "tool:weather"),
    ]


@pytest.mark.parametrize("approved", [True, False])
def test_an_approval_is_a_pause_an_answer_and_a_resume(lab, approved):
    tools = [Tool(weather, requires_approval=True)]

    async def program():
        agent = Agent(MODEL, tools=tools, output_type=[str, DeferredToolRequests])
        paused = await agent.run("Paris?")
        answers = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: approved})
        history = paused.all_messages()
        return (await agent.run(message_history=history, deferred_tool_results=answers)).output

    run = lab.round_trip(program)
    assert notes(run, "pause")[0]["payload"] == {"name": "weather", "arguments": {"city": "Paris"}}
    assert [note["approved"] for note in notes(run, "approval")] == [None, approved]
    assert (run.status, run.totals.tool_calls, len(run.groups)) == ("ok", int(approved), 1)


def test_a_deferred_call_leaves_the_run_paused(lab):
    def order(city: str) -> str:
        effects.append("order")
        raise CallDeferred(metadata={"ticket": 7})

    async def program():
        agent = Agent(MODEL, tools=[order], output_type=[str, DeferredToolRequests])
        return list((await agent.run("Paris?")).output.metadata.values())

    run = lab.round_trip(program)
    assert (lab.result, run.status, run.totals.tool_errors) == ([{"ticket": 7}], "paused", 0)


def test_a_fallback_shows_both_models(lab):
    run = lab.round_trip(lambda: plain(Agent(FallbackModel("openai:gpt-4-32k", MODEL)), "Hi"))
    models = [(span.name, span.status) for span in run.spans if span.call]
    assert (models, run.status) == ([("gpt-4-32k", "failed"), ("gpt-4o-mini", "ok")], "warning")


@pytest.mark.parametrize("way", [plain, streamed])
def test_a_model_without_http_is_recorded_from_its_messages(lab, way):
    run = lab.round_trip(lambda: way(forecaster(Canned()), "Paris?"))
    first, second = (span.call for span in run.spans if span.call)
    assert [message.text for message in first.prompt.messages] == ["Be brief.", "Paris?"]
    assert (first.reply.tool_calls[0].name, second.reply.text) == ("weather", lab.result)


def test_a_usage_limit_fails_the_agent(lab):
    async def program():
        with pytest.raises(UsageLimitExceeded):
            await forecaster().run("Paris?", usage_limits=UsageLimits(request_limit=1))

    assert lab.round_trip(program).roots[0].error.type == "UsageLimitExceeded"


def test_agents_that_run_at_once_keep_their_own_calls(lab):
    async def program():
        agent = forecaster()
        return await asyncio.gather(*(plain(agent, city) for city in ("Paris", "Lima", "Oslo")))

    run = lab.round_trip(program)
    for root in run.roots:
        assert [s.input for s in root.walk() if s.kind == "tool"] == [{"city": root.input}]


def test_an_unnamed_agent_is_still_named_after_its_variable(lab):
    async def program():
        concierge = Agent(MODEL)
        async with concierge.iter("Hi") as run:
            async for _ in run:
                pass
        return concierge.name

    assert lab.round_trip(program).roots[0].name == lab.result == "concierge"


def test_a_fork_with_a_set_result_asks_the_model_again(lab):
    run = lab.record(program := lambda: plain(forecaster(), "Paris?"))
    lab.replay(run, program, set={named(run, "weather")[0].id: "snow"})
    assert (lab.result, effects, len(lab.server.requests)) == ("Answer: snow", [], 3)


def test_a_rich_tool_result_reaches_the_model_as_it_did(lab):
    def photo(city: str) -> ToolReturn:
        effects.append("photo")
        picture = BinaryContent(b"\x89PNG", media_type="image/png")
        return ToolReturn([Trip([city, date(2026, 1, 2)]), picture], metadata=7)

    assert lab.round_trip(lambda: plain(Agent(MODEL, tools=[photo]), "Lima?")).status == "ok"


def test_a_tool_that_timed_out_does_so_again_at_once(lab):
    async def slow(city: str) -> str:
        effects.append("slow")
        await asyncio.Event().wait()

    run = lab.round_trip(lambda: plain(Agent(MODEL, tools=[slow], tool_timeout=0.01), "Lima?"))
    assert "Timed out" in run.span(run.origin).error.message


def test_a_stream_that_is_left_early_is_cancelled(lab):
    async def program():
        async with Agent(MODEL).run_stream("A rather long greeting") as result:
            async for piece in result.stream_text(debounce_by=None):
                return piece

    run = lab.round_trip(program)
    assert (run.status, run.roots[0].status, run.totals.model_calls) == ("ok", "cancelled", 1)


def test_a_blocking_stream_keeps_its_calls_in_the_agent(lab):
    def program():
        with forecaster().run_stream_sync("Lima?") as stream:
            return stream.get_output()

    run = lab.round_trip(program)
    assert [(root.status, root.totals.model_calls) for root in run.roots] == [("ok", 2)]

    # With no block, the framework leaves the agent's end to the garbage collector.
    run = lab.record(lambda: forecaster().run_stream_sync("Lima?").get_output())
    assert [root.totals.model_calls for root in run.roots] == [2]
