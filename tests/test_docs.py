"""The manual's `python` and `sh` blocks run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys

import model_server
import pytest
from support import ROOT, cli

import unspool

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            yield [sys.executable, "-c", text]
        elif language == "sh":
            yield ["bash", "-ec", text]


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, recorded, tmp_path):
    shutil.copy(ROOT / "examples" / "support.py", tmp_path / "agent.py")
    assert cli("import", recorded("agents_basic").path).returncode == 0
    commands = list(examples(page))
    if any("last" in command[-1] for command in commands) and "agent.py" not in commands[0][-1]:
        commands.insert(0, ["unspool", "run", "agent.py"])
    with model_server.start() as server:
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        env = os.environ | model_server.client_env(server.url) | {"PATH": path}
        for command in commands:
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
            assert "unspool: warning" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_demo_shows_explains_and_replays_a_run_and_ends_by_itself():
    command = [sys.executable, ROOT / "examples" / "demo.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("payment gateway is down") >= 3
    assert "faithful" in done.stderr


def test_the_graph_walker_uses_every_kind_of_note():
    assert cli("run", ROOT / "examples" / "graph_walker.py").stdout == "Refunded $59.\n"
    kinds = {note.kind for note in unspool.load("last").all_notes()}
    assert kinds == set(unspool.model.events.NOTE_KINDS) - {"graph"}
    assert cli("replay", "last").returncode == 0
