"""Record `support.py` against the scripted model, then read and replay its run. It needs no key."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "scenarios"))

import model_server  # noqa: E402


def unspool(*words: str, env: dict[str, str] | None = None) -> None:
    print(f"\n$ unspool {' '.join(words)}", flush=True)
    command = [sys.executable, "-m", "unspool", *words]
    subprocess.run(command, cwd=ROOT, env=os.environ | (env or {}), check=True)


def main() -> None:
    with model_server.start(None, 0.3) as server:
        model = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "no-key-is-needed"}
        unspool("run", "--no-upload", "examples/support.py", env=model | {"no_proxy": "127.0.0.1"})
    unspool("show")
    unspool("explain")
    print("\nThe model server has stopped, and the replay does not need it.")
    unspool("replay", "last")
    if sys.stdin.isatty() and sys.stdout.isatty():
        unspool("serve", "last~1")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
