"""Answers that a test spells out: from a server on loopback, or as if from any address."""

import json
from http.server import BaseHTTPRequestHandler

import httpx
from local_server import LocalServer

import unspool

HELLO = [{"role": "user", "content": "Hello."}]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.sent.append((self.command, self.path, body))
        found = self.server.answer(self.command, self.path, body)
        status, headers, content = found if isinstance(found, tuple) else (200, {}, found)
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)
        self.close_connection = int((usual | headers)["content-length"]) != len(content)

    do_POST = do_DELETE = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def serving(answer):
    """`answer(method, path, body)` gives JSON, bytes, or (status, headers, either)."""
    server = LocalServer(_Handler)
    server.answer, server.sent = answer, []
    return server.running()


def recorded_reply(url, reply, request=None, headers=None, **settings):
    """The run of one call. It is answered in this process: no socket is opened for `url`."""
    content = {"content": reply} if isinstance(reply, bytes) else {"json": reply}
    transport = httpx.MockTransport(lambda _: httpx.Response(200, headers=headers, **content))
    with unspool.run(**settings) as recording:
        client = httpx.Client(transport=transport, trust_env=False)
        client.post(url, json=request or {"messages": HELLO})
    return unspool.load(recording.id)


def chat_reply(model="gpt-4o-mini", finish_reason="stop", **usage):
    choice = {"message": {"role": "assistant", "content": "Fine."}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, **usage}
    return {"model": model, "choices": [choice], "usage": usage}


def claude_reply(model="claude-sonnet-4-5-20250929", **usage):
    return {
        "model": model,
        "content": [{"type": "text", "text": "Fine."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 10, **usage},
    }
