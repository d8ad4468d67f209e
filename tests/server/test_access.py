import httpx
import pytest
from run_files import refund_run

from unspool import UnspoolError
from unspool.server import live
from unspool.server.access import READ, WRITE, SharedToken
from unspool.server.serving import Inspector


class Table(dict):
    def name(self, token):
        return token

    def rights(self, token):
        return self.get(token, ())


def client_of(inspector):
    return httpx.Client(base_url=inspector.address, trust_env=False, timeout=60)


@pytest.fixture
def unguarded(store):
    with Inspector(store, port=0, open=False) as inspector, client_of(inspector) as client:
        yield client


@pytest.fixture
def tokens():
    return Table(reader=[READ], writer=[WRITE])


@pytest.fixture
def guarded(store, tokens):
    refund_run(store)
    with Inspector(store, port=0, open=False, tokens=tokens) as on, client_of(on) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:7331"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "rebound.invalid"}, 403),
        ({"Host": "127.0.0.1.rebound.invalid"}, 403),
        ({"Origin": "https://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_this_machines_own_pages_may_ask(unguarded, headers, status):
    assert unguarded.get("/api/runs", headers=headers).status_code == status


def test_the_page_may_load_nothing_from_elsewhere(unguarded):
    policy = unguarded.get("/").headers["content-security-policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "data:"}


@pytest.mark.parametrize("path", ["runs", "runs/last", "runs/last/raw", "stats", "live?topic=runs"])
def test_data_needs_a_token_that_may_read(guarded, path):
    def status(token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with guarded.stream("GET", f"/api/{path}", headers=headers) as reply:
            return reply.status_code

    assert [*map(status, (None, "unknown", "writer", "reader"))] == [401, 401, 403, 200]
    assert guarded.get("/").status_code == 200


def test_signing_in_sets_a_cookie_and_revoking_ends_the_stream(guarded, tokens, monkeypatch):
    monkeypatch.setattr(live, "_HEARTBEAT_S", 0.05)
    reply = guarded.post("/api/session", headers={"Authorization": "Bearer reader"})
    assert {"httponly", "samesite=strict"} <= set(reply.headers["set-cookie"].lower().split("; "))
    assert guarded.post("/api/runs").status_code == 403
    with guarded.stream("GET", "/api/live?topic=runs") as stream:
        tokens.clear()
        assert b"runs" in stream.read()
    assert guarded.get("/api/runs").status_code == 401


def test_a_guessable_token_is_refused():
    with pytest.raises(UnspoolError, match="12 or more"):
        SharedToken("secret")


def test_two_servers_on_one_host_keep_their_own_cookies_until_signing_out(store):
    with (
        Inspector(store, port=0, open=False, tokens=Table(one=[READ])) as one,
        Inspector(store, port=0, open=False, tokens=(table := Table(two=[READ]))) as two,
        httpx.Client(trust_env=False, timeout=60) as browser,
    ):
        sessions = {"one": f"{one.address}/api/session", "two": f"{two.address}/api/session"}
        for token, url in sessions.items():
            browser.post(url, headers={"Authorization": f"Bearer {token}"})
        assert [browser.get(url).status_code for url in sessions.values()] == [200, 200]
        table.clear()
        assert browser.delete(sessions["two"]).json()["signed_in"] is False
        table["two"] = [READ]
        assert [browser.get(url).status_code for url in sessions.values()] == [200, 401]
