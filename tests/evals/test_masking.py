"""Whatever is made from a run is masked by that run's rules, and by today's."""

import dataclasses
import datetime
import os

import openai
import pytest
from canned import chat_reply, serving
from support import cli, write_program

import unspool
from unspool.values.masking import masker as maskers

PRIVATE = "MRN-204817"
APP = """
import sys, openai, unspool

def hide(text):
    return text.replace("MRN-" + "204817", "[REDACTED:custom]")

@unspool.traced(kind="agent")
def agent(words):
    messages = [{{"role": "user", "content": f"{prompt} {{words}} {{open('patient').read()}}"}}]
    return openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages).id

if __name__ == "__main__":
    {setup}
    agent(" ".join(sys.argv[1:]))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    maskers._shared.cache_clear()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "patient").write_text(PRIVATE)
    return tmp_path


@pytest.fixture
def app(folder, monkeypatch):
    def write(prompt="Sum up", setup=""):
        write_program(folder, APP.format(prompt=prompt, setup=setup), "app.py")

    with serving(lambda *request: chat_reply()) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        yield write


def record(*words, **variables):
    done = cli("run", "app.py", *words, env=os.environ | variables)
    assert done.returncode == 0, done.stderr


def written(folder):
    """The names and the content of the suites' files and of the runs."""
    files = [*folder.glob("evals/*/*.*"), *folder.glob(".unspool/runs/*/*")]
    return "".join(path.name + path.read_text() for path in files)


@pytest.mark.slow
def test_an_accepted_run_is_masked_by_the_pattern_of_the_one_that_it_replaces(app, folder):
    app()
    record(UNSPOOL_REDACT_PATTERNS=r"MRN-\d+")
    cli("keep", "last", "--suite", "s")
    app("Briefly sum up")
    assert unspool.evaluate("s", accept=True).cases[0].accepted
    assert "Briefly" in written(folder) and PRIVATE not in written(folder)


@pytest.mark.slow
def test_a_pattern_that_spells_out_a_value_is_not_stored_and_a_replay_asks_for_it(app, folder):
    app()
    rule = {"UNSPOOL_REDACT_PATTERNS": r"\bMRN.204817\b"}
    record(**rule)
    refused = cli("replay", "last")
    assert refused.returncode == 2 and "UNSPOOL_REDACT_PATTERNS" in refused.stderr
    assert cli("replay", "last", env=os.environ | rule).returncode == 0
    assert "204817" not in written(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "status"), [(r"redact_patterns=[r'MRN-\d+']", 0), ("redact_function=hide", 2)]
)
def test_one_agent_is_not_replayed_without_the_rules_that_its_program_set(
    app, folder, rule, status
):
    app(setup=f"unspool.init({rule})")
    record("go")
    source = unspool.load().id
    assert cli("replay", source).returncode == 0
    done = cli("replay", source, "--agent", "app:agent")
    assert done.returncode == status, done.stderr
    assert PRIVATE not in written(folder)


@pytest.mark.slow
def test_keep_masks_the_run_its_name_and_its_case_by_todays_rules(app, folder, monkeypatch):
    app()
    record("ada@example.com wants a refund")
    unspool.score("last", "helpful", 0, comment="wrote to ada@example.com")
    monkeypatch.setenv("UNSPOOL_REDACT", "pii")
    refused = cli("keep", "last", "--suite", "s", "--files")
    assert refused.returncode == 2 and "today's rules" in refused.stderr
    assert cli("keep", "last", "--suite", "s").returncode == 0
    files = sorted(folder.glob("evals/s/*.*"))
    assert [file.name for file in files] == ["cases.toml", "sum-up-wants-a-refund-mrn.jsonl"]
    assert not any("ada@" in file.read_text() for file in files)
    (case,) = unspool.evaluate("s").cases
    assert (case.trials[0].complete, case.trials[0].live_calls) == (True, 0)


@dataclasses.dataclass
class Patient:
    birth_town: str
    seen: datetime.date
    letter: bytes


@unspool.tool
def find_patient():
    return Patient("Marylebone", datetime.date(2020, 1, 2), b"to ada@example.com"), 1


def consult():
    patient, _ = find_patient()
    text = f"{'A long history. ' * 20}From {patient.birth_town}, ada@example.com"
    asked = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": text}]}
    stream = openai.OpenAI().chat.completions.create(**asked, stream=True)
    return patient, "".join(c.choices[0].delta.content or "" for c in stream if c.choices)


def test_a_run_that_is_masked_again_keeps_its_types_and_streams_and_replays(
    lab, folder, monkeypatch
):
    run = lab.record(consult)
    unspool.export(run, file=folder / "same.jsonl")
    assert (folder / "same.jsonl").read_bytes() == run.path.read_bytes()

    monkeypatch.setenv("UNSPOOL_REDACT_FIELDS", "birth_town")
    unspool.export(run, file=folder / "masked.jsonl", redact="pii")
    text = (folder / "masked.jsonl").read_text()
    assert "Marylebone" not in text and "ada@" not in text
    with unspool.replay(folder / "masked.jsonl") as receipt:
        patient, reply = consult()
    assert receipt.mismatches == []
    assert patient == Patient("[REDACTED:field]", datetime.date(2020, 1, 2), b"to [REDACTED:email]")
    assert "A long history." in reply and "Marylebone" not in reply
