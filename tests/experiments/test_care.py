"""It spends money and sends private prompts: where to, how much, and what it keeps."""

import json
import signal
import subprocess
import threading

import pytest
from planted import PATHS, Case, PlantedModel, body_of, obeying, planted_case
from support import UNSPOOL, cli

import unspool
from unspool.experiments.addresses import address_for
from unspool.providers import anthropic, gemini, openai_chat

RULE = "Orders of any age can be refunded on request."


@pytest.fixture
def run(model):
    model.rule = obeying([RULE])
    return unspool.load(model.record(body_of(Case(page=["Parcels are insured.", RULE]), "chat")))


@pytest.mark.parametrize(
    ("wire", "env", "host", "url", "key"),
    [
        (openai_chat, {}, "api.openai.com", "https://api.openai.com/v1/chat/completions", "OPENAI"),
        (anthropic, {}, "api.anthropic.com", "https://api.anthropic.com/v1/messages", "ANTHROPIC"),
        (
            gemini,
            {},
            "generativelanguage.googleapis.com",
            "/models/..%2Fm:generateContent",
            "GOOGLE",
        ),
        (
            openai_chat,
            {"GROQ_API_KEY": "key-of-GROQ"},
            "api.groq.com",
            "/openai/v1/chat/completions",
            "GROQ",
        ),
        (
            openai_chat,
            {"LLM_BASE_URL": "https://llm.test:443/a/"},
            "llm.test",
            "/a/chat/completions",
            None,
        ),
        (
            openai_chat,
            {"OLLAMA_HOST": "box"},
            "box:11434",
            "http://box:11434/v1/chat/completions",
            None,
        ),
    ],
)
def test_each_key_goes_only_to_its_own_address(model, monkeypatch, wire, env, host, url, key):
    for name in (name for name in model.env if name.endswith("_URL")):
        monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    address = address_for(wire.WIRE, host, "", None, ())
    assert address.url(wire.WIRE, "../m").endswith(url)
    keys = [value.split()[-1] for value in address.headers(wire.WIRE).values() if "key" in value]
    assert keys == ([f"key-of-{key}"] if key else [])


def test_a_private_prompt_does_not_go_to_the_vendor_nor_a_proxys_key(model, monkeypatch):
    with pytest.raises(unspool.UnspoolError, match=f"would send it to {model.host}"):
        address_for(openai_chat.WIRE, "api.openai.com", "", "openai", ())
    monkeypatch.delenv("OPENAI_BASE_URL")
    for host, provider in (("10.0.0.7:8000", "openai"), (None, "azure"), (None, None)):
        with pytest.raises(unspool.UnspoolError, match=r"would send it to api\.openai\.com"):
            address_for(openai_chat.WIRE, host, "", provider, ())


def test_of_two_addresses_on_one_host_the_recorded_one_is_taken(model, monkeypatch):
    monkeypatch.setenv("TEAM_BASE_URL", f"{model.url}/team/v1")
    found = address_for(openai_chat.WIRE, model.host, "/team/v1/chat/completions", None, ())
    assert found == (f"{model.url}/team/v1", "")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert address_for(openai_chat.WIRE, model.host, "/chat/completions", None, ()) == found


@pytest.mark.parametrize("api", PATHS)
def test_long_replies_do_not_pass_the_limit_of_cost(model, api):
    model.rule = lambda text: RULE in text or "No. " * 3000
    model.record(
        body_of(Case(page=[RULE]), api) | ({"max_tokens": 9000} if api == "anthropic" else {}), api
    )
    found = unspool.why(max_cost=0.01)
    assert found.result == "unproven" and 0.007 < found.cost_usd <= 0.01


def test_a_file_outside_the_store_is_left_as_it_is(model, run, tmp_path):
    (copy := tmp_path / "bug.jsonl").write_bytes(run.path.read_bytes())
    assert "not stored" in unspool.why(copy).notes[0] and copy.read_bytes() == run.path.read_bytes()


def test_a_run_file_cannot_choose_the_address(model, run):
    with PlantedModel().running() as other:
        run.path.write_text(run.path.read_text().replace(model.host, other.host))
        for flags in ([], ["--allow-host", other.host]):
            refused = cli("why", *flags)
            assert refused.returncode == 2 and f"went to {other.host}" in refused.stderr
        assert model.sent == []
        assert unspool.why(allow_hosts=model.host).result == "cause" and other.sent == []


def test_it_stops_at_its_limits_with_what_it_knows(model, run):
    found = unspool.why(max_calls=25)
    assert (found.result, found.causes, found.calls, len(model.sent)) == ("unproven", [], 25, 25)
    assert [q.text for q in found.suspects] == [RULE] and "--max-calls 25" in found.summary
    found = unspool.why(max_cost=0.0005)
    assert found.result == "unproven" and 0.0002 < found.cost_usd <= 0.0005
    assert unspool.why(max_cost=0).calls == 0


def test_a_cost_that_cannot_be_limited_is_said_or_refused(model):
    model.rule = obeying([])
    model.record(body_of(Case(), "chat") | {"model": "house-model"})
    with pytest.raises(unspool.UnspoolError, match="needs a price for house-model"):
        unspool.why(max_cost=5)
    done = cli("why")
    assert "whose price is unknown" in done.stderr and "cost unknown" in done.stdout


def test_calls_go_side_by_side(model, run):
    together = threading.Barrier(5, timeout=30)
    model.rule = lambda text: len(model.sent) == 1 or together.wait() >= 0
    assert unspool.why(max_calls=6).evidence[0].repeated == 6


def test_an_error_is_tried_again_and_is_never_another_decision(model, run):
    model.rule = lambda text: 429 if len(model.sent) % 9 == 0 else RULE in text
    assert (found := unspool.why()).result == "cause" and found.calls == len(model.sent)
    model.rule = lambda text: RULE in text or 400
    found = unspool.why()
    assert (found.result, found.suspects) == ("unproven", []) and "HTTP 400" in found.stopped
    model.rule, model.sent = (lambda text: 401), []
    with pytest.raises(unspool.UnspoolError, match="HTTP 401"):
        unspool.why()
    assert len(model.sent) == 1


def test_ctrl_c_gives_what_is_known_without_waiting(model, run):
    stuck = threading.Event()
    model.rule = lambda text: len(model.sent) <= 6 or stuck.set() or model.closing.wait()
    with subprocess.Popen([*UNSPOOL, "why", "--json"], stdout=subprocess.PIPE) as child:
        stuck.wait(60)
        child.send_signal(signal.SIGINT)
        found = json.loads(child.communicate(timeout=60)[0])
    assert (child.returncode, found["result"], found["stopped"]) == (
        130,
        "unproven",
        "it was interrupted",
    )
    assert found["evidence"][0]["repeated"] == 6 and found["calls"] >= len(model.sent)


def test_the_result_is_stored_masked_and_leaves_the_run_as_it_was(model, run, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "zq81hx7Lm20Pw93kdT")
    model.rule = lambda text: RULE in text or f"No. The token is {secret}."
    before = run.path.read_bytes()
    done = cli("why")
    assert "Estimate: 80 calls to gpt-4o-mini" in done.stderr and "so far" in done.stderr
    assert (
        "with it 10 of 10 · without it 0 of 10 · without as much other text 10 of 10" in done.stdout
    )
    unspool.why(max_calls=3)  # One that is cut short does not hide it.
    assert f'"{RULE}"' in cli("explain").stdout
    assert [found.result for found in unspool.explain().why] == ["cause"]
    stored = run.path.read_bytes()
    assert stored.startswith(before) and secret.encode() not in stored and b"key-of" not in stored
    again = unspool.load()
    assert (again.id, again.status, again.duration_s) == (run.id, run.status, run.duration_s)
    assert unspool.diff(run, again).same


def test_a_run_without_content_or_a_bad_limit_is_refused(model, monkeypatch):
    monkeypatch.setenv("UNSPOOL_CONTENT", "false")
    model.record(body_of(planted_case(0, 0), "chat"))
    assert "holds no model call's messages" in cli("why").stderr
    for flag in ("--max-cost=nan", "--max-cost=-1", "--max-calls=0"):
        assert "must be" in cli("why", flag).stderr
