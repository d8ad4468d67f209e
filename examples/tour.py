"""A shell for the README's tour: an empty folder with `agent.py`, and a scripted model."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "scenarios"))

import model_server  # noqa: E402
from example_models import support_desk  # noqa: E402


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, model_server.start() as server:
        server.script = support_desk
        shutil.copy(ROOT / "examples" / "support.py", Path(folder, "agent.py"))
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        env = os.environ | model_server.client_env(server.url) | {"PATH": path, "PS1": "tour$ "}
        env |= {"UNSPOOL_DIR": str(Path(folder, ".unspool")), "UNSPOOL_NO_UPLOAD": "1"}
        env.pop("VIRTUAL_ENV", None)
        print("Paste the tour's commands here. `exit` removes this folder again.", flush=True)
        # A start-up file could point the clients at a real model.
        return subprocess.run(["bash", "--norc"], cwd=folder, env=env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
