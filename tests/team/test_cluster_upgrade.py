"""released_cluster.json has the templates and documents that release 0.1.0 wrote for three runs."""

import json
import os
from pathlib import Path

import pytest
from run_files import refund_run
from teams import Team, cluster_url, needs_cluster, remove_indices

import unspool
from unspool.catalog.cluster.connection import Connection, Write
from unspool.remote.push import Pusher
from unspool.remote.server import Server

pytestmark = needs_cluster
READER, WRITER = "an-old-reader", "an-old-writer"


@pytest.fixture
def team(tmp_path, monkeypatch):
    prefix = f"test-{os.urandom(4).hex()}"
    saved = Path(__file__).with_name("released_cluster.json").read_text()
    released = json.loads(saved.replace("released-v1", f"{prefix}-v1"))
    connection = Connection(url := f"{cluster_url()}/{prefix}")
    for name, template in released["templates"].items():
        connection.request("PUT", f"/_index_template/{name}", template)
    sources = [document.pop("_source") for document in released["documents"]]
    results = connection.write(map(Write, ["index"] * len(sources), released["documents"], sources))
    assert {result["status"] for result in results} == {201}
    with (found := Team(tmp_path / "server", url)).inspector:
        monkeypatch.setenv("UNSPOOL_SERVER", found.url)
        monkeypatch.setenv("UNSPOOL_TOKEN", READER)
        yield found
    remove_indices(connection)


def names(query=None, **options):
    return [run.name for run in unspool.runs(query, **options)]


def test_the_runs_of_the_release_answer_queries_and_have_problems(team, store):
    assert names() == ["report", "support", "imported"]
    support = unspool.runs(group="chat-7")[0]
    before = team.catalog.raw(support.id)
    assert names("customer=acme tool:issue_refund payments cost>0") == ["support"]
    assert names("chargeback status:failed", sort="duration") == ["report"]
    assert names("score.toxicity=0") == ["imported"]
    assert len(unspool.search("payments")) == 1 and team.catalog.raw(support.id) == before

    refund_run(store)
    Pusher(store, Server(team.url, WRITER), pytest.fail).catch_up()
    assert [problem.count for problem in unspool.problems()] == [2, 1]


def test_its_runs_can_be_scored_but_not_with_its_tokens(team):
    body = {"run": "last", "name": "helpful", "value": 0}
    for token in (READER, WRITER):
        assert team.client(token).post("/api/scores", json=body).status_code == 403
    team.client(team.tokens.create("shop", "score")).post("/api/scores", json=body)
    assert names("score.helpful<1") == ["report"]
    assert [score.author for score in unspool.scores("last")] == ["shop"]
