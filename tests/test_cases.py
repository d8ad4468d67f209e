"""Every scenario: recording changes nothing, the totals are right, and it replays offline."""

import json

import check
import pytest
from support import cli, with_models

pytestmark = pytest.mark.slow

REFUSED = {"agents_sensitive": "was not recorded"}
every_case = pytest.mark.parametrize("case", check.CASES)


@every_case
def test_recording_changes_nothing_and_counts_rightly(recorded, case):
    recording, expect = recorded(case), check.CASES[case]["expect"]
    assert check.differences(case, recording.result) == []
    assert "unspool: warning" not in recording.result.stderr

    (listed,) = json.loads(cli("ls", "--json", "--dir", recording.store).stdout)
    totals, fault = listed["totals"], check.CASES[case].get("fault")
    assert listed["status"] == check.CASES[case]["status"]
    assert totals["model_calls"] == expect["model_calls"] - (fault == "429")
    for name in ("tool_calls", "tool_errors", "handoffs"):
        assert totals[name] == expect[name], name
    if fault != "cut":
        assert totals["input_tokens"] == expect["input_tokens"]
        assert totals["output_tokens"] == expect["output_tokens"]
        assert (totals["cached_tokens"] or 0) == expect["cached_tokens"]


@every_case
def test_replay_is_faithful_with_no_model_and_no_effect(recorded, case, tmp_path):
    recording = recorded(case)
    no_keys = {"OPENAI_API_KEY": "", "ANTHROPIC_API_KEY": ""}
    env = check.CASES[case].get("env", {}) | no_keys
    replay = with_models("replay", recording.path, env=env, cwd=tmp_path)

    assert replay.effects == []
    assert sum(replay.counts.values()) == 0
    if case in REFUSED:
        assert (replay.exit_status, replay.stdout) == (2, "")
        assert REFUSED[case] in replay.stderr
    else:
        assert replay.exit_status == 0, replay.stderr
        assert replay.stdout == recording.result.stdout
        assert "faithful" in replay.stderr
