"""Programs put together at random from tools, types, threads, tasks, timeouts and children.

`python tests/random_programs.py 500` records and replays that many, and prints the tally.
"""

# ruff: noqa: ISC004
import itertools
import os
import random
import subprocess
import sys
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

from canned import serving

from unspool import load

HEAD = """
import asyncio, collections, concurrent.futures as futures, dataclasses, datetime, decimal
import fractions, functools, json, multiprocessing, os, random, subprocess, sys, threading, time
import urllib.request
import unspool

def world(pause=0.0):
    "A real effect, with an answer that is new each time."
    with open("effects", "a") as file:
        file.write("x")
    time.sleep(pause)
    return random.SystemRandom().randrange(1000)

def ask(text="Hi"):
    body = {"model": "m", "messages": [{"role": "user", "content": str(text)}]}
    request = urllib.request.Request(
        os.environ["MODEL_URL"], json.dumps(body).encode(), {"content-type": "application/json"}
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]

def logged(function):
    return functools.wraps(function)(lambda *args: function(*args))

def numpy():
    return __import__("numpy")

class Tag(str): pass
class Page(list): pass
class Declined(Exception): pass

@dataclasses.dataclass
class Order:
    cents: int

class Account:
    def __init__(self, name):
        self.name, self.log = name, []

    @unspool.tool
    def charge(self):
        self.log.append(world())
        return self.name, self.log[-1]
"""
# Expressions of `n`, which the tool got from the world.
EXACT_VALUES = [
    "n", "n % 2 == 0", "n / 7", "str(n)", "None", "(n, [n], {n: {n}})", "Tag(n)", "Page([n])",
    "Order(n)", "decimal.Decimal(n) / 8", "fractions.Fraction(n, 7)", "bytearray([n % 256])",
    "datetime.date.fromordinal(n + 1)", "collections.defaultdict(list, a=[n])", "range(n % 2)",
    "collections.deque([n], 3)", "numpy().int64(n) % 2 == 0", "numpy().float32(n) / 3",
    "{'has_password': n % 2}", "subprocess.CompletedProcess(['a'], n)",
]  # fmt: skip
INEXACT_VALUES = [
    "{'password': f'Xk{n}-plum-Tree-9'}", "iter([n])", "numpy().ma.masked_array([n % 2])",
    "threading.Semaphore(n)",
]  # fmt: skip
ERRORS = ["Declined(n, Order(n))", "OSError(2, 'gone', f'{n}.txt')", "KeyError((n,))"]
# Each step defines a `tool`, and has a `body` that prints what it saw.
SYNC = "@unspool.tool\ndef TOOL(*args):\n    n = world(PAUSE)\n    return VALUE"
ASYNC = """@unspool.tool\nDECORATOR\nasync def TOOL(*args):
    n = world()
    await asyncio.sleep(PAUSE)
    return VALUE"""
SLOW, SLOW_ASYNC = (tool.replace("PAUSE", "0.6") for tool in (SYNC, ASYNC))
STEPS = {
    "call": (SYNC, "v = TOOL()\nprint(type(v), 'yes' if v else 'no', show(v))"),
    "chain": (SYNC, "print(show(TOOL(TOOL(1))))"),
    "model": (SYNC, "print(ask(show(TOOL())), ask())"),
    "error": (
        "@unspool.tool\ndef TOOL():\n    n = world()\n    raise ERROR from ValueError(n)",
        "try:\n    TOOL()\nexcept Exception as e:\n"
        "    print(repr(e), e.args, getattr(e, 'filename', 0), repr(e.__cause__))",
    ),
    "change": (
        "@unspool.tool\ndef TOOL(cart, order):\n    order.cents = n = world()\n"
        "    cart['a'].append(VALUE)",
        "TOOL(cart := {'a': []}, order := Order(0))\nprint(show(cart), order)",
    ),
    "objects": (
        "",
        "accounts = {name: Account(name) for name in 'abcde'}\n"
        "print(sorted((name, accounts[name].charge()) for name in set(accounts)))\n"
        "print([account.log for account in accounts.values()])",
    ),
    "generator": (
        "@unspool.tool\nDECORATOR\ndef TOOL():\n    page = []\n    for _ in range(3):\n"
        "        n = world()\n        page.append(VALUE)\n        yield page",
        "for page in TOOL():\n    print(show(page))\n    if len(page) == COUNT:\n        break",
    ),
    "threads": (
        SYNC,
        "with futures.ThreadPoolExecutor(COUNT) as pool:\n"
        "    print(show(list(pool.map(lambda _: (TOOL(), ask()), range(5)))))",
    ),
    "tasks": (
        ASYNC,
        "async def main():\n    return await asyncio.gather(*(TOOL() for _ in range(COUNT)))\n"
        "print(show(asyncio.run(main())))",
    ),
    "race": (
        "@unspool.tool\nasync def TOOL(number):\n"
        "    await asyncio.sleep((number + world()) % 3 / 10)\n    return number",
        "async def main():\n"
        "    return [await each for each in asyncio.as_completed([TOOL(0), TOOL(1), TOOL(2)])]\n"
        "print(asyncio.run(main()))",
    ),
    "task timeout": (
        SLOW_ASYNC,
        "try:\n    print(show(asyncio.run(asyncio.wait_for(TOOL(), TIMEOUT))))\n"
        "except TimeoutError:\n    print('late')",
    ),
    "thread timeout": (
        SLOW,
        "try:\n    print(show(asyncio.run(asyncio.wait_for(asyncio.to_thread(TOOL), TIMEOUT))))\n"
        "except TimeoutError:\n    print('late')",
    ),
    "pool timeout": (
        SLOW,
        "with futures.POOL(1) as pool:\n"
        "    print(len(futures.wait([pool.submit(TOOL)], TIMEOUT).done))",
    ),
    "daemon": (
        SYNC.replace("PAUSE", "60"),
        "(thread := threading.Thread(target=TOOL, daemon=True)).start()\n"
        "thread.join(0.3)\nprint(thread.is_alive())",
    ),
    "workers": (
        SYNC.replace("VALUE", "n"),
        "with multiprocessing.get_context(METHOD).Pool(2) as pool:\n"
        "    print(pool.map(TOOL, range(3)))",
    ),
    "python child": (
        "",
        "subprocess.run([sys.executable, '-c', 'import program; print(program.ask())'])",
    ),
    # A replay cannot serve this one, so it has to stop it.
    "unseen child": (
        "",
        "code = 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())'\n"
        "subprocess.run([sys.executable, '-I', '-c', code, os.environ['MODEL_URL']])",
    ),
}
SHOW = "def show(value):\n    return __import__('re').sub(' at 0x[0-9a-f]+', '', repr(value))"


def program_for(seed):
    """Its source, and whether every part of it can be replayed exactly."""
    chance, tools, bodies, is_exact = random.Random(seed), [], [], True
    for number in range(chance.randint(1, 4)):
        name = chance.choice(list(STEPS))
        inexact = chance.random() < 0.1 and name != "pool timeout"
        fillings = {
            "TOOL": f"tool_{number}",
            "VALUE": chance.choice(INEXACT_VALUES if inexact else EXACT_VALUES),
            "ERROR": chance.choice(ERRORS),
            "PAUSE": chance.choice(["0", "0.01", "random.random() / 20"]),
            "DECORATOR\n": chance.choice(["", "@logged\n"]),
            "COUNT": str(chance.randint(1, 4)),
            "TIMEOUT": chance.choice(["0.2", "0.2", "30"]),
            "POOL": chance.choice(["ThreadPoolExecutor", "ProcessPoolExecutor"]),
            "METHOD": repr(chance.choice(["fork", "spawn", "forkserver"])),
        }
        tool, body = STEPS[name]
        is_exact &= name != "unseen child" and not (inexact and "VALUE" in tool)
        for word, filling in fillings.items():
            tool, body = tool.replace(word, filling), body.replace(word, filling)
        tools.append(tool)
        bodies.append(f"# {name}\n{body}\nsys.stdout.flush()")
    main = "if __name__ == '__main__':\n" + textwrap.indent("\n".join(bodies), "    ")
    return "\n\n".join([HEAD, SHOW, *tools, main]) + "\n", is_exact


def outcome_of(seed, folder):
    """How the replay went. It asserts what must hold however that is."""
    source, is_exact = program_for(seed)
    (folder / "program.py").write_text(source)
    numbers = itertools.count()

    def answer(*_):
        return {"choices": [{"message": {"role": "assistant", "content": f"{next(numbers)}"}}]}

    with serving(answer) as server:
        env = os.environ | {"MODEL_URL": f"{server.url}/v1/chat/completions"}
        env |= {"UNSPOOL_DIR": str(folder / "store"), "OPENBLAS_NUM_THREADS": "1"}

        def unspool(*words):
            command = [sys.executable, "-m", "unspool", *words]
            return subprocess.run(
                command,
                cwd=folder,
                env=env,
                capture_output=True,
                text=True,
                timeout=300,
                check=False,
            )

        first = unspool("run", "program.py")
        assert first.returncode == 0, first.stderr
        while load(dir=folder / "store").status == "running":  # A fork server ends a little later.
            time.sleep(0.05)
        (folder / "effects").unlink(missing_ok=True)
        server.sent.clear()
        again = unspool("replay", "last")
    assert again.returncode in (0, 1), again.stderr
    receipt = load(dir=folder / "store").info["receipt"]
    told = f"{first.stdout}\n{again.stdout}\n{again.stderr}"
    claims_faithful = " faithful " in again.stderr
    assert not (folder / "effects").exists(), told
    assert not server.sent or (receipt["guard"] != "sealed" and "nothing live" not in told), told
    assert again.stdout == first.stdout or not claims_faithful, told
    if is_exact:
        assert (claims_faithful, receipt["inexact"]) == (True, []), told
        return "exact"
    if receipt["status"] == "diverged":
        return "diverged"
    return "inexact" if receipt["inexact"] else "exact" if claims_faithful else "other output"


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        with tempfile.TemporaryDirectory() as folder:
            try:
                outcome, details = outcome_of(seed, Path(folder)), ""
            except (AssertionError, KeyError, subprocess.TimeoutExpired) as error:
                outcome, details = "wrong", f"\n{error}"
        tally[outcome] += 1
        print(f"seed {seed}: {outcome}{details}", flush=True)
    print(dict(tally))
    sys.exit(tally["wrong"] > 0)
