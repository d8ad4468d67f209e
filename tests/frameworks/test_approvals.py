"""A refund that waits for a person, in each framework that can pause a run."""

import pytest
from desks import case, recorded

PROGRAMS = {
    "agent-framework": "agent_framework_approval",
    "agno": "agno_approval",
    "crewai": "crewai_approval",
    "google-adk": "adk_approval",
    "llama-index": "llama_index_approval",
    "strands": "strands_approval",
}


def each_of(names):
    return pytest.mark.parametrize("name", [case(name) for name in names])


@each_of(PROGRAMS)
def test_an_answered_pause_is_over_and_replays(name, tmp_path):
    recording = recorded(name, PROGRAMS[name], tmp_path, "answer")
    assert recording.effects == ["refund 7"]
    assert {span.status for span in recording.run.spans} | {recording.run.status} == {"ok"}
    assert "paid back 7" in recording.printed
    assert "paid back 7" in recording.replay("--strict").stdout  # It compares the rest.


# A LlamaIndex workflow waits without ending.
@each_of(name for name in PROGRAMS if name != "llama-index")
def test_a_pause_with_no_answer_stays(name, tmp_path):
    recording = recorded(name, PROGRAMS[name], tmp_path)
    assert (recording.run.status, recording.effects) == ("paused", [])
    assert "faithful" in recording.replay().stderr


@each_of(["agno"])
@pytest.mark.parametrize("how", ["plain", "stream"])
@pytest.mark.parametrize(("answers", "status"), [("1", "paused"), ("2", "ok")])
def test_a_workflow_is_paused_until_its_last_answer(name, how, answers, status, tmp_path):
    run = recorded(name, "agno_reviews", tmp_path, answers, how).run
    calls = [span.status for span in run.spans if span.name == "Refund"]
    assert (run.status, calls) == (status, [*["ok"] * int(answers), status])


@each_of(["agent-framework"])
@pytest.mark.parametrize(("arguments", "status"), [([], "paused"), (["answer"], "ok")])
def test_an_agent_in_a_workflow_pauses_that_too(name, arguments, status, tmp_path):
    recording = recorded(name, PROGRAMS[name], tmp_path, "workflow", *arguments)
    assert {recording.run.status, *(span.status for span in recording.run.roots)} == {status}
    assert "faithful" in recording.replay("--strict").stderr
