"""Each HTTP library: its model calls, and its other requests."""

import gzip
import json
import urllib.error
import urllib.request

import aiohttp
import httpx
import model_server
import pytest
import requests
import urllib3
from canned import HELLO, chat_reply, serving
from lab import Lab
from support import outline

import unspool
from unspool.calls.http import bodies

ASK = {"model": "gpt-4o-mini", "messages": HELLO}
STREAM = {**ASK, "stream": True, "stream_options": {"include_usage": True}}
JSON = {"content-type": "application/json"}


def with_httpx(method, url, content):
    response = httpx.request(method, url, content=content, headers=JSON)
    return response.status_code, response.headers.get("link"), response.content


def with_requests(method, url, content):
    response = requests.request(method, url, data=content, headers=JSON, stream=True)
    return response.status_code, response.headers.get("link"), b"".join(response.iter_content(64))


def with_urllib3(method, url, content):
    response = urllib3.PoolManager().request(method, url, body=content, headers=JSON, retries=False)
    return response.status, response.headers.get("link"), response.data


def with_urllib(method, url, content):
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, content, method=method))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.headers.get("link"), response.readline() + response.read()


async def with_aiohttp(method, url, content):
    async with (
        aiohttp.ClientSession() as session,
        session.request(method, url, data=content, headers=JSON) as response,
    ):
        return response.status, response.headers.get("link"), await response.read()


@pytest.fixture(params=[with_httpx, with_requests, with_urllib3, with_urllib, with_aiohttp])
def send(request):
    """Gives the status, the Link header and the body."""
    return lambda method, url, body=None: request.param(
        method, url, None if body is None else json.dumps(body).encode()
    )


def both_ways(lab, program, **settings):
    """The recording, its result, and the result of its faithful replay."""
    with unspool.run(**settings) as recording:
        first = lab.call(program)
    with unspool.replay(recording.id) as receipt:
        again = lab.call(program)
    assert receipt.faithful
    return unspool.load(recording.id), first, again


def events(content):
    lines = [line[6:] for line in content.decode().splitlines() if line.startswith("data: ")]
    return [line if line == "[DONE]" else json.loads(line) for line in lines]


@pytest.mark.parametrize(("body", "read"), [(ASK, json.loads), (STREAM, events)])
def test_a_model_call_has_the_servers_tokens_and_is_served(lab, send, body, read):
    url = f"{lab.server.url}/v1/chat/completions"
    run, first, again = both_ways(lab, lambda: send("POST", url, body))
    assert outline(run) == ["model gpt-4o-mini-2024-07-18 ok"]
    counts = lab.server.counts()
    assert (run.totals.input_tokens, counts["model_calls"]) == (counts["input_tokens"], 1)
    assert run.spans[0].call.reply.text == "Reply to: Hello."
    without_padding = lambda data: json.dumps(read(data)).count("Reply to")  # noqa: E731
    assert (again[0], len(read(again[2]))) == (200, len(read(first[2])))
    assert without_padding(again[2]) == without_padding(first[2]) == 1


def test_a_stream_that_breaks_off_raises_the_same_error_in_the_replay(lab, send):
    async def program():
        with pytest.raises(Exception) as caught:
            result = send("POST", f"{server.url}/v1/chat/completions", STREAM)
            await result
        return type(caught.value).__name__

    with model_server.start("cut") as server:
        run, first, again = both_ways(lab, program)
    assert first == again != "TypeError"
    assert (run.spans[0].status, run.totals.calls_without_usage) == ("failed", 1)


def test_another_host_gets_a_row_and_keeps_no_body(lab, send):
    with serving(lambda *_: (404, {}, {"note": "answer-text"})) as shop:
        run = lab.record(lambda: send("POST", f"{shop.url}/orders?q=query-text", ["body-text"]))
    assert outline(run) == [f"http POST {shop.host}/orders failed"]
    (row,) = run.spans
    assert row.attrs == {"method": "POST", "host": shop.host, "path": "/orders", "status": 404}
    assert row.duration_s > 0 and b"answer-text" in lab.result[2]
    assert "-text" not in run.path.read_text()


def test_a_model_call_in_an_earlier_run_does_not_make_a_host_keep_bodies(lab, send):
    def answer(method, path, body):
        return {"note": "answer-text"} if path == "/orders" else chat_reply()

    with serving(answer) as shop:
        earlier = lab.record(lambda: send("POST", f"{shop.url}/v1/chat/completions", ASK))
        run = lab.record(lambda: send("POST", f"{shop.url}/orders", ["body-text"]))
    assert outline(earlier) == ["model gpt-4o-mini ok"]
    assert outline(run) == [f"http POST {shop.host}/orders ok"]
    assert "-text" not in run.path.read_text()


def test_a_replay_blocks_another_host_and_suggests_taping_it(lab, send):
    with serving(lambda *_: {}) as shop:
        run = lab.record(program := lambda: send("POST", f"{shop.url}/charge", {}))
        with pytest.raises(unspool.ReplayMismatchError, match=f"`--tape {shop.host}`"):
            lab.replay(run, program)
        assert len(shop.sent) == 1


ANSWERS = {
    "compact json": (200, {"link": "<next>"}, b'{"id":7,"city":"K\xc3\xb6ln"}'),
    "indented json": (200, {}, b'{\n  "items": [\n    1\n  ]\n}\n'),
    "json string": (200, {}, b'"seven"'),
    "bytes": (200, {"content-type": "image/png"}, bytes(range(256))),
    "error": (503, {"content-type": "text/plain"}, b"try later"),
    "empty": (204, {}, b""),
}


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_a_taped_host_is_served_byte_for_byte(lab, send, answer):
    with serving(lambda *_: answer) as shop:
        url = f"{shop.url}/orders?page=2"
        run, first, again = both_ways(lab, lambda: send("GET", url), tape_hosts=[shop.host])
    assert first == again == (answer[0], answer[1].get("link"), answer[2])
    assert (len(shop.sent), run.spans[0].input) == (1, {"query": {"page": "2"}})


def test_a_changed_request_to_a_taped_host_is_a_mismatch(lab):
    with serving(lambda *_: {}) as shop, unspool.run(tape_hosts=["127.0.0.1"]) as recording:
        requests.post(f"{shop.url}/refund", data={"amount": 5})
    with pytest.raises(unspool.ReplayMismatchError, match="500"), unspool.replay(recording.id):
        requests.post(f"{shop.url}/refund", data={"amount": 500})
    with pytest.raises(unspool.ReplayMismatchError, match="never made"):
        lab.replay(unspool.load(recording.id), lambda: None)


def test_a_taped_request_keeps_no_credentials(lab):
    secrets = {"set-cookie": "visit=FAKEone", "x-auth-token": "FAKEtwo"}
    with serving(lambda *_: (200, secrets, {"access_token": "FAKE7three7Kp9Lm2Vw8"})) as shop:
        url = f"http://me:FAKEfour@{shop.host}/login?key=FAKEfive&X-Amz-Signature=FAKEsix"
        run, *_ = both_ways(
            lab,
            lambda: requests.post(url, data={"password": "FAKE7seven7"}, headers={"a": "FAKE8"}).ok,
            tape_hosts=[shop.host],
        )
    assert "FAKE" not in run.path.read_text()


def test_other_endpoints_of_a_models_host_are_taped_unasked(lab, send):
    url = f"{lab.server.url}/v1/moderations"
    run, first, again = both_ways(lab, lambda: send("POST", url, {"model": "m", "input": "Hi"}))
    assert first == again
    assert (run.spans[0].kind, run.totals.model_calls) == ("http", 0)
    assert run.spans[0].output["results"] == [{"flagged": False}]


def test_a_request_inside_a_tool_is_no_row(lab):
    with serving(lambda *_: {"stock": 3}) as shop:
        stock = unspool.tool(lambda: requests.get(shop.url).json())
        assert [span.kind for span in lab.round_trip(stock).spans] == ["tool"]


def test_without_content_a_row_names_only_the_host(lab):
    with serving(lambda *_: {}) as shop, unspool.run(content=False) as recording:
        requests.get(f"{shop.url}/patients/ada")
    run = unspool.load(recording.id)
    assert (outline(run), run.spans[0].attrs["status"]) == ([f"http GET {shop.host} ok"], 200)
    assert "patients" not in run.path.read_text()


def test_an_app_in_this_process_runs_again_and_its_model_calls_are_seen(lab):
    def app(environ, start_response):
        start_response("200 OK", [])
        return [httpx.post(f"{lab.server.url}/v1/chat/completions", json=ASK).content]

    client = httpx.Client(transport=httpx.WSGITransport(app), base_url="http://app")
    run = lab.round_trip(lambda: client.post("/chat", json=ASK).json()["choices"])
    assert [span.call.api for span in run.spans] == ["openai.chat"]


def test_a_call_in_an_unknown_format_has_unknown_tokens_and_is_served(lab):
    with serving(lambda *_: {"ranks": [1, 0]}) as server:
        asked = {"model": "ranker-2", "messages": HELLO}
        run, first, again = both_ways(lab, lambda: httpx.post(server.url, json=asked).json())
    assert first == again
    totals = run.totals
    assert (totals.model_calls, totals.input_tokens, totals.cost_usd) == (1, None, None)
    assert "does not read" in run.spans[0].call.usage_missing


def test_a_compressed_answer_is_read_and_reaches_the_program_as_it_came(lab):
    packed = gzip.compress(json.dumps(chat_reply()).encode())
    with serving(lambda *_: (200, {"content-encoding": "gzip"}, packed)) as server:
        url = f"{server.url}/v1/chat/completions"
        run = Lab(server).record(
            lambda: urllib.request.urlopen(url, json.dumps(ASK).encode()).read()
        )
    assert run.totals.input_tokens == 100


def test_a_body_past_the_limit_reaches_the_program_and_is_never_served(lab, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 1000)
    with serving(lambda *_: b"x" * 5000) as shop, unspool.run(tape_hosts=[shop.host]) as recording:
        assert len(requests.get(shop.url).content) == 5000
    with (
        pytest.raises(unspool.UnspoolError, match=r"whole|large|cut"),
        unspool.replay(recording.id),
    ):
        requests.get(shop.url)
