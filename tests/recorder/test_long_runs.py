"""The work for a message is done once, and a long history still reads back as it was sent."""

import copy
import json

import httpx
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unspool
from unspool.analysis.build.histories import Histories
from unspool.calls.http import histories
from unspool.providers import openai_chat, wire_named
from unspool.store.unpacking import Unpacker
from unspool.values.encode import Encoder
from unspool.views.inspector.html import render_html

URL = "https://api.openai.com/v1/chat/completions"
REPLY = {"choices": [{"message": {"role": "assistant", "content": "Fine."}}]}


def message(number, words=10):
    return {"role": ("user", "assistant")[number % 2], "content": f"message {number} " * words}


def send(messages, **more):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=REPLY))
    body = {"model": "m", "messages": messages, **more}
    httpx.Client(transport=transport, trust_env=False, verify=False).post(URL, json=body)


EDITS = {
    "add": lambda history, at: history.extend(message(len(history) + n) for n in range(at % 4)),
    "rewrite": lambda history, at: history[at % len(history)].update(content=f"now {at}"),
    "system": lambda history, at: history[0].update(content=f"it is {at} o'clock"),
    "drop": lambda history, at: len(history) > 2 and history.pop(at % len(history)),
    "cut": lambda history, at: history.__delitem__(slice(max(2, at), None)),
    "mark": lambda history, at: history[at % len(history)].update(seen=[at % 2 == 0]),
}
edits = st.lists(st.tuples(st.sampled_from(list(EDITS)), st.integers(0, 40)), max_size=10)


@settings(max_examples=30)
@given(edits)
def test_a_history_that_is_edited_in_any_way_reads_back_as_it_was_each_time(steps):
    history, sent = [message(number, 150) for number in range(24)], []
    with unspool.run() as recording:
        for name, at in [("add", 0), *steps]:
            EDITS[name](history, at)
            sent.append(copy.deepcopy(history))
            with unspool.span("turn", input={"history": history}):
                send(history, seed=at)
    run = unspool.load(recording.id)
    turns, calls = run.spans[::2], run.spans[1::2]
    for order in (reversed, iter):
        for turn, call, messages in order(list(zip(turns, calls, sent, strict=True))):
            assert turn.input == {"history": messages}
            expected = openai_chat.read_request({"messages": messages}, "").messages
            assert call.call.prompt.messages == expected


def test_a_secret_that_is_learned_late_is_masked_in_the_later_copies_of_a_history():
    history = [message(number) for number in range(20)]
    history[5]["content"] = "use plum-Tree-4471-x"
    with unspool.run() as recording:
        send(history)
        unspool.note("text", password="plum-Tree-4471-x")
        send(history)
    assert "plum" not in unspool.load(recording.id).spans[1].call.prompt.messages[5].text


@pytest.mark.parametrize("layout", [{}, {"indent": 1}, {"separators": (",", ":")}])
def test_a_body_is_parsed_from_where_it_leaves_the_one_before(layout):
    history = [message(number, 400) for number in range(12)]
    bodies = [{"copy": history[:n], "messages": history[:n], "n": n} for n in (10, 12, 11)]
    bodies += [{"messages": history[:n], "n": n} for n in (10, 12, 12, 11)]
    found = [histories.parsed_body(json.dumps(body, **layout).encode()) for body in bodies]
    assert all(got in (body, None) for got, body in zip(found, bodies, strict=True))
    assert found[-2] == bodies[-2]
    assert found[-2]["messages"][3] is found[-4]["messages"][3]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(10, 13), st.integers(10, 13), st.booleans()), max_size=8),
    st.permutations(["copy", "messages", "stream"]),
)
def test_a_body_that_ends_as_the_one_before_is_parsed_right(steps, order):
    history = [message(number, 400) for number in range(13)]
    histories._recent.clear()
    for copied, sent, stream in steps:
        fields = {"copy": history[:copied], "messages": history[:sent], "stream": stream}
        body = {name: fields[name] for name in order}
        found = histories.parsed_body(json.dumps(body).encode())
        assert found is None or json.dumps(found) == json.dumps(body)


def test_only_the_new_messages_of_a_body_are_parsed(monkeypatch):
    history, sizes = [message(number, 400) for number in range(13)], []
    bodies = [{"messages": history[:n], "tools": ["x" * 50_000]} for n in range(10, 14)]
    for body in bodies[:2]:
        histories.parsed_body(json.dumps(body).encode())
    monkeypatch.setattr(histories, "_raw_fields", None)
    monkeypatch.setattr(histories, "_decode", lambda b: sizes.append(len(b)) or json.loads(b))
    assert [histories.parsed_body(json.dumps(b).encode()) for b in bodies[2:]] == bodies[2:]
    assert max(sizes) < 5000


def test_a_wire_that_joins_neighbours_reads_the_same_piece_by_piece():
    items = []
    for number in range(12):
        call = {"type": "function_call", "call_id": f"c{number}", "name": "f", "arguments": "{}"}
        said = [{"role": "assistant", "content": "Looking."}, call]
        items += [{"role": "user", "content": "Go."}] * (number % 3) + said
        items.append({"type": "function_call_output", "call_id": f"c{number}", "output": "x"})
    wire, reader = wire_named("openai.responses"), Histories()
    for count in (*range(len(items)), *range(len(items), 0, -5)):
        body = {"instructions": "Help.", "input": items[:count]}
        assert reader.prompt(wire, body, "") == wire.read_request(body, "")


def test_the_work_on_both_sides_of_the_file_grows_with_the_messages(monkeypatch):
    counts = {"encoded": 0, "parsed": 0, "written": 0}

    def counting(name, function, weight=lambda *_: 1):
        def counted(*args, **kwargs):
            counts[name] += weight(*args)
            return function(*args, **kwargs)

        return counted

    monkeypatch.setattr(Encoder, "_mapping", counting("encoded", Encoder._mapping))
    monkeypatch.setattr(openai_chat, "_message", counting("parsed", openai_chat._message))
    written = counting("written", msgspec.json.encode, lambda value: len(repr(value)))
    monkeypatch.setattr(msgspec.json, "encode", written)

    def work(turns):
        counts.update(dict.fromkeys(counts, 0))
        with unspool.run() as recording:
            for turn in range(turns):
                send([message(number) for number in range(2 * turn + 1)])
        run = unspool.load(recording.id)
        unspool.diff(run, unspool.load(recording.id))
        render_html(run)
        return dict(counts)

    short, long = work(30), work(120)
    assert all(long[name] < 6 * short[name] for name in counts), (short, long)


def test_many_short_requests_are_read_without_walking_back_to_the_first(monkeypatch):
    with unspool.run() as recording:
        for number in range(200):
            send([message(number, 20)], tools=[{"function": {"name": "look " * 30}}], seed=1)
    links, stored = [], Unpacker._stored
    monkeypatch.setattr(Unpacker, "_stored", lambda *call: links.append(1) or stored(*call))
    prompts = [span.call.prompt for span in unspool.load(recording.id).spans]
    assert [prompt.messages[0].text for prompt in prompts] == [
        message(number, 20)["content"] for number in range(200)
    ]
    assert len(links) < 200 * 40
