"""Record, read and replay a run, find out why a refund was made, and try a fix. It needs no key."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "scenarios"))

import model_server  # noqa: E402
from example_models import NEW_RULE, OLD_RULE, refund_desk  # noqa: E402

UNSPOOL = [sys.executable, "-m", "unspool"]
QUESTIONS = [
    "Order 1042 was charged twice.",
    "Order 2001 arrived broken.",
    "I regret order 3007 from last year.",
]


def unspool(*words: str, cwd: Path = ROOT, status: int = 0) -> None:
    print(f"\n$ unspool {shlex.join(words)}", flush=True)
    ended = subprocess.run([*UNSPOOL, *words], cwd=cwd, check=False).returncode
    if ended != status:
        sys.exit(ended or 1)


def use_model(url: str) -> None:
    os.environ.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="no-key-is-needed")


def find_a_bug() -> str:
    """Gives the id of the run."""
    with model_server.start(None, 0.3) as server:
        use_model(server.url)
        unspool("run", "--no-upload", "examples/support.py")
    (run,) = json.loads(subprocess.check_output([*UNSPOOL, "ls", "--json", "--limit", "1"]))
    unspool("show")
    unspool("explain")
    print("\nThe model server has stopped, and the replay does not need it.")
    unspool("replay", "last")
    return run["id"]


def try_a_change(project: Path) -> None:
    program, effects = project / "refunds.py", project / "effects.log"
    shutil.copy(ROOT / "examples" / program.name, program)
    with model_server.start() as server:
        server.script = refund_desk
        use_model(server.url)
        for question in QUESTIONS:
            unspool("run", "--no-upload", program.name, question, cwd=project)
        print("\nThat last refund was wrong, and nothing failed.")
        unspool("why", cwd=project)
        unspool("score", "last", "helpful", "0", "--comment", "too old to refund", cwd=project)
        suite = ("--suite", "refunds")
        unspool("keep", "last~2", "last~1", *suite, cwd=project)
        unspool("keep", "last", *suite, "--expect-no-tool", "refund_order", cwd=project)

        print(f'\nThe prompt changes from "{OLD_RULE}" to "{NEW_RULE}"')
        program.write_text(program.read_text().replace(OLD_RULE, NEW_RULE))
        effects.write_text("")
        unspool("eval", "refunds", "--allow-write", effects.name, cwd=project, status=1)
    print(f"\nThe effects log has {len(effects.read_text().splitlines())} lines after the eval.")


def main() -> None:
    os.environ.setdefault("UNSPOOL_DIR", str(ROOT / ".unspool"))
    os.environ["no_proxy"] = "127.0.0.1"
    run = find_a_bug()
    with tempfile.TemporaryDirectory() as project:
        try_a_change(Path(project))
    if sys.stdin.isatty() and sys.stdout.isatty():
        unspool("serve", run)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
