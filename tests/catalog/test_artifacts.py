import json

from support import cli

import unspool


def produce(text, group="ticket"):
    with unspool.run("report", group=group) as run:
        unspool.artifact("out/report.md", text)
    return run


def test_artifacts_are_extracted_and_cleaned_and_the_log_stays(store, tmp_path):
    run = produce("first")
    log = run.path.read_bytes()
    (found,) = unspool.artifacts(run.id, extract=tmp_path / "x", clean=True)
    assert found.path == tmp_path / "x/out/report.md" and found.path.read_text() == "first"
    assert [(a.name, a.size, a.path) for a in unspool.artifacts()] == [("out/report.md", 5, None)]
    assert run.path.read_bytes() == log and not any((store / "artifacts").iterdir())


def test_a_group_s_artifacts_keep_apart_when_extracted(tmp_path):
    first, second, other = produce("1"), produce("2"), produce("3", group="other")
    assert cli("artifacts", "--group", "ticket", "-o", tmp_path / "x").returncode == 0
    texts = [(tmp_path / "x" / run.id / "out/report.md").read_text() for run in (first, second)]
    assert texts == ["1", "2"]
    cleaned = json.loads(cli("artifacts", first.id, "--group", "--clean", "--json").stdout)
    assert [item["run"] for item in cleaned] == [first.id, second.id]
    assert unspool.artifacts(other.id)[0].path.read_text() == "3"
