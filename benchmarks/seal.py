"""What the seal adds to a replay: the same launcher, with the filter and without."""

import sys
import tempfile

from figure import Figure, report
from loopback import models
from whole_program import CALLS, PROGRAM, ROUNDS, UNSPOOL, timed

from unspool.launch.seal.seal import why_no_seal

_MAIN = "from unspool.cli.main import main; from unspool.launch import launched; {}main()"
# The program is told that it is sealed, or it would make up for that with a tighter guard.
_NO_FILTER = "launched._sealed = lambda replay, stack: setattr(replay.plan, 'sealed', True); "


def measure() -> list[Figure]:
    if reason := why_no_seal():
        print(f"not measured: {reason}")
        return []
    times: dict[str, list[float]] = {"": [], _NO_FILTER: []}
    with models() as env, tempfile.TemporaryDirectory() as folder:
        env |= {"UNSPOOL_DIR": folder, "XDG_CONFIG_HOME": folder}
        timed(*UNSPOOL, "run", PROGRAM, CALLS, env=env)
        for earlier, change in enumerate([*times] * ROUNDS):
            command = [sys.executable, "-c", _MAIN.format(change), "replay", f"last~{earlier}"]
            times[change].append(timed(*command, env=env).whole)
    sealed, unsealed = map(min, times.values())
    what = f"a sealed replay of {CALLS} model calls, against one with no seal"
    detail = f"{sealed:.2f} s against {unsealed:.2f} s"
    return [Figure(what, sealed / unsealed, 1.05, detail=detail)]


if __name__ == "__main__":
    report(measure())
