"""What a tool returned or raised is served as it was, or the receipt says that it was not."""

import argparse
import array
import collections
import dataclasses
import datetime
import decimal
import fractions
import io
import ipaddress
import json
import os
import pathlib
import re
import sqlite3
import subprocess
import threading
import time
import types
import urllib.parse
import zoneinfo

import httpx
import numpy as np
import pandas as pd
import pydantic
import pytest
import requests
from lab import effects

import unspool


class Tag(str):
    def shout(self):
        return self.upper()


class Page(list):
    def __init__(self, items, cursor):
        super().__init__(items)
        self.cursor = cursor


class Settings(dict):
    def __init__(self, **items):
        super().__init__(items)
        self.__dict__ = self


class Cents(int):
    pass


class Day(datetime.date):
    pass


class Price(decimal.Decimal):
    pass


class Basket(collections.UserDict):
    pass


@dataclasses.dataclass
class Hidden:
    __slots__ = ("__inner",)

    def __init__(self):
        self.__inner = 3

    def __repr__(self):
        return f"Hidden({self.__inner})"


class Customer(pydantic.BaseModel):
    site: pydantic.HttpUrl
    seen: pydantic.AwareDatetime
    quota: pydantic.ByteSize
    address: pydantic.IPvAnyAddress
    _tier: str = "basic"

    def __repr__(self):
        return f"{super().__repr__()} {self._tier} {self.model_dump_json()}"


def customer():
    made = Customer(
        site="https://a.example", seen="2020-01-02T03:00:00+02:00", quota="1KB", address="::1"
    )
    made._tier = "gold"
    return made


def row():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    return database.execute('select 1 as id, 2.5 as "a ""b"""').fetchone()


def table():
    columns = {
        "n": [1, 2],
        "x": [0.5, float("nan")],
        "name": ["a", None],
        "day": pd.to_datetime(["2020-01-01", None]),
        "at": pd.date_range("2020-01-01", periods=2, tz="Europe/Paris"),
        "wait": pd.to_timedelta([1, None], unit="s"),
        "size": pd.Categorical(["s", "l"], ["s", "m", "l"], ordered=True),
        "maybe": pd.array([1, None], dtype="Int64"),
        "any": [[1], {"a": 2}],
    }
    return pd.DataFrame(columns, index=pd.Index([7, 9], name="id"))


VALUES = {
    "numpy bool": lambda: np.False_,
    "numpy numbers": lambda: [np.float32(0.1), np.float64("inf"), np.uint8(3), np.complex64(1j)],
    "numpy texts and times": lambda: [
        np.str_("a"),
        np.datetime64("2020-01-02"),
        np.timedelta64(3, "h"),
    ],
    "matrix": lambda: np.arange(6, dtype="float32").reshape(2, 3) / 7,
    "long array": lambda: np.arange(50_000) / 3,
    "empty array": lambda: np.zeros((0, 3)),
    "array of texts": lambda: np.array(["a", "bc"]),
    "array of objects": lambda: np.array([[1], None], dtype=object),
    "records": lambda: np.array([(1, 2.5)], dtype=[("a", "i4"), ("b", "f8")]),
    "table": table,
    "long table": lambda: pd.DataFrame({"n": range(5000), 5: "x"}),
    "row of a table": lambda: table().iloc[0],
    "grouped": lambda: table().groupby(["n", "size"], observed=True)[["x"]].agg(["sum", "max"]),
    "series by day": lambda: pd.Series([1.5, 2], pd.date_range("2020-01-01", periods=2), name="v"),
    "series by month": lambda: pd.Series([1], pd.period_range("2020-01", periods=1, freq="M")),
    "pandas values": lambda: [
        pd.Timestamp("2020-01-02", tz="Asia/Tokyo"),
        pd.NA,
        pd.NaT,
        pd.Timedelta("1ns"),
    ],
    "subclasses": lambda: [Tag("a"), Cents(5), Day(2020, 1, 2), Price("1.10"), Basket(a=1)],
    "list with fields": lambda: Page([1], "next"),
    "dict of attributes": lambda: Settings(a=1),
    "default dict": lambda: collections.defaultdict(list, a=[1]),
    "bounded deque": lambda: collections.deque([1], maxlen=2),
    "model": customer,
    "private slot": Hidden,
    "views": lambda: [
        {"a": 1}.keys(),
        {"a": 1}.items(),
        types.MappingProxyType({"a": 1}),
        range(3),
    ],
    "bytes": lambda: [bytearray(b"a"), array.array("d", [1.5])],
    "numbers": lambda: [fractions.Fraction(1, 3), ipaddress.ip_network("10.0.0.0/8")],
    "times": lambda: [
        datetime.datetime(2020, 10, 25, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")),
        datetime.time(1, tzinfo=datetime.timezone(datetime.timedelta(hours=1), "CET")),
        datetime.timedelta(days=900_000, microseconds=1),
        time.gmtime(0),
    ],
    "paths": lambda: [pathlib.PureWindowsPath("c:/a"), urllib.parse.urlparse("http://a/b")],
    "stat": lambda: os.stat(__file__),
    "match": lambda: re.search(r"(?P<n>\d+)", "order 12"),
    "process": lambda: [subprocess.CompletedProcess(["ls"], 0, "a"), argparse.Namespace(a=1)],
    "exception": lambda: KeyError("a"),
    "class": lambda: Tag,
}


def served(lab, make, *, look=lambda value: value):
    """What the program saw in the recording and in the replay, and the receipt."""

    @unspool.tool
    def fetch():
        effects.append("fetch")
        return make()

    def program():
        try:
            return look(fetch())
        except Exception as error:
            return error

    run = lab.record(program)
    first = lab.result
    with unspool.replay(run.id) as receipt:
        lab.call(program)
    assert effects == []
    return first, lab.result, receipt


def detail(value):
    if isinstance(value, list | tuple) and type(value) is list:
        return [detail(item) for item in value]
    fields = getattr(value, "__dict__", None) if isinstance(value, list | dict) else None
    return type(value), repr(value), fields


@pytest.mark.parametrize("name", VALUES)
def test_a_result_comes_back_as_it_was(lab, name):
    first, again, receipt = served(lab, VALUES[name])
    assert detail(again) == detail(first)
    assert receipt.inexact == []
    if isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(again, first)
    elif isinstance(first, pd.Series):
        pd.testing.assert_series_equal(again, first)
    elif isinstance(first, np.ndarray):
        np.testing.assert_array_equal(again, first, strict=True)


def test_a_row_a_buffer_and_a_response_can_be_read(lab):
    def make():
        response = httpx.Response(200, json={"a": 1}, request=httpx.Request("GET", "http://a/b"))
        return row(), io.BytesIO(b"ab"), response

    def look(found):
        return dict(found[0]), found[1].read(), found[2].json(), str(found[2].url)

    first, again, receipt = served(lab, make, look=look)
    assert again == first == ({"id": 1, 'a "b"': 2.5}, b"ab", {"a": 1}, "http://a/b")
    assert receipt.inexact == []


def test_a_flag_whose_name_looks_secret_is_served_as_it_was(lab):
    first, again, receipt = served(lab, lambda: {"has_password": 0, "paid_token": 1200})
    assert (again, receipt.inexact) == (first, [])


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"password": "hunter2-Xk29"},
        lambda: pydantic.SecretStr("hunter2-Xk29"),
        lambda: pd.DataFrame({"user": ["a"], "password": ["hunter2-Xk29"]}),
        lambda: pd.Series({"user": "a", "password": "hunter2-Xk29"}),
    ],
)
def test_a_mask_in_place_of_a_secret_is_listed(lab, store, make):
    first, again, receipt = served(lab, make)
    assert type(again) is type(first)
    assert receipt.inexact[0] == "tool fetch (row 1): a mask in place of a value"
    assert not any(b"hunter2" in file.read_bytes() for file in store.rglob("*.jsonl"))


def test_a_stand_in_is_listed_and_is_true_only_if_its_whole_class_is(lab):
    _, again, receipt = served(lab, threading.Lock, look=bool)
    assert again is True
    assert receipt.inexact == ["tool fetch (row 1): only a description of a _thread:lock"]
    with pytest.raises(unspool.ReplayMismatchError, match="tests the truth of a numpy"):
        served(lab, lambda: np.ma.masked_array([0]), look=bool)


class Declined(Exception):
    def __init__(self, order, *, retry_at):
        super().__init__(f"order {order} was declined")
        self.retry_at, self._order = retry_at, Cents(order)


def declined():
    try:
        json.loads("{")
    except ValueError as error:
        failure = Declined(7, retry_at=datetime.date(2020, 1, 2))
        failure.add_note("twice")
        raise failure from error


def not_found():
    response = requests.Response()
    response.status_code, response._content = 404, b'{"why": "gone"}'
    response.headers["Retry-After"] = "5"
    response.raise_for_status()


def throttled():
    request = httpx.Request("GET", "http://a/b", headers={"x-own": "hunter2-Xk29"})
    httpx.Response(429, text="slow", request=request).raise_for_status()


def several():
    raise ExceptionGroup("two", [KeyError("a"), OSError(2, "gone")])


ERRORS = {
    declined: lambda e: (
        e.retry_at,
        detail(e._order),
        e.__notes__,
        detail(e.__cause__),
        e.__cause__.pos,
    ),
    not_found: lambda e: (
        e.response.status_code,
        e.response.json(),
        e.response.headers["retry-after"],
    ),
    throttled: lambda e: (e.response.status_code, e.response.text, str(e.request.url)),
    several: lambda e: [detail(member) for member in e.exceptions],
    lambda: os.rename("/no/a", "/no/b"): lambda e: (e.errno, e.filename, e.filename2),
    lambda: b"\xff".decode(): lambda e: (e.object, e.start),
    lambda: __import__("no_such_module"): lambda e: e.name,
    lambda: subprocess.run(
        ["sh", "-c", "echo a; exit 3"], check=True, capture_output=True
    ): lambda e: (e.returncode, e.stdout),
    lambda: Customer(site="a"): lambda e: e.errors(),
}


@pytest.mark.parametrize("fail", ERRORS)
def test_an_exception_comes_back_with_its_attributes_and_its_cause(lab, store, fail):
    first, again, receipt = served(lab, fail)
    assert (type(again), str(again)) == (type(first), str(first))
    assert ERRORS[fail](again) == ERRORS[fail](first)
    assert receipt.inexact == []
    assert not any(b"hunter2" in file.read_bytes() for file in store.rglob("*.jsonl"))


def test_an_attribute_that_was_not_kept_is_listed_once_the_program_uses_it(lab):
    def fail():
        raise Declined(7, retry_at=threading.Lock())

    def catching(use):
        def program():
            try:
                unspool.tool(fail)()
            except Declined as error:
                use(error)

        run = lab.record(program)
        with unspool.replay(run.id) as receipt:
            program()
        return receipt.inexact

    assert catching(str) == []
    assert "only a description" in catching(lambda error: hasattr(error.retry_at, "locked"))[0]


def test_printing_a_served_mask_is_other_output(lab):
    def make():
        return {"password": "hunter2-Xk29"}

    assert served(lab, make, look=print)[2].output == "differs"
    assert served(lab, make, look=lambda found: print(len(found)))[2].output == "same"
