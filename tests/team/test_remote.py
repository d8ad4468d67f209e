import os
import subprocess

import pytest
from run_files import RunFile, refund_run
from support import UNSPOOL, cli, with_models

import unspool


@pytest.fixture
def laptop(team, monkeypatch):
    """Calling it makes this process a colleague's."""

    def move():
        for name, value in team.env().items():
            monkeypatch.setenv(name, value)

    return move


def test_the_reading_commands_print_what_they_print_locally(team, store):
    refund_run(store, age=100, groups=["g"], meta={"user": "a b"})
    good = RunFile(store, age=10)
    good.model(["Refund order A-1042"], "No")
    good.finish()
    team.push(store)
    for words in (
        ["ls", "--group", "g", "--meta", "user=a b", "--since", "1h", "--json"],
        ["show", "last~1"],
        ["search", "東京"],
        ["stats", "--by", "tool"],
        ["explain", "last~1"],
        ["diff", "last~1", good.id[:6]],
    ):
        here, there = cli(*words, env=os.environ), cli(*words, env=team.env())
        assert here.stdout and (there.stdout, there.returncode) == (here.stdout, here.returncode)


def test_python_loads_a_run_with_its_artifacts_byte_for_byte(team, store, tmp_path, laptop):
    with unspool.run("report", group="g") as made:
        unspool.artifact("out/東京 #1?.txt", "result")
    path = unspool.load().path
    with path.open("ab") as file:
        file.write(b'{"torn":"\xe6\x9d')
    team.push(store)
    laptop()
    assert unspool.load(made.id[:8]).path.read_bytes() == path.read_bytes()
    unspool.show(file=tmp_path / "copy.jsonl")
    assert (tmp_path / "copy.jsonl").read_bytes() == path.read_bytes()
    (artifact,) = unspool.artifacts(group="g", extract=tmp_path / "out")
    assert artifact.path.read_text() == "result"
    assert unspool.stats("last").runs == 1 and unspool.search("report", run="last")
    with pytest.raises(unspool.UnspoolError, match="no run matches"):
        unspool.load("0000")


def test_what_is_local_stays_local(team, store, laptop):
    theirs = refund_run(store)
    team.push(store)
    laptop()
    with unspool.run("mine") as mine:
        pass
    assert unspool.load(mine.id).name == "mine" and unspool.load().id == theirs.id
    assert "only on a local store" in cli("rm", "last").stderr
    assert [run.id for run in unspool.runs(dir=f"{store}-laptop")] == [mine.id]


def test_show_follows_a_run_on_another_machine(team, store):
    run, pusher = RunFile(store), team.pusher(store)
    span = run.start("tool", "slow")
    pusher.catch_up()
    command = [*UNSPOOL, "show", "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=team.env()) as show:
        try:
            assert "running" in show.stdout.readline() and "▸ tool slow" in show.stdout.readline()
        finally:
            run.end(span, 2, "late answer")
            run.finish()
            pusher.catch_up()
        assert "late answer [2.0s]" in show.stdout.read()


def test_a_production_run_is_replayed_on_a_laptop_with_the_user_s_command(team, recorded, tmp_path):
    recording = recorded("openai_single")
    team.push(recording.store)
    env = {n: v for n, v in team.env().items() if n.startswith("UNSPOOL_")}
    env["XDG_CONFIG_HOME"] = str(tmp_path / "another-user")
    refused = with_models("replay", "last", env=env, cwd=tmp_path)
    assert refused.exit_status == 2 and refused.stdout == ""
    command = recording.run.info["command"]
    replayed = with_models("replay", "last", "--", *command, env=env, cwd=tmp_path)
    assert (replayed.exit_status, replayed.stdout) == (0, recording.result.stdout)
    assert replayed.counts["model_calls"] == 0
