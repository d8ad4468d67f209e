"""Any value is recorded without harm, and comes back with its type or with a mark."""

import collections
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import sys
import typing
import uuid
import zoneinfo

import httpx
import msgspec
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unspool
from unspool.values import containers, encode
from unspool.values.masking.masker import Masker
from unspool.values.restore import restore


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: int
    colour: Colour


class Order(pydantic.BaseModel):
    id: int = pydantic.Field(alias="orderId")
    at: datetime.datetime
    note: str = "none"
    points: list[Point] = []


class Pair(typing.NamedTuple):
    left: int
    right: bytes


class Struct(msgspec.Struct, frozen=True):
    name: str


def through_the_file(value):
    return restore(json.loads(msgspec.json.encode(encode.Encoder(Masker()).encode(value))))


def recorded_input(value):
    with unspool.run() as run, unspool.span("step", input=value):
        pass
    return unspool.load(run.id).spans[0].input


TYPED = [
    Point(1, Colour.RED),
    Order(orderId=7, at=datetime.datetime(2026, 1, 2), points=[Point(2, Colour.RED)]),
    Pair(1, b"\xff\x00"),
    Struct("s"),
    datetime.datetime(2026, 1, 2, 3, tzinfo=zoneinfo.ZoneInfo("UTC")),
    datetime.timedelta(days=1, microseconds=5),
    decimal.Decimal("1.10"),
    uuid.UUID(int=5),
    pathlib.Path("a/b"),
    collections.OrderedDict(a=1),
    collections.Counter("aab"),
    collections.deque([1]),
    {1: "a", (2, 3): {"$t": "tuple", "$v": 1}},
    frozenset({1}),
    10**30,
    float("inf"),
    1 + 2j,
    "ok \ud83e",
]


@pytest.mark.parametrize("value", TYPED, ids=lambda value: type(value).__name__)
def test_a_typed_value_comes_back_as_it_was(value):
    back = through_the_file(value)
    assert (type(back), back, repr(back)) == (type(value), value, repr(value))


def test_a_model_remembers_which_fields_were_set():
    order = TYPED[1]
    assert through_the_file(order).model_dump(exclude_unset=True) == order.model_dump(
        exclude_unset=True
    )


keys = (
    st.none()
    | st.booleans()
    | st.integers(-(10**11), 10**11)
    | st.text("ab$tv\ud83e東", max_size=4)
)
leaves = keys | st.floats(allow_nan=False) | st.binary(max_size=9) | st.dates() | st.uuids()
nested = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner) | st.sets(keys)
    ),
    max_leaves=12,
)


@given(nested)
def test_any_data_survives(value):
    assert through_the_file(value) == value


def test_cycles_and_clients_are_marked_and_plain_fields_kept():
    @dataclasses.dataclass(slots=True)
    class Node:
        name: str
        next: object = None

    loop, node = {"name": "a"}, Node("n")
    loop["self"], node.next = loop, [node]
    found = recorded_input(
        {"loop": loop, "node": node, "client": httpx.Client(headers={"x": "hush"})}
    )
    assert found["loop"] == {"name": "a", "self": "<dict that contains itself>"}
    assert found["node"] == {"name": "n", "next": ["<Node that contains itself>"]}
    assert found["client"] == "<Client>"


def test_an_object_shared_along_very_many_paths_is_cut():
    value = ["leaf"]
    for _ in range(60):
        value = [value, value]
    assert "[CUT: repeated too often]" in json.dumps(recorded_input(value))


def test_nesting_past_the_limit_is_cut():
    value = []
    for _ in range(5000):
        value = [value]
    text = json.dumps(recorded_input(value))
    assert text.startswith("[" * containers.MAX_DEPTH + '"[CUT: nested too deeply]')


def test_an_iterator_is_not_used_up_and_no_hook_of_the_object_runs():
    class Touchy:
        def __getattr__(self, name):
            raise AssertionError(name)

        def __repr__(self):
            raise AssertionError("repr")

    items = iter([1, 2, 3])
    assert recorded_input([items, Touchy()])[1] == {}
    assert list(items) == [1, 2, 3]


def test_a_value_is_kept_as_it_was_at_the_call():
    messages = [{"content": "first"}]
    with unspool.run() as run, unspool.span("call", input=messages):
        messages[0]["content"] = "edited"
        messages.append({})
    assert unspool.load(run.id).spans[0].input == [{"content": "first"}]


def test_a_large_value_is_whole_and_one_over_the_limit_says_that_it_was_cut():
    large, over = "x " * 10_000_000, "東" * (encode.MAX_VALUE_SIZE + 1)
    with unspool.run() as run:
        for value in ("small", large, over):
            unspool.tool(lambda value: value, name="echo")(value)
    small, whole, cut = unspool.load(run.id).spans
    assert (small.output, whole.output) == ("small", large)
    assert cut.output.endswith(f"東[CUT: too large; the size was {len(over):,}]")
    with pytest.raises(unspool.UnspoolError, match="was cut"):
        unspool.replay(run.id)


def test_a_class_that_is_no_data_or_was_not_imported_is_never_made():
    popen = restore({"$t": "object", "class": "subprocess:Popen", "v": {"args": "ls"}})
    absent = restore({"$t": "object", "class": "this:Thing", "v": {"a": 1}})
    assert type(popen).__name__ == type(absent).__name__ == "StandIn"
    assert (absent.a, repr(absent)) == (1, "Thing(a=1)")
    assert "this" not in sys.modules
