"""Which tool calls are actions, and `diff --actions`."""

import json
import subprocess
import sys
from contextlib import suppress

import pytest
from support import ROOT, cli, needs_samples

import unspool
from unspool.analysis.actions import diff_actions, is_read_only


@pytest.mark.parametrize("name", ["get_user", "lookUp", "ListFiles", "mcp__shop__find", "think"])
def test_a_read_is_known_by_its_first_word_or_the_setting(name):
    assert is_read_only(name, ["th*"])


@pytest.mark.parametrize("name", ["refund", "getaway", "check_out", "get_or_create_user", "", "7"])
def test_anything_else_may_change_the_world(name):
    assert not is_read_only(name, [])


def run_of(*calls):
    with unspool.run() as run:
        for name, amount in calls:
            with suppress(ZeroDivisionError):
                unspool.tool(lambda amount: 1 / amount, name=name)(amount)
    return unspool.load(run.id)


def test_reads_and_failures_do_not_count_but_number_arguments_and_order_do():
    kept = run_of(("refund", 5), ("email", 1))
    assert diff_actions(kept, run_of(("get", 2), ("refund", 0), ("refund", 5.0), ("email", 1))).same
    swapped = cli("diff", kept.id, run_of(("email", 1), ("refund", 5)).id, "--actions")
    assert swapped.returncode == 1 and "refund(amount=5) came before email" in swapped.stdout
    other = run_of(("refund", 5), ("refund", 5), ("email", 2))
    result = cli("diff", kept.id, other.id, "--actions", "--json")
    found = json.loads(result.stdout)
    assert (result.returncode, [action["row"] for action in found["only_b"]]) == (1, [2, 3])
    assert "- email(amount=1)" in cli("diff", kept.id, other.id, "--actions").stdout


def test_a_tool_that_its_mcp_server_lists_as_read_only_is_no_action(lab):
    from mcp import Client
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations

    server = MCPServer("shop")
    hint = ToolAnnotations.model_validate({"readOnlyHint": True})
    server.add_tool(lambda: 3, name="stock", annotations=hint)
    server.add_tool(lambda: 4, name="order")

    async def program():
        async with Client(server) as client:
            for tool in (await client.list_tools()).tools:
                await client.call_tool(tool.name, {})

    found = diff_actions(lab.record(program), run_of())
    assert [action.tool for action in found.only_a] == ["order"]


@needs_samples
def test_it_tells_tau_benchs_failed_trials_from_its_passing_ones():
    said = subprocess.check_output([sys.executable, ROOT / "benchmarks" / "actions.py"], text=True)
    assert said.count(": met)") == 2, said
