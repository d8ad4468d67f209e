import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import framings as scripted

from unspool.providers.framings import AWS_EVENTS, JSON_LINES, SSE, framing_of
from unspool.providers.wire import Frame

EVENTS = [{"text": "naïve\n東京"}, {"text": ""}, {"done": True}]


def decoded(framing, pieces):
    decoder = framing.decoder()
    return [frame for piece in pieces for frame in decoder.feed(piece)] + decoder.finish()


@pytest.mark.parametrize("sent", [scripted.JSON_LINES, scripted.AWS_EVENTS, scripted.AWS_CHUNKS])
@given(size=st.integers(1, 200))
def test_a_stream_gives_the_same_frames_however_it_is_cut(sent, size):
    data = b"".join(sent.encode("event", event) for event in EVENTS)
    framing = framing_of(sent.content_type)
    frames = decoded(framing, [data[at : at + size] for at in range(0, len(data), size)])
    assert [frame.data for frame in frames] == EVENTS
    assert decoded(framing, map(framing.encode, frames)) == frames
    assert [frame.data for frame in decoded(framing, [data[:-3]])] == EVENTS[:-1]


def test_json_lines_may_have_a_bom_blank_lines_and_no_last_line_end():
    frames = decoded(JSON_LINES, [b'\xef\xbb\xbf{"a":1}\r\n\r\n{"a":2}'])
    assert [frame.data for frame in frames] == [{"a": 1}, {"a": 2}]


def test_an_aws_exception_is_what_botocore_takes_it_for():
    from botocore.eventstream import EventStreamBuffer

    error = {"type": "throttlingException", "message": "Slow down."}
    frame = Frame("exception", {"type": "error", "error": error})
    buffer = EventStreamBuffer()
    buffer.add_data(AWS_EVENTS.encode(frame))
    (message,) = buffer
    assert message.headers[":exception-type"] == "throttlingException"
    assert decoded(AWS_EVENTS, [AWS_EVENTS.encode(frame)]) == [frame]


def test_a_damaged_aws_stream_gives_the_frames_before_the_damage():
    whole = AWS_EVENTS.encode(Frame("metadata", {}))
    assert decoded(AWS_EVENTS, [whole, bytes(40), whole]) == [Frame("metadata", {})]


JUNK = st.sampled_from(
    [b"\r", b"\n", b"data:", b"\xff", b"[" * 5000, b"\\ud800", b"1" * 5000, b'"']
)


@pytest.mark.parametrize("framing", [SSE, JSON_LINES, AWS_EVENTS], ids=["sse", "lines", "aws"])
@given(damage=st.lists(JUNK | st.binary(max_size=9), max_size=5), at=st.integers(0, 150))
def test_no_damage_takes_away_the_frames_before_it(framing, damage, at):
    first = Frame(None if framing is JSON_LINES else "event", EVENTS[0])
    whole = framing.encode(first)
    assert decoded(framing, [whole, whole[:at], *damage, whole[at:]])[0] == first
