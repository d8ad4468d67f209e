import base64
import json
import random
import re

import pytest
from secret_shapes import CHOSEN, HARMLESS, RANDOM, VALUES, filled, secret_texts
from support import cli, write_program

import unspool
from unspool.values.masking import masker as maskers
from unspool.values.masking.growing import GrowingText
from unspool.values.masking.masker import Masker

PROSE = "Some plain words, a line of them.\n" * 12


@pytest.fixture(autouse=True)
def nothing_is_remembered():
    """A secret that one test has shown would be masked in the next, whatever its shape."""
    maskers._shared.cache_clear()


def stored(value):
    """The value as it is read back, and all the text of its file, with bytes decoded."""
    with unspool.run() as run, unspool.span("read") as span:
        span.output = value
    text = run.path.read_text()
    decoded = map(base64.b64decode, re.findall(r'"bytes","v":"([^"]*)"', text))
    return unspool.load(run.id).spans[0].output, text + repr(list(decoded))


def streamed(text, size):
    growing, written = GrowingText(Masker()), ""
    for at in range(0, len(text), size):
        growing.add(text[at : at + size])
        written += growing.take(final=False)
    return written, growing.take(final=True)


@pytest.mark.parametrize(("text", "secret"), secret_texts())
def test_a_secret_in_a_text_is_masked_however_the_text_arrives(text, secret):
    masker, long = Masker(), f"{PROSE}{text}\n{PROSE}"
    forms = [masker.mask(text), masker.mask(long), masker.mask(json.dumps({"body": text}))]
    forms += ["".join(streamed(long, size)) for size in (1, 7)]
    assert [form for form in forms if secret[:8] in form or secret[-8:] in form] == []
    assert forms[1].startswith(PROSE) and forms[1].endswith(PROSE)
    assert masker.mask(forms[0]) == forms[0]
    assert json.loads(forms[2]).keys() == {"body"}


@pytest.mark.parametrize("shape", VALUES, ids=ascii)
def test_a_secret_in_a_structure_is_not_stored(shape):
    _, text = stored(filled(shape))
    assert "REDACTED" in text and RANDOM not in text and CHOSEN not in text


@pytest.mark.parametrize("value", HARMLESS, ids=ascii)
def test_what_only_looks_like_a_secret_is_kept(value):
    assert stored(value)[0] == json.loads(json.dumps(value))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://x.io/?token=§&page=2", "https://x.io/?token=[REDACTED:secret]&page=2"),
        ("Uid=sa;Pwd=¶;Port=1", "Uid=sa;Pwd=[REDACTED:secret];Port=1"),
        ("connect(password=¶, port=1)", "connect(password=[REDACTED:secret], port=1)"),
        ("db://u:p@¶@host/a?to=b@c.io", "db://u:[REDACTED:password]@host/a?to=b@c.io"),
        ('{"cookies": {"a": "¶"}, "n": "1"}', '{"cookies": {"a": "[REDACTED:secret]"}, "n": "1"}'),
    ],
)
def test_only_the_secret_goes(text, expected):
    assert Masker().mask(filled(text)) == expected


def test_encoded_data_is_kept_whatever_turns_up_in_it():
    data = random.Random(1).randbytes(1_000_000)
    for encoded in (base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode()):
        text = f"{encoded[:5000]}/AKIA{'FAKE' * 4}/{encoded[5000:]}" if "+" in encoded else encoded
        assert Masker().find(text) == []


def test_a_stream_holds_back_only_its_end():
    _, held = streamed(f"The key to a password is length. {PROSE}and so", 5)
    assert held == "and so"


@pytest.mark.parametrize(
    ("variable", "value", "text"),
    [
        ("SHOP_TOKEN", "§", "data:text/plain;base64,AAAA\n§"),
        ("DATABASE_URL", "postgres://user:§@db.example.com/shop", "it is §"),
        ("DATABASE_URL", "postgres://user:%46akehunter42@db/shop", "it is ¶"),
        ("STORAGE", "AccountName=shop;AccountKey=§", "it is §"),
        ("DB_PASS", "Fakehunt3r", "it is Fakehunt3r"),
    ],
)
def test_a_secret_of_the_environment_is_masked_anywhere(monkeypatch, variable, value, text):
    monkeypatch.setenv(variable, filled(value))
    assert stored(filled(text))[0].endswith("[REDACTED:secret]")


def test_a_password_that_is_a_word_does_not_mask_that_word(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://postgres:postgres@db/shop")
    assert stored("we use postgres")[0] == "we use postgres"


def test_the_programs_own_arguments_are_masked(tmp_path):
    program = write_program(tmp_path, "import sys; print(sys.argv[2])")
    assert cli("run", program, "--api-key", RANDOM).stdout == f"{RANDOM}\n"
    run = unspool.load()
    assert run.info["command"][-2:] == ["--api-key", "[REDACTED:secret]"]
    assert RANDOM not in run.path.read_text()


def test_a_value_attached_to_its_option_is_masked_where_it_is_printed(tmp_path):
    program = write_program(tmp_path, "import sys; print(sys.argv[1].split('=')[1], sys.argv[3])")
    cli("run", program, f"--password={RANDOM}", "--title", "Quarterly7Report")
    (note,) = unspool.load().all_notes("output")
    assert note.data["text"] == "[REDACTED:secret] Quarterly7Report\n"


@pytest.mark.parametrize(
    "unit",
    [
        *("line 1: value=7 of the report, and some more words to make it a longer line\n", "key"),
        *("token=", "password=a.b(", "password: [", '"secret":{"', "--password ", "cookie: "),
        *("<password>", "a://b:", "://a@", "mysql ", "Bearer ", "-sk-", "eyJaaaaaaaa.", "%41"),
        *("-----BEGIN PRIVATE KEY-----", "private-lines: 1 ", "token: a_b,", 'token="', "auth("),
    ],
)
@pytest.mark.slow
def test_repetitive_text_does_not_stall_the_rules(unit):
    # A rule that goes over the rest of the text at each repeat would take hours.
    text = unit * (1_000_000 // len(unit)) + f"\npassword={CHOSEN}"
    assert CHOSEN not in Masker().mask(text)


def test_a_value_is_masked_from_when_its_variable_gets_a_secrets_name(monkeypatch):
    value = "plum-Tree-9035-x"
    with unspool.run() as recording:
        monkeypatch.setenv("SHOP_PLACE", value)
        unspool.note("text", text="Hello.")
        monkeypatch.delenv("SHOP_PLACE")
        monkeypatch.setenv("SHOP_API_KEY", value)
        unspool.note("text", text=f"use {value}")
    assert "use [REDACTED:secret]" in recording.path.read_text()
