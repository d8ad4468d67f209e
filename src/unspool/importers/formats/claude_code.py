"""Claude Code's sessions, with their sub-agents: in the same file, or in files beside it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from unspool.dialects.any_shape import finish_reason, read_parts
from unspool.importers.documents import Source
from unspool.importers.fields import start_of
from unspool.importers.formats import Importer
from unspool.importers.threads import Thread, session_run
from unspool.model.foreign import ForeignRun, ForeignSpan
from unspool.model.messages import Message, Reply
from unspool.model.text import one_line
from unspool.providers import anthropic
from unspool.providers.loose import Json, dumped, obj, objects, parsed, string

_FROM_THE_PROGRAM = ("<local-command-", "<system-reminder>", "[Request interrupted", "Caveat:")
_SLASH_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")
_NOT_FROM_A_MODEL = "<synthetic>"


def claims(record: Json) -> bool:
    is_summary = record.get("type") == "summary" and "leafUuid" in record
    return is_summary or ("sessionId" in record and _is_message(record))


def _is_message(line: Json) -> bool:
    return line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict)


def read(source: Source) -> Iterator[ForeignRun]:
    own = [line for line in source.records if _is_message(line)]
    if not own:
        return
    # A session that was resumed begins with lines of the earlier one.
    first, id = own[0], own[-1].get("sessionId")
    is_alone = all(line.get("isSidechain") for line in own)
    others = [] if is_alone else [line for line in _beside(source, id) if _is_message(line)]
    lines = list(
        {string(line.get("uuid")) or at: line for at, line in enumerate(own + others)}.values()
    )
    meta = {"cwd": first.get("cwd"), "branch": first.get("gitBranch")}
    key = f"{id}/{first.get('agentId') or first.get('uuid')}" if is_alone else id
    run = session_run("claude_code", key, "claude code", meta | {"version": first.get("version")})
    chains = _chains(lines)
    launchers = _Launchers(run)
    for name, chain in sorted(chains.items(), key=lambda item: item[0] != ""):
        tool = launchers.take(name, chain[0]) if name else None
        kind = string(obj(tool.input).get("subagent_type")) if tool else None
        agent = kind or ("sub-agent" if name else "claude")
        thread = Thread(run, agent, name, tool.id if tool else None)
        _read_chain(chain, thread, launchers)
        if not source.is_followed:
            thread.close("interrupted")
    asked = next((span.input for span in run.spans if span.kind == "agent" and span.input), None)
    run.name = one_line(asked, 60) if asked else run.name
    if run.spans:
        yield run


def _beside(source: Source, session: object) -> Iterator[Json]:
    if source.path is None:
        return
    folder = source.path.with_suffix("") / "subagents"
    for path in sorted(folder.rglob("*.jsonl")):
        yield from source.read_too(path)
    for path in sorted(source.path.parent.glob("agent-*.jsonl")):
        if f'"{session}"'.encode() in _start_of(path):
            yield from source.read_too(path)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.readline(100_000)


def _chains(lines: list[Json]) -> dict[str, list[Json]]:
    """The main conversation under the empty name, and each sub-agent's under its own."""
    chains: dict[str, list[Json]] = defaultdict(list)
    names: dict[str, str] = {}
    for line in lines:
        name = ""
        if line.get("isSidechain"):
            inherited = names.get(dumped(line.get("parentUuid")))
            name = dumped(line.get("agentId") or inherited or line.get("uuid"))
            names[dumped(line.get("uuid"))] = name
        chains[name].append(line)
    return chains


class _Launchers:
    """Finds the tool call that started a sub-agent: by the id in its result, or by its prompt."""

    def __init__(self, run: ForeignRun) -> None:
        self.by_agent: dict[str, ForeignSpan] = {}
        self._run, self._seen = run, 0
        self._by_prompt: dict[str, list[ForeignSpan]] = defaultdict(list)

    def take(self, agent: str, first: Json) -> ForeignSpan | None:
        for span in self._run.spans[self._seen :]:
            if span.kind == "tool" and (prompt := string(obj(span.input).get("prompt"))):
                self._by_prompt[prompt].append(span)
        self._seen = len(self._run.spans)
        alike = self._by_prompt[_said(first).joined_text]
        tool = self.by_agent.get(agent) or min(alike, key=lambda t: bool(t.error), default=None)
        if tool in alike:
            alike.remove(tool)
        return tool


def _said(line: Json) -> Message:
    return Message("user", read_parts(line["message"].get("content")))


def _time(line: Json) -> float:
    return start_of(line.get("timestamp"), f"line {one_line(line.get('uuid'), 40)}")


def _read_chain(lines: list[Json], thread: Thread, launchers: _Launchers) -> None:
    """A reply takes a line for each block, and results may lie between those lines."""
    replies: dict[object, list[Json]] = defaultdict(list)
    for number, line in enumerate(lines):
        replies[string(line["message"].get("id")) or number].append(line)
    for first, *rest in replies.values():
        if first["type"] == "assistant":
            _add_reply([first, *rest], thread)
            continue
        said, at = _said(first), _time(first)
        results = [part for part in said.parts if part.type == "tool_result"]
        for result in results:
            tool = thread.result(result, at, said.parts if result is results[-1] else ())
            if tool and (agent := obj(first.get("toolUseResult")).get("agentId")):
                launchers.by_agent[dumped(agent)] = tool
        if results:  # A tool's picture is no new request of the user's.
            said.parts = [p for p in said.parts if p.type != "tool_result" and not p.is_media]
        if first.get("isCompactSummary"):
            thread.start_over()
        is_injected = first.get("isMeta") or first.get("isCompactSummary")
        if said.parts and (is_injected or said.text.startswith(_FROM_THE_PROGRAM)):
            thread.add(said, at)
        elif said.parts:
            thread.ask(said, at, _typed(said))


def _typed(said: Message) -> str:
    """An editor puts the open file or the selection before the user's words."""
    command = " ".join(_SLASH_COMMAND.findall(said.text)).strip()
    own = [part for part in said.parts if not (part.text or "").startswith("<ide_")]
    return command or Message("user", own).text


def _add_reply(lines: list[Json], thread: Thread) -> None:
    last = lines[-1]
    blocks = [block for line in lines for block in _blocks(line["message"].get("content"))]
    usage = {name: parsed(value) for name, value in obj(last["message"].get("usage")).items()}
    reply = anthropic.WIRE.read_response({**last["message"], "content": blocks, "usage": usage})
    reply.finish_reason = finish_reason(reply.finish_reason)
    if last.get("isApiErrorMessage"):
        thread.reply(Reply(finish_reason="error"), _time(last)).fail("APIError", reply.text)
    elif reply.model == _NOT_FROM_A_MODEL:
        thread.add(Message("assistant", read_parts(blocks)), _time(last))
    else:
        thread.reply(reply, _time(last), provider="anthropic")


def _blocks(content: object) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


IMPORTER = Importer("Claude Code sessions", claims, read)
