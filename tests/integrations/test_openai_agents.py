"""The OpenAI Agents SDK: what a run says beyond its totals, and tools of every kind in a replay."""

import asyncio
import dataclasses
import datetime
import decimal
import sys

import agents
import check
import pytest
from agents import Agent, RunConfig, RunContextWrapper, Runner, function_tool
from lab import changes, effects, named, notes
from local_model import Local, calls, says
from openai.types import responses
from support import cli, outline, with_models, write_program

import unspool

MODEL = "gpt-4o-mini"


@function_tool
def ping() -> str:
    effects.append("ping")
    return "pong"


def test_a_triage_run_shows_agents_routes_and_the_hidden_exception(recorded):
    run = recorded("agents_triage").run
    assert run.roots[0].attrs["trace_id"].startswith("trace_")
    assert (
        unspool.load(run.roots[0].attrs["trace_id"], dir=recorded("agents_triage").store).id
        == run.id
    )
    triage = named(run, "Triage", "agent")[0].attrs
    assert (triage["instructions"], triage["handoffs"]) == (
        "Route the customer.",
        ["Support", "Billing"],
    )
    (route,) = notes(run, "route")
    assert (route["to"], [c["name"] for c in route["candidates"]]) == (
        "Billing",
        ["Support", "Billing"],
    )
    error = named(run, "refund_order")[0].error
    assert str(error) == "ConnectionError: payment gateway is down"
    assert "in refund_order" in error.traceback
    query = named(run, "orders_query")[0]
    assert (query.input, run.by_id[query.parent].name) == (
        {"table": "orders", "rows": 1},
        "lookup_order",
    )
    assert "agent:Support" in {node["id"] for node in notes(run, "graph")[0]["nodes"]}


def test_a_change_of_the_context_is_a_diff_on_its_tool(recorded):
    run = recorded("agents_context").run
    assert changes(named(run, "add_item")[0]) == [("added", "items[0]", "kettle")]
    assert changes(named(run, "show_cart")[0]) == []


def test_several_runs_in_one_trace_are_one_workflow(recorded):
    run = recorded("agents_grouped").run
    assert ([root.name for root in run.roots], run.groups) == (["Trip planning"], ["thread-42"])
    assert [child.name for child in run.roots[0].children] == ["Assistant"] * 2


def test_an_agent_used_as_a_tool_is_inside_that_tool(recorded):
    run = recorded("agents_nested").run
    assert [(c.kind, c.name) for c in named(run, "ask_researcher")[0].children] == [
        ("agent", "Researcher")
    ]
    assert run.by_id[run.origin].name == "gpt-4-32k"


def test_the_upload_goes_on_unless_it_was_turned_off(recorded, tmp_path):
    assert recorded("agents_basic").result.counts["trace_uploads"] > 0
    assert recorded("agents_own_processors").result.counts["trace_uploads"] == 0
    program = recorded("agents_basic").run.info["command"][1]
    assert with_models("run", "--no-upload", program, cwd=tmp_path).counts["trace_uploads"] == 0


def test_our_processor_records_each_trace_in_place_of_the_upload(tmp_path):
    source = """
        from agents import Agent, Runner, set_trace_processors
        from unspool.integrations.openai_agents import TraceProcessor

        set_trace_processors([TraceProcessor()])
        for question in ("One?", "Two?"):
            Runner.run_sync(Agent(name="Assistant", model="gpt-4o-mini"), question)
    """
    result = with_models("run", write_program(tmp_path, source), env={"UNSPOOL_DISABLE": "1"})
    assert (result.exit_status, unspool.runs()) == (0, [])
    with check.launch([sys.executable, tmp_path / "program.py"]) as running:
        assert running.result().counts["trace_uploads"] == 0
    assert [unspool.load(run).roots[0].input for run in unspool.runs()] == ["Two?", "One?"]


@pytest.mark.parametrize("approve", [True, False, None])
def test_an_approval_is_a_pause_until_it_is_decided(lab, approve):
    @function_tool(needs_approval=True)
    def cancel() -> str:
        effects.append("cancel")
        return "cancelled"

    async def program():
        agent = Agent(name="Orders", model=MODEL, tools=[cancel])
        result = await Runner.run(agent, "Cancel it.")
        if approve is not None:
            state = result.to_state()
            (state.approve if approve else state.reject)(result.interruptions[0])
            return (await Runner.run(agent, state)).final_output

    run = lab.round_trip(program)
    assert run.status == ("paused" if approve is None else "ok")
    assert notes(run, "pause")[0]["payload"]["name"] == "cancel"
    assert [note["approved"] for note in notes(run, "approval")] == [approve] * (
        approve is not None
    )
    assert run.totals.tool_calls == bool(approve)


def test_a_model_without_http_runs_again_and_is_compared(lab):
    async def program(answer="Done."):
        model = Local([says("Let me check."), calls("ping")], [says(answer)])
        await Runner.run(Agent(name="Local", model=model, tools=[ping]), "Hello")

    run = lab.round_trip(program)
    assert (run.totals.model_calls, run.totals.input_tokens) == (2, 10)
    assert notes(run, "text") == [{"text": "Let me check."}]
    with pytest.raises(unspool.ReplayMismatchError, match="output of model Local"):
        lab.replay(run, lambda: program("Other."))


def test_local_tools_of_every_kind_are_served(lab):
    async def invoke(context, arguments):
        effects.append("by hand")
        return "by hand"

    def shell(request):
        effects.append("shell")
        return "file.txt"

    class Editor:
        def create_file(self, operation):
            effects.append("patch")
            return "made"

    def custom(context, text):
        effects.append("custom")
        return text.upper()

    async def program():
        tools = [
            agents.FunctionTool("by_hand", "", {"type": "object", "properties": {}}, invoke),
            agents.ShellTool(executor=shell),
            agents.ApplyPatchTool(editor=Editor()),
            agents.CustomTool(name="shout", description="", on_invoke_tool=custom),
        ]
        given = {"id": "i", "status": "completed"}
        operation = {"type": "create_file", "path": "a", "diff": "+a"}
        model = Local(
            [calls("by_hand")],
            [
                responses.ResponseFunctionShellToolCall(
                    type="shell_call", call_id="s", action={"commands": ["ls"]}, **given
                )
            ],
            [
                responses.ResponseApplyPatchToolCall(
                    type="apply_patch_call", call_id="p", operation=operation, **given
                )
            ],
            [
                responses.ResponseCustomToolCall(
                    type="custom_tool_call", call_id="c", name="shout", input="hi"
                )
            ],
            [says("Done.")],
        )
        result = await Runner.run(Agent(name="Coder", model=model, tools=tools), "Go")
        return [item.output for item in result.new_items if item.type == "tool_call_output_item"]

    run = lab.round_trip(program)
    assert lab.result == ["by hand", "file.txt", "made", "HI"]
    assert run.totals.tool_calls == 4


def test_typed_results_and_the_context_come_back_and_secrets_in_it_stay(lab):
    @dataclasses.dataclass
    class Invoice:
        total: decimal.Decimal
        due: datetime.date

    @dataclasses.dataclass
    class Context:
        api_key: str
        lock: asyncio.Lock
        invoices: list

    @function_tool
    def invoice(wrapper: RunContextWrapper) -> Invoice:
        effects.append("invoice")
        wrapper.context.invoices.append(Invoice(decimal.Decimal("1.50"), datetime.date(2020, 1, 2)))
        return wrapper.context.invoices[0]

    async def program():
        lock, invoices = asyncio.Lock(), []
        context = Context("hush-hush", lock, invoices)
        result = await Runner.run(
            Agent(name="A", model=MODEL, tools=[invoice]), "Go", context=context
        )
        assert (context.api_key, context.lock) == ("hush-hush", lock)
        return result.final_output, invoices

    lab.round_trip(program)
    assert lab.result[1][0].total == decimal.Decimal("1.50")


@dataclasses.dataclass
class Desk:
    discount: int
    notes: dict
    under_way: int = 0


def test_what_a_tool_left_alone_in_the_context_is_as_the_program_now_builds_it(lab):
    @function_tool
    def close(wrapper: RunContextWrapper) -> str:
        wrapper.context.notes["closed"] = True
        del wrapper.context.notes["open"]
        return "closed"

    async def program(desk):
        await Runner.run(Agent(name="A", model=MODEL, tools=[close]), "Go", context=desk)
        return desk

    run = lab.record(lambda: program(Desk(10, {"open": True, "old": 1, "by": "Ada"})))
    lab.replay(run, lambda: program(Desk(20, {"open": True, "by": "Bo", "new": 2})))
    assert lab.result == Desk(20, {"by": "Bo", "new": 2, "closed": True})


def test_a_count_that_parallel_tools_raise_and_lower_ends_as_it_did(lab):
    @function_tool
    async def weather(wrapper: RunContextWrapper, city: str) -> str:
        await asyncio.sleep(0.01)
        wrapper.context.under_way += 1
        await asyncio.sleep(0.02 if city == "Paris" else 0.1)
        wrapper.context.under_way -= 1
        return "sunny"

    async def program():
        agent, desk = Agent(name="A", model=MODEL, tools=[weather]), Desk(10, {})
        await Runner.run(agent, "Paris and Tokyo", context=desk)
        return desk.under_way

    assert lab.round_trip(program).totals.tool_calls == 2
    assert lab.result == 0


def test_a_tool_that_timed_out_is_a_failure_and_does_not_run_again(lab):
    @function_tool(timeout=0.05)
    async def slow() -> str:
        effects.append("slow")
        await asyncio.sleep(9)

    async def program():
        return (await Runner.run(Agent(name="A", model=MODEL, tools=[slow]), "Go")).final_output

    assert named(lab.round_trip(program), "slow")[0].error.type == "ToolTimeoutError"


def test_a_guardrail_with_its_own_agent_trips_a_streamed_run(lab):
    @agents.output_guardrail
    async def judge(context, agent, output):
        verdict = await Runner.run(Agent(name="Judge", model=MODEL), output)
        return agents.GuardrailFunctionOutput(verdict.final_output, True)

    async def program():
        agent = Agent(name="A", model=MODEL, output_guardrails=[judge])
        result = Runner.run_streamed(
            agent, "Go", run_config=RunConfig(tracing_disabled=True, group_id="g")
        )
        with pytest.raises(agents.OutputGuardrailTripwireTriggered):
            async for _ in result.stream_events():
                pass

    run = lab.round_trip(program)
    assert "    guardrail judge warning" in outline(run)
    assert [span.name for span in named(run, "judge")[0].children] == ["Judge"]
    assert (run.roots[0].status, run.groups) == ("failed", ["g"])


def test_a_streamed_run_fails_at_its_turn_limit(lab):
    async def program():
        result = Runner.run_streamed(Agent(name="A", model=MODEL, tools=[ping]), "Go", max_turns=1)
        with pytest.raises(agents.MaxTurnsExceeded):
            async for _ in result.stream_events():
                pass

    assert lab.round_trip(program).roots[0].error.type == "MaxTurnsExceeded"


def test_a_module_of_the_programs_own_named_agents_is_left_alone(tmp_path):
    write_program(tmp_path, "NAME = 'mine'", "agents.py")
    result = cli("run", write_program(tmp_path, "import agents; print(agents.NAME)"))
    assert (result.stdout, result.stderr.count("warning")) == ("mine\n", 0)


def test_the_text_of_an_error_does_not_leave_a_private_workflow(lab):
    @function_tool(failure_error_function=None)
    def fail() -> str:
        raise ValueError(f"SECRET-{7390 + 1}")

    config = RunConfig(trace_include_sensitive_data=False)
    with pytest.raises(agents.UserError), unspool.run() as run, unspool.span("outer"):
        lab.call(
            lambda: Runner.run(Agent(name="A", model=MODEL, tools=[fail]), "Go", run_config=config)
        )
    assert "SECRET-7391" not in run.path.read_text()
    assert named(unspool.load(run.id), "fail")[0].error.type == "ValueError"


def test_a_tool_that_is_a_method_changes_its_object_again(lab):
    class Desk:
        def __init__(self):
            self.asked = []

        def weather(self, city: str):
            effects.append(city)
            self.asked.append(city)

    async def program():
        desk = Desk()
        await Runner.run(Agent(name="A", model=MODEL, tools=[function_tool(desk.weather)]), "Lima?")
        return desk.asked

    lab.round_trip(program)
    assert lab.result == ["Lima"]


def test_a_voice_pipeline_shows_what_it_heard_and_said_and_replays(lab):
    import numpy
    from agents import voice

    async def program():
        workflow = voice.SingleAgentVoiceWorkflow(Agent(name="A", model=MODEL))
        sound = voice.AudioInput(buffer=numpy.zeros(2400, dtype=numpy.int16))
        result = await voice.VoicePipeline(workflow=workflow, tts_model="tts-1").run(sound)
        return [event.type async for event in result.stream()]

    run = lab.round_trip(program)
    assert "voice_stream_event_audio" in lab.result
    models = [span.name for span in run.spans if span.kind == "model"]
    assert ("transcribe" in models[0], "tts-1" in models) == (True, True)
