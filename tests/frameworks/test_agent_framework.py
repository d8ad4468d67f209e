"""Agent Framework beyond the support desk: streams, and what its providers store."""

import pytest
from desks import recorded

pytestmark = pytest.mark.xdist_group("agent-framework")


def part(name, folder):
    return recorded("agent-framework", "agent_framework_parts", folder, name)


def test_a_stream_that_is_a_plain_generator_is_read(tmp_path):
    (span,) = part("own_agent", tmp_path).run.spans
    assert (span.name, span.status, span.output) == ("parrot", "ok", "AB")


def test_a_stream_that_is_abandoned_is_cancelled(tmp_path):
    run = part("abandoned_stream", tmp_path).run
    assert (run.status, run.roots[0].status) == ("ok", "cancelled")


def test_todos_and_file_memory_are_read_from_the_recording(tmp_path):
    recording = part("notes", tmp_path)
    last_prompt = str(recording.server.requests[-1]["messages"])
    assert "[open] Call Ada" in last_prompt and "**ada.md**" in last_prompt
    assert "faithful" in recording.replay("--strict").stderr


def test_an_agents_response_comes_back_from_a_checkpoint_file(tmp_path):
    recording = part("checkpoints", tmp_path)
    assert "Reply to" in recording.printed
    assert recording.replay("--strict").stdout == recording.printed
