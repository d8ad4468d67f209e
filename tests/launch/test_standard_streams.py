"""What a program prints is a witness of its replay, and what it reads comes from the tape."""

import os
import pty
import shlex
import subprocess
import sys
import time

import pytest
from support import UNSPOOL

import unspool
from unspool.hooks.stdlib import stdin
from unspool.recorder import printed

pytestmark = pytest.mark.slow

BRANCHES = """
    import datetime, uuid
    @unspool.tool
    def refund():
        print("inside the tool")
        subprocess.run([sys.executable, "-c", "print('and in its child')"])
        return 5
    print("ticket", uuid.uuid4(), "at", datetime.datetime.now().isoformat())
    with unspool.span("decide"):
        print("refunded", refund(), os.environ.get("MOOD", "gladly"))
    sys.stdout.buffer.write("née".encode())
"""


def printed_in(run):
    return [
        (note.span and run.by_id[note.span].name, note.data["text"]) for note in run.all_notes()
    ]


def test_the_same_output_is_said_to_be_and_other_output_changes_only_the_headline(program):
    program.record(BRANCHES)
    assert printed_in(unspool.load())[1:] == [("decide", "refunded 5 gladly\n"), (None, "née")]
    assert "printed refunded 5 gladly" in program.unspool("show").stdout
    assert program.receipt("--strict")["output"] == "same"

    again = program.replay(MOOD="sadly")
    assert again.returncode == 0
    assert " same calls, other output · " in again.stderr
    assert "line 2\n    - refunded 5 gladly\n    + refunded 5 sadly" in again.stderr
    receipt = program.receipt(MOOD="sadly")
    assert (receipt["status"], receipt["faithful"], receipt["output"]) == (
        "faithful",
        True,
        "differs",
    )
    assert program.replay("--strict", MOOD="sadly").returncode == 1


@pytest.mark.parametrize("off", [{"UNSPOOL_OUTPUT": "0"}, {"UNSPOOL_NO_CONTENT": "1"}])
def test_output_can_be_left_out(program, off):
    program.record("print('for your', 'eyes only')", **off)
    assert b"eyes only" not in unspool.load().path.read_bytes()
    if "UNSPOOL_OUTPUT" in off:
        assert program.receipt()["output"] == "unchecked"


@pytest.mark.parametrize(
    "source",
    [
        "subprocess.Popen(['echo', 'hello']).wait()",
        "os.waitpid(os.posix_spawnp('echo', ['echo', 'hello'], {}), 0)",
        "sys.stdout = open(1, 'w', closefd=False); print('hello')",
        f"for n in range({printed.MAX_NOTES + 1}): print(n)",
    ],
)
def test_output_that_was_not_all_seen_is_not_called_the_same(program, source):
    program.record(source)
    assert program.receipt()["output"] == "unchecked"


def test_what_a_child_prints_to_its_parent_is_no_output(program):
    program.record("subprocess.check_output([sys.executable, '-c', 'print(6 * 7)']); print('done')")
    assert printed_in(unspool.load()) == [(None, "done\n")]


def test_a_secret_that_is_printed_in_pieces_is_masked():
    key, body = "sk-proj-" + "Ab3dEf6hIj9lMn2pQr5tUv8x" * 2, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    with unspool.run() as run:
        for letter in f"the key is {key}.\n":
            print(letter, end="", flush=True)
        for line in ("-----BEGIN PRIVATE KEY-----", body, body[::-1], "-----END PRIVATE KEY-----"):
            print(line)
    stored = run.path.read_text()
    assert "the key is" in stored and key[8:20] not in stored and body not in stored


def test_a_block_compares_its_output_too():
    with unspool.run() as run:
        print("\x1b[1mone\x1b[0m")
    for text, verdict in (("one", "same"), ("two", "differs")):
        with unspool.replay(run.id) as receipt:
            print(text)
        assert (receipt.faithful, receipt.output) == (True, verdict)


def test_a_terminal_stays_a_terminal_and_its_recording_replays_without_one(program):
    program.write("""
        print(sys.stdout.isatty() and sys.stdout is sys.__stdout__, file=sys.stderr)
        print("hello", input("Name? ") if sys.stdin.isatty() else "nobody")
    """)
    ours, theirs = pty.openpty()
    os.write(ours, b"Ada\n")
    options = {"cwd": program.folder, "env": os.environ | {"PORT": "1"}, "stderr": subprocess.PIPE}
    result = subprocess.run([*UNSPOOL, "run", "app.py"], stdin=theirs, stdout=theirs, **options)
    os.close(ours), os.close(theirs)
    assert result.stderr.startswith(b"True")
    program.id = unspool.load().id
    assert program.replay().stdout == "Name? hello Ada\n"
    assert program.receipt()["output"] == "same"


READS = {
    "read": "print(sys.stdin.read())",
    "lines": "print(input(), sys.stdin.readline(), [line for line in sys.stdin])",
    "bytes": "print(sys.stdin.buffer.read(2), list(sys.stdin.buffer))",
    "wrapped": "import io; print(io.TextIOWrapper(sys.stdin.buffer).readlines())",
    "fileinput": "import fileinput; print(list(fileinput.input()))",
    "around a tool": "print(input(), unspool.tool(lambda: next(sys.stdin))(), sys.stdin.read())",
}


@pytest.mark.parametrize("how", READS)
def test_every_read_of_stdin_is_served(program, how):
    first = program.record(READS[how], input="one\ntwo\nthree\n")
    again = program.replay("--strict")
    assert "three" in first.stdout
    assert (again.returncode, again.stdout) == (0, first.stdout), again.stderr


def test_what_a_parent_feeds_its_child_is_compared_and_not_served(program):
    child = "[sys.executable, '-c', 'import sys; print(sys.stdin.read())']"
    program.record(f"subprocess.run({child}, input=os.environb.get(b'WORD', b'old'))")
    assert program.receipt(WORD="new")["status"] == "diverged"
    assert program.replay("--on-mismatch", "live", WORD="new").stdout == "new\n"


def test_input_over_the_limit_is_asked_for_again(program):
    lines = "x\n" * (stdin.MAX_READS + 5)
    program.record("print(sum(1 for line in sys.stdin))", input=lines)
    again = program.replay("--strict", input=lines)
    assert again.returncode == 0 and "give it the same again" in again.stderr


def test_a_password_is_not_taped(program):
    source = """
        import getpass, warnings
        os.setsid()  # With no terminal, it reads sys.stdin.
        warnings.simplefilter("ignore")
        print(bool(getpass.getpass()))
    """
    program.record(source, input="hunter2\n")
    assert b"hunter2" not in unspool.load().path.read_bytes()
    assert program.replay("--strict").returncode == 0


def test_today_is_judged_in_the_recordings_time_zone(program):
    other_day = "AAA+13" if time.gmtime().tm_hour < 12 else "BBB-14"
    program.record("import time; print(ask(time.strftime('It is %a %b %d, %Y.')))", TZ=other_day)
    receipt = program.receipt(TZ="UTC")
    assert receipt["faithful"] and len(receipt["tolerated"]) == 1


@pytest.mark.parametrize(("feeds", "heard"), [("echo $WORD | ", "new"), ("true; ", "typed")])
def test_a_parent_in_another_language_feeds_its_child_again(program, feeds, heard):
    program.write("print(sys.stdin.readline().strip())")
    line = f"{feeds}{shlex.quote(sys.executable)} app.py"
    program.unspool("run", "--no-gateway", "--", "sh", "-c", line, input="typed", WORD="old")
    again = program.unspool("replay", WORD="new")
    assert (again.returncode, again.stdout) == (0, f"{heard}\n"), again.stderr
