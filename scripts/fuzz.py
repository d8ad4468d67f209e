"""Feed damaged input to unspool's parsers, under a cap on memory and on each input's CPU time.

    python scripts/fuzz.py [--seconds N] [--seed N] [FILE_OR_FOLDER ...]

The files are traces to damage, beside the run files in tests/fixtures. An input may be refused
with an `UnspoolError`. Any other exception is a fault, and so is passing a cap.
"""

import argparse
import copy
import json
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import unspool
from unspool.catalog import terms
from unspool.providers import framings
from unspool.providers.wire import Frame

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
MEMORY_BYTES = 2 << 30
CPU_SECONDS = 20
LARGEST_TRACE_BYTES = 300_000

ODD_VALUES = [None, True, -1, 0, 0.5, 1e308, 10**30, float("nan"), "", "x", "-1", "1e999", "\ud83e"]
ODD_VALUES += ["[{}]", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "a " * 20_000]
ODD_VALUES += ["[" * 5000, [], [[]], [None], [{}], {}, {"type": []}, {"$v": "1"}, {"$t": "dict"}]
ODD_BYTES = [b"\n", b"\r", b"\0", b"\xff", b'"', b"\\", b"[" * 5000, b"9" * 5000, b"data:"]
QUERY_PIECES = [*terms.KEYS, *terms.FIGURES, "meta.", "score.", *":=<>!-\"'\\ .,$%_*()猫İ²\0\ud83e"]
QUERY_PIECES += ["9" * 400, "1e999", "nan", "7d", "0001-01-01", "9999-12-31", "failed", " a" * 2000]


class TooSlow(BaseException):
    """No `except Exception` in a parser may swallow it."""


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged_bytes(data: bytes, chance: Random) -> bytes:
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(data))
        put = chance.choice([b"", chance.randbytes(1), data[:at][-200:], chance.choice(ODD_BYTES)])
        data = data[:at] + put + data[at + chance.choice([0, 1, 1, 50]) :]
    return data


def damaged_trace(data: bytes, chance: Random) -> bytes:
    """Most damage keeps the JSON whole, as only that gets past the decoder."""
    documents = None
    for texts in ([data], data.splitlines()):
        with suppress(ValueError):
            documents = documents or [json.loads(text) for text in texts if text.strip()]
    if not documents or chance.random() < 0.2:
        return damaged_bytes(data, chance)
    spots = list(places(documents))
    for holder, key in chance.choices(spots, k=chance.choice([1, 3, len(spots) // 100 + 1])):
        # Another place's value under the same key makes cycles, twins and orphans.
        alike = [other[key] for other, its_key in spots if its_key == key]
        holder[key] = copy.deepcopy(chance.choice(chance.choice([ODD_VALUES, ODD_VALUES, alike])))
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def damaged_stream(chance: Random) -> bytes:
    framing = chance.choice([framings.SSE, framings.JSON_LINES, framings.AWS_EVENTS])
    return damaged_bytes(framing.encode(Frame("event", {"text": "naïve\n東京"})) * 3, chance)


def odd_query(chance: Random) -> bytes:
    query = "".join(chance.choices(QUERY_PIECES, k=chance.randint(1, 8)))
    return query.encode(errors="surrogatepass")


def read_trace(path: Path) -> None:
    run = unspool.load(path)
    unspool.explain(run), unspool.diff(run, run), unspool.draw_graph(run)
    unspool.show(run, file="run.txt"), unspool.show(run, file="run.html")
    unspool.export(run, file="run.json")


def read_stream(path: Path) -> None:
    data = path.read_bytes()
    for framing in (framings.SSE, framings.JSON_LINES, framings.AWS_EVENTS):
        decoder = framing.decoder()
        for at in range(0, len(data), 7):
            decoder.feed(data[at : at + 7])
        decoder.finish()


def ask(path: Path) -> None:
    unspool.runs(path.read_bytes().decode(errors="surrogatepass"))


def outcome_of(parse: Callable[[Path], None], data: bytes, faults: set[str]) -> str:
    """The first input that fails at a line is kept."""
    (path := Path("input.json")).write_bytes(data)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        parse(path)
    except unspool.UnspoolError:
        return "refused"
    except (Exception, TooSlow) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if (fault := f"{type(error).__name__} at {last.filename}:{last.lineno}") not in faults:
            faults.add(fault)
            kept = path.rename(f"fault-{len(faults)}.json").resolve()
            print(f"{parse.__name__}({kept}): {fault}: {str(error)[:100]!r}", flush=True)
        return "faults"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "read"


def too_slow(*_: object) -> None:
    raise TooSlow


def traces_in(paths: list[Path]) -> list[bytes]:
    files = (file for path in paths for file in [path, *sorted(path.rglob("*"))] if file.is_file())
    return [
        file.read_bytes()
        for file in files
        if file.suffix in (".json", ".jsonl", ".traj", ".pb")
        and file.stat().st_size <= LARGEST_TRACE_BYTES
    ]


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    traces, chance = traces_in([FIXTURES, *given.paths]), Random(given.seed)
    makers = {
        read_trace: lambda: damaged_trace(chance.choice(traces), chance),
        read_stream: lambda: damaged_stream(chance),
        ask: lambda: odd_query(chance),
    }

    os.chdir(tempfile.mkdtemp(prefix="unspool-fuzz-"))
    os.environ.pop("UNSPOOL_STORE", None)
    os.environ["UNSPOOL_DIR"] = os.path.abspath("store")
    with unspool.run("something to find"):
        unspool.note("text", "a")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, too_slow)

    outcomes, faults = {parse: Counter() for parse in makers}, set()
    end = time.monotonic() + given.seconds
    while time.monotonic() < end:
        for parse, make in makers.items():
            outcomes[parse][outcome_of(parse, make(), faults)] += 1
    for parse, counts in outcomes.items():
        print(parse.__name__, dict(counts))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
