import subprocess
import sys

import check
import pytest
from support import outline, with_models, write_program

import unspool

SMOLAGENTS = """
    from openinference.instrumentation.smolagents import SmolagentsInstrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from smolagents import OpenAIModel, ToolCallingAgent, tool

    provider = TracerProvider()
    {attach}
    SmolagentsInstrumentor().instrument(tracer_provider=provider)

    @tool
    def get_weather(city: str) -> str:
        '''Look up the weather.

        Args:
            city: Where.
        '''
        raise ConnectionError("no forecast")

    model = OpenAIModel("gpt-4o-mini")
    agent = ToolCallingAgent([get_weather], model, max_steps=1, verbosity_level=-1)
    agent.run("What is the weather in Paris?")
"""
ATTACH = "from unspool.integrations import otel; provider.add_span_processor(otel.SpanProcessor())"
TRACER = f"""
    import unspool
    from opentelemetry.sdk.trace import TracerProvider
    provider = TracerProvider()
    {ATTACH}
    tracer = provider.get_tracer("shop")
"""


def run_python(tmp_path, source):
    with check.launch([sys.executable, str(write_program(tmp_path, source))]) as running:
        result = running.result(180)
    assert (result.exit_status, result.stderr) == (0, "")
    return result


@pytest.mark.parametrize("how", ["by hand", "unspool run", "both"])
@pytest.mark.parametrize(
    ("integrations", "last_turn"),
    [
        ("-smolagents", ["model"]),
        pytest.param("smolagents", ["step", "model"], marks=pytest.mark.slow),
    ],
)
def test_smolagents_is_recorded_and_each_call_counts_once(
    store, tmp_path, monkeypatch, how, integrations, last_turn
):
    monkeypatch.setenv("UNSPOOL_INTEGRATIONS", integrations)
    source = SMOLAGENTS.format(attach="" if how == "unspool run" else ATTACH)
    if how == "by hand":
        result = run_python(tmp_path, source)
    else:
        result = with_models("run", write_program(tmp_path, source))
    (run,) = (unspool.load(run.id) for run in unspool.runs())
    assert [span.kind for span in run.walk()] == ["agent", "step", "model", "tool", *last_turn]
    for count in ("model_calls", "input_tokens", "output_tokens"):
        assert getattr(run.totals, count) == result.counts[count]
    assert run.span(4).input == {"city": "Paris"}
    assert "ConnectionError: no forecast" in unspool.explain(run).verdict


def test_spans_show_while_open_and_mix_with_ours(tmp_path):
    source = """
    with tracer.start_as_current_span("request") as request:
        with unspool.span("plan"), tracer.start_as_current_span("lookup") as late:
            print(unspool.load().status, f"{request.context.trace_id:032x}")
            late.set_attributes({"gen_ai.tool.name": "look", "gen_ai.tool.call.result": "found"})
    """
    status, trace_id = run_python(tmp_path, TRACER + source).stdout.split()
    run = unspool.load()
    assert outline(run) == ["custom request ok", "  custom plan ok", "    tool look ok"]
    assert (status, run.span(1).attrs["otel_trace_id"], run.span(3).output) == (
        "running",
        trace_id,
        "found",
    )


def test_a_model_span_that_is_never_made_current_still_owns_its_request(tmp_path):
    source = """
    import openai
    with tracer.start_as_current_span("job"):
        chat = tracer.start_span("chat", attributes={"llm.request.type": "chat"})
        messages = [{"role": "user", "content": "Hello"}]
        openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages)
        chat.end()
    """
    run_python(tmp_path, TRACER + source)
    assert [span.kind for span in unspool.load().spans] == ["custom", "model"]


def test_a_model_span_whose_attributes_come_late_still_owns_its_request(tmp_path):
    source = """
    import openai
    with provider.get_tracer("strands.telemetry").start_as_current_span("chat") as chat:
        chat.set_attribute("gen_ai.operation.name", "chat")
        messages = [{"role": "user", "content": "Hello"}]
        openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages)
    """
    run_python(tmp_path, TRACER + source)
    assert [span.kind for span in unspool.load().spans] == ["model"]


def test_the_oldest_open_span_is_given_up_past_the_limit(tmp_path):
    source = """
    unspool.integrations.otel.spans.MAX_OPEN_SPANS = 2
    with unspool.run("job"):
        for span in [tracer.start_span(name) for name in "abc"]:
            span.end()
    """
    run_python(tmp_path, TRACER + source)
    assert [span.status for span in unspool.load().spans] == ["cancelled", "ok", "ok"]


def test_a_framework_that_we_integrate_is_not_recorded_twice(tmp_path):
    source = """
    from pydantic_ai import Agent, InstrumentationSettings
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    agent = Agent("openai:gpt-4o-mini", name="weather")
    @agent.tool_plain
    def get_weather(city: str) -> str:
        return "sunny"
    with tracer.start_as_current_span("job"):
        agent.run_sync("What is the weather in Paris?")
    """
    run_python(tmp_path, TRACER + source)
    kinds = [span.kind for span in unspool.load().spans]
    assert [kinds.count(kind) for kind in ("agent", "model", "tool")] == [1, 2, 1]


def test_our_spans_carry_the_surrounding_trace_id_and_other_spans_stay_out(tmp_path):
    source = """
    import unspool
    from opentelemetry.sdk.trace import TracerProvider
    unspool.init()
    with TracerProvider().get_tracer("web").start_as_current_span("GET /") as request:
        with unspool.span("answer"):
            print(f"{request.context.trace_id:032x}")
    """
    trace_id = subprocess.check_output([sys.executable, write_program(tmp_path, source)], text=True)
    ((span,),) = (unspool.load(run.id).spans for run in unspool.runs())
    assert (span.name, span.attrs["otel_trace_id"]) == ("answer", trace_id.strip())


def test_a_provider_sdks_own_span_inside_a_frameworks_call_is_no_second_call(tmp_path):
    source = """
    from langchain_anthropic import ChatAnthropic
    from opentelemetry import trace
    trace.set_tracer_provider(provider)
    model = ChatAnthropic(model="claude-sonnet-4-5")
    with unspool.run():
        model.invoke("Hello")
        list(model.stream("Hello again"))
    """
    run_python(tmp_path, TRACER + source)
    run = unspool.load()
    assert [span.kind for span in run.spans] == ["model", "model"]
    assert all(span.call.usage.output_tokens for span in run.spans)
