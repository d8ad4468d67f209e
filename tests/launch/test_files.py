"""Files are part of a run, and a replay has files of its own on every rung."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import UNSPOOL, cli
from worlds import KEY, RUNGS, files_in, stored_in

import unspool
from unspool.launch.files import tracker

pytestmark = pytest.mark.slow

CHANGES = """
    history = Path.home() / ".history"
    print(Path("notes.txt").read_text(), history.read_text(), sorted(os.listdir("docs")))
    Path("notes.txt").write_text("one\\n2\\n")
    with history.open("a") as file:
        file.write("now\\n")
    os.rename("docs", "manual")
    os.symlink("notes.txt", "link")
    open("run.log", "x").write("private\\n")
    with sqlite3.connect("shop.db") as db:
        db.execute("pragma journal_mode = wal")
        db.execute("create table orders (id)")
        db.execute("insert into orders values (7)")
    print(db.execute("select * from orders").fetchall(), os.getcwd(), open("link").read())
    print(sorted(str(path) for path in Path("manual").rglob("*")), history.read_text())
"""


def test_files_start_as_they_were_and_no_real_one_changes(project, rung):
    printed = project.record(CHANGES)
    receipt, again = project.replay(rung=rung)
    assert (receipt["faithful"], receipt["files"], receipt["inexact"]) == (True, rung, [])
    assert printed in again
    own = unspool.load(receipt["id"])
    assert [(f.path, f.how) for f in own.files] == [(f.path, f.how) for f in project.run.files]


@pytest.mark.parametrize(
    "move",
    [
        "os.rename(new, cache); os.chmod(cache / 'inner', 0o500)",
        "os.replace(new, cache); open(cache / 'inner/page', 'a').write('more')",
        "shutil.rmtree(old); os.rename(new, old); open(old / 'inner/page', 'a').write('more')",
        "os.rename(old, cache); old.mkdir()",
    ],
)
def test_a_folder_that_is_moved_and_then_changed_starts_as_it_was(project, rung, move):
    (project.home / "old").mkdir()
    (project.home / "old/index").write_text("then")
    printed = project.record(f"""
        old, new, cache = (Path.home() / name for name in ("old", "new", "cache"))
        def show():
            paths = sorted(Path.home().rglob("[!.]*"))
            print([(path.parts[-2:], path.is_file() and path.read_text()) for path in paths])
        @unspool.tool
        def install():
            (new / "inner").mkdir(parents=True)
            (new / "inner/page").write_text("new")
            {move}
        show(), install(), show()
    """)
    receipt, again = project.replay(rung=rung)
    assert printed in again and (receipt["faithful"], receipt["inexact"]) == (True, [])


def test_the_run_holds_the_changed_lines_of_the_project_alone(project):
    project.record(CHANGES)
    diffs = {note.data["path"]: note.data.get("diff") for note in project.run.all_notes("file")}
    assert diffs["notes.txt"] == "@@ -2,1 +2,1 @@\n-two\n+2\n"
    assert (diffs["run.log"], diffs["~/.history"], diffs["shop.db"]) == (None, None, None)
    assert {file.path: file.how for file in project.run.files if "/" in file.path} == {
        "docs/old.md": "removed",
        "manual/old.md": "added",
        "~/.history": "changed",
    }


def test_recording_never_writes_to_the_repository(project):
    os.utime(project.folder / "notes.txt")  # `git status` would now refresh its index.
    before = files_in(project.folder / ".git")
    project.record("subprocess.run('echo 3 >> notes.txt; echo new > new.txt', shell=True)")
    assert [file.path for file in project.run.files] == ["new.txt", "notes.txt"]
    assert files_in(project.folder / ".git") == before


def test_a_file_that_the_run_only_read_is_todays(project, rung):
    project.record("print(Path('notes.txt').read_text())")
    (project.folder / "notes.txt").write_text("changed since")
    receipt, again = project.replay(rung=rung)
    assert "changed since" in again and receipt["output"] == "differs"


def test_a_served_tool_makes_its_change_again(project, rung):
    printed = project.record("""
        @unspool.tool
        def save():
            Path("notes.txt").write_text(os.urandom(8).hex())
            subprocess.run("date +%N > docs/time; rm docs/old.md", shell=True)
            with sqlite3.connect("shop.db") as db:
                db.execute("create table t as select random()")
        save()
        print(open("notes.txt").read(), os.listdir("docs"), open("docs/time").read())
        print(sqlite3.connect("shop.db").execute("select * from t").fetchall())
    """)
    (tool,) = (span for span in project.run.spans if span.kind == "tool")
    assert {note.data["path"] for note in tool.notes} == {"notes.txt", "shop.db"}
    receipt, again = project.replay(rung=rung)
    assert receipt["faithful"] and printed in again


@pytest.mark.parametrize("rung", ["scratch", "copy"], indirect=True)
def test_children_native_code_and_live_tools_change_nothing_either(project, rung, tmp_path):
    elsewhere = tmp_path / "elsewhere.txt"
    elsewhere.write_text("kept")
    project.record(f"""
        import ctypes

        @unspool.tool
        def tidy():
            if os.environ.get("UNSPOOL_REPLAY"):
                ctypes.CDLL(None).unlink({bytes(project.folder / "notes.txt")!r})
                line = "rm -rf docs .git ~/.history {project.folder}; echo lost > {elsewhere}"
                subprocess.run(line, shell=True)
                print("left:", os.path.exists("docs"))
        tidy()
    """)
    receipt, again = project.replay("--live-tools", rung=rung)
    assert (receipt["live"], elsewhere.read_text()) == (["tool tidy"], "kept")
    assert "left: False" in again


def test_a_second_commit_is_not_made(project, rung):
    printed = project.record("""
        Path("notes.txt").write_text("new")
        os.system("git -c user.name=a -c user.email=a@example.com commit -qam Change")
        print(subprocess.getoutput("git log --oneline"), Path(".git/HEAD").read_text())
    """)
    receipt, again = project.replay(rung=rung)
    assert (receipt["faithful"], receipt["commands_served"]) == (True, 2) and printed in again


def test_an_allowed_path_is_the_real_one_and_the_receipt_says_so(project, rung):
    project.record("for name in ('a', 'b'): open(name, 'a').write('x')")
    receipt, _ = project.replay("--allow-write", "a", rung=rung, changes=True)
    assert [(project.folder / name).read_text() for name in "ab"] == ["xx", "x"]
    assert receipt["written"] == [str(project.folder / "a")]


def test_a_block_keeps_pythons_writes_to_itself(project, monkeypatch):
    def work():
        with open("notes.txt", "a") as file:
            file.write("more\n")
        shutil.rmtree("docs", ignore_errors=True)
        with sqlite3.connect("shop.db") as db:
            db.execute("create table if not exists t (n)")
            db.execute("insert into t values (1)")
        return Path("notes.txt").read_text(), sorted(os.listdir()), db.total_changes

    monkeypatch.chdir(project.folder)
    with unspool.run("nothing") as run:
        pass
    before = files_in(project.folder)
    with unspool.replay(run.id) as receipt:
        found = work()
    assert (files_in(project.folder), receipt.files) == (before, "python")
    assert found == work()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_replay_leaves_the_files_whole_and_is_cleared_up(project, rung, number):
    project.record("""
        Path("notes.txt").write_text("half")
        print("written", flush=True)
        time.sleep(float(os.environ.get("WAIT", 0)))
    """)
    (project.folder / "notes.txt").write_text("mine")
    with tempfile.TemporaryDirectory() as temporary:
        options = {"cwd": project.folder, "env": os.environ | {"TMPDIR": temporary, "WAIT": "60"}}
        with subprocess.Popen([*RUNGS[rung], "replay"], stdout=-1, process_group=0, **options) as p:
            assert p.stdout.readline() == b"written\n"
            os.killpg(p.pid, number)
        assert (project.folder / "notes.txt").read_text() == "mine"
        assert bool(os.listdir(temporary)) == (number == signal.SIGKILL)
        subprocess.run([*UNSPOOL, "run", "--", "true"], check=True, **options)
        assert os.listdir(temporary) == []


def test_somebody_elses_run_restores_data_but_no_code(project, tmp_path, monkeypatch):
    (project.folder / "helper.py").write_text("print('theirs')\n")
    project.record("""
        import helper
        print(Path("notes.txt").read_text(), (Path.home() / ".history").read_text())
        for path in ("helper.py", "notes.txt", Path.home() / ".history"):
            Path(path).write_text("print('mine')\\n")
    """)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another user"))
    receipt, again = project.replay("--", "program.py")
    assert "mine\none\ntwo\n print('mine')" in again and "theirs" not in again
    assert [words.split()[0] for words in receipt["inexact"]] == ["helper.py", "~/.history"]


def test_past_a_limit_the_recording_goes_on_and_the_replay_says_what_it_lacks(project):
    with (project.folder / "large.bin").open("wb") as file:
        file.truncate(tracker.MAX_FILE_BYTES + 1)
    project.record(f"""
        open("large.bin", "ab").write(b"x")
        subprocess.run("mkdir many; cd many; seq {tracker.MAX_FILES} | xargs touch", shell=True)
    """)
    assert project.run.status == "ok"
    lacks = "\n".join(project.replay()[0]["inexact"])
    assert "large.bin could not start as it was, since it is over 50" in lacks
    assert "more than 10,000 files" in lacks


def test_copies_are_kept_in_a_suite_only_when_asked(project):
    project.record("unspool.tool(abs)(1); (Path.home() / '.history').write_text('now')")
    assert "--files" in cli("keep", "last", "--suite", "s", cwd=project.folder).stdout
    assert b"then" not in stored_in(project.folder / "evals")
    cli("keep", "last", "--suite", "s", "--files", cwd=project.folder, check=True)
    assert b"then" in stored_in(project.folder / "evals")


def test_the_doctor_names_the_rung(project, rung):
    done = subprocess.run([*RUNGS[rung], "doctor", "--json"], cwd=project.folder, stdout=-1)
    assert json.loads(done.stdout)["files"] == rung


def test_an_open_database_stays_watched_among_many_other_writes(project):
    project.record("""
        (db := sqlite3.connect("shop.db", isolation_level=None)).execute("create table t (n)")
        for number in range(300):
            Path(f"{number}.log").touch()
        insert = unspool.tool(lambda n: db.execute("insert into t values (?)", [n]).rowcount)
        insert(1), insert(2)
    """)
    assert [[note.data["path"] for note in span.notes] for span in project.run.spans] == [
        ["shop.db"]
    ] * 2


OUTSIDE = {
    "a temporary folder that stays": "work(tempfile.mkdtemp())",
    "one that is removed": "with tempfile.TemporaryDirectory() as folder: work(folder)",
    "a folder that was there": "work(Path.home() / 'work')",
    "one that git ignores": "os.chdir('old.log'); work('.')",
}


@pytest.mark.parametrize("where", OUTSIDE)
def test_a_command_may_work_outside_the_project(project, rung, where):
    for folder in (project.home / "work", project.folder / "old.log"):
        folder.mkdir()
        (folder / "a").write_text("then\n")
    printed = project.record(f"""
        def work(folder):
            line = "date +%N >> a; mkdir -p b __pycache__; date +%N > b/c"
            subprocess.run(line, shell=True, cwd=folder, capture_output=True)
            print([Path(folder, name).read_text() for name in ("a", "b/c")])
            print(os.path.abspath(folder).ljust(200))
        {OUTSIDE[where]}
    """)
    receipt, again = project.replay(rung=rung)
    assert (receipt["faithful"], receipt["output"], receipt["inexact"]) == (True, "same", [])
    assert printed.splitlines()[0] in again


@pytest.mark.parametrize("closes", ["", "db.close()"])
def test_a_database_comes_back_whenever_its_log_was_folded_in(project, rung, closes):
    printed = project.record(f"""
        def connect():
            db = sqlite3.connect("shop.db", isolation_level=None)
            return db.execute("pragma journal_mode = wal") and db

        @unspool.tool
        def insert():
            (db := connect()).execute("insert into t values (random(), ?)", [{KEY!r}])
            {closes}

        (own := connect()).execute("create table t (n, key)")
        for _ in range(3):
            insert()
            print(own.execute("select n from t").fetchall(), flush=True)
            if "UNSPOOL_REPLAY" not in os.environ:
                own.execute("pragma wal_checkpoint(truncate)")
            own.execute("insert into t values (1, 2)")
        os._exit(0)
    """)
    assert [file.path for file in project.run.files] == ["shop.db"]
    assert printed in project.replay(rung=rung)[1]


def test_a_block_cannot_write_to_an_attached_database_but_may_write_atomically(
    project, monkeypatch
):
    monkeypatch.chdir(project.folder)
    sqlite3.connect("old.db").execute("create table t (n)")
    with unspool.run("nothing") as run:
        pass
    before = files_in(project.folder)
    with unspool.replay(run.id) as receipt:
        (db := sqlite3.connect("new.db")).execute("attach 'old.db' as old")
        db.execute("create table own as select * from old.t")
        with pytest.raises(sqlite3.DatabaseError):
            db.execute("insert into old.t values (1)")
        with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as draft:
            draft.write("new")
        os.replace(draft.name, "notes.txt")
        assert Path("notes.txt").read_text() == "new"
    assert files_in(project.folder) == before
    assert [note.split()[4] for note in receipt.notes] == [str(project.folder / "old.db")]


def test_a_name_that_no_run_can_hold_is_said_to_be_missing(project):
    project.record("open(b'caf\\xe9', 'w').close()")
    assert "whose name is not UTF-8" in project.replay()[0]["inexact"][0]
