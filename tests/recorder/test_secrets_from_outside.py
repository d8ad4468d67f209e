"""Secrets that are typed at a prompt, or lie in a .env file and in no variable."""

import subprocess
import sys

import pytest
from secret_shapes import CHOSEN, RANDOM
from support import cli, write_program

import unspool
from unspool.values.masking.dotenv import secrets_in
from unspool.values.masking.prompts import is_secret_answer

LOG_IN = """
import unspool

@unspool.tool
def log_in(word):
    return f"welcome, app/{word}"
"""


def on_disk(store):
    return "".join(path.read_text() for path in store.glob("runs/*/*"))


@pytest.mark.parametrize(
    "prompt",
    [
        *("Password: ", "password> ", "Database password for ada@db: ", "Passphrase (optional):"),
        *("Enter your OpenAI API key: ", "Paste the API key from your dashboard, then press Enter"),
        *("What is your password? ", "PIN: ", "Enter the 2FA code: ", "\x1b[1mPassword\x1b[0m: "),
        *("Welcome.\nClient secret: ", "DB_PASSWORD=", "Please enter your password to continue:"),
    ],
)
def test_a_prompt_that_names_a_secret_makes_its_answer_one(prompt):
    assert is_secret_answer(prompt, "", "dragon")


@pytest.mark.parametrize(
    ("prompt", "printed", "answer"),
    [
        ("Question: ", "Password:", "How many orders?"),
        ("Max tokens: ", "", "4096"),
        ("Press any key", "", "okay"),
        ("Save the password? [y/N] ", "", "sure"),
        ("Forgot your password? ", "", "I think so"),
        ("Path to the private key: ", "", "keys/mine.pem"),
        ("Ask about passwords: ", "", "expiry"),
        ("> ", "Please reset your password.", "thanks"),
        ("Token: ", "", "ETH"),
    ],
)
def test_other_answers_stay(prompt, printed, answer):
    assert not is_secret_answer(prompt, printed, answer)


@pytest.mark.parametrize(
    ("asks", "secret"),
    [
        ('input("Password: ")', "dragon"),
        ('input("Token: ")', RANDOM),
        ('print("Password:") or sys.stdin.readline().strip()', CHOSEN),
        ('__import__("click").prompt("API key")', CHOSEN),
        ('__import__("getpass").getpass()', CHOSEN),
    ],
)
def test_a_typed_secret_is_masked_wherever_it_goes_and_the_run_replays(
    tmp_path, store, asks, secret
):
    source = f"{LOG_IN}import sys\nprint(log_in({asks}))\nprint(input('Question: '))"
    program = write_program(tmp_path, source)
    done = cli("run", program, input=f"{secret}\nHow many?\n", start_new_session=True)
    assert f"welcome, app/{secret}" in done.stdout
    again = cli("replay", "last", input="")
    assert again.returncode == 0 and again.stdout.endswith("How many?\n"), again.stderr
    assert secret not in on_disk(store)


@pytest.mark.parametrize(
    ("file", "start"),
    [
        (".env", "run"),
        ("deep/down/prod.env", "run"),
        (".env", "unspool.init()"),
        ("config/.env.production", "unspool.run().__enter__()"),
    ],
)
def test_a_secret_of_a_dotenv_file_is_masked_though_it_is_in_no_variable(
    tmp_path, store, file, start
):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"DB_PASSWORD={CHOSEN}\nDB_USER=administrator\n")
    read = f"import dotenv\nvalues = dotenv.dotenv_values({file!r})\n"
    use = "log_in(values['DB_USER'] + ' ' + values['DB_PASSWORD'])"
    program = write_program(tmp_path, f"{LOG_IN}{read}{start * (start != 'run')}\n{use}")
    words = ["-m", "unspool", "run"] * (start == "run")
    subprocess.run([sys.executable, *words, program], cwd=tmp_path, check=True)
    assert unspool.load().spans[0].output == "welcome, app/administrator [REDACTED:secret]"
    assert CHOSEN not in on_disk(store)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\ufeffDB_PASSWORD=¶\r\nPORT=1\r\n", "¶"),
        ("# it's set\nexport db_password = ¶  # for now\n", "¶"),
        ("DB_PASSWORD='¶ #2' # note", "¶ #2"),
        ('DB_PASSWORD="¶\\"x"', '¶"x'),
        ('SIGNING_KEY="¶\nsecond line"\n', "¶\nsecond line"),
        ("EMPTY=\nDATABASE_URL=postgres://app:¶@db/shop", "¶"),
    ],
)
def test_a_dotenv_file_is_read_as_its_loaders_read_it(tmp_path, text, value):
    (file := tmp_path / ".env").write_bytes(text.replace("¶", CHOSEN).encode())
    assert value.replace("¶", CHOSEN) in set(secrets_in([file]))
