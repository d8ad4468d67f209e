"""An agent that its framework stops without an exception does not read as `ok`."""

import pytest
from desks import case, recorded

import unspool


@pytest.mark.parametrize(
    ("name", "how", "status"),
    [
        case("agent-framework", "agent_framework_iterations", "warning"),
        case("agent-framework", "agent_framework_streamed_calls", "warning"),
        case("agno", "agno_calls", "warning"),
        case("autogen", "autogen_iterations", "warning"),
        case("autogen", "autogen_messages", "warning"),
        case("autogen", "autogen_turns", "warning"),
        case("crewai", "crewai_iterations", "warning"),
        case("dspy", "dspy_iterations", "warning"),
        case("llama-index", "llama_index_iterations", "warning"),
        case("smolagents", "smolagents_steps", "warning"),
        case("strands", "strands_turns", "warning"),
        case("strands", "strands_graph", "failed"),
    ],
)
def test_a_limit_is_named_and_replays(name, how, status, tmp_path):
    recording = recorded(name, "early_stops", tmp_path, how)
    (stopped,) = (span for span in recording.run.spans if span.error and span.kind != "tool")
    assert (recording.run.status, stopped.status) == ("warning", status)
    signals = unspool.explain(recording.run).signals
    assert [signal.span for signal in signals if signal.rule == "turn_limit"] == [stopped.id]
    problems = unspool.problems(dir=recording.desk.folder / ".unspool")
    assert sum("StoppedEarly" in problem.title for problem in problems) == 1
    assert "faithful" in recording.replay("--strict").stderr


@pytest.mark.xdist_group("autogen")
def test_a_count_that_is_the_plan_is_no_early_stop(tmp_path):
    run = recorded("autogen", "early_stops", tmp_path, "autogen_as_planned").run
    assert [span.status for span in run.roots] == ["ok"] * 5
    assert run.roots[2].attrs["stop_reason"] == "Maximum number of turns 1 reached."


@pytest.mark.xdist_group("strands")
def test_an_agent_that_is_cancelled_says_so(tmp_path):
    run = recorded("strands", "early_stops", tmp_path, "strands_cancelled").run
    assert [span.status for span in run.roots] == ["cancelled"]


@pytest.mark.xdist_group("agno")
def test_a_stream_that_is_cancelled_says_so(tmp_path):
    run = recorded("agno", "agno_cancelled", tmp_path).run
    assert [span.status for span in run.roots] == ["cancelled"] * 3
