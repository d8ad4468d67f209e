"""Evals with a team's server: its runs are kept as cases, and it shows an eval that was pushed."""

import subprocess

import pytest
from desk import TWICE
from support import UNSPOOL
from teams import BACKENDS, team_on

import unspool
from unspool.remote.push import Pusher
from unspool.remote.server import Server

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("backend", BACKENDS)]


def test_a_run_with_a_bad_score_is_kept_from_the_server(desk, store, tmp_path, backend):
    unspool.score(desk.record(TWICE), "helpful", 0)
    with team_on(backend, tmp_path, own_indices=False) as team:
        fleet = Server(team.url, team.tokens.create("fleet", "write", scores=True))
        Pusher(store, fleet, team.warnings.append).catch_up()
        flags = ["--suite", "desk", "--agent", "app:answer", "--expect-no-tool", "refund"]
        command = [*UNSPOOL, "keep", "--where", "score.helpful<1", *flags]
        kept = subprocess.run(command, env=team.env(), capture_output=True, text=True)
    assert "a known failure (helpful = 0)" in kept.stdout, kept.stderr
    assert (desk.evaluate("nothing"), desk.effects) == (["better"], [])


def test_a_pushed_eval_has_its_result_on_the_server(desk, store, tmp_path, backend):
    desk.keep(TWICE)
    assert desk.evaluate("nothing") == ["worse"]
    with team_on(backend, tmp_path, own_indices=False) as team:
        team.push(store)
        client = team.client(team.reader)
        assert [one["id"] for one in client.get("/api/evals?suite=desk").json()] == [desk.last.id]
        (case,) = client.get(f"/api/evals/{desk.last.id}").json()["cases"]
    assert (case["result"], case["reasons"]) == ("worse", ["no longer calls refund(order=1)"])
