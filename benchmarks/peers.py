"""Install each peer in an environment of its own, under `.peers/`."""

import subprocess
import sys
from pathlib import Path

from loopback import ROOT

REQUIREMENTS = {
    "OpenTelemetry SDK": ["opentelemetry-sdk==1.46.2"],
    "Agents SDK tracing": ["openai-agents==0.28.0"],
    "Logfire": ["logfire==6.2.0"],
    "MLflow": ["mlflow==3.18.2"],
    # Phoenix fails to import with the next release of the SDK.
    "Phoenix client": ["arize-phoenix==20.26.1", "opentelemetry-sdk<1.46"],
}


def pythons() -> dict[str, Path]:
    return {name: _installed(name, wanted) for name, wanted in REQUIREMENTS.items()}


def _installed(name: str, requirements: list[str]) -> Path:
    folder = ROOT / ".peers" / requirements[0].replace("==", "-")
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        print(f"installing {name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        # No setting keeps Phoenix's gRPC port on loopback.
        for server in folder.glob("lib/*/site-packages/phoenix/server/grpc_server.py"):
            server.write_text(server.read_text().replace("[::]", "127.0.0.1"))
        done.touch()
    return python
