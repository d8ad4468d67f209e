"""`--set` gives a tool's answer its real types, and leaves a fork's run context sensible."""

import datetime
from dataclasses import dataclass, field
from decimal import Decimal

import pydantic
import pytest
from agents import Agent, RunContextWrapper, Runner, function_tool
from lab import named

import unspool


@dataclass
class Quote:
    city: str
    price: Decimal
    days: list[datetime.date]


class Stock(pydantic.BaseModel):
    count: int


GIVEN = {"city": "Oslo", "price": 210, "days": ["2027-01-02", "2027-01-03"]}
MEANT = Quote("Oslo", Decimal(210), [datetime.date(2027, 1, 2), datetime.date(2027, 1, 3)])


def quote(city):
    if city == "Oslo":
        raise ConnectionError("no answer")
    return Quote(city, Decimal("9.50"), [datetime.date(2026, 5, 1)])


def annotated(city) -> Quote:
    return quote(city)


def listed(city) -> list[Stock]:
    return quote(city)


@pytest.mark.parametrize(
    ("function", "cities", "given", "meant"),
    [
        (quote, ["Lima"], GIVEN, MEANT),
        (quote, ["Lima"], {"price": "1.25"}, Quote("Lima", Decimal("1.25"), quote("Lima").days)),
        (quote, ["Lima", "Oslo"], GIVEN, MEANT),
        (quote, ["Lima", "Oslo"], {"error": "sold out"}, {"error": "sold out"}),
        (quote, ["Oslo"], GIVEN, GIVEN),
        (annotated, ["Oslo"], GIVEN, MEANT),
        (listed, ["Oslo"], [{"count": 3}], [Stock(count=3)]),
    ],
)
def test_an_answer_takes_the_types_of_a_result_or_an_annotation(
    lab, function, cities, given, meant
):
    def program():
        try:
            return [unspool.tool(function)(city) for city in cities][-1]
        except ConnectionError:
            return None

    lab.replay(lab.record(program), program, set={len(cities): given})
    assert lab.result == meant


@dataclass
class Trip:
    prices: list = field(default_factory=list)


def trip_planner(price, question):
    @function_tool
    def quote(wrapper: RunContextWrapper[Trip], city: str) -> str:
        wrapper.context.prices.append(price)
        return "quoted"

    @function_tool
    def thank() -> str:
        return "thanks"

    async def program():
        trip, agent = Trip(), Agent("Desk", model="gpt-4o-mini", tools=[quote, thank])
        await Runner.run(agent, question, context=trip)
        return trip.prices

    return program


def test_a_served_tool_does_not_undo_what_a_live_one_did_to_the_context(lab):
    run = lab.record(trip_planner(1, "Lima?"))
    fork = lab.replay(run, trip_planner(2, "Oslo?"), on_mismatch="live")
    assert (lab.result, named(fork, "thank")[0].attrs["replay"]) == ([2], "served")


def test_setting_the_answer_of_a_tool_that_changed_the_context_warns(lab, capsys):
    run = lab.record(program := trip_planner(1, "Lima?"))
    lab.replay(run, program, set={named(run, "quote")[0].id: "other"})
    assert lab.result == [1]
    assert "tool quote leaves the run context as it did in the recording" in capsys.readouterr().err


def test_a_new_exception_is_named_instead_of_the_output_that_it_changed(lab):
    def program(key):
        with unspool.span("desk", kind="workflow") as span:
            span.output = {"city": "Lima"}[key]

    run = lab.record(lambda: program("city"))
    with pytest.raises(unspool.ReplayMismatchError, match=r"desk failed.*\n  KeyError: 'town'"):
        lab.replay(run, lambda: program("town"))
