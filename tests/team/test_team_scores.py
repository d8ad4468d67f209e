from concurrent.futures import ThreadPoolExecutor

import pytest
from run_files import RunFile, refund_run
from support import cli
from teams import server_process

import unspool
from unspool.catalog.base import Query, RunFilter
from unspool.catalog.scores import remove_scores
from unspool.model.errors import UnavailableError
from unspool.model.scores import eval_score_id
from unspool.remote.push import Pusher
from unspool.remote.server import Server
from unspool.store.artifacts import save_artifact

DAY = 86400
KEY = "sk-proj-" + "a1B2" * 12


def on_server(team, **query):
    found = team.client(team.reader).get("/api/scores", params=query).json()
    return sorted((score["author"], score["name"], score["value"]) for score in found)


def test_only_a_token_with_the_right_scores_and_it_is_the_author(team, store):
    run = refund_run(store)
    team.push(store)
    body = {"run": run.id[:8], "name": "helpful", "value": 0, "span": 4, "comment": KEY}
    for token in (team.reader, team.writer):
        assert team.client(token).post("/api/scores", json=body).status_code == 403
        assert team.client(token).post("/api/scores/push", json=[]).status_code == 403
    assert team.client(team.reader).get("/api/session").json()["may_score"] is False
    shop = team.client(team.tokens.create("shop", "score"))
    stored = shop.post("/api/scores", json=body | {"author": "ada"}).json()
    assert (stored["run"], stored["author"]) == (run.id, "shop")
    assert stored["span"] == unspool.load(run.id).span(4).id and KEY not in stored["comment"]
    assert team.client(team.reader).get(f"/api/scores?run={run.id}").json() == [stored]
    assert shop.get("/api/scores").status_code == 403

    ada = team.client(team.tokens.create("ada", "read", scores=True))
    assert ada.get("/api/session").json()["author"] == "ada"
    which = {"run": run.id, "id": stored["id"]}
    assert "is shop's" in ada.delete("/api/scores", params=which).json()["error"]
    assert ada.post("/api/scores", json=body | {"replaces": stored["id"]}).status_code == 400
    assert shop.delete("/api/scores", params=which).json() == [stored]
    assert on_server(team) == []


def test_bad_scores_are_refused_with_a_reason(team, store):
    run = refund_run(store)
    team.push(store)
    shop, good = team.client(team.tokens.create("shop", "score")), {"run": run.id, "name": "x"}
    for body, status in [
        (good, 400),
        (good | {"value": {}}, 400),
        (good | {"valeu": 1}, 400),
        (good | {"comment": "x" * 10_001}, 400),
        (good | {"comment": "x" * 300_000}, 413),
        (good | {"value": 1, "run": "nowhere"}, 404),
        (good | {"value": 1, "run": str(run.path)}, 404),
    ]:
        reply = shop.post("/api/scores", json=body)
        assert (reply.status_code, bool(reply.json()["error"])) == (status, True)
    assert on_server(team) == []


def test_people_who_score_at_once_and_repeat_themselves_count_once_each(team, store):
    run = refund_run(store)
    team.push(store)
    clients = [team.client(team.tokens.create(f"p{n}", "score")) for n in range(6)]

    def send(n):
        body = {"run": run.id, "name": "note", "comment": "hm", "id": f"id-{n % 6}"}
        return clients[n % 6].post("/api/scores", json=body).status_code

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(send, range(12))) == {200}
    assert on_server(team) == [(f"p{n}", "note", None) for n in range(6)]
    assert len(on_server(team, limit=2)) == 2


def test_a_crowd_scores_one_run_through_two_servers(team, store):
    run, token = refund_run(store), team.tokens.create("crowd", "score")
    team.push(store)
    with server_process(*team.where) as (_, other), team.client(token) as client:

        def send(n):
            body = {"run": run.id, "name": f"note{n}", "value": n}
            return client.post(f"{(team.url, other)[n % 2]}/api/scores", json=body).status_code

        with ThreadPoolExecutor(40) as pool:
            assert set(pool.map(send, range(40))) == {200}
    assert on_server(team) == sorted(("crowd", f"note{n}", n) for n in range(40))


def test_scores_follow_their_runs_with_a_token_that_may_score(team, store):
    done, running = refund_run(store), RunFile(store)
    unspool.score(done.id, "helpful", 0)
    assert team.push(store).scores.refused == 1
    assert "may not score" in team.warnings.pop() and on_server(team) == []

    server = Server(team.url, team.tokens.create("fleet", "write", scores=True))
    pusher = Pusher(store, server, team.warnings.append)
    unspool.score(running.id, "fast", True)
    pusher.catch_up()
    assert on_server(team) == [("fleet", "fast", True), ("fleet", "helpful", 0)]
    running.finish()
    unspool.score(done.id, "helpful", 1)
    pusher.catch_up()
    Pusher(store, server, team.warnings.append, again=True).catch_up()
    assert on_server(team) == [("fleet", "fast", True), ("fleet", "helpful", 1)]
    remove_scores(done.id, "helpful")
    (last := Pusher(store, server, team.warnings.append)).catch_up()
    assert (last.scores.delivered, on_server(team, run=done.id), team.warnings) == (1, [], [])


@pytest.mark.parametrize("setting", ["SERVER", "PUSH"])
def test_a_run_of_another_machine_is_scored_on_the_server(team, tmp_path, monkeypatch, setting):
    run = refund_run(tmp_path / "elsewhere")
    team.push(tmp_path / "elsewhere")
    monkeypatch.setenv(f"UNSPOOL_{setting}", team.url)
    monkeypatch.setenv("UNSPOOL_TOKEN", team.tokens.create("ada", "read", scores=True))
    given = unspool.score(run.id, "helpful", 0.5, span=4, comment="wrong order")
    monkeypatch.setenv("UNSPOOL_SERVER", team.url)
    assert unspool.scores() == unspool.scores(run.id) == [given]
    unspool.score(unspool.load(run.id), "tone", "curt")
    assert remove_scores(run.id, "helpful", span=4) == [given]
    assert on_server(team) == [("ada", "tone", "curt")]


def test_a_server_s_scores_are_in_the_html_file_and_the_terminal(team, store):
    run = refund_run(store)
    team.push(store)
    body = {"run": run.id, "name": "helpful", "value": 0, "comment": "wrong order"}
    team.client(team.tokens.create("shop", "score")).post("/api/scores", json=body)
    assert "score helpful 0, by shop: wrong order" in cli("show", run.id[:8], env=team.env()).stdout
    page = team.client(team.reader).get(f"/api/runs/{run.id}/html").text
    assert "wrong order" in page


def test_the_scores_of_an_archive_reach_a_server_once(team, store, tmp_path):
    run = refund_run(tmp_path / "first", age=40 * DAY)
    unspool.score(run.id, "helpful", 0, dir=tmp_path / "first")
    options = ["--older-than", "30d", "--scored", "--archive", tmp_path / "old"]
    cli("prune", *options, "--dir", tmp_path / "first")
    cli("import", tmp_path / "old")
    server = Server(team.url, team.tokens.create("fleet", "write", scores=True))
    for _ in range(2):
        Pusher(store, server, pytest.fail, again=True).catch_up()
    assert on_server(team) == [("fleet", "helpful", 0)]


def test_a_score_keeps_a_run_whole_on_a_server_until_it_is_removed(team, store):
    scored, _ = RunFile(store, age=5 * DAY), refund_run(store, age=5 * DAY)
    scored.tool("fetch", None, "chargeback")
    scored.note(None, "artifact", name=save_artifact(store, scored.id, "a.txt", b"kept"), size=4)
    scored.finish()
    team.push(store)
    shop, which = team.client(team.tokens.create("shop", "score")), {"run": scored.id, "name": "x"}
    shop.post("/api/scores", json=which | {"value": 0})
    prune = ["prune", "--older-than", "2d", *team.where]
    for _ in range(2):
        assert "kept 1 scored run" in cli(*prune).stderr
        assert [run.id for run in team.catalog.runs(RunFilter()).found] == [scored.id]
        assert team.catalog.raw(scored.id) == scored.path.read_bytes()
        assert team.catalog.artifact(scored.id, "a.txt") == b"kept"
        assert len(team.catalog.search(Query("chargeback")).found) == 1
    shop.delete("/api/scores", params=which)
    assert "removed 1 run" in cli(*prune).stderr
    assert team.catalog.search(Query("chargeback")).found == []


def test_an_evals_own_score_keeps_no_run_on_a_server(team, store):
    run = refund_run(store, age=5 * DAY)
    team.push(store)
    given = {"run": run.id, "name": "eval", "value": "same", "id": eval_score_id(run.id, "eval")}
    team.client(team.tokens.create("ci", "score")).post(
        "/api/scores", json=given
    ).raise_for_status()
    assert "removed 1 run" in cli("prune", "--older-than", "2d", *team.where).stderr


def test_a_score_whose_answer_was_lost_is_stored_once(team, store, monkeypatch):
    run, edit_scores = refund_run(store), team.catalog.edit_scores
    unspool.score(run.id, "note", comment="hm")
    pusher = Pusher(
        store, Server(team.url, team.tokens.create("f", "write", scores=True)), pytest.fail
    )

    def take_and_fail(*arguments):
        edit_scores(*arguments)
        raise UnavailableError("the answer was lost")

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(team.catalog, "edit_scores", take_and_fail)
        pusher.catch_up()
    pusher.catch_up()
    assert (pusher.scores.delivered, on_server(team)) == (1, [("f", "note", None)])


def test_an_edit_replaces_its_score_and_is_announced_live(team, store):
    run = refund_run(store)
    team.push(store)
    ada = team.client(team.tokens.create("ada", "read", scores=True))

    def put(**fields):
        return ada.post("/api/scores", json={"run": run.id, **fields}).json()["id"]

    put(name="tone", value="kind")
    misspelled, comment = put(name="tnoe", value="curt"), put(name="note", comment="frist")
    for _ in range(2):
        put(name="tone", value="curt", replaces=misspelled, id="renamed")
    assert on_server(team) == [("ada", "note", None), ("ada", "tone", "curt")]

    with ada.stream("GET", "/api/live", params={"topic": f"scores:{run.id}"}) as stream:
        events = (line for line in stream.iter_lines() if line.startswith("data:"))
        next(events), next(events)  # On connecting, and at the first look.
        put(name="note", comment="first", replaces=comment)
        assert run.id in next(events)
    found = ada.get("/api/scores", params={"run": run.id, "name": "note"}).json()
    assert [score["comment"] for score in found] == ["first"]
