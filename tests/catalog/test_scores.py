import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from run_files import RunFile, refund_run
from support import SAMPLES, needs_samples

import unspool
from unspool.catalog.scores import remove_scores
from unspool.cli.main import unspool as commands
from unspool.store.retention import prune
from unspool.store.scores import log_path

DAY = 86400
KEY = "sk-proj-" + "a1B2" * 12


def command(*words):
    result = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
    return result.output


def values(run=None, **options):
    return [(score.name, score.value) for score in unspool.scores(run, **options)]


@pytest.mark.parametrize(
    ("typed", "value"),
    [("0", 0), ("-1", -1), ("-0.5", -0.5), ("TRUE", True), ("false", False), ("curt", "curt")],
)
def test_a_typed_value_is_a_number_a_boolean_or_a_text(store, typed, value):
    run = refund_run(store)
    before = run.path.read_bytes()
    command("score", "last", "helpful", typed, "--comment", "wrong order")
    (found,) = json.loads(command("scores", "--json"))
    assert " ".join(found) == "id run span name value comment author time replaces"
    assert (found["run"], found["value"], type(found["value"])) == (run.id, value, type(value))
    assert run.path.read_bytes() == before


def test_a_score_replaces_only_its_author_s_of_that_name_and_span(store):
    run = refund_run(store)
    first = unspool.score(run.id, "helpful", 0)
    unspool.score(run.id, "helpful", 2, author="bob")
    on_span = unspool.score(run.id, "helpful", 3, span=4)
    second = unspool.score(run.id, "helpful", 1)
    assert second.replaces == first.id and on_span.span == unspool.load(run.id).span(4).id
    assert sorted(value for _, value in values(run.id)) == [1, 2, 3]
    command("score", "last", "helpful", "--remove")
    assert sorted(value for _, value in values()) == [2, 3]
    with pytest.raises(unspool.UnspoolError, match="is bob's"):
        remove_scores(run.id, "helpful")
    assert len(log_path(run.path).read_text().splitlines()) == 5


def test_bare_comments_add_up_and_show_prints_them_as_text(store):
    refund_run(store)
    unspool.score("last", "note", comment="first \x1b[31m")
    unspool.score("last", "note", comment="second")
    unspool.score("last", "tone", "curt", span=5, author="ada")
    shown = command("show")
    assert "first \\x1b[31m" in shown and "second" in shown
    assert "score tone curt on row 5, by ada" in shown
    assert "score tone curt, by ada" in command("show", "--span", 5)
    assert "tone" not in command("show", "--span", 4).replace("stone", "")
    assert len(json.loads(command("show", "--json"))["scores"]) == 3
    assert '"value":"curt"' in command("show", "--format", "html")


def test_a_run_is_scored_from_inside_itself():
    with unspool.run("service") as recording, unspool.span("answer") as span:
        unspool.score(unspool.current_run(), "helpful", True, span=span)
    (found,) = unspool.load(recording.id).scores
    assert (found.value, found.span) == (True, span.id)


def test_secrets_and_content_that_is_off_never_reach_the_log(store, monkeypatch):
    run = refund_run(store)
    unspool.score(run.id, "key", KEY, comment=f"it printed {KEY} \ud83e")
    monkeypatch.setenv("UNSPOOL_NO_CONTENT", "1")
    unspool.score(run.id, "helpful", 0, comment="my address is Elm Street")
    assert len(values()) == 2
    assert not [text for text in (KEY, "Elm") if text in log_path(run.path).read_text()]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"value": 1, "comment": "x" * 10_001}, "may have 10,000 characters"),
        ({"value": "x" * 1001}, "may have 1,000 characters"),
        ({"value": float("nan")}, "finite"),
        ({"value": 10**400}, "finite"),
        ({"value": [1]}, "a list cannot be"),
        ({}, "needs a value or a comment"),
        ({"value": 1, "span": 99}, "no span matches"),
        ({"value": 1, "name": " "}, "no name"),
        ({"value": 1, "run": None}, "names no run"),
    ],
)
def test_a_bad_score_is_refused_and_leaves_nothing(store, arguments, said):
    run = refund_run(store)
    with pytest.raises(unspool.UnspoolError, match=said):
        unspool.score(**{"run": run.id, "name": "helpful", **arguments})
    assert not log_path(run.path).exists()


def test_writers_at_once_and_a_torn_line_lose_and_double_nothing(store):
    run = refund_run(store)
    unspool.score(run.id, "before", 1)
    with log_path(run.path).open("ab") as file:
        file.write(b'{"id":"torn","run":"')
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: unspool.score(run.id, "x", n, author=f"a{n % 8}"), range(40)))
    authors = [score.author for score in unspool.scores(run.id, name="x")]
    assert sorted(authors) == [f"a{n}" for n in range(8)]
    assert values(name="before") == [("before", 1)]


def test_a_score_keeps_a_run_from_pruning_until_it_is_removed(store):
    scored, _ = refund_run(store, age=40 * DAY), refund_run(store, age=40 * DAY)
    unspool.score(scored.id, "helpful", 0)
    assert "kept 1 scored run" in command("prune", "--older-than", "30d", "--max-size", "1")
    assert [run.id for run in unspool.runs()] == [scored.id]
    remove_scores(scored.id, "helpful")
    prune(store, 30 * DAY)
    assert not list(store.glob("runs/*/*"))


def test_scores_go_into_an_archive_and_come_back_once(store, tmp_path):
    run, archive = refund_run(store, age=40 * DAY), tmp_path / "old"
    unspool.score(run.id, "helpful", 0)
    prune(store, 30 * DAY, archive=archive)
    assert run.path.exists() and values(archive / f"{run.id}.jsonl.gz") == [("helpful", 0)]
    unspool.score(run.id, "helpful", 1)
    command("prune", "--older-than", "30d", "--archive", archive, "--scored")
    assert values() == []
    command("import", archive, archive)
    assert values() == [("helpful", 1)]


def test_a_copied_log_does_not_score_another_run(store):
    one, other = RunFile(store).finish(), RunFile(store).finish()
    unspool.score(one.id, "helpful", 1)
    shutil.copy(log_path(one.path), log_path(other.path))
    assert values(other.id) == []


def test_the_scores_of_a_langfuse_trace_appear(every_catalog, tmp_path):
    step = {"id": "Obs-1", "traceId": "t", "type": "SPAN", "startTime": "2026-01-01T10:00:00Z"}
    stated = [
        {"name": "toxicity", "value": 0, "dataType": "NUMERIC", "comment": "clean"},
        {"name": "ok", "value": 1, "stringValue": "True", "dataType": "BOOLEAN"},
        {"name": "tone", "value": 0, "stringValue": "curt", "observationId": "Obs-1"},
    ]
    trace = {"trace": {"id": "t", "scores": stated}, "observations": [step]}
    (file := tmp_path / "trace.json").write_text(json.dumps(trace))
    assert "score tone curt on row 1, by langfuse" in command("show", file)
    command("import", file)
    assert sorted(values()) == [("ok", True), ("tone", "curt"), ("toxicity", 0)]


def test_an_imported_score_with_an_impossible_time_has_that_of_its_run(tmp_path):
    step = {"id": "o", "traceId": "t", "type": "SPAN", "startTime": "2026-01-01T10:00:00Z"}
    stated = [{"name": "tone", "value": 1, "timestamp": "9999-12-31T23:59:59-12:00"}]
    trace = {"trace": {"id": "t", "scores": stated}, "observations": [step]}
    (file := tmp_path / "trace.json").write_text(json.dumps(trace))
    (score,) = json.loads(command("show", file, "--json"))["scores"]
    assert score["time"] == "2026-01-01T10:00:00.000+00:00"


def test_a_log_line_with_an_impossible_time_hides_no_other(store):
    run = refund_run(store)
    unspool.score(run.id, "helpful", 1)
    log = log_path(unspool.load(run.id).path)
    damaged = json.loads(log.read_text()) | {"id": "other", "name": "tone", "time": 1e30}
    log.write_text(log.read_text() + json.dumps(damaged) + "\n")
    assert [s["name"] for s in json.loads(command("show", "--json"))["scores"]] == ["helpful"]


@needs_samples
def test_a_real_langfuse_download_has_its_two_scores():
    command("import", SAMPLES / "langfuse" / "gemini-reasoning-scores.json")
    assert values("last") == [("toxicity", 0), ("hallucination", 0.1)]
