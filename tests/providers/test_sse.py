import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspool.providers import sse
from unspool.providers.wire import Frame

FRAMES = [
    Frame("a", {"text": "東京 🙂\n\u2028"}),
    Frame(None, {"n": "\ud83e"}),
    Frame(None, "[DONE]"),
]


def decode(*pieces):
    decoder = sse.Decoder()
    return [frame for piece in pieces for frame in decoder.feed(piece)] + decoder.finish()


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@given(size=st.integers(1, 40))
def test_frames_are_the_same_however_the_bytes_are_cut(ending, size):
    data = b"\xef\xbb\xbf" + b"".join(map(sse.encode, FRAMES)).replace(b"\n", ending)
    assert decode(*(data[n : n + size] for n in range(0, len(data), size))) == FRAMES


def test_comments_are_skipped_and_data_lines_joined():
    assert decode(b': keep-alive\n\nid: 4\ndata:{"a":\ndata: 1}  \n\n') == [Frame(None, {"a": 1})]


def test_a_last_frame_needs_no_blank_line_but_must_be_whole():
    assert decode(b'data: {"a": 1}') == [Frame(None, {"a": 1})]
    assert decode(b'data: {"a": "sk-ab') == []
