"""What `explain` may claim of failures, recoveries, loops and limits."""

import json

import pytest
from run_files import RunFile
from sessions import claude_line, jsonl, result, use
from support import cli
from traces import calls, read, says, user

import unspool
from unspool.analysis.explain import explain

STATUS = calls("git_status", {}, "clean")


def edit(path):
    return calls("edit", {"path": path}, f"edited {path}")


def rules_in(*messages):
    return [signal.rule for signal in explain(read([user("Tidy up."), *messages])).signals]


def session(*uses, answer="I stopped."):
    """Each use is a command, its result, and whether that is flagged as an error."""
    lines = [claude_line(0, "user", "Mend the basket.")]
    for n, (command, content, failed) in enumerate(uses, 1):
        asked = use(f"t{n}", "Bash", command=command, description=f"Try {n}")
        lines += [claude_line(2 * n, "assistant", asked)]
        lines += [claude_line(2 * n + 1, "user", result(f"t{n}", content, is_error=failed))]
    lines += [claude_line(59, "assistant", [{"type": "text", "text": answer}])]
    return read(jsonl(lines).encode())


@pytest.mark.parametrize(("later", "recovered"), [("date", False), ("make check", True)])
def test_only_the_same_call_mends_a_failure(later, recovered):
    found = explain(session(("make check", "Exit code 2", True), (later, "fine", False)))
    assert found.signals[0].evidence["recovered"] is recovered
    assert ("the same call worked later (#7)" in found.verdict) is recovered


@pytest.mark.parametrize("flagged", [True, False])
def test_success_is_called_a_claim_only_after_a_failure_that_was_seen(flagged):
    found = explain(session(("deploy", "Error: no access", flagged), answer="All done!"))
    assert ("claimed_success" in [signal.rule for signal in found.signals]) is flagged
    assert ("seems to have failed" in found.verdict) is not flagged


def test_a_long_run_is_told_by_its_late_failure_and_that_by_its_last_line():
    output = (
        "===== test session starts =====\n"
        + "platform linux\n" * 30
        + "===== {} failed in 0.5s ====="
    )
    found = explain(session(*((f"pytest -k t{n}", output.format(n), True) for n in range(1, 6))))
    assert "test session starts … 5 failed in 0.5s" in found.verdict
    assert "Of its 5 tool calls, 5 failed." in found.verdict


@pytest.mark.parametrize(
    ("messages", "is_loop"),
    [
        (STATUS * 3, True),
        ([*STATUS, *edit("a.py"), *STATUS, *edit("b.py"), *STATUS], False),
        ([*STATUS, *edit("a.py")] * 3, True),
        ([*STATUS, *calls("read_file", {"path": "a.py"}, "x"), *STATUS * 2], True),
        ([*STATUS, says("Clean."), user("And now?")] * 3, False),
        (
            [
                *calls("test", {}, "Error: 1 failed"),
                *edit("a.py"),
                *calls("test", {}, "Error: 1 failed"),
            ],
            False,
        ),
        (calls("test", {}, "Error: 1 failed") * 2, True),
        (calls("screenshot", {}, "") * 3, False),
    ],
)
def test_a_loop_needs_nothing_to_have_changed(messages, is_loop):
    assert ("repeated_call" in rules_in(*messages)) is is_loop


@pytest.mark.parametrize(("pictures", "is_loop"), [("ABC", False), ("AAA", True)])
def test_results_with_one_text_are_the_same_only_if_their_pictures_are(pictures, is_loop):
    def shot(data):
        source = {"type": "base64", "media_type": "image/png", "data": data * 8}
        return [{"type": "text", "text": "Taken."}, {"type": "image", "source": source}]

    run = session(*(("screenshot", shot(data), False) for data in pictures))
    assert bool(explain(run).signals) is is_loop
    assert len(run.roots) == 1  # A picture is no new request of the user's.


@pytest.mark.parametrize(
    ("kind", "error", "said"),
    [
        ("tool", ("UsageLimitExceededError", "Rate limit exceeded"), None),
        ("step", ("UsageLimitExceededError", "API call limit exceeded"), None),
        ("tool", ("RuntimeError", "no convergence within max iterations"), None),
        ("agent", ("MaxTurnsExceeded", "Max turns (3) exceeded"), "its turn limit"),
        ("agent", ("UsageLimitExceeded", "Exceeded the total_tokens_limit"), "a limit on its work"),
    ],
)
def test_only_an_agents_own_limit_is_called_one(store, kind, error, said):
    run, described = RunFile(store), dict(zip(("type", "message"), error, strict=True))
    run.write("end", span=run.start(kind, "work"), error=described)
    run.write("exit", status="failed", error=described, data={"code": 1})
    found = [s.message for s in unspool.explain(run.die().id).signals if s.rule == "turn_limit"]
    assert [said in message for message in found] == [True] * bool(said)


def test_checks_with_nothing_to_say_are_left_to_the_long_form(store):
    run = RunFile(store)
    run.tool("look_up", {"order": 7}, "shipped")
    run.finish()
    brief, whole = cli("explain").stdout, cli("explain", "-v").stdout
    assert "called look_up" in brief and "Which context" not in brief and "Which context" in whole
    checks = json.loads(cli("explain", "--json").stdout)["checks"]
    assert [check["key"] for check in checks if not check["empty"]] == ["call"] and len(checks) == 6


def test_a_call_that_the_user_refused_is_not_said_to_have_failed_and_does_not_lead():
    refused = "The user doesn't want to proceed with this tool use."
    found = explain(session(("rm -r build", refused, True), ("make", "Exit code 2", True)))
    assert "Exit code 2" in found.verdict and "was refused by the user" in found.signals[1].message


def test_a_session_is_named_after_what_the_user_typed():
    said = [{"type": "text", "text": text} for text in ("<ide_selection>a.py", "Mend it")]
    lines = [claude_line(0, "user", said), claude_line(1, "assistant", said[1:])]
    assert read(jsonl(lines).encode()).name == "Mend it"


def test_a_tool_that_calls_a_model_keeps_the_rest_of_its_time(store):
    run = RunFile(store)
    search = run.start("tool", "search", 0)
    run.end(run.start("model", "gpt-4.1", 5, search), 7)
    run.end(search, 8)
    found = unspool.load(run.finish().id)
    assert (found.model_s, found.tool_s) == (2, 6)
