import json
import subprocess

import pytest
from run_files import RunFile, refund_run
from support import UNSPOOL, cli

import unspool


def test_ls_search_and_stats_print_tables_and_json(store):
    run = refund_run(store, meta={"user": "a=b"})
    assert f"{run.id[:8]}  ! warning  support" in cli("ls", "--meta", "user=a=b").stdout
    assert "payments gave no answer" in cli("search", "no", "answer").stdout
    assert "critical path" in cli("stats", "last").stdout
    (hit,) = json.loads(cli("search", "payments", "--json").stdout)
    assert hit.items() >= {"run": run.id, "kind": "tool", "status": "failed", "row": 4}.items()


def test_a_search_without_a_hit_is_a_negative_answer(store):
    refund_run(store)
    result = cli("search", "zebra", "--json")
    assert (result.returncode, json.loads(result.stdout)) == (1, [])


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("ls --since soon", "soon"),
        ("ls --status broken", "broken"),
        ("ls --meta user", "user"),
        ("search x --kind thing", "thing"),
        ("stats --by colour", "colour"),
        ("show --span 99", "99"),
        ("rm nothing", "nothing"),
        ("prune --max-size big", "big"),
        ("prune", "no limit"),
        ("artifacts --group nobody", "nobody"),
    ],
)
def test_bad_input_is_named_in_one_error(store, words, named):
    refund_run(store)
    result = cli(*words.split())
    assert result.returncode == 2 and named in result.stderr.splitlines()[0]
    assert result.stderr.startswith("error: ") and not result.stdout


def test_rm_leaves_nothing_of_a_run_not_even_in_the_index(store):
    kept = refund_run(store)
    with unspool.run("private") as run, unspool.span("note", input="confidential-words"):
        unspool.artifact("a.txt", "confidential-words")
    assert unspool.search("confidential")
    assert cli("rm", run.id[:8]).returncode == 0
    assert not any(b"confidential" in p.read_bytes() for p in store.rglob("*") if p.is_file())
    assert [listed.id for listed in unspool.runs()] == [kept.id]


def test_rm_removes_nothing_if_one_run_is_running_or_elsewhere(store, tmp_path):
    done, running, outside = refund_run(store), RunFile(store), tmp_path / "thesis.jsonl"
    outside.write_bytes(done.path.read_bytes())
    assert "still running" in cli("rm", done.id, running.id).stderr
    assert cli("rm", done.id, outside).returncode == 2
    assert done.path.exists() and running.path.exists() and outside.exists()


def test_follow_prints_each_span_as_it_happens_and_ends_with_the_run(store):
    run = RunFile(store)
    span = run.start("tool", "slow")
    with subprocess.Popen(
        [*UNSPOOL, "show", "--follow"], stdout=subprocess.PIPE, text=True
    ) as show:
        try:
            assert "running" in show.stdout.readline()
            assert "▸ tool slow" in show.stdout.readline()
            run.end(span, 2, "late answer")
            assert "late answer [2.0s]" in show.stdout.readline()
        finally:
            run.finish()
        assert f"run {run.id[:8]} ok" in show.stdout.read()
    assert show.returncode == 0
