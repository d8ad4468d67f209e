"""Record and replay a program while its framework seems to have changed, and print what happened.

    python changed_frameworks.py removed|keyword PROGRAM INTEGRATION...

The frameworks are imported once, with no hook set. Each trial then runs in a forked copy.
"""

import contextlib
import functools
import importlib
import inspect
import json
import os
import runpy
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import unspool
from unspool.hooks import hook, registry, targets
from unspool.hooks.integration import loaded

CHANGE, PROGRAM, *NAMES = sys.argv[1:]
INTEGRATIONS = [each for each in registry.libraries() if each.name in NAMES]
KEYWORD = "added_in_a_later_release"


def remove(name):
    """As after a rename: the framework works as ever, and the hook finds nothing there."""
    is_there = targets.Target.is_there
    targets.Target.is_there = lambda target: str(target) != name and is_there(target)


def add_keyword():
    """The framework passes one more keyword to each target, which needs it."""
    replace = targets.replace

    def replace_changed(owner, name, make_wrapper):
        if isinstance(inspect.getattr_static(owner, name, None), property):
            return replace(owner, name, make_wrapper)
        return replace(owner, name, lambda f: passing(make_wrapper(like(f, needs_keyword))))

    targets.replace = replace_changed


def needs_keyword(function, /, *args, **kwargs):
    del kwargs[KEYWORD]
    return function(*args, **kwargs)


def passing(function):
    return like(function, lambda f, /, *args, **kwargs: f(*args, **{**kwargs, KEYWORD: 1}))


def like(function, through):
    def plain(*args, **kwargs):
        return through(function, *args, **kwargs)

    async def coroutine(*args, **kwargs):
        return await through(function, *args, **kwargs)

    return functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else plain)


def trial(change, block):
    """Run the program inside `block()` in a forked process."""
    with tempfile.TemporaryDirectory() as folder:
        out, err, effects = (Path(folder, name) for name in ("out", "err", "effects"))
        if not (pid := os.fork()):
            signal.alarm(120)  # A broken hook can leave an event loop waiting for ever.
            os.environ["EFFECTS_LOG"] = os.environ["UNSPOOL_ALLOW_WRITES"] = str(effects)
            os.dup2(os.open(out, os.O_WRONLY | os.O_CREAT), 1)
            os.dup2(os.open(err, os.O_WRONLY | os.O_CREAT), 2)
            os._exit(run_program(change, block))
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        texts = {
            path.name: path.read_text() if path.exists() else "" for path in (out, err, effects)
        }
    return {"status": status, **texts}


def run_program(change, block):
    try:
        change()
        with block():
            runpy.run_path(PROGRAM, run_name="__main__")
    except (unspool.UnspoolError, unspool.ReplayMismatchError):
        traceback.print_exc()
        return 2
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
    return 0


def unchanged():
    pass


def preload_what_it_imports_late():
    """Imports are most of a trial's time, so they are done once, before the forks."""
    with tempfile.NamedTemporaryFile("r") as names:

        @contextlib.contextmanager
        def listing_modules():
            yield
            Path(names.name).write_text("\n".join(sys.modules))

        bare = trial(unchanged, listing_modules)
        for name in names.read().split():
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    return bare


def main():
    sys.path.insert(0, os.path.dirname(PROGRAM))
    importlib.import_module("unspool.launch.block")
    bare = preload_what_it_imports_late()
    hooks = [each for integration in INTEGRATIONS for each in loaded(integration.hooks)]
    assert all(isinstance(each, hook.Hook) for each in hooks)
    if CHANGE == "keyword":
        changes = {"a keyword": add_keyword}
    else:
        names = dict.fromkeys(str(site[0]) for each in hooks for site in each.sites)
        changes = {name: functools.partial(remove, name) for name in names}
    report = {"bare": bare, "changes": {}}
    trial(unchanged, lambda: unspool.run(dir="before"))
    for name, change in changes.items():
        report["changes"][name] = {
            "recording": trial(change, lambda: unspool.run(dir="after")),
            "replay": trial(change, lambda: unspool.replay(original("after"), dir="replays")),
            "older replay": trial(
                change, lambda: unspool.replay(original("before"), dir="replays")
            ),
        }
    print(json.dumps(report))


def original(store):
    return max(Path(store).glob("runs/*/*.jsonl"), key=os.path.getmtime)


main()
