"""`unspool serve` and Phoenix behind one interface, and the same made-up runs for both."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from recordings import ask, use

import unspool

# Only what a tree shows, as our outline has. Phoenix gives at most 1,000 spans a page.
PHOENIX_TREE = """query($id: String!, $after: String) { getTraceByOtelId(traceId: $id) {
  spans(first: 1000, after: $after) { pageInfo { hasNextPage endCursor }
    edges { node { spanId parentId name spanKind statusCode startTime endTime latencyMs
                   cumulativeTokenCountPrompt cumulativeTokenCountCompletion } } } } }"""
PHOENIX_SEARCH = """query($filter: String!) { projects { edges { node {
  spans(first: 100, filterCondition: $filter) {
    edges { node { spanId name spanKind statusCode input { truncatedValue } } } } } } } }"""


@dataclass
class Span:
    id: str
    parent: str | None
    kind: str
    name: str
    started: float
    ended: float
    given: str
    gave: str


def made_up_run(count: int, seed: int = 0) -> list[Span]:
    """Steps with a model call and two tool calls each. Every span has text of its own."""
    spans: list[Span] = []
    began = time.time() - count
    for number in range(count):
        place = number % 4
        kind = ("step", "model", "tool", "tool")[place]
        name = ("turn", "gpt-4.1", "lookup_order", "track_parcel")[place]
        given = (
            f"Where is the parcel of ticket-{seed}-{number}. " + "It should be here by now. " * 8
        )
        gave = f"Parcel {os.urandom(6).hex()} left the depot. " + "It is on its way to you. " * 8
        parent, at = spans[-place].id if place else None, began + number / 2
        ended = at + (0.4 if place else 1.9)
        spans.append(Span(os.urandom(8).hex(), parent, kind, name, at, ended, given, gave))
    return spans


def write_run(store: Path, spans: list[Span]) -> str:
    with unspool.run("parcels", dir=store) as run:
        for at in range(0, len(spans), 4):
            step, model, *tools = spans[at : at + 4]
            with unspool.span(step.name, "step", step.given) as turn:
                ask(model.given, model.gave)
                for tool in tools:
                    use(tool.name, tool.given, tool.gave)
                turn.output = step.gave
    return run.id


class Server:
    """`start_s` is the time from the command to its page and the data of its first list."""

    def __init__(self, argv: list, port: int, env: dict[str, str], first: list[str]) -> None:
        self.address = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.address, trust_env=False, timeout=300)
        began = time.perf_counter()
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(argv, env=os.environ | env, stdout=quiet, stderr=quiet)
        while self.process.poll() is None:
            with suppress(httpx.ConnectError):
                if all(self.client.get(path).is_success for path in first):
                    self.start_s = time.perf_counter() - began
                    return
            time.sleep(0.02)
        raise RuntimeError(f"`{' '.join(map(str, argv))}` ended with {self.process.returncode}")

    def memory_mb(self) -> float:
        return (
            int(subprocess.check_output(["ps", "-o", "rss=", "-p", f"{self.process.pid}"])) / 1024
        )

    def close(self) -> None:
        self.client.close()
        self.process.terminate()
        self.process.wait()


class Unspool(Server):
    store: Path

    def add(self, runs: list[list[Span]]) -> list[str]:
        return [write_run(self.store, spans) for spans in runs]

    def open(self, run: str) -> int:
        return len(self.client.get(f"/api/runs/{run}").json()["rows"])

    def search(self, text: str) -> int:
        return len(self.client.get("/api/search", params={"q": text}).json())


class Phoenix(Server):
    def add(self, runs: list[list[Span]]) -> list[str]:
        ids = [os.urandom(16).hex() for _ in runs]
        for id, spans in zip(ids, runs, strict=True):
            headers = {"Content-Type": "application/x-protobuf"}
            self.client.post("/v1/traces", content=otlp_request(id, spans), headers=headers)
        while self.stored_spans() < sum(map(len, runs)):
            time.sleep(2)
        time.sleep(10)  # It works out the costs after the spans are in.
        return ids

    def stored_spans(self) -> int:
        return self._of_project("{ projects { edges { node { recordCount } } } }")["recordCount"]

    def open(self, run: str) -> int:
        count, after = 0, {}
        while True:
            page = self._ask(PHOENIX_TREE, id=run, **after)["getTraceByOtelId"]["spans"]
            count, after = count + len(page["edges"]), {"after": page["pageInfo"]["endCursor"]}
            if not page["pageInfo"]["hasNextPage"]:
                return count

    def search(self, text: str) -> int:
        condition = f"'{text}' in input.value or '{text}' in output.value"
        return len(self._of_project(PHOENIX_SEARCH, filter=condition)["spans"]["edges"])

    def _of_project(self, query: str, **variables: str) -> dict:
        return self._ask(query, **variables)["projects"]["edges"][0]["node"]

    def _ask(self, query: str, **variables: str) -> dict:
        answer = self.client.post("/graphql", json={"query": query, "variables": variables}).json()
        assert not answer.get("errors"), answer["errors"]
        return answer["data"]


def otlp_request(trace_id: str, spans: list[Span]) -> bytes:
    request = ExportTraceServiceRequest()
    scope = request.resource_spans.add().scope_spans.add()
    for span in spans:
        sent = scope.spans.add(
            trace_id=bytes.fromhex(trace_id),
            span_id=bytes.fromhex(span.id),
            parent_span_id=bytes.fromhex(span.parent or ""),
            name=span.name,
            start_time_unix_nano=int(span.started * 1e9),
            end_time_unix_nano=int(span.ended * 1e9),
        )
        kind = {"step": "CHAIN", "model": "LLM", "tool": "TOOL"}[span.kind]
        texts = {"openinference.span.kind": kind, "input.value": span.given}
        for key, text in (texts | {"output.value": span.gave}).items():
            sent.attributes.add(key=key).value.string_value = text
        if span.kind == "model":
            sent.attributes.add(key="llm.model_name").value.string_value = span.name
            sent.attributes.add(key="llm.token_count.prompt").value.int_value = 900
            sent.attributes.add(key="llm.token_count.completion").value.int_value = 60
    return request.SerializeToString()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def unspool_serve(store: Path) -> Iterator[Unspool]:
    port = _free_port()
    argv = [sys.executable, "-m", "unspool", "serve", "--no-open", "--port", f"{port}"]
    server = Unspool(argv, port, {"UNSPOOL_DIR": str(store)}, ["/", "/api/runs"])
    server.store = store
    try:
        yield server
    finally:
        server.close()


@contextmanager
def phoenix(python: Path, folder: Path) -> Iterator[Phoenix]:
    (grpc,) = python.parent.parent.glob("lib/*/site-packages/phoenix/server/grpc_server.py")
    if "[::]" in grpc.read_text():
        raise SystemExit(
            f"Phoenix would listen on every interface: put 127.0.0.1 for [::] in {grpc}"
        )
    port = _free_port()
    settings = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "GRPC_PORT": _free_port(),
        "WORKING_DIR": folder / "phoenix",
        "TELEMETRY_ENABLED": "false",
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true",
        "AGENTS_DISABLE_BASH": "true",
        "MAX_SPANS_QUEUE_SIZE": 100_000,
    }
    env = {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
    server = Phoenix([python.parent / "phoenix", "serve"], port, env, ["/", "/v1/projects"])
    try:
        yield server
    finally:
        server.close()
