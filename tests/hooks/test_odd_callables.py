"""A decorator of ours leaves a callable as usable as it was."""

import asyncio
import functools
import types

import pytest

import unspool

decorators = pytest.mark.parametrize("decorate", [unspool.traced, unspool.tool])


@decorators
def test_a_static_method_a_class_method_and_a_cache_stay_what_they_are(lab, decorate):
    class Desk:
        double = decorate(staticmethod(lambda number: 2 * number))
        named = decorate(classmethod(lambda cls, number: f"{cls.__name__} {number}"))

    cached = decorate(functools.lru_cache(7)(abs))
    run = lab.round_trip(lambda: [Desk().double(2), Desk().named(3), cached(-1)])
    assert (lab.result, cached.cache_info().maxsize) == ([4, "Desk 3", 1], 7)
    assert [span.output for span in run.spans] == lab.result


@decorators
@pytest.mark.parametrize("is_returned", [False, True])
def test_a_generator_that_is_a_coroutine_can_be_awaited(lab, decorate, is_returned):
    @types.coroutine
    def pause():
        yield from asyncio.sleep(0).__await__()
        return "done"

    function = decorate((lambda: pause()) if is_returned else pause)

    async def program():
        return await function()

    assert [span.output for span in lab.round_trip(program).spans] == [lab.result] == ["done"]
