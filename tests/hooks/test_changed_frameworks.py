"""A release that moves a hook's target, or adds a keyword to it, harms no program."""

import json
import os
import subprocess
import sys
from pathlib import Path

import model_server
import pytest
from support import ROOT

HERE, SCENARIOS = Path(__file__).parent / "programs", ROOT / "tests" / "scenarios" / "programs"
PROGRAMS = {
    HERE / "agents_with_memory.py": ["openai-agents"],
    HERE / "graph_with_memory.py": ["langchain", "langgraph"],
    SCENARIOS / "pydantic_retry.py": ["pydantic-ai"],
    SCENARIOS / "agents_mcp.py": ["mcp"],
    HERE / "clients.py": ["openai", "anthropic", "google-genai", "litellm", "tenacity"],
}
STOPPED = 2

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("program", PROGRAMS, ids=lambda p: p.stem)]


def trials(change, program, folder):
    with model_server.start() as server:
        env = os.environ | model_server.client_env(server.url)
        env["PYTHONPATH"] += os.pathsep + str(SCENARIOS)
        command = [sys.executable, HERE / "changed_frameworks.py", change, program]
        printed = subprocess.check_output([*command, *PROGRAMS[program]], env=env, cwd=folder)
    report = json.loads(printed)
    assert report["bare"]["status"] == 0 and report["bare"]["effects"], report["bare"]["err"]
    return report["bare"], report["changes"]


def seen(trial):
    return trial["status"], trial["out"], sorted(trial["effects"].splitlines())


def test_with_any_one_target_gone_a_replay_is_exact_or_stops_first(program, tmp_path):
    bare, changes = trials("removed", program, tmp_path)
    for target, trial in changes.items():
        assert seen(trial["recording"]) == seen(bare), (target, trial["recording"]["err"])
        assert trial["recording"]["err"].count("unspool: warning") <= 1, target
        for replay in (trial["replay"], trial["older replay"]):
            assert replay["effects"] == "", target
            exact = (replay["status"], replay["out"]) == (0, bare["out"])
            assert exact or replay["status"] == STOPPED, (target, replay["err"])
    assert any(trial["replay"]["status"] == STOPPED for trial in changes.values())


def test_with_a_keyword_added_to_every_target_all_works_as_before(program, tmp_path):
    bare, changes = trials("keyword", program, tmp_path)
    (trial,) = changes.values()
    assert seen(trial["recording"]) == seen(bare), trial["recording"]["err"]
    assert "unspool: warning" not in trial["recording"]["err"]
    assert seen(trial["replay"]) == (0, bare["out"], []), trial["replay"]["err"]
    assert trial["older replay"]["effects"] == ""
