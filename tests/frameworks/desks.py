"""Record a program in its framework's environment, and replay it."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import model_server
import pytest
from desk_script import script
from environments import HERE, Environment, environment

import unspool

OF_A_FORK = "leaves the run context as it did in the recording"
JOURNALS = ("-shm", "-wal")


def case(name, *values):
    """The cases of one environment run in one worker."""
    return pytest.param(name, *values, marks=pytest.mark.xdist_group(name))


def contents(path):
    """Opening a database can change its bytes, so its rows count."""
    if not path.read_bytes().startswith(b"SQLite format"):
        return path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.iterdump())


@contextmanager
def models():
    with model_server.start() as server:
        server.script = script
        yield server


@dataclass
class Desk:
    environment: Environment
    name: str
    folder: Path

    def run(self, *command, url):
        """What it printed, and what its tools did. It has to succeed, and without a warning."""
        log = self.folder.parent / f"{self.folder.name}.effects"
        log.write_text("")
        witness = dict.fromkeys(("EFFECTS_LOG", "UNSPOOL_ALLOW_WRITES"), str(log))
        done = self.environment.run(*command, cwd=self.folder, url=url, **witness)
        assert done.returncode == 0, done.stdout + done.stderr
        warnings = [
            line for line in done.stderr.splitlines() if line.startswith("unspool: warning")
        ]
        assert [line for line in warnings if OF_A_FORK not in line] == []
        return done, sorted(log.read_text().splitlines())

    def at(self, folder):
        folder.mkdir(exist_ok=True)
        shutil.copy(HERE / "programs" / f"{self.name}.py", folder)
        return Desk(self.environment, self.name, folder)

    def files(self):
        """All that the program keeps: its memory, its caches and its settings."""
        ours, depth = {".unspool", "unspool"}, len(self.folder.parts)
        found = (path for path in self.folder.rglob("*") if ours.isdisjoint(path.parts[depth:]))
        kept = (path for path in found if path.is_file() and path.name[-4:] not in JOURNALS)
        return {path: contents(path) for path in kept if path.stat().st_size}


@dataclass
class Recording:
    desk: Desk
    run: unspool.Run
    printed: str
    effects: list[str]
    server: model_server.ModelServer  # It has stopped.

    def replay(self, *options, url=None):
        """Neither a tool nor the program's files may be touched. A strict one equals the run."""
        before = self.desk.files()
        command = ["unspool", "replay", self.run.id, *options]
        done, effects = self.desk.run(*command, url=url or self.server.url)
        assert effects == []
        assert self.desk.files() == before
        if "--strict" in options:
            replayed = unspool.load("last", dir=self.desk.folder / ".unspool")
            assert replayed.replay_of == self.run.id
            changes = unspool.diff(self.run, replayed).changes
            # DSPy shows the model a traceback, and a served exception has other frames.
            assert [change for change in changes if 'File "' not in str(change.before)] == []
        return done


def recorded(name, program, folder, *arguments):
    desk = Desk(environment(name), program, folder).at(folder / "desk")
    with models() as server:
        done, effects = desk.run("unspool", "run", f"{program}.py", *arguments, url=server.url)
    (path,) = desk.folder.glob(".unspool/runs/*/*.jsonl")
    return Recording(desk, unspool.load(path), done.stdout, effects, server)
