"""What is written reads back, whatever happens to the file."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import unspool
from unspool.analysis.load import from_bytes
from unspool.model.errors import FormatError
from unspool.providers import sse
from unspool.store import reader, unpacking

FORMAT_1 = Path(__file__).parent.parent / "fixtures" / "format-1.jsonl"

texts = st.builds(
    lambda piece, count: piece * count, st.sampled_from(["a ", "東", "b\n"]), st.integers(0, 200)
)
payloads = st.recursive(
    texts | st.integers(0, 9),
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(st.sampled_from(["x", "y", "$v", "$t"]), inner)
    ),
    max_leaves=8,
)
trees = st.recursive(
    st.tuples(payloads, payloads, st.just([])),
    lambda inner: st.tuples(payloads, payloads, st.lists(inner, max_size=3)),
    max_leaves=8,
)


def write(tree):
    with unspool.span("node", input=tree[0]) as span:
        for child in tree[2]:
            write(child)
        span.output = tree[1]


def read(span):
    return span.input, span.output, [read(child) for child in span.children]


def recorded(*forest):
    with tempfile.TemporaryDirectory() as folder:
        with unspool.run(dir=folder) as run:
            for tree in forest:
                write(tree)
        return run.path.read_bytes()


@given(trees)
def test_any_tree_reads_back_as_written(tree):
    assert read(from_bytes(recorded(tree)).roots[0]) == tree


@given(st.lists(st.tuples(st.integers(0, 30), texts), max_size=12))
def test_a_list_that_grows_and_is_edited_reads_back_at_each_step(edits):
    items, steps = [], []
    for position, text in edits:
        items = [*items[:position], {"content": text}, *items[position + 1 :]]
        steps.append(({"messages": items}, 0, []))
    assert [read(root) for root in from_bytes(recorded(*steps)).roots] == steps


def test_a_conversation_is_stored_in_linear_size():
    def size(turns):
        messages = [
            {"role": "user", "content": f"{turn} " * 100} for turn in range(100, 100 + turns)
        ]
        return len(recorded(*((messages[: end + 1], 0, []) for end in range(turns))))

    assert size(400) < 11 * size(40)


@given(st.floats(0, 1))
def test_any_prefix_opens(share):
    data = FORMAT_1.read_bytes()
    header = data.index(b"\n")
    prefix = data[: header + int(share * (len(data) - header - 2))]
    run = from_bytes(prefix)
    assert run.status == "interrupted"
    assert len(run.to_json()["spans"]) >= prefix.count(b'{"type":"start"') - 1


junk = st.sampled_from(
    [None, 1, -1, 1e300, "x", [], [[0, 9]], {}, {"$v": "?"}, {"$t": "dict", "v": 1}, True]
)


@given(
    st.lists(st.tuples(st.integers(1, 10**6), st.integers(0, 10**6), junk), min_size=1, max_size=30)
)
def test_lines_of_the_wrong_shape_never_stop_a_reader(damage):
    lines = [json.loads(line) for line in FORMAT_1.read_bytes().splitlines()]
    for which, where, value in damage:
        places, stack = [], [lines[1 + which % (len(lines) - 1)]]
        for item in stack:
            keys = list(item) if isinstance(item, dict) else range(len(item))
            places += [(item, key) for key in keys]
            stack += [item[key] for key in keys if isinstance(item[key], dict | list)]
        owner, key = places[where % len(places)]
        owner[key] = json.loads(json.dumps(value))
    run = from_bytes("\n".join(map(json.dumps, lines)).encode())
    assert run.to_json()["id"] == lines[0]["id"]
    assert unspool.explain(run).verdict


@given(
    st.binary(max_size=200)
    | st.lists(st.sampled_from([b"data:", b"\r", b"\n", b"{}", b"event:"])).map(b"".join),
    st.integers(1, 9),
)
def test_a_stream_decodes_the_same_wherever_it_is_cut(data, size):
    whole, cut = sse.Decoder(), sse.Decoder()
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    assert [frame for piece in pieces for frame in cut.feed(piece)] == whole.feed(data)


def test_a_damaged_line_is_reported_and_the_rest_is_shown():
    lines = recorded((1, 2, []), (3, 4, [])).split(b"\n")
    lines[2] = lines[2][:20]
    run = from_bytes(b"\n".join(lines))
    assert run.problems == ["line 3 is torn or damaged, and was skipped"]
    assert [span.status for span in run.spans] == ["interrupted", "ok"]


def test_a_file_as_windows_saves_it_reads_the_same():
    data = FORMAT_1.read_bytes()
    saved = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")
    assert from_bytes(saved).to_json() == from_bytes(data).to_json()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"hello\n", "not an unspool run"),
        ('{"type":"run"}\n'.encode("utf-16"), "UTF-16"),
        (b'{"type":"run","format":1,"id":"a"}\r{"type":"exit"}\r', "end in CR alone"),
        (b'{"type":"run","format":3,"id":"a"}\n', "format 3, newer"),
    ],
)
def test_a_file_that_is_no_run_is_refused_with_the_reason(data, words):
    with pytest.raises(FormatError, match=words):
        from_bytes(data)


def test_a_run_file_wrapped_in_an_array_is_not_taken_for_another_format(tmp_path):
    lines = (ROOT / "tests" / "fixtures" / "format-1.jsonl").read_text().splitlines()
    (tmp_path / "run.json").write_text(f"[{','.join(lines)}]")
    with pytest.raises(unspool.UnspoolError, match="reshaped"):
        unspool.explain(tmp_path / "run.json")


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINE_BYTES", 1000)
    parser = reader.LineParser()
    parser.feed(recorded())
    with pytest.raises(FormatError, match="never ends"):
        parser.feed(b"x" * 1001)


def test_a_value_that_expands_without_bound_is_marked():
    lines = [
        {"type": "run", "format": 1, "id": "a"},
        {"type": "value", "id": "0", "data": "x" * 99},
    ]
    levels = unpacking.MAX_EXPANDED_SIZE.bit_length()
    lines += [
        {"type": "value", "id": str(n + 1), "data": [{"$v": str(n)}] * 2} for n in range(levels)
    ]
    lines.append({"type": "start", "span": "s", "input": {"$v": str(levels)}})
    run = from_bytes("\n".join(map(json.dumps, lines)).encode())
    assert "too large to expand" in run.spans[0].input
