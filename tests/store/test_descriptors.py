"""A program may close our descriptors, and get their numbers for files of its own."""

import errno
import fcntl
import os
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from run_files import RunFile

import unspool
from unspool.hooks.services import export
from unspool.recorder import faults
from unspool.remote.pushed import PushedRuns
from unspool.store.locks import is_held
from unspool.store.retention import prune


@contextmanager
def taken_over(kept, path):
    """The program's own file has the number. It must be left empty, and open."""
    number = kept.number
    with path.open("wb") as file:
        os.dup2(file.fileno(), number)
    yield
    assert os.path.samestat(os.fstat(number), path.stat())
    os.close(number)
    assert path.read_bytes() == b""


@pytest.fixture(params=["alone", "beside a thread"])
def threads(request):
    done = threading.Event()
    if request.param != "alone":
        threading.Thread(target=done.wait).start()
    yield
    done.set()


@pytest.mark.parametrize("later", [[], ["after"]])
def test_a_run_goes_on_in_its_own_file(lab, threads, tmp_path, later):
    recording = unspool.run().__enter__()
    unspool.note("text", text="before")
    with taken_over(unspool.current_run()._writer._file, tmp_path / "mine"):
        for text in later:
            unspool.note("text", text=text)
            assert is_held(recording.path)
        recording.__exit__(None, None, None)
    run = unspool.load(recording.id)
    assert (run.status, [note.data["text"] for note in run.notes]) == ("ok", ["before", *later])


def test_closing_a_writer_leaves_the_programs_file_open(store, tmp_path):
    run = RunFile(store)
    with taken_over(run._writer._file, tmp_path / "mine"):
        run.die()


def test_the_exporter_is_not_spoken_to_through_the_programs_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(faults, "_warned", set())
    monkeypatch.setattr(export.atexit, "register", lambda _: None)
    follower = export._Follower("http://127.0.0.1:9")
    with taken_over(follower._pipe, tmp_path / "mine"):
        follower.follow(SimpleNamespace(path="run.jsonl"))
        follower._finish()
    assert "not exported" in capsys.readouterr().err


def test_pushing_locks_its_own_file(store, tmp_path):
    pushed = PushedRuns(store, "server")
    assert pushed.lead()
    with taken_over(pushed._lock, tmp_path / "mine"):
        assert pushed.lead()
        assert os.path.samestat(os.fstat(pushed._lock.number), os.stat(pushed._folder / "lock"))


def test_on_nfs_a_live_run_is_running_and_is_not_pruned(store, monkeypatch):
    def flock_of_nfs(file, operation, flock=fcntl.flock):
        mode = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
        if operation & {os.O_RDONLY: fcntl.LOCK_EX, os.O_WRONLY: fcntl.LOCK_SH}.get(mode, 0):
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", flock_of_nfs)
    run = RunFile(store)
    prune(store, None, 1, None)
    assert unspool.load(run.id).status == "running"
    run.die()
    assert unspool.load(run.id).status == "interrupted"
