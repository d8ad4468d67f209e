import json

import pytest
from click.testing import CliRunner
from run_files import RunFile, refund_run
from support import cli

import unspool
from unspool.cli.main import unspool as main
from unspool.cli.querying import query_of


def command(*args):
    return CliRunner().invoke(main, args, catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "query"),
    [
        (["chargeback", "late fee"], 'chargeback "late fee"'),
        (["refund", "agent:Billing Desk"], 'refund agent:"Billing Desk"'),
        (["refund", "cost > 0.5", "status:ok tool:a"], "refund cost > 0.5 status:ok tool:a"),
        (["status:failed refund"], "status:failed refund"),
    ],
)
def test_quotes_that_the_shell_took_are_put_back(arguments, query):
    assert query_of(arguments) == query


def test_ls_takes_a_query_among_its_options_and_shows_why_a_run_was_found(store):
    run = refund_run(store, meta={"customer": "acme"})
    RunFile(store, "other").finish()
    unspool.score(run.id, "helpful", 0)
    shown = command("ls", "-name:other", "-n", "5", "-has:group", "東京", "--sort", "meta.customer")
    assert "row 3 tool: lookup_order" in shown.stdout and "other" not in shown.stdout
    assert "helpful 0" in shown.stdout and "acme" in shown.stdout
    assert 'read as agent:Billing and "desk"' in command("ls", "agent:Billing Desk").stderr
    stats = command("stats", "--where", "-status:ok", "--by", "meta.customer", "--json")
    assert [row["key"] for row in json.loads(stats.stdout)["rows"]] == ["acme"]


@pytest.mark.parametrize("name", ["ls", "problems"])
def test_a_query_that_cannot_match_says_what_to_type_in_a_shell(store, name):
    refund_run(store, meta={"customer": "acme"})
    for word in ("-refund", "-needle", "-猫"):
        refused = cli(name, word)
        assert "a minus works only before a term" in refused.stderr
        assert f"""write '"{word}"'""" in refused.stderr
    assert "did you mean `customer=acme`?" in command(name, "custmer=acme", "-n5").stderr


def test_ls_shows_a_running_runs_time_so_far(store):
    refund_run(store)
    running = RunFile(store, "running", age=7200)
    assert " 2h00m " in command("ls", "--sort", "duration").stdout.splitlines()[1]
    running.finish()


def test_a_cut_list_gives_the_true_count(store):
    for _ in range(33):
        RunFile(store).finish()
    assert command("ls").stderr == "these are the newest 30 of 33; --limit shows more\n"
