"""Codex's rollouts. A sub-agent has a file of its own, which is read too if it lies nearby."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import to_builtins

from unspool.dialects.any_shape import read_parts
from unspool.dialects.attributes import number
from unspool.importers.documents import Source
from unspool.importers.fields import start_of, tally
from unspool.importers.formats import Importer
from unspool.importers.threads import Thread, session_run
from unspool.model.foreign import ForeignNote, ForeignRun, ForeignSpan
from unspool.model.messages import Message, Part, Reply, Usage, apart
from unspool.model.text import one_line
from unspool.providers import common
from unspool.providers.loose import Json, at, dumped, obj, objects, parsed, string
from unspool.providers.openai_items import item_parts

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)
_THREAD_ID = re.compile(r"[\w-]{8,64}")
_MAX_DEPTH = 20


def claims(record: Json) -> bool:
    return record.get("type") in _TYPES and isinstance(record.get("payload"), dict)


def read(source: Source) -> Iterator[ForeignRun]:
    about = _about(source.records)
    meta = {"cwd": about.get("cwd"), "branch": at(about, ("git", "branch"))}
    id = about.get("id") or source.records[0].get("timestamp")
    run = session_run("codex", id, "codex", meta | {"version": about.get("cli_version")})
    _Rollout(source, run, Thread(run, "codex")).read(source.records)
    asked = next((span.input for span in run.spans if span.kind == "agent" and span.input), None)
    run.name = one_line(asked, 60) if asked else run.name
    if run.spans:
        yield run


def _about(lines: list[Json]) -> Json:
    return obj(
        next((line for line in lines if line.get("type") == "session_meta"), {}).get("payload")
    )


class _Rollout:
    def __init__(self, source: Source, run: ForeignRun, thread: Thread, depth: int = 0) -> None:
        self._source, self._run, self._thread, self._depth = source, run, thread, depth
        self._model: str | None = None
        self._provider: str | None = None
        self._said: list[Part] = []  # The reply so far.
        self._said_at = 0.0
        self._uncounted: ForeignSpan | None = None
        self._total: object = None
        self._failed: set[str] = set()
        self._spawned: dict[str, Json] = {}

    def read(self, lines: list[Json]) -> None:
        payloads = [obj(line.get("payload")) for line in lines]
        typed = {dumped(p.get("message")) for p in payloads if p.get("type") == "user_message"}
        # An event may come after the result that it tells of.
        self._failed = {dumped(p.get("call_id")) for p in payloads if _tells_of_failure(p)}
        self._spawned = {dumped(p.get("call_id")): p for p in payloads if p.get("new_thread_id")}
        for line, payload in zip(lines, payloads, strict=True):
            if (kind := line.get("type")) not in (*_TYPES, "compacted"):
                continue
            time = start_of(line.get("timestamp"), f"a line of the type {kind}")
            if kind == "response_item":
                self._item(payload, time, typed)
            elif kind == "event_msg":
                self._event(payload, time)
            elif kind == "compacted":
                self._finish_reply()
                self._thread.start_over()
                self._thread.add(Message("user", read_parts(payload.get("message"))), time)
            else:
                self._settings(payload, time)
        self._finish_reply()
        if not self._source.is_followed:
            self._thread.close("interrupted")

    def _settings(self, payload: Json, time: float) -> None:
        self._model = string(payload.get("model")) or self._model
        self._provider = string(payload.get("model_provider")) or self._provider
        if text := at(payload, ("base_instructions", "text")) or payload.get("instructions"):
            self._thread.add(Message("system", read_parts(text)), time)

    def _item(self, item: Json, time: float, typed: set[str]) -> None:
        kind, role = str(item.get("type")), item.get("role")
        if role == "assistant" or kind == "reasoning" or kind.endswith("_call"):
            self._said += read_parts(item.get("content")) if role else item_parts(item)
            self._said_at = time
            return
        if kind.endswith("_output"):
            self._finish_reply()
            self._result(item, time)
        elif role:
            self._finish_reply()
            message = Message(common.role_of(role), read_parts(item.get("content")))
            is_typed = message.joined_text in typed if typed else not message.text.startswith("<")
            if role == "user" and is_typed:
                self._thread.ask(message, time)
            else:
                self._thread.add(message, time)

    def _result(self, item: Json, time: float) -> None:
        call_id, output = dumped(item.get("call_id")), item.get("output")
        texts = (string(block.get("text")) or "" for block in objects(output))
        text = apart(texts) or dumped(output)
        stated = _EXIT_CODE.search(text[:300])
        code = int(stated[1]) if stated else at(parsed(text), ("metadata", "exit_code"))
        failed = call_id in self._failed or bool(code)
        tool = self._thread.result(Part("tool_result", text, call_id, is_error=failed), time)
        if tool and call_id in self._failed:
            _renew(tool)
        if tool and (spawned := self._spawned.get(call_id)):
            self._add_sub_agent(spawned, tool)

    def _event(self, event: Json, time: float) -> None:
        kind, agent = event.get("type"), self._thread.agent
        if kind == "token_count":
            self._count(obj(event.get("info")))
        elif kind == "error" and agent:
            agent.fail("Error", event.get("message"))
            agent.ended = time
        elif kind == "turn_aborted" and agent:
            self._finish_reply()
            self._thread.close("cancelled")
            agent.status, agent.ended = "cancelled", time

    def _count(self, info: Json) -> None:
        """Some releases send each count twice, and then the total has not moved."""
        total, last = info.get("total_token_usage"), obj(info.get("last_token_usage"))
        if not last or total == self._total:
            return
        self._total = total
        self._finish_reply()
        names = ("input_tokens", "output_tokens", "cached_input_tokens")
        usage = Usage(*(tally(last.get(name)) for name in names))
        usage.reasoning_tokens = tally(last.get("reasoning_output_tokens"))
        if self._uncounted is None:  # Such as the call that compacts the history.
            now = self._thread.last_time or self._said_at
            self._uncounted = self._thread.reply(Reply(self._model), now, provider=self._provider)
        call, self._uncounted = self._uncounted, None
        call.output["usage"] = to_builtins(usage)
        _renew(call)

    def _finish_reply(self) -> None:
        if self._said:
            reply, self._said = Reply(self._model, [Message("assistant", self._said)]), []
            self._uncounted = self._thread.reply(reply, self._said_at, provider=self._provider)

    def _add_sub_agent(self, spawned: Json, tool: ForeignSpan) -> None:
        id, path = dumped(spawned["new_thread_id"]), self._source.path
        found = []
        if path and _THREAD_ID.fullmatch(id) and self._depth < _MAX_DEPTH:
            # Rollouts lie in a folder for each day.
            found = [*path.parent.glob(f"*{id}.jsonl"), *path.parent.parent.glob(f"*/*{id}.jsonl")]
        if not found or not (lines := self._source.read_too(found[0])):
            said = f"the rollout of the sub-agent {id} was not found, so its calls are not counted"
            return tool.notes.append(ForeignNote("text", tool.started, {"text": said}))
        name = string(spawned.get("new_agent_nickname")) or "sub-agent"
        thread = Thread(self._run, name, id, tool.id)
        _Rollout(self._source, self._run, thread, self._depth + 1).read(lines)


def _renew(span: ForeignSpan) -> None:
    """A later line has told more of it, and a stored copy is replaced by one that ends later."""
    span.ended = round((span.ended or span.started) + 1e-6, 6)


def _tells_of_failure(event: Json) -> bool:
    if not str(event.get("type")).endswith("_end"):
        return False
    has_failed = event.get("status") in ("failed", "declined") or event.get("success") is False
    return has_failed or bool(number(event.get("exit_code"))) or "Err" in obj(event.get("result"))


IMPORTER = Importer("Codex rollouts", claims, read)
