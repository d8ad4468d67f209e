import json
import re

import pytest
from run_files import refund_run
from starlette.routing import Route
from support import cli

from unspool.model.errors import UnspoolError
from unspool.server import live
from unspool.server.app import create_app


def test_every_route_that_carries_data_needs_a_token_of_its_kind(team, store):
    run = refund_run(store)
    team.push(store)
    routes = [route for route in create_app(team.catalog).routes if isinstance(route, Route)]
    guarded = [route for route in routes if route.path not in ("/", "/healthz", "/readyz")]
    assert {"/api/push", "/api/live", "/api/runs/{run}/file"} <= {route.path for route in guarded}
    for route in guarded:
        method = "GET" if "GET" in route.methods else "POST"
        path = re.sub(r"\{.*?\}", "0", route.path.replace("{run}", run.id))
        wrong = team.writer if method == "GET" else team.reader
        for token, status in ((None, 401), ("unspool_" + "0" * 48, 401), (wrong, 403)):
            with team.client(token) as client:
                assert client.request(method, path).status_code == status, path
    with team.client(None) as client:
        assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200


def test_a_token_is_shown_once_kept_as_a_hash_and_revoked_at_once(team, tmp_path):
    secret = cli("token", "create", "ada", "--read", *team.where).stdout.strip()
    listed = cli("token", "ls", "--json", *team.where).stdout
    assert json.loads(listed)[-1].items() >= {"name": "ada", "access": "read"}.items()
    if team.cluster:
        kept = str(team.catalog.connection.search(team.catalog.connection.tokens, {}))
    else:
        kept = str([(path, path.read_text()) for path in tmp_path.glob("server/tokens/*")])
    assert "ada" in kept and secret[8:] not in kept + listed
    with team.client(None) as browser:
        browser.post("/api/session", headers={"Authorization": f"Bearer {secret}"})
        assert browser.get("/api/runs").status_code == 200
        assert cli("token", "revoke", "ada", *team.where).returncode == 0
        assert browser.get("/api/runs").status_code == 401


def test_the_live_stream_tells_of_a_push_and_ends_with_its_token(team, store, monkeypatch):
    monkeypatch.setattr(live, "_HEARTBEAT_S", 0.1)
    run = refund_run(store)
    with team.client(team.reader) as client, client.stream("GET", f"/api/live?topic={run.id}") as s:
        news = (line for line in s.iter_lines() if line.startswith("data:"))
        next(news)
        team.push(store)
        assert run.id in next(news)
        team.tokens.revoke(team.reader)
        assert list(news) == []


def test_bad_names_and_the_wrong_kind_of_token_say_what_to_do(team, store):
    refund_run(store)
    for name in ("read", "two words", ""):
        with pytest.raises(UnspoolError, match="hint"):
            team.tokens.create(name, "read")
    result = cli("push", "--dir", store, env=team.env())
    assert result.returncode == 2 and "use a token that may write" in result.stderr
    result = cli("ls", env=team.env(UNSPOOL_TOKEN=""))
    assert result.returncode == 2 and "UNSPOOL_TOKEN" in result.stderr
