"""Run a benchmark's programs, with every server that they may reach on loopback."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "benchmarks" / "programs"
sys.path[1:1] = [str(PROGRAMS), str(ROOT / "tests" / "scenarios")]

import model_server  # noqa: E402
from texts import Texts  # noqa: E402


@contextmanager
def models(script: Any = model_server.decide) -> Iterator[dict[str, str]]:
    """The variables that lead to a scripted model server. It also refuses all other traffic."""
    with model_server.start() as server:
        server.script = script
        yield model_server.client_env(server.url)


def chatting(talk: Any) -> Any:
    """A script that calls a tool in every third turn, and answers with 600 characters."""
    turn = int(talk.prompt.split(".")[0].split()[-1])
    if turn % 3 == 0 and not talk.calls:
        return [("get_weather", {"city": "Paris", "day": f"day {turn}"})]
    return Texts(turn).of(600)


def output_of(*command: object, env: dict[str, str], cwd: str | Path | None = None) -> str:
    inherited = {name: value for name, value in os.environ.items() if "UNSPOOL_" not in name}
    done = subprocess.run(
        [str(word) for word in command],
        env=inherited | env,
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return done.stdout


class _Discard(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *words: object) -> None:
        pass


class _Chat(_Discard):
    """It calls `track` and answers in turn, and reads no history, so that a long chat is quick."""

    turn = 0  # Of this connection.

    def do_POST(self) -> None:
        size = len(self.rfile.read(int(self.headers["content-length"])))
        self.turn += 1
        message: dict = {"role": "assistant", "content": Texts(self.turn).of(200)}
        if calls := self.turn % 2:
            function = {"name": "track", "arguments": json.dumps({"ticket": self.turn})}
            call = {"id": f"call_{os.urandom(12).hex()}", "type": "function", "function": function}
            message |= {"content": None, "tool_calls": [call]}
        choice = {"message": message, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": size // 4, "completion_tokens": 50}
        reply = json.dumps({"model": "gpt-4o-mini", "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@contextmanager
def _serving(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def sink() -> Iterator[str]:
    """A URL that accepts any upload at once."""
    with _serving(_Discard) as url:
        yield f"{url}/v1/traces"


@contextmanager
def long_chat_model() -> Iterator[dict[str, str]]:
    with _serving(_Chat) as url:
        yield model_server.client_env(url)
