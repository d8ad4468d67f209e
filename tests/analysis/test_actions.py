"""Which tool calls are actions, and `diff --actions`."""

import json
import subprocess
import sys
from contextlib import suppress

import pytest
from canned import chat_reply, serving
from support import ROOT, cli, needs_samples

import unspool
from unspool.analysis.actions import diff_actions
from unspool.analysis.effects import is_named_as_a_read
from unspool.model.verbs import statement_in


@pytest.mark.parametrize(
    "name", ["get_refund", "lookUp", "ListFiles", "mcp__shop__find", "think", "web_search"]
)
def test_a_read_is_known_by_its_name(name):
    assert is_named_as_a_read(name)


@pytest.mark.parametrize(
    "name", ["refund", "getaway", "check_out", "get_or_create_user", "save_search", "", "7"]
)
def test_anything_else_may_change_the_world(name):
    assert not is_named_as_a_read(name)


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("select * from orders where note = 'x; delete from a'", "reads"),
        ("-- totals\nWITH t AS (SELECT 1 FROM a) SELECT count(*) FROM t", "reads"),
        ("query { order(id: 7) { total } }", "reads"),
        ("UPDATE orders SET cancelled = 1", "writes"),
        ("SELECT id FROM a; DROP TABLE a", "writes"),
        ("with gone as (delete from a returning *) select * from gone", "writes"),
        ("insert or replace into a values (1)", "writes"),
        ("BEGIN; DELETE FROM a; COMMIT", "writes"),
        ("mutation Cancel { cancel(id: 7) }", "writes"),
        ('UPDATE "order items" SET paid=1', "writes"),
        ("truncate carts", "writes"),
        ("CALL refund(7)", "writes"),
        ("SELECT 1; DELETE FROM a", "writes"),
        ("EXPLAIN ANALYZE DELETE FROM a", "writes"),
        ("PRAGMA user_version=3", "writes"),
        ("USE shop; SELECT updated FROM a FOR UPDATE", "reads"),
        ("SELECT cancel_order(7)", None),
        ("delete from my cart how", None),
        ("Update me on the set menu", None),
        ("select a gift from the list", None),
    ],
)
def test_a_statement_is_known_by_its_verb(text, effect):
    assert statement_in(text) == effect


def test_what_a_tool_is_given_and_seen_to_do_counts_before_its_name(tmp_path):
    source = """
import sys, httpx, unspool
def ask(method, path):
    return httpx.request(method, sys.argv[1] + path, json={}, trust_env=False).status_code
httpx.post(sys.argv[1] + "/chat/completions", json={"messages": []}, trust_env=False)
for name, does, given in [
    ("query_db", int, {"sql": "UPDATE a SET b = 1"}),
    ("run_sql", int, {"sql": "SELECT b FROM a"}),
    ("fetch_url", int, {"method": "delete", "url": "/orders/7"}),
    ("get_label", lambda: ask("POST", "/labels"), {}),
    ("find_page", lambda: ask("POST", "/v1/search"), {}),
    ("weather", lambda: ask("GET", "/paris"), {}),
    ("send_sms", lambda: ask("GET", "/sms"), {}),
    ("get_report", lambda: open("report.txt", "w").write("x"), {}),
    ("get_user", lambda: open("app.log", "a").write("x"), {}),
    ("ponder", int, {}),
]:
    unspool.tool(lambda **_: does(), name=name)(**given)
"""
    (tmp_path / "app.py").write_text(source)
    with serving(lambda *_: chat_reply()) as server:
        cli("run", "app.py", server.url, cwd=tmp_path, check=True)
    found = diff_actions(unspool.load(), run_of(), ["pon*"])
    actions = ["query_db", "fetch_url", "get_label", "send_sms", "get_report"]
    assert [action.tool for action in found.only_a] == actions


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
