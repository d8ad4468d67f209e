import json
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from canned import chat_reply, serving
from support import cli

PRELUDE = """
import os, socket, subprocess, sys
import unspool

PORT = int(os.environ["PORT"])
URL = f"http://127.0.0.1:{PORT}"

def ask(text):
    import httpx
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": text}]}
    reply = httpx.post(URL + "/v1/chat/completions", json=body, trust_env=False)
    return reply.json()["choices"][0]["message"]["content"]
"""


@dataclass
class Program:
    """A script beside a server of the test's, which stands for the world outside."""

    folder: Path
    server: object

    def write(self, source):
        (self.folder / "app.py").write_text(PRELUDE + textwrap.dedent(source))

    def unspool(self, *words, input="", **variables):
        env = os.environ | {"PORT": str(self.server.server_port), "no_proxy": "*", **variables}
        return cli(*words, cwd=self.folder, env=env, input=input)

    def record(self, source, *flags, **options):
        self.write(source)
        result = self.unspool("run", *flags, "app.py", **options)
        # That is true of a program which only starts another.
        said = result.stderr.replace("unspool: warning: model calls may be missing", "")
        assert result.returncode == 0 and "unspool: warning" not in said, result.stderr
        self.id = result.stderr.partition("unspool: run ")[2].split()[0]
        return result

    def replay(self, *flags, **options):
        self.server.sent.clear()
        return self.unspool("replay", self.id, *flags, **options)

    def receipt(self, *flags, **options):
        result = self.replay("--json", *flags, **options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)


@pytest.fixture
def program(tmp_path):
    with serving(lambda *request: chat_reply()) as server:
        yield Program(tmp_path, server)
