import io

import pytest
from run_files import RunFile, message
from support import ROOT

import unspool
from unspool.analysis import context_window
from unspool.analysis.context_window import growth

CALL = {"type": "tool_call", "id": "c1", "name": "search", "arguments": {}}
MESSAGES = [
    message("system", "Be kind. " * 200),
    message("user", "Hello"),
    message("assistant", "Hello to you. " * 30),
    message("user", "Find it"),
    {"role": "assistant", "parts": [CALL]},
    {"role": "tool", "parts": [{"type": "tool_result", "id": "c1", "text": "a hit " * 1000}]},
]


def run_with(store, usage, messages=MESSAGES, **prompt):
    file = RunFile(store)
    prompt = {"messages": messages, "tools": [{"name": "search", "description": "Find"}], **prompt}
    file.end(file.start("model", "gpt-4.1", input=prompt, usage=usage))
    return unspool.load(file.finish().id)


def shares(run):
    (window,) = growth(run).windows
    return window, {share.part: share for share in window.shares}


def test_the_parts_add_up_to_the_stated_input_and_the_cache_covers_its_start(store):
    run = run_with(store, {"input_tokens": 2200, "cached_tokens": 512})
    window, found = shares(run)
    assert list(found) == ["instructions", "tools", "history", "results", "question"]
    assert (window.counted, sum(share.tokens for share in window.shares)) == (True, 2200)
    assert found["results"].tokens == pytest.approx(1580, rel=0.05)
    assert found["results"].remark.startswith("search ")
    assert sum(share.cached for share in window.shares) == 512
    assert (found["instructions"].cached, found["results"].cached) == (
        found["instructions"].tokens,
        0,
    )
    unspool.show(run, span=1, file=(text := io.StringIO()))
    assert "2,200 tokens, 512 of them cached; the parts are estimates" in text.getvalue()


def test_without_a_stated_count_all_is_an_estimate_and_the_cache_is_unknown(store):
    window, found = shares(run_with(store, {}))
    assert (window.counted, window.cached, found["results"].cached) == (False, None, None)


@pytest.mark.parametrize(
    ("prompt", "remark"),
    [
        ({"settings": {"previous_response_id": "r1"}}, "history kept by the provider"),
        ({"messages": [{"role": "user", "parts": [{"type": "image", "url": "x" * 9999}]}]}, "pict"),
        ({"messages": []}, "not recorded"),
        ({}, "perhaps"),
    ],
)
def test_what_the_request_does_not_show_is_not_spread_over_the_rest(store, prompt, remark):
    _, found = shares(run_with(store, {"input_tokens": 50_000}, **prompt))
    assert found["unseen"].tokens > 47_000
    assert remark in found["unseen"].remark


def test_a_long_run_is_sampled_with_its_largest_call(store, monkeypatch):
    monkeypatch.setattr(context_window, "MOST_PLOTTED", 3)
    file = RunFile(store)
    for tokens in (10, 900, 30, 40, 50):
        file.model(["Hi"], "Hello", usage={"input_tokens": tokens})
    found = growth(unspool.load(file.finish().id))
    assert (found.calls, [window.tokens for window in found.windows]) == (5, [10, 900, 30, 50])


def test_a_real_models_second_call_has_grown_by_a_tool_result():
    first, second = growth(unspool.load(ROOT / "tests/fixtures/real_model/first.jsonl")).windows
    assert first.tokens < second.tokens
    assert ["results" in [s.part for s in one.shares] for one in (first, second)] == [False, True]
