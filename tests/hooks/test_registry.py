"""Which integrations there are, who may add one, and what the docs and the doctor say of them."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.util import cache_from_source
from pathlib import Path

import pytest
from environments import LISTED
from packaging.requirements import Requirement
from support import ROOT, cli, outline, write_program

import unspool
from unspool.hooks import registry

GUIDE = (ROOT / "docs" / "guides" / "write-an-integration.md").read_text()
TESTED = {each.package: each.tested for each in registry.libraries() if each.tested}
REFUND = "import tiny; print(tiny.Agent('desk', tiny.Tool('refund', dict)).run('Hi', 'chat-7'))"


def test_the_table_of_frameworks_names_each_with_its_range():
    table = (ROOT / "docs" / "frameworks.md").read_text().partition("\n## ")[0]
    assert dict(re.findall(r"`([\w-]+)(>=[^`]+)`", table)) == TESTED


def test_each_range_holds_every_release_that_the_tests_install_and_at_least_one():
    lines = [line for listed in LISTED.values() for line in listed["requirements"]]
    lines += (ROOT / "requirements-dev.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if "==" in line]
    for package, tested in TESTED.items():
        names = {package, "boto3"} if package == "botocore" else {package}
        versions = [next(iter(pin.specifier)).version for pin in pins if pin.name in names]
        assert (
            versions and list(Requirement(package + tested).specifier.filter(versions)) == versions
        )


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """The guide's framework and its integration, installed as pip would."""
    for block in re.findall(r"^```sh\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL):
        subprocess.run(["bash", "-ec", block], cwd=tmp_path, check=True)
    points = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]["entry-points"]
    ((group, named),) = points.items()
    (installed := tmp_path / "tiny_unspool-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: tiny-unspool\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\ntiny = {named['tiny']}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    others = {f"-{each.name}" for each in registry.libraries()}
    monkeypatch.setenv("UNSPOOL_INTEGRATIONS", ",".join(others))
    return tmp_path


def change(path, old, new):
    path.write_text(path.read_text().replace(old, new))
    # Python would keep the old bytecode after a change of the same size within the same second.
    Path(cache_from_source(path)).unlink(missing_ok=True)


def round_trip():
    (test,) = re.findall(r"^```py\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
    return subprocess.run([sys.executable, "-c", test], capture_output=True, text=True)


def test_the_guides_integration_is_found_and_passes_the_round_trip(tiny):
    assert round_trip().stderr == ""


def test_the_round_trip_fails_an_integration_that_lets_a_write_through(tiny):
    change(tiny / "tiny_hooks.py", 'Write("tiny:Memory.save+"),', "")
    assert "AssertionError: the effects should be" in round_trip().stderr


def test_an_integration_can_be_turned_off(tiny, monkeypatch):
    program = write_program(tiny, REFUND)
    cli("run", program)
    assert outline(unspool.load()) == ["agent desk ok", "  tool refund ok"]
    monkeypatch.setenv("UNSPOOL_INTEGRATIONS", "-Tiny")
    cli("run", program)
    assert outline(unspool.load()) == []
    monkeypatch.setenv("UNSPOOL_INTEGRATIONS", "-tiney")
    assert "`-tiney`, which is no integration" in cli("run", program).stderr


def test_a_moved_tool_hook_warns_once_and_stops_a_replay(tiny):
    program = write_program(tiny, REFUND)
    cli("run", program)
    before = unspool.load().id
    change(tiny / "tiny.py", "run(self, arguments)", "call(self, arguments)")
    change(tiny / "tiny.py", "tool.run(", "tool.call(")
    recording = cli("run", program)
    assert (recording.stdout, recording.stderr.count("unspool: warning")) == ("{'order': 7}\n", 1)
    for run in (unspool.load().id, before):
        replay = cli("replay", run)
        assert replay.returncode and replay.stdout == "" and "`tiny:Tool.run`" in replay.stderr


def test_the_doctor_shows_settings_hooks_and_the_guard(tiny, store, monkeypatch):
    monkeypatch.setenv("UNSPOOL_PUSH_TOKEN", "abcdefgh12345678")
    healthy = cli("doctor", "--json")
    found = json.loads(healthy.stdout)
    frameworks = {each["name"]: each for each in found["frameworks"]}
    assert (healthy.returncode, found["store"]["path"]) == (0, os.fspath(store))
    assert (frameworks["tiny"]["hooks_set"], frameworks["openai"]["status"]) == (4, "off")
    assert {"name": "dir", "value": os.fspath(store), "source": "UNSPOOL_DIR"} in found["settings"]
    assert found["guard"] in ("sealed", "python") and "abcdefgh" not in healthy.stdout
    change(tiny / "tiny.py", "def save", "def keep")
    sick = cli("doctor")
    assert sick.returncode == 1 and "has no tiny:Memory.save, so a replay stops" in sick.stdout


def test_the_doctor_gives_the_error_of_hooks_that_cannot_be_loaded(tiny):
    change(tiny / "tiny_hooks.py", "HOOKS = [", "HOOKS = [[")
    sick = cli("doctor")
    assert sick.returncode == 1 and "tiny_hooks:HOOKS raised SyntaxError" in sick.stdout


def test_a_broken_entry_point_is_one_warning(tiny):
    change(tiny / "tiny_unspool.py", "Integration(name", "dict(name")
    done = cli("run", write_program(tiny, REFUND))
    assert done.stdout == "{'order': 7}\n" and "cannot load the integration `tiny`" in done.stderr
