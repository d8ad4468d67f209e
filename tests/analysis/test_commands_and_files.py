"""What the readers of a run make of commands and changed files."""

import io
import json

import pytest
from run_files import RunFile
from support import cli, outline

import unspool
from unspool.catalog.api import open_catalog
from unspool.server.mcp import Tools

DIGEST, PROOF = "d1" * 16, "9f" * 16


def command(run, line, status=0, parent=None, **output):
    span = run.start("command", line.split()[0], run.last + 1, parent, {"command": line})
    error = {"type": "CommandFailed", "message": f"exit status {status}"} if status else None
    run.write("end", span=span, output=output, error=error, attrs={"exit_status": status})
    return span


def change(run, span, path, diff=None, type="file"):
    version = {"type": type, "size": 9, "digest": DIGEST}
    fields = {"before": version, "after": version, "in_project": True, "diff": diff}
    run.note(span, "file", path=path, proof=PROOF, added=int(bool(diff)), **fields)


def crash(run, type, message):
    run.write("exit", status="failed", error={"type": type, "message": message}, data={"code": 1})
    return run.die().id


def edit(store, *diffs):
    run = RunFile(store)
    tool = run.tool("edit")
    for diff in diffs:
        change(run, tool, "app.py", f"@@ -1,1 +1,1 @@\n{diff}\n")
    change(run, tool, ".git/index")
    change(run, None, "build", type="folder")
    return run.finish().id


def test_a_command_whose_failure_is_handled_troubles_nothing(store):
    run = RunFile(store)
    step = run.start("step", "look")
    command(run, "grep needle .", 1, step)
    run.end(step)
    found = unspool.load(run.finish().id)
    assert (found.status, found.origin) == ("ok", None)
    assert outline(found) == ["step look ok", "  command grep failed"]
    explained = unspool.explain(found)
    assert explained.signals == []
    assert "no sign of trouble" in explained.verdict
    assert explained.hops[0].summary == "ran grep needle ."


def test_a_command_that_was_killed_is_a_warning(store):
    run = RunFile(store)
    command(run, "sleep 99", -9)
    assert unspool.load(run.finish().id).status == "warning"
    assert [signal.rule for signal in unspool.explain(run.id).signals] == ["caught_error"]


def test_an_early_failed_command_is_not_the_cause_of_a_later_exit(store):
    run = RunFile(store)
    command(run, "git rev-parse HEAD", 128)
    command(run, "ls")
    assert unspool.load(run.finish(1).id).origin is None
    assert "git" not in unspool.explain(run.id).verdict


@pytest.mark.parametrize("ending", ["exit", "KeyError", "CalledProcessError"])
def test_a_command_that_failed_just_before_the_run_is_named(store, ending):
    run = RunFile(store)
    make = command(run, "make all", 2, stderr="cc main.c\nmain.c: no such file\n")
    is_cause = ending == "CalledProcessError"
    if ending == "exit":
        run.finish(1)
    else:
        crash(run, ending, "returned non-zero exit status 2." if is_cause else "'x'")
    verdict = unspool.explain(run.id).verdict
    assert "command make all (#1)" in verdict
    assert verdict.endswith('Its last line was "main.c: no such file".')
    assert verdict.startswith("The run failed at command") == is_cause
    assert unspool.load(run.id).origin == (make if is_cause else None)


def test_output_that_is_not_utf_8_is_not_shown_as_base64(store):
    run = RunFile(store)
    command(run, "cat menu", stdout={"$t": "bytes", "v": "Y2Fm6SBhdSBsYWl0"})
    command(run, "cat logo", stdout={"$t": "bytes", "v": "/wBh"})
    shown = cli("show", run.finish().id).stdout
    assert r"cat menu → caf\xe9 au lait" in shown
    assert "cat logo → [application/octet-stream, 3 B]" in shown


def test_a_diff_lists_files_that_came_out_otherwise(store):
    direct, by_steps = edit(store, "-old\n+new"), edit(store, "-old\n+draft", "-draft\n+new")
    assert unspool.diff(direct, by_steps).ignored == []
    (found,) = unspool.diff(direct, edit(store, "-old\n+other")).ignored
    assert (found.what, found.path) == ("files", "app.py")
    assert "+other" in found.after


def test_a_search_finds_paths_and_changed_lines_only(store):
    edit(store, "-old\n+retry = 3")
    for words in ("app.py", "retry = 3"):
        assert [(hit.kind, hit.name) for hit in unspool.search(words)] == [("file", "edit")]
    for words in (DIGEST, PROOF, ".git", "build", "in_project"):
        assert unspool.search(words) == []


def test_an_export_sends_changes_without_what_only_a_replay_needs(store, tmp_path):
    run = edit(store, "-old\n+retry = 3")
    unspool.export(run, file=(trace := tmp_path / "trace.json"))
    assert "retry = 3" in trace.read_text()
    assert not any(words in trace.read_text() for words in (DIGEST, PROOF, ".git", "build"))
    assert unspool.load(trace).files[0].how == "changed"

    unspool.export(run, file=(bare := io.BytesIO()), content=False)
    spans = json.loads(bare.getvalue())["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert not any(span.get("events") for span in spans)


def test_an_assistant_is_told_the_changed_files(store):
    run = edit(store, "-old\n+new")
    assert "changed app.py +1 · row 1" in Tools(open_catalog(store)).show_run(run)
