"""Commands: recording leaves each as it is, and a replay serves it."""

import json
import subprocess
import sys

import pytest
from support import cli, write_program

import unspool

pytestmark = pytest.mark.slow

HEAD = """
import asyncio, itertools, os, selectors, shutil, signal, subprocess as sp, sys, tempfile, time
LINE = "echo x >> effects; printf 'one\\\\ntwo\\\\377\\\\n'; echo bad >&2; exit 3"
CAT = "echo x >> effects; tr a-z A-Z"

def show(*values):
    print(*map(ascii, values), flush=True)

def attempt(action):
    try:
        show(action())
    except Exception as error:
        show(type(error).__name__, str(error), getattr(error, "output", None))
"""
# Each way prints all that it sees, and starts only commands that a replay can serve.
SERVED = {
    "every way to read a pipe": """
        READS = [
            lambda f: f.read(), list, lambda f: f.readlines(), lambda f: [f.readline(), f.read()],
            lambda f: list(itertools.takewhile(bool, iter(lambda: f.read(1), None))),
        ]
        for read, size, errors in itertools.product(READS, (-1, 0, 1), (None, "replace")):
            if size != 1 or errors:
                with sp.Popen(LINE, size, shell=True, stdout=-1, stderr=-2, errors=errors) as child:
                    show(read(child.stdout), child.wait(), child.args, type(child.stdout))
    """,
    "every way to write to one": """
        for size, text in itertools.product((-1, 0), (False, True)):
            given = "abc" if text else b"abc"
            child = sp.Popen(CAT, size, shell=True, stdin=-1, stdout=-1, text=text)
            child.stdin.write(given), child.stdin.close()
            show(child.stdout.read(), child.wait())
            for options in ({}, {"stderr": -1}):
                child = sp.Popen(CAT, size, shell=True, stdin=-1, stdout=-1, text=text, **options)
                show(child.communicate(given))
            show(sp.run(CAT, size, shell=True, input=given, capture_output=True, text=text))
    """,
    "a wait before the read": """
        child = sp.Popen(LINE, shell=True, stdout=-1, stderr=-1)
        while child.poll() is None:
            time.sleep(0.01)
        show(child.returncode, child.stderr.read(), child.stdout.read())
    """,
    "no wait at all": """
        for _ in range(20):
            show(sp.Popen(LINE, shell=True, stdout=-1, stderr=-3).stdout.read())
    """,
    "the helpers": """
        attempt(lambda: sp.check_output(LINE, shell=True, stderr=-3))
        attempt(lambda: sp.check_call(LINE, shell=True, stdout=-3, stderr=-3))
        attempt(lambda: sp.getstatusoutput("echo x >> effects; echo hi; exit 1"))
        pipe = os.popen("echo x >> effects; echo a; exit 2")
        show(pipe.read(), pipe.close())
        attempt(lambda: os.system("echo x >> effects; echo straight; exit 4"))
        attempt(lambda: sp.call("echo x >> effects; echo straight", shell=True))
    """,
    "one that cannot start": """
        attempt(lambda: sp.run(["no-such-program"]))
        attempt(lambda: sp.run(["true"], cwd="no-such-folder"))
        attempt(lambda: sp.run(["echo", "a\\0b"]))
        attempt(lambda: sp.run([]))
        attempt(lambda: sp.run(["echo", 1]))
    """,
    "a timeout": """
        line = "echo x >> effects; echo early; exec sleep 9"
        try:
            sp.run(line, shell=True, capture_output=True, timeout=1)
        except sp.TimeoutExpired as error:
            show(error.output)
        child = sp.Popen(line, shell=True, stdout=-1, start_new_session=True)
        try:
            child.communicate(timeout=1)
        except sp.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            show(child.communicate(), child.returncode)
    """,
    "a large output": """
        line = "echo x >> effects; seq 300000; seq 50000 >&2"
        found = sp.run(line, shell=True, capture_output=True)
        show(len(found.stdout), len(found.stderr), found.stdout[-20:])
    """,
    "asyncio": """
        async def main():
            child = await asyncio.create_subprocess_shell(LINE, stdout=-1, stderr=-1)
            show(await child.communicate(), child.returncode)
            child = await asyncio.create_subprocess_exec("sh", "-c", CAT, stdin=-1, stdout=-1)
            show(await child.communicate(b"abc"))
            child = await asyncio.create_subprocess_shell(LINE, stdout=-1, stderr=-3)
            show([line async for line in child.stdout], await child.wait())
        asyncio.run(main())
    """,
}
# These have to run again.
NOT_SERVED = {
    "a shell that stays open": """
        shell = sp.Popen("sh", 0, stdin=-1, stdout=-1)
        for word in (b"one", b"two"):
            shell.stdin.write(b"echo %s >> log; cat log | wc -l\\n" % word)
            show(shell.stdout.readline())
        shell.communicate()
    """,
    "a pipeline": """
        first = sp.Popen("echo one >> log; cat log", shell=True, stdout=-1)
        show(sp.check_output(["wc", "-l"], stdin=first.stdout), first.wait())
    """,
    "a selector": """
        child = sp.Popen("echo one >> log; cat log", shell=True, stdout=-1)
        (selector := selectors.DefaultSelector()).register(child.stdout, selectors.EVENT_READ)
        selector.select()
        show(os.read(child.stdout.fileno(), 99), child.wait())
    """,
    "output to a file": """
        with tempfile.TemporaryFile() as file:
            sp.run("echo one >> log; cat log", shell=True, stdout=file)
            show(file.seek(0), file.read())
    """,
    "a Python with its output in a file": """
        with tempfile.TemporaryFile() as file:
            sp.run([sys.executable, "-c", "open('log', 'a').write('one')"], stdout=file)
    """,
    "a signal that ends it": """
        attempt(lambda: sp.run("echo one >> log; kill -9 $$", shell=True, capture_output=True))
    """,
}


def record(folder, source):
    """It has to print what it does with no unspool."""
    for place in (folder, folder / "bare"):
        place.mkdir(exist_ok=True)
        write_program(place, source).write_text(HEAD + (place / "program.py").read_text())
    bare = subprocess.run(
        [sys.executable, "program.py"], cwd=place, capture_output=True, text=True, check=True
    )
    first = cli("run", "program.py", cwd=folder)
    assert (first.returncode, first.stdout) == (0, bare.stdout), first.stderr
    assert "unspool failed" not in first.stderr
    return first.stdout


def replay(folder, *flags):
    done = cli("replay", "--json", *flags, cwd=folder)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("way", SERVED)
def test_a_command_is_unchanged_and_is_served(tmp_path, witness, way):
    printed = record(tmp_path, SERVED[way])
    witness.write_text("")
    receipt, again = replay(tmp_path)
    assert (receipt["status"], receipt["ran_again"], witness.read_text()) == ("faithful", [], "")
    assert printed in again and receipt["commands_served"] > 0


@pytest.mark.parametrize("way", NOT_SERVED)
def test_one_that_cannot_be_served_runs_again_on_the_files_of_then(tmp_path, way):
    printed = record(tmp_path, NOT_SERVED[way])
    log = (tmp_path / "log").read_text()
    receipt, again = replay(tmp_path)
    assert (receipt["status"], bool(receipt["ran_again"])) == ("faithful", True)
    assert printed in again and (tmp_path / "log").read_text() == log


def test_its_span_has_its_words_its_output_its_status_and_its_files(tmp_path):
    record(tmp_path, "sp.run(['sh', '-c', 'cat > a; echo b; exit 2'], input=b'in\\n', stdout=-1)")
    (span,) = unspool.load().spans
    assert span.input == {"command": ["sh", "-c", "cat > a; echo b; exit 2"], "input": "in\n"}
    assert (span.kind, span.output["stdout"], span.attrs["exit_status"]) == ("command", "b\n", 2)
    assert [(note.data["path"], note.data["diff"]) for note in span.notes] == [
        ("a", "@@ -0,0 +1,1 @@\n+in\n")
    ]


def test_a_changed_command_is_a_mismatch_and_does_not_run(tmp_path, witness):
    record(tmp_path, "os.system('echo one >> effects')")
    write_program(tmp_path, "import os; os.system('echo two >> effects')")
    receipt, _ = replay(tmp_path)
    assert (receipt["status"], witness.read_text()) == ("diverged", "one\n")
    assert "echo two" in receipt["mismatches"][0]


def test_an_answer_can_be_set_for_it(tmp_path):
    record(tmp_path, "show(sp.getoutput('echo sun'))")
    assert cli("replay", "--set", "1=rain", cwd=tmp_path).stdout == "'rain'\n"


@pytest.mark.parametrize(
    "line", ["op read op://a/b", "gcloud auth print-access-token", "cd . && gh auth token | cat"]
)
def test_no_output_is_kept_of_one_that_fetches_a_credential(tmp_path, store, monkeypatch, line):
    for name in ("op", "gcloud", "gh"):
        write_program(tmp_path, "#!/bin/sh\necho plum tree | tr ' ' -", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    record(tmp_path, f"open('note', 'w').write('it is ' + sp.getoutput({line!r}))")
    receipt, _ = replay(tmp_path)
    assert "it fetches a credential" in receipt["ran_again"][0]
    stored = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
    assert b"it is " in stored and b"plum-tree" not in stored


def test_no_input_is_kept_of_one_that_reads_a_credential(tmp_path, store):
    source = """
        sp.run("cat > /dev/null # --password-stdin", shell=True, input=b"plum" + b"tree")
        child = sp.Popen("cat > /dev/null # sudo -S", shell=True, stdin=-1, stdout=-1)
        child.communicate(b"plum" + b"tree")
    """
    record(tmp_path, source)
    assert replay(tmp_path)[0]["commands_served"] == 2
    assert not any(b"plumtree" in path.read_bytes() for path in store.rglob("*.jsonl"))


@pytest.mark.parametrize(
    "source",
    [
        "sp.run(['cat', 'old.ini'], stdout=-1)",
        "sp.run('cat .env', shell=True, stdout=-1)",
        "sp.run('echo $DB_PASS', shell=True, stdout=-1, env={'DB_PASS': 'Plum' + 'Tree-4711'})",
    ],
)
def test_a_secret_that_a_command_prints_is_not_kept(tmp_path, source):
    (tmp_path / "old.ini").write_bytes(b"# caf\xe9\npassword = PlumTree-4711\n")
    (tmp_path / ".env").write_text("MAILER=PlumTree-4711\n")
    record(tmp_path, source)
    (span,) = unspool.load().spans
    assert span.status == "ok" and "PlumTree" not in str(span.output)


def test_os_system_stays_a_built_in_function_and_needs_no_working_folder(tmp_path):
    source = """
        import pickle
        class Shell:
            run = pickle.loads(pickle.dumps(os.system))
        os.chdir(folder := tempfile.mkdtemp())
        os.rmdir(folder)
        show(Shell().run("exit 1"), os.system)
    """
    record(tmp_path, source)
    assert replay(tmp_path)[0]["commands_served"] == 1
