"""Each short way for the bytes gives what the long one does, and hides the same secrets."""

import json
import os

import httpx
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from secret_shapes import CHOSEN, RANDOM, TEXTS, filled

import unspool
from unspool.model.lines import Line
from unspool.providers.sse import Decoder
from unspool.recorder.compose import Composer
from unspool.settings import Settings
from unspool.store.reader import RunFile
from unspool.store.records import Records
from unspool.store.streams import frames_of
from unspool.values.encode import Encoder
from unspool.values.masking.masker import Masker

URL = "https://api.openai.com/v1/chat/completions"
PROSE = "The parcel left our warehouse on Monday, and will arrive within three days. "
pieces = [
    "a",
    '"',
    "\\",
    "\n",
    "東",
    ":",
    "-p",
    "$v",
    "\1",
    "\ud83d",
    "password",
    "value",
    PROSE * 2,
]
texts = st.lists(st.sampled_from([*pieces, f"ghp_{RANDOM}"]), max_size=3).map("".join)
scalars = texts | st.sampled_from([0, 1, 1.5, -3, True, None, 4111111111111111, 2**70])
bodies = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=5) | st.dictionaries(texts, inner, max_size=3)
)


def read_back(composer, lines):
    records = Records(plain=False)
    written = b"".join(composer.line({"time": 1, **line}) for line in lines)
    records.feed(msgspec.json.Decoder(Line).decode_lines(written))
    return [records.unpacker.read(line.data) for line in records.lines], written


@settings(max_examples=300)
@given(bodies, st.sampled_from(["request", "response", "chunk"]))
def test_a_body_is_stored_as_a_walk_would_store_it(body, type_):
    composer, data = Composer(Settings(redact=("pii",))), {"body": {"items": [body]}}
    read_back(composer, [{"type": type_, "data": data}])  # It may learn secrets here.
    stored, _ = read_back(Composer(Settings(redact=("pii",))), [{"type": type_, "data": data}] * 2)
    walked = Encoder(composer.masker).encode(data, True)
    assert json.dumps(stored) == json.dumps([walked] * 2)


def test_no_secret_slips_through_the_end_of_a_growing_text():
    masker, start = Masker(), PROSE * 80
    for shape in TEXTS:
        whole = f"{start}\n{filled(shape)}"
        for cut in range(len(start), len(whole), 7):
            earlier = whole[:cut]
            masker.clean.clear()
            masker.mask(earlier)
            assert masker.mask(whole, (earlier, cut)) == Masker().mask(whole), (shape, cut)


@pytest.mark.parametrize("kind", ["dict", "text", "list"])
def test_a_growing_state_is_looked_at_and_stored_once(kind, monkeypatch):
    looked_at, find = [], Masker.find
    monkeypatch.setattr(Masker, "find", lambda *call: looked_at.append(len(call[1])) or find(*call))

    def work(steps):
        notes = [f"{kind} {steps} {step} {PROSE * 8}" for step in range(steps)]
        states = [notes[: step + 1] for step in range(steps)]
        shape = {"dict": lambda part: {f"n{at}": [text] for at, text in enumerate(part)}}
        shape |= {"text": "".join, "list": list}
        lines = [{"type": "note", "data": {"value": shape[kind](part)}} for part in states]
        looked_at.clear()
        stored, written = read_back(Composer(Settings()), lines)
        assert stored == [line["data"] for line in lines]
        return sum(looked_at), len(written)

    assert all(long < 5 * short for short, long in zip(work(100), work(400), strict=True))


@pytest.mark.parametrize("type_", ["note", "request"])
def test_a_flag_that_becomes_a_number_is_stored_as_one(type_):
    def state(flag):
        fields = {f"n{at}": flag if at == 30 else at for at in range(60)}
        return {"body": fields, "history": [{"item": item} for item in fields.values()]}

    states = list(map(state, (True, 1, 1.0)))
    stored, _ = read_back(Composer(Settings()), [{"type": type_, "data": s} for s in states])
    assert json.dumps(stored) == json.dumps(states)


def test_a_line_that_is_made_again_with_more_masks_leaves_nothing_behind():
    secret = f"{CHOSEN}-only-here"
    data = {"log": f"{PROSE * 3} {secret}", "login": {"password": secret}}
    assert (
        secret.encode() not in read_back(Composer(Settings()), [{"type": "note", "data": data}])[1]
    )


def test_a_line_that_could_not_be_written_is_not_referred_to(monkeypatch):
    with unspool.run() as recording:
        with monkeypatch.context() as patched:
            patched.setattr(unspool.current_run()._writer, "write", lambda _: os.write(-1, b""))
            unspool.note("text", PROSE * 4)
        unspool.note("text", PROSE * 4)
    assert [note.data["text"] for note in unspool.load(recording.id).notes] == [PROSE * 4]


contents = ["Hi ", 'a "b"\n', "", None]
others = [
    {},
    {"content": "x", "role": "user"},
    {"refusal": "no"},
    *({"content": "n", "n": n} for n in (0, False, 0.0)),
    {"content": "y", "refusal": "z"},
]
deltas = st.sampled_from([{"content": content} for content in contents] + others)


@settings(max_examples=60)
@given(st.lists(st.tuples(deltas, st.sampled_from([None, "p", "pad"]), st.booleans()), max_size=12))
def test_frames_that_are_nearly_alike_come_back_as_they_were(steps):
    events = []
    for delta, padding, is_named in steps:
        data = {"choices": [{"delta": delta}], **({"obfuscation": padding} if padding else {})}
        events.append(f"{'event: e' + chr(10) if is_named else ''}data: {json.dumps(data)}\n\n")
    stream = [event.encode() for event in (*events, "data: [DONE]\n\n")]
    headers = {"content-type": "text/event-stream"}
    transport = httpx.MockTransport(
        lambda _: httpx.Response(200, headers=headers, content=iter(stream))
    )
    with unspool.run() as recording, httpx.Client(transport=transport, verify=False) as client:
        client.post(URL, json={"model": "m", "messages": [], "stream": True})
    records = Records()
    records.feed(RunFile(recording.path).read())
    frames = frames_of(
        [records.fields(line.data) for line in records.lines if line.type == "chunk"]
    )
    sent = [frame for event in stream for frame in Decoder().feed(event)]
    for frame in sent[:-1]:  # Random filler is not kept.
        frame.data.update({"obfuscation": ""} if "obfuscation" in frame.data else {})
    assert repr(frames) == repr(sent)


def test_texts_of_the_same_bytes_stay_apart():
    lines = [{"type": "note", "data": {"text": text}} for text in ("a" * 400, "\u6161" * 200)]
    assert read_back(Composer(Settings()), lines)[0] == [line["data"] for line in lines]
