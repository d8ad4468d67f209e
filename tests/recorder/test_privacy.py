"""Secrets and personal data never reach the disk, and ordinary data does."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import with_models, write_program

import unspool
from unspool.recorder import faults
from unspool.values.masking.growing import GrowingText
from unspool.values.masking.masker import Masker

KEY = "sk-proj-" + "A1b2C3d4" * 5
PERSONAL = ["ada@example.com", "+1 415-555-0132", "4111 1111 1111 1111", "078-05-1120"]
PERSONAL += ["DE89 3704 0044 0532 0130 00"]


def everything(store):
    """The bytes of the store, and all that can be decoded from them."""
    texts = [path.read_text(errors="replace") for path in store.rglob("*") if path.is_file()]
    for path in store.glob("runs/*/*.jsonl"):
        run = unspool.load(path)
        texts += [json.dumps(run.to_json()), *(json.dumps(event.data) for event in run.events)]
    return "\n".join(texts)


def masked(text, **rules):
    masker = Masker(**rules)
    masker.refresh()
    return masker.mask(text)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"key is {KEY}.", KEY),
        ("Authorization: Bearer abc.def.ghi12345", "abc.def.ghi12345"),
        ("postgres://app:hunter2pass@db/shop", "hunter2pass"),
        ('{"api_key": "plain-words-9"}', "plain-words-9"),
        (json.dumps(json.dumps({"password": "tr0ub4dor"})), "tr0ub4dor"),
        ("AKIA" + "ABCDEFGH12345678", "ABCDEFGH12345678"),
        ("-----BEGIN PRIVATE KEY-----\nMIIEvQ\n-----END PRIVATE KEY-----", "MIIEvQ"),
        (f"line\\n{KEY}", KEY),
    ],
)
def test_a_secret_is_masked_and_masking_twice_changes_nothing(text, secret):
    once = masked(text)
    assert secret not in once
    assert "[REDACTED:" in once
    assert masked(once) == once


@pytest.mark.parametrize("value", PERSONAL)
def test_personal_data_is_masked_only_on_request(value):
    assert masked(f"Use {value}, please") == f"Use {value}, please"
    assert masked(f"Use {value}, please", pii=True).count("[REDACTED:") == 1
    assert value[-4:] not in masked(f"Use {value}, please", pii=True)


@pytest.mark.parametrize(
    "text",
    [
        "order 1042 of 2026-12-25, #4111111111111112",
        "ORD-2026-000123456 at 12:30:45 cost 1,234,567.89",
        "550e8400-e29b-41d4-a716-446655440000 v1.2.3 10.0.0.1",
        "created 1766700000 and 1766700000123",
        "the key to a password policy is a token of trust",
    ],
)
def test_order_numbers_dates_and_ids_are_left_alone(text):
    assert masked(text, pii=True) == text


@pytest.mark.parametrize("filler", ["plain words ", "a: b, "])
@pytest.mark.parametrize("before", [0, 1, 2, 3, 500])
@pytest.mark.parametrize(
    "assignment", ['"authorization"  : "{}"', "db_password={} ", "cookies: a={}\n"]
)
def test_an_assigned_secret_is_found_anywhere_in_a_long_text(assignment, before, filler):
    text = filler * before + assignment.format("Hx71kq9Zr2") + filler * 500
    with unspool.run() as run, unspool.span("read", input=text):
        pass
    assert b"Hx71kq9Zr2" not in run.path.read_bytes()


def test_fields_that_only_sound_secret_are_kept():
    data = {"auth_types": ["BASIC"], "author": "Ada", "max_tokens": 50, "session_id": "s1"}
    with unspool.run() as run, unspool.span("call", input=data | {"api_key": "abc"}):
        pass
    assert unspool.load(run.id).spans[0].input == data | {"api_key": "[REDACTED:secret]"}


@given(st.lists(st.integers(1, 9), min_size=1), st.sampled_from([KEY, *PERSONAL]))
def test_a_stream_is_masked_wherever_it_is_cut(sizes, value):
    text, masker = f"Here it is: {value} and that is all.", Masker(pii=True)
    growing, written, rest = GrowingText(masker), "", text
    while rest:
        size = sizes[len(rest) % len(sizes)]
        growing.add(rest[:size])
        written, rest = written + growing.take(final=False), rest[size:]
    assert written + growing.take(final=True) == masker.mask(text) != text


@pytest.mark.parametrize(
    "unit", ["a", "1", "1 ", "a@", "sk-", "key=", '"key":"', "\\", "eyJ", "://a:"]
)
def test_repetitive_text_does_not_stall_the_rules(unit):
    # A rule that backtracks would take hours over this.
    assert masked(unit * 300_000 + f" {KEY}", pii=True, fields=("pin",)).count(KEY) == 0


def test_own_patterns_and_functions_apply_before_listeners():
    seen = []
    remove = unspool.add_listener(seen.append)
    rules = {"redact_patterns": [r"EMP-\d+"], "redact_function": lambda t: t.replace("Ada", "A.")}
    with unspool.run(**rules) as run, unspool.span("call", input="Ada is EMP-12"):
        pass
    remove()
    assert unspool.load(run.id).spans[0].input == "A. is [REDACTED:custom]"
    assert [event.data["input"] for event in seen if event.type == "start"] == [
        "A. is [REDACTED:custom]"
    ]


def test_content_is_dropped_when_redaction_fails(store, capsys, monkeypatch):
    def broken(text):
        raise RuntimeError(text)

    monkeypatch.setattr(faults, "_warned", set())
    with unspool.run(redact_function=broken), unspool.span("call", input="top secret"):
        pass
    warnings = capsys.readouterr().err
    assert "top secret" not in everything(store) + warnings
    assert warnings.count("unspool: warning") == 1


def test_without_content_an_error_keeps_only_its_type(store):
    with pytest.raises(ValueError, match="card"), unspool.run(content=False) as run:  # noqa: SIM117
        with unspool.span("pay", input="card 4111"):
            unspool.state({"card": "4111"})
            unspool.artifact("card.txt", "4111")
            raise ValueError("card 4111")
    assert unspool.load(run.id).spans[0].error.type == "ValueError"
    assert "card" not in everything(store).replace(__file__, "")


PLANTED = """
    import asyncio, dataclasses, os, sys
    from agents import Agent, RunContextWrapper, Runner, function_tool
    import unspool

    os.environ["LATE_API_KEY"] = "loaded-from-dotenv-late"
    TEXT = os.environ["PLANTED"] + " loaded-from-dotenv-late"

    @dataclasses.dataclass
    class State:
        notes: list

    @unspool.tool(redact=["pin"])
    def account():
        return {"owner": {"pin": "zebra-7731"}}

    @function_tool
    def remember(context: RunContextWrapper) -> str:
        context.context.notes += [TEXT, TEXT.encode()]
        unspool.artifact("notes.txt", TEXT)
        return f"{TEXT} {account()['owner']['pin']}"

    @function_tool(failure_error_function=lambda context, error: str(error))
    def fail() -> str:
        raise ValueError(TEXT)

    async def main():
        agent = Agent(name="Clerk", instructions=TEXT, model="gpt-4o-mini", tools=[remember, fail])
        result = Runner.run_streamed(agent, TEXT, context=State([]))
        async for _ in result.stream_events():
            pass
        print(result.final_output)
        raise RuntimeError(TEXT)

    asyncio.run(main())
"""


@pytest.mark.parametrize("flags", [["--redact", "pii"], ["--no-content"]])
def test_nothing_planted_is_found_under_the_store(tmp_path, store, flags):
    planted = " and ".join([KEY, *PERSONAL])
    program, env = write_program(tmp_path, PLANTED), {"PLANTED": planted}
    result = with_models("run", *flags, program, planted, env=env, cwd=tmp_path)
    run = unspool.load()
    assert planted in result.stdout
    assert (run.totals.model_calls, run.totals.tool_errors) == (3, 1)
    assert run.totals.input_tokens == result.counts["input_tokens"]
    if "pii" in flags:
        replay = with_models("replay", env=env, cwd=tmp_path)
        assert (replay.exit_status, replay.counts["model_calls"]) == (0, 0), replay.stderr

    found = everything(store)
    hidden = [
        KEY,
        *PERSONAL,
        "loaded-from-dotenv-late",
        "zebra-7731",
        "dummy-openai-key",
        "dummy-cookie",
    ]
    assert [value for value in hidden if value in found] == []
    assert base64.b64encode(planted.encode()).decode()[:40] not in found


def test_the_agents_sdks_own_opt_out_is_honoured(recorded):
    recording = recorded("agents_sensitive")
    assert "SECRET-NOTE" not in everything(recording.store)
    assert [span.name for span in recording.run.spans if span.kind == "tool"] == ["save_note"]
