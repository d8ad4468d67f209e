"""One table of cases for every decorator and kind of hook: each style of function, each ending."""

import asyncio
import contextlib
import functools
import gc
import inspect
import traceback

import pytest

import unspool
from unspool.adapter import Model, Read, Scope, Seen, Tool, Write
from unspool.calls.arguments import Signature
from unspool.calls.rerouting import reroute
from unspool.hooks.clients import OneCall
from unspool.hooks.kinds import Watch

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

STATUSES = {"returns": "ok", "raises": "failed", "cancelled": "cancelled", "closed": "cancelled"}


def functions(ending, effects):
    """By style. Each leaves its mark in `effects` when it starts and when it is over."""

    @contextlib.contextmanager
    def working():
        effects.append("began")
        try:
            yield
        finally:
            effects.append("cleaned up")

    def step():
        with unspool.span("inner"):
            if ending == "raises":
                raise ValueError("no stock")

    async def async_step():
        step()
        await asyncio.sleep(60 if ending == "cancelled" else 0)

    def plain(item):
        with working():
            step()
            return item

    async def coroutine(item):
        with working():
            await async_step()
            return item

    def generator(item):
        with working():
            yield item
            step()
            yield "more"

    async def async_generator(item):
        with working():
            yield item
            await async_step()
            yield "more"

    @contextlib.contextmanager
    def manager(item):
        with working():
            yield item
            step()

    @contextlib.asynccontextmanager
    async def async_manager(item):
        with working():
            yield item
            await async_step()

    return {
        "plain": plain,
        "coroutine": coroutine,
        "generator": generator,
        "async generator": async_generator,
        "manager": manager,
        "async manager": async_manager,
    }


async def use(style, function, ending, got):
    """What the program does with the function. Its own span must never land inside that call's."""

    def take(item):
        with unspool.span("taking"):
            got.append(item)

    result = function("kettle")
    if style == "plain":
        take(result)
    elif style == "coroutine":
        take(await result)
    elif style == "generator":
        with contextlib.closing(result):
            for item in result:
                take(item)
                if ending == "closed":
                    break
    elif style == "async generator":
        async with contextlib.aclosing(result):
            async for item in result:
                take(item)
                if ending == "closed":
                    break
    elif style == "manager":
        with result as item:
            take(item)
    else:
        async with result as item:
            take(item)


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def outcome(wrap, style, ending, behind):
    """What the program gets, and what the outside sees."""
    got, effects = [], []
    function = functions(ending, effects)[style]
    function = decorated(function) if behind else function
    kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    before, function = [is_kind(function) for is_kind in kinds], wrap(function)
    assert [is_kind(function) for is_kind in kinds] == before

    async def program():
        task = asyncio.create_task(use(style, function, ending, got))
        if ending == "cancelled":
            await asyncio.sleep(0.02)
            task.cancel()
        try:
            await task
        except (ValueError, asyncio.CancelledError) as error:
            got.append(repr(error))
            files = {frame.filename for frame in traceback.extract_tb(error.__traceback__)}
            assert not [file for file in files if "/src/unspool/" in file]

    asyncio.run(program())
    return got, effects


def hooked(hook):
    return lambda function: hook.wrapper(function, Signature(function))


def see(c):
    return Seen("work", {"item": c.item})


def look_on(c):
    yield None


def rerouted(function):
    reroute(function, unspool.tool(name="work"), lambda arguments: True)
    return function


# How each is put on a function, the kind of its span, and what a replay does with the call.
WRAPPERS = {
    "traced": (unspool.traced(name="work"), "custom", "runs"),
    "tool": (unspool.tool(name="work"), "tool", "serves"),
    "tool that runs again": (unspool.tool(name="work", replay="run"), "tool", "runs"),
    "offered tool": (rerouted, "tool", "serves"),
    "Watch": (hooked(Watch([], look_on)), None, "runs"),
    "OneCall": (hooked(OneCall([])), None, "runs"),
    "Scope": (hooked(Scope([], "step", see)), "step", "runs"),
    "Model": (hooked(Model([], see)), "model", "runs"),
    "Tool": (hooked(Tool([], see)), "tool", "serves"),
    "Read": (hooked(Read([], "stock", lambda c: c.item)), None, "serves"),
    "Write": (hooked(Write([])), None, "skips"),
}
ENDINGS = {
    "plain": ["returns", "raises"],
    "coroutine": ["returns", "raises", "cancelled"],
    "generator": ["returns", "raises", "closed"],
    "async generator": ["returns", "raises", "cancelled", "closed"],
    "manager": ["returns", "raises"],
    "async manager": ["returns", "raises", "cancelled"],
}


@pytest.mark.parametrize("behind", [False, True], ids=["bare", "behind a decorator"])
@pytest.mark.parametrize(
    ("style", "ending"), [(style, ending) for style in ENDINGS for ending in ENDINGS[style]]
)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_program_is_unchanged_and_the_span_lasts_as_long_as_the_work(
    wrapper, style, ending, behind
):
    wrap, kind, in_a_replay = WRAPPERS[wrapper]
    got, effects = outcome(lambda function: function, style, ending, behind)
    with unspool.run() as recording:
        assert outcome(wrap, style, ending, behind) == (got, effects)

    run = unspool.load(recording.id)
    work = [span for span in run.spans if span.name == "work"]
    assert [(span.kind, span.status) for span in work] == [(kind, STATUSES[ending])] * bool(kind)
    for span in work:
        assert [child.name for child in span.children] == ["inner"] * (ending != "closed")
        assert ("no stock" in str(span.error)) == (ending == "raises")
        if ending == "returns" and kind != "model":
            assert ("more" if "generator" in style else "kettle") in str(span.output)

    if ending == "cancelled" and wrapper == "Read":
        return  # It found nothing that a replay could give.
    with unspool.replay(recording.id):
        got_again, effects_again = outcome(wrap, style, ending, behind)
    assert effects_again == (effects if in_a_replay == "runs" else [])
    assert got_again == (got if in_a_replay != "skips" else [None] * ("generator" not in style))


@pytest.mark.parametrize("style", [style for style in ENDINGS if style != "plain"])
@pytest.mark.parametrize("wrapper", ["traced", "tool", "Scope", "Tool"])
@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_work_that_is_never_started_is_cancelled(wrapper, style):
    function = WRAPPERS[wrapper][0](decorated(functions("returns", [])[style]))
    with unspool.run() as recording:
        function("kettle")
        gc.collect(0)
    assert [span.status for span in unspool.load(recording.id).spans] == ["cancelled"]


def test_a_generator_that_is_in_use_is_given_back_as_it_is():
    def adder():
        total = 0
        while True:
            total += yield total

    @unspool.traced
    def primed():
        next(started := adder())
        return started

    kept = (number for number in range(3))
    with unspool.run():
        assert primed().send(5) == 5
        assert unspool.traced(lambda: kept)() is kept


@pytest.mark.parametrize("wrapper", ["traced", "tool"])
def test_a_context_manager_that_has_been_entered_still_cleans_up(wrapper):
    effects = []

    @WRAPPERS[wrapper][0]
    def entered():
        (manager := functions("returns", effects)["manager"]("kettle")).__enter__()
        return manager

    with unspool.run():
        assert not entered().__exit__(KeyError, KeyError(), None)
        assert effects == ["began", "cleaned up"]


def test_a_traced_context_manager_still_suppresses_and_decorates():
    @unspool.traced
    @contextlib.contextmanager
    def forgiving():
        with contextlib.suppress(KeyError):
            yield

    with unspool.run() as recording:
        with forgiving():
            raise KeyError
        assert forgiving()(lambda: {}["absent"])() is None
    assert unspool.load(recording.id).spans[0].status == "ok"
