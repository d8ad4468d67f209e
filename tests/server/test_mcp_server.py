import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from example_models import NEW_RULE, OLD_RULE, refund_desk
from mcp import Client, StdioServerParameters
from run_files import RunFile, refund_run
from support import ROOT, cli

import unspool
from unspool.catalog.api import open_catalog
from unspool.server.mcp import Tools
from unspool.server.mcp_pages import PAGE_CHARS, PAGE_ROWS


async def test_a_real_client_gets_the_verdict_and_reads_on(store, tmp_path):
    good, bad = RunFile(store, age=9000).finish(), refund_run(store)
    outside = refund_run(tmp_path / "elsewhere")
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "unspool", "mcp"], env=dict(os.environ)
    )
    async with Client(server) as client:

        async def ask(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return "error: " * result.is_error + result.content[0].text

        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        assert "but tool issue_refund (#4) failed with ValueError: payments gave" in await ask(
            "explain_run"
        )
        assert (await ask("list_runs", status="warning")).startswith(
            f"{bad.id[:8]} warning support"
        )
        assert '"city": "東京都"' in await ask("read_span", run="last", span=3)
        assert "#4  tool issue_refund" in await ask("show_run")
        assert f"{bad.id[:8]} #4 tool issue_refund" in await ask("search_runs", text="payments")
        assert (await ask("diff_runs", a=good.id)).startswith("The runs part at agent refunds")
        refused = await ask("explain_run", run=str(outside.path))
        assert refused.startswith("error: ")
        assert "no run matches" in refused


def test_answers_come_in_pages(store):
    for age in range(PAGE_ROWS + 1):
        run = RunFile(store, age=1000 - age)
        run.tool("fetch", output="word " * 2000 + "THE END")
        run.finish()
    tools = Tools(open_catalog())
    for listing in (tools.list_runs, lambda page: tools.search_runs("fetch", page=page)):
        assert listing(page=1).splitlines()[PAGE_ROWS:] == ["[more: page=2]"]
        assert len(listing(page=2).splitlines()) == 1
    first = tools.read_span("last", "#1")
    assert len(first) < PAGE_CHARS + 50
    assert first.endswith("[page 1 of 2; more: page=2]")
    assert tools.read_span("last", 1, page=2).endswith("THE END")


def test_an_assistant_gets_queries_problems_stats_and_scores_and_replays_are_labelled(store):
    run = refund_run(store, meta={"customer": "acme"})
    RunFile(store, "again", age=10, replay_of=run.id).finish()
    unspool.score(run.id, "helpful", 0, span=4, comment="wrong\norder")
    tools = Tools(open_catalog())
    assert f"replay of {run.id[:8]})" in tools.list_runs().splitlines()[0]
    found, total = tools.list_runs(query="customer=acme 東京", sort="cost").splitlines()
    assert found.startswith(run.id[:8]) and "row 3 tool" in found and total == "[1 run in all]"
    assert "tool issue_refund: ValueError: payments gave no answer" in tools.list_problems()
    assert (
        "acme" in tools.get_stats(by="meta.customer") and "left out: 1 replay" in tools.get_stats()
    )
    for tool in (tools.list_runs, tools.list_problems, tools.get_stats):
        assert "did you mean `customer=acme`?" in tool(query="custmer=acme")
    assert "critical path" in tools.get_stats(run=run.id)
    assert tools.list_scores(run.id).startswith(f"{run.id[:8]} #4 helpful = 0, by ")
    assert "wrong" in tools.list_scores() and tools.list_scores(name="other") == "no scores"


@pytest.mark.slow
async def test_with_a_sum_an_assistant_closes_the_loop_and_stays_within_it(lab, tmp_path):
    asked = []
    lab.server.script = lambda talk: asked.append(talk) or refund_desk(talk)
    program = Path(shutil.copy(ROOT / "examples" / "refunds.py", tmp_path))
    cli("run", "--no-upload", program.name, "I regret order 3007.", cwd=tmp_path)
    run, words = unspool.load().id, ["-m", "unspool", "mcp", "--max-cost", "0.004"]
    server = StdioServerParameters(
        command=sys.executable, args=words, env=dict(os.environ), cwd=tmp_path
    )
    async with Client(server) as client:

        async def ask(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content[0].text

        assert OLD_RULE in await ask("ask_why")
        tried = await ask("try_request", run=run, span="#7", replace={OLD_RULE: NEW_RULE}, times=3)
        assert tried.startswith("3× a text, and no call\n  I am sorry")
        assert "faithful" in await ask("replay_run")
        assert "no name for a suite" in await ask("keep_run", run=run, suite="../x")
        assert "kept" in await ask("keep_run", run=run, suite="s", expect_no_tool="refund_order")
        program.write_text(program.read_text().replace(OLD_RULE, NEW_RULE))
        assert "1 better" in await ask("run_eval", suite="s")
        assert "could go over --max-cost" in await ask("ask_why", run=run)
        count = len(asked)
        last = await ask("try_request", run=run, span=7)
    assert len(asked) == count and float(re.search(r"\[\$([\d.]+) of \$0.004 ", last)[1]) < 0.001
