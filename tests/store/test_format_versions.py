"""A file of each format version, as a release recorded it. These files never change."""

import importlib
import io
import sys

import pytest
from support import ROOT, cli, outline

import unspool
from unspool.model.events import FORMAT_VERSION

FIXTURES = ROOT / "tests" / "fixtures"
each_version = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


@each_version
def test_it_opens_whole(version):
    run = unspool.load(FIXTURES / f"format-{version}.jsonl")
    assert outline(run) == [
        "agent shop warning",
        "  step kettle ok",
        "    tool check_stock ok",
        "    model gpt-4o-mini-2024-07-18 ok",
        "  step teapot warning",
        "    tool check_stock failed",
        "    model gpt-4o-mini-2024-07-18 ok",
    ]
    assert run.spans[2].output == {"item": "kettle", "checked": "2020-01-02"}
    streamed = run.spans[-1].call
    assert streamed.reply.text == "Reply to: no such item for [REDACTED:email]"
    assert [message.role for message in streamed.prompt.messages] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert (run.groups, run.problems) == (["g"], [])


@each_version
def test_it_replays(monkeypatch, version):
    monkeypatch.syspath_prepend(FIXTURES)
    program = importlib.import_module("format_program")
    with unspool.replay(FIXTURES / f"format-{version}.jsonl") as receipt:
        assert program.shop() == "Reply to: no such item for [REDACTED:email]"
    assert (receipt.faithful, receipt.model_calls_served, receipt.tool_calls_served) == (True, 2, 2)


@each_version
def test_it_is_imported_and_exported_as_it_is(tmp_path, version):
    file = FIXTURES / f"format-{version}.jsonl"
    assert cli("import", file).returncode == 0
    unspool.export(unspool.load(file).id, file=tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == file.read_bytes()


def test_what_format_1_did_not_tape_runs_again_also_in_a_replay_of_its_replay(monkeypatch):
    monkeypatch.syspath_prepend(FIXTURES)
    program = importlib.import_module("untaped_program")
    source = FIXTURES / "format-1-untaped.jsonl"
    for _ in range(2):
        monkeypatch.setattr(sys, "stdin", io.StringIO("now"))
        with unspool.replay(source) as receipt:
            assert program.main("sent") == ([2, 1], "now")
        assert (receipt.mismatches, receipt.tool_calls_served) == ([], 1)
        source = receipt.id


def test_a_current_recording_gets_none_of_that_leniency(monkeypatch):
    monkeypatch.syspath_prepend(FIXTURES)
    program = importlib.import_module("untaped_program")
    monkeypatch.setattr(sys, "stdin", io.StringIO("then"))
    with unspool.run() as run:
        program.main(None)
    with unspool.replay(run.id):
        assert program.main(None) == ([2, 1], "then")
    with (
        pytest.raises(unspool.ReplayMismatchError, match="is sent another value"),
        unspool.replay(run.id),
    ):
        program.main("sent")
