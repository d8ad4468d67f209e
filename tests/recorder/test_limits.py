"""The recorder's limits in docs/reference/limits.md, but for those of values."""

import socket

import pytest

import unspool
from unspool.calls.kept_items import MAX_KEPT_ITEMS
from unspool.recorder.compose import MAX_NAME_CHARS
from unspool.values.masking.masker import MAX_REMEMBERED


def test_a_long_generator_gives_all_its_items_and_is_not_replayed_short():
    @unspool.tool
    def numbers():
        yield from range(MAX_KEPT_ITEMS + 5)

    with unspool.run() as run:
        assert len(list(numbers())) == MAX_KEPT_ITEMS + 5
    (span,) = unspool.load(run.id).spans
    assert span.output == [*range(MAX_KEPT_ITEMS), "[CUT: too many items]"]
    with pytest.raises(unspool.UnspoolError, match="was over a limit"):
        unspool.replay(run.id)


def test_a_long_name_is_shortened():
    with unspool.run() as run, unspool.span("n" * 2 * MAX_NAME_CHARS):
        pass
    assert unspool.load(run.id).spans[0].name == "n" * MAX_NAME_CHARS


def test_the_latest_values_of_a_field_stay_masked_and_the_field_always_is():
    members = [{"member": f"m-{number:05}"} for number in range(MAX_REMEMBERED + 1)]
    with unspool.run(redact_fields=["member"]) as run, unspool.span("list", input=members) as span:
        span.output = ["m-00000", "m-00001"]
    (span,) = unspool.load(run.id).spans
    assert span.output == ["m-00000", "[REDACTED:field]"]
    assert span.input[0] == {"member": "[REDACTED:field]"}


def test_only_the_first_connections_are_noted():
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(55)]
    with unspool.run() as run:
        for listener in listeners:
            socket.create_connection(listener.getsockname()).close()
    for listener in listeners:
        listener.close()
    assert len(unspool.load(run.id).info["connections"]) == 50
