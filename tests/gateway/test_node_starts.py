"""However a Node program is started, and whatever it starts, its calls are seen."""

import json
import os
import shutil
import sys

import pytest
from node_projects import needs_node, node_project
from support import ROOT

pytestmark = needs_node

ASK = """
const body = (content) =>
  JSON.stringify({ model: "gpt-4o-mini", messages: [{ role: "user", content }] });
const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
exports.ask = async (content) => {
  const reply = await fetch(url, { method: "POST", body: body(content) });
  return (await reply.json()).choices[0].message.content;
};
"""
APP = '#!/usr/bin/env node\nrequire("./ask.cjs").ask(`Hi, ${globalThis.who}.`).then(console.log);'
OWN = "--require ./own.cjs"


@pytest.fixture
def project(tmp_path):
    with node_project(tmp_path) as found:
        found.write("ask.cjs", ASK)
        found.write("app.cjs", APP)
        found.write("own.cjs", 'globalThis.who = "Ada";')
        (found.folder / "app.cjs").chmod(0o755)
        yield found


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        (["./app.cjs"], {"NODE_OPTIONS": OWN}),
        (["node", "--env-file=options", "app.cjs"], {}),
        (["npm", "run", "--silent", "agent"], {}),
        (["npx", "--no", "-c", "node app.cjs"], {"NODE_OPTIONS": OWN}),
        (["sh", "-c", "node app.cjs"], {"NODE_OPTIONS": OWN}),
    ],
)
def test_beside_node_options_of_the_users(project, command, variables):
    project.write("options", f'NODE_OPTIONS="{OWN}"')
    scripts = {"agent": f"NODE_OPTIONS='{OWN}' node app.cjs"}
    project.write("package.json", json.dumps({"scripts": scripts}))
    run = project.record(*command, **variables)
    assert (project.done.stdout, run.totals.model_calls) == ("Reply to: Hi, Ada.\n", 1)
    assert len(run.spans) == 1
    project.assert_replays(**variables)


def test_workers_and_children_are_recorded(project):
    program = """
        const { execFileSync, fork } = require("node:child_process");
        const { once } = require("node:events");
        const { Worker } = require("node:worker_threads");
        (async () => {
          await once(new Worker("./app.cjs"), "exit");
          await once(fork("./app.cjs", { env: { ...process.env, NODE_OPTIONS: "" } }), "exit");
          console.log(`${execFileSync("node", ["app.cjs"])}`.toUpperCase());
        })();
    """
    project.write("main.cjs", program)
    assert project.record("node", "main.cjs").totals.model_calls == 3
    assert project.done.stdout.count("Reply") == 2 and "REPLY" in project.done.stdout
    project.assert_replays()


def test_a_python_child_is_recorded_and_another_command_is_said_to_run_again(project):
    child = """
        import os, httpx
        body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Hi."}]}
        httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body)
    """
    project.write("child.py", child)
    program = f"""
        child_process.execSync("echo > made");
        child_process.spawn("{sys.executable}", ["child.py"]);
    """
    assert project.record("node", "-e", program).totals.model_calls == 1
    (project.folder / "made").unlink()
    receipt, _ = project.replay()
    assert (receipt["status"], receipt["model_calls_served"]) == ("faithful", 1)
    assert receipt["ran_again"][0] == "echo > made (Node started it)"
    assert not (project.folder / "made").exists()


def test_a_worker_that_is_left_in_the_background_can_still_call(project):
    os.mkfifo(project.folder / "go")
    os.mkfifo(project.folder / "said")
    line = "(read word < go; node app.cjs > said 2>&1) > /dev/null 2>&1 &"
    project.record("sh", "-c", line, flags=["--gateway"], warns=True)
    (project.folder / "go").write_text("now\n")
    assert (project.folder / "said").read_text() == "Reply to: Hi, undefined.\n"


def test_a_program_under_the_permission_model_still_starts(project):
    version = project.bare("node", "--version").stdout
    flag = "--experimental-permission" if version.startswith("v20.") else "--permission"
    project.write("plain.cjs", "console.log('fine')")
    words = [flag, f"--allow-fs-read={project.folder}/", "plain.cjs"]
    project.record("node", *words, warns=True)
    assert project.done.stdout == "fine\n" and "permission model" in project.done.stderr
    project.record(
        "node", "-e", f"child_process.spawnSync('node', {words}, {{ stdio: 'inherit' }})"
    )
    assert project.done.stdout == "fine\n"


def test_a_command_that_starts_no_node_gets_no_gateway(project):
    run = project.record("sh", "-c", "true", warns=True)
    assert "gateway" not in run.info


def test_a_run_from_before_the_preload_still_replays(project):
    """Its calls came to the gateway by a variable, and have no spans around them."""
    shutil.copy(
        ROOT / "tests" / "fixtures" / "node_by_variable.jsonl", project.folder / "old.jsonl"
    )
    done = project.unspool("replay", "old.jsonl", "--", "node", "app.cjs")
    assert "faithful" in done.stderr and done.stdout == "Reply to: Hi, undefined.\n"
    assert project.server.requests == []
