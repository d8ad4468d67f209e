import json

import httpx
import pytest
from run_files import RunFile, refund_run

from unspool.server.api import MOST_IDS
from unspool.server.live import MOST_TOPICS
from unspool.server.serving import Inspector
from unspool.store.artifacts import save_artifact


@pytest.fixture
def api(store):
    with (
        Inspector(store, port=0, open=False) as inspector,
        httpx.Client(base_url=f"{inspector.address}/api", trust_env=False, timeout=60) as client,
    ):
        yield client


def test_an_outline_has_no_payloads_and_a_detail_has(api, store):
    run = RunFile(store)
    span = run.tool("fetch", {"page": 1}, "x" * 1_000_000)
    run.finish()
    outline = api.get("runs/last")
    assert len(outline.content) < 2000
    assert [row["id"] for row in outline.json()["rows"]] == [span]
    assert api.get(f"runs/{run.id[:6]}/detail?span=1").json()["output"] == "x" * 1_000_000
    assert api.get(f"runs/{run.id}/raw").content == run.path.read_bytes()


def test_a_cursor_brings_only_what_changed_and_a_foreign_one_brings_all(api, store):
    run = RunFile(store)
    run.tool("done")
    slow = run.start("tool", "slow")
    cursor = api.get(f"runs/{run.id}").json()["cursor"]
    assert api.get(f"runs/{run.id}?after={cursor}").json()["rows"] == []
    run.end(slow, error="too slow")
    news = api.get(f"runs/{run.id}?after={cursor}").json()
    assert (news["whole"], [(row["name"], row["status"]) for row in news["rows"]]) == (
        False,
        [("slow", "failed")],
    )
    everything = api.get(f"runs/{run.id}?after=another-1").json()
    assert (everything["whole"], len(everything["rows"])) == (True, 2)
    run.finish()


def test_the_stream_announces_each_topic_at_once_and_then_as_it_changes(api, store):
    run = RunFile(store)
    with api.stream("GET", f"live?topic={run.id}") as stream:
        topics = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data"))
        assert next(topics) == {"topic": run.id}
        run.die()
        while api.get(f"runs/{run.id}").json()["run"]["status"] != "interrupted":
            next(topics)
        assert next(topics) == {"topic": run.id}


def test_lists_are_filtered_and_paged(api, store):
    ids = [refund_run(store, age=age, meta={"env": env}).id for age, env in enumerate("aba", 1)]
    listed = api.get("runs?meta=env=a&status=warning&offset=1&limit=5").json()["runs"]
    assert [run["id"] for run in listed] == [ids[2]]
    assert "payments gave no answer" in api.get(f"signals?runs={ids[0]},gone").json()[ids[0]]
    assert [hit["run"] for hit in api.get(f"search?q=東京&run={ids[1]}").json()] == [ids[1]]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("runs/nothing", 404, "no run matches"),
        ("runs/a%00b", 404, "no run matches"),
        ("runs/last/detail?span=99", 404, "no span matches"),
        ("runs/last/snapshots/0", 404, "no snapshot"),
        ("runs?limit=-1", 400, "not a whole number"),
        ("runs?status=broken", 400, "unknown status"),
        ("runs?since=soon", 400, "cannot read `soon`"),
        ("stats?by=colour", 400, "unknown grouping"),
        ("diff?a=last", 400, "`b` is missing"),
        ("signals?runs=" + "a," * MOST_IDS + "a", 400, f"more than {MOST_IDS}"),
        ("live?" + "&".join(f"topic={n}" for n in range(MOST_TOPICS + 1)), 400, "1 to 500"),
        ("nothing", 404, "not found"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_what_is_wrong(api, store, path, status, words):
    refund_run(store)
    reply = api.get(path)
    assert reply.status_code == status
    assert words in reply.json()["error"]


def test_a_removed_run_is_not_served_from_memory(api, store):
    run = refund_run(store)
    assert api.get(f"runs/{run.id}").status_code == 200
    run.path.unlink()
    assert api.get(f"runs/{run.id}").status_code == 404


def test_nothing_outside_the_store_is_served(api, store, tmp_path, monkeypatch):
    outside = refund_run(tmp_path / "other")
    (tmp_path / "private.txt").write_text("private")
    (tmp_path / "plain").write_bytes(outside.path.read_bytes())
    monkeypatch.chdir(tmp_path)
    run = RunFile(store)
    run.note(None, "artifact", name="../../../private.txt", size=7)
    run.finish()
    assert api.get("diff", params={"a": "last", "b": str(outside.path)}).status_code == 404
    assert api.get("runs/plain/raw").status_code == 404
    assert api.get("runs/last/artifacts/..%2F..%2F..%2Fprivate.txt").status_code == 404
    assert api.get(api.base_url.copy_with(raw_path=b"/static/..%2Fhtml.py")).status_code == 404


def test_an_artifact_is_a_download_and_never_a_page(api, store):
    run = RunFile(store)
    name = save_artifact(store, run.id, "out/東京.html", b"<script>1</script>")
    run.note(None, "artifact", name=name, size=18)
    run.finish()
    reply = api.get(f"runs/{run.id}/artifacts/{name}")
    assert reply.content == b"<script>1</script>"
    assert reply.headers["content-type"] == "application/octet-stream"
    assert reply.headers["content-disposition"].startswith("attachment;")


@pytest.mark.parametrize("depth", [*range(960, 1000, 5), 5000])
def test_values_as_deep_as_the_stack_break_no_route(api, store, depth):
    run = RunFile(store)
    run.tool("deep", output="HERE")
    text = run.finish().path.read_text()
    run.path.write_text(text.replace('"HERE"', '{"a":' * depth + "1" + "}" * depth))
    paths = ("", "/detail?span=1", "/events?span=1", "/html")
    assert [api.get(f"runs/last{path}").status_code for path in paths] == [200] * 4


def test_deep_values_and_lone_surrogates_still_give_json(api, store):
    run, deep = RunFile(store), "the bottom"
    for _ in range(300):
        deep = [deep]
    run.tool("odd", deep, {"$t": "text", "v": "ok \\ud83e"})
    run.finish()
    for path in ("", "/detail?span=1", "/events?span=1", "/explain", "/graph"):
        assert api.get(f"runs/last{path}").json()
    assert api.get("runs/last/detail?span=1").json()["output"] == "ok \\ud83e"
    assert "the bottom" in api.get("runs/last/detail?span=1").text
    assert "ok \\\\ud83e" in api.get("runs/last/html").text


def test_replays_are_no_turns_however_many_they_are(api, store):
    recorded = refund_run(store, groups=["g"])
    for _ in range(9):
        refund_run(store, age=60, groups=["g"], replay_of=recorded.id)
    chat = api.get("chat?group=g&limit=1").json()
    assert [turn["run"] for turn in chat["turns"]] == [recorded.id]
    assert (chat["more"], chat["replays"]) == (False, 9)
