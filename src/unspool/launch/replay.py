"""Prepare a replay, whether of a command or of a block of code, and settle it afterwards."""

from __future__ import annotations

import os
import shlex
import socket
import tempfile
import time
from collections.abc import Iterable, Mapping
from math import inf
from pathlib import Path
from typing import Any

import msgspec

from unspool.hooks.registry import replay_variables
from unspool.launch import output, preflight
from unspool.launch.dotenv import not_in_dotenv
from unspool.launch.receipt import Receipt, other_programs, settle
from unspool.launch.signature import is_signed
from unspool.model.errors import UnspoolError
from unspool.model.runs import Run
from unspool.playback.ledger import Ledger, Lenders, Listening, Rows
from unspool.playback.plan import Plan
from unspool.playback.state import matcher_for
from unspool.playback.tape import Tape
from unspool.recorder.surroundings import PLACEHOLDER, is_endpoint, is_key
from unspool.settings import REPLAY_VARIABLE, Settings, changed, load_settings
from unspool.store.locate import store_of
from unspool.store.records import Records

_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AZURE_OPENAI_API_KEY")


class Replay:
    """Making one raises `UnspoolError` if the run cannot be replayed. Call `close` in the end."""

    def __init__(
        self,
        source: Run,
        settings: Settings,
        *,
        start: str | int | None = None,
        answers: Mapping[Any, str] | None = None,
        on_mismatch: str = "fail",
        live_tools: bool = False,
        allowed_hosts: Iterable[str] = (),
        models: Mapping[str, str] | None = None,
        live_tool_names: Iterable[str] = (),
        holds_tools: bool = False,
    ) -> None:
        if on_mismatch not in ("fail", "live"):
            raise UnspoolError(
                f"`{on_mismatch}` is no way to meet a mismatch", hint="use fail or live"
            )
        if source.path is None or source.info.get("imported"):
            raise UnspoolError(
                f"run {source.short_id} cannot be replayed: it was imported from another tool, "
                "or is no file of unspool's own",
                hint="record the program itself with `unspool run`",
            )
        self.source, self.tape = source, Tape(str(source.path.absolute()))
        self.signed = is_signed(source.id, source.info)
        self.plan = Plan(
            self.tape.path,
            start=None if start is None else preflight.start_for(source, start),
            answers=preflight.answers_for(source, self.tape, answers or {}),
            live_on_mismatch=on_mismatch == "live",
            live_tools=live_tools,
            allowed_hosts=tuple(allowed_hosts),
            models=dict(models or {}),
            live_tool_names=tuple(live_tool_names),
            holds_tools=holds_tools,
        )
        self.edits: dict[str, dict[str, Any]] = {}  # A model span's id, and its request's fields.
        self.lenders: list[str] = []
        self.labels: dict[str, str] = {}
        self.plan.own_memory = self.plan.is_fork or source.info.get("own_memory") is True
        preflight.check(source, self.tape, self.plan)
        self.settings = self._settings(settings)
        self.receipt = Receipt(source.id)

    def _settings(self, own: Settings) -> Settings:
        """The replay is recorded too, and must mask all that its source masked."""
        info = self.source.info
        tools = _texts(info.get("tools"))
        if not self.signed and (missing := [name for name in tools if name not in own.tools]):
            flags = " ".join(f"--tool {shlex.quote(name)}" for name in missing)
            raise UnspoolError(
                f"run {self.source.short_id} names functions to replace, and you did not record it",
                hint=f"if you agree with them, add {flags}",
            )
        masks = {n: [*getattr(own, n), *_texts(info.get(n))] for n in ("redact", "redact_fields")}
        chosen = changed(own, tools=list(dict.fromkeys([*own.tools, *tools])), **masks)
        # The same hooks must be on as when it was recorded.
        chosen = chosen._replace(integrations=tuple(_texts(info.get("integrations"))))
        chosen = chosen._replace(output=own.output and bool(info.get("output")))
        return chosen._replace(disable=False, export=None, push=None, upload=False)

    @property
    def header(self) -> dict[str, Any]:
        """What the replay's own run starts with."""
        header = {"replay_of": self.source.id, "own_memory": self.plan.own_memory}
        meta = {"meta": self.source.meta | self.labels} if self.labels else {}
        return header | meta | {"stdin": self.source.info.get("stdin")}

    def open(self) -> None:
        descriptor, self.plan.ledger = tempfile.mkstemp(prefix="unspool-replay-")
        os.close(descriptor)
        self.ledger = Ledger(self.plan.ledger)
        path = Path(self.tape.path)
        in_store = store_of(path) == load_settings().store  # Where a hint would look for it.
        self.plan.reference = self.source.short_id if in_store else shlex.quote(str(path))
        if not self.source.info.get("command"):
            self.plan.in_block = self.source.short_id if in_store else str(path)
        records = self.tape.records
        self.plan.began, self.plan.recorded_s = time.time(), records.last_time - records.header.time
        self.ledger.add(Rows(tuple(span.id for span in self.source.spans)))
        self.ledger.add(Lenders(tuple(self.lenders)))
        for id, fields in self.edits.items():  # A conversation is too long for a variable.
            descriptor, self.plan.edits[id] = tempfile.mkstemp(prefix="unspool-edit-")
            with open(descriptor, "wb") as file:
                file.write(msgspec.json.encode(fields))
            self.plan.own_memory = True

    def let_reach(self, server: socket.socket) -> None:
        """Open both guards to a loopback server of the launcher's own. Call it after `open`."""
        self.ledger.add(Listening(os.fstat(server.fileno()).st_ino, str(server.getsockname()[1])))

    def variables(self, cwd: str) -> dict[str, str]:
        """What to add to the program's environment."""
        plan, reaches_out = self.plan, self.plan.reaches_out
        # Somebody else's file must not choose where the user's keys are sent.
        found = missing_variables(self.source.info, self.signed or not reaches_out)
        if reaches_out:
            # A placeholder would keep the real key in a .env file from being loaded.
            found = not_in_dotenv(found, Path(cwd))
        return found | replay_variables() | {REPLAY_VARIABLE: msgspec.json.encode(plan).decode()}

    def announcements(self, variables: Mapping[str, str]) -> list[str]:
        said = list(preflight.announcements(self.source, self.plan))
        recorded = _texts(self.source.info.get("key_names"))
        if self.plan.is_fork and (unset := [n for n in recorded if n in variables and "API" in n]):
            said.append(
                f"warning: {', '.join(unset)} is not set, so live calls carry a placeholder"
            )
        return said

    def mismatches_until(self, until: float) -> list[str]:
        """While it goes on: what has differed, with the calls left out up to that recorded time."""
        receipt = Receipt(self.source.id)
        settle(receipt, self.source, self.tape, self.plan, self.ledger, until=until)
        return receipt.mismatches

    def close(self, *, whole: bool) -> Receipt:
        try:
            settle(
                self.receipt,
                self.source,
                self.tape,
                self.plan,
                self.ledger,
                until=inf if whole else -inf,
            )
        finally:
            self.ledger.close()
            for path in (self.plan.ledger, *self.plan.edits.values()):
                os.unlink(path)
        return self.receipt

    def compare_output(self, run: Records, *, comparable: bool) -> None:
        """Call it after `close`, with the replay's own run."""
        receipt = self.receipt
        if not (comparable or self.ledger.scope):
            receipt.output_detail = "this is not the command or the block that was recorded"
        elif receipt.status != "forked" and not self.tape.interrupted:
            matcher = matcher_for(self.tape, self.plan)
            if comparable:
                unseen = dict.fromkeys(c.name for c in other_programs(self.ledger) if c.may_print)
                found = output.compare(self.tape.records, run, matcher, list(unseen))
            else:
                found = output.compare_results(self.tape.path, run, matcher, self.ledger.scope)
            receipt.output, receipt.output_detail = found


def missing_variables(info: Mapping[str, Any], endpoints: bool) -> dict[str, str]:
    """Placeholders for keys, and the models' addresses, where this environment lacks them."""
    recorded = list(filter(is_key, _texts(info.get("key_names"))))
    usual = [
        name for name in _USUAL_KEYS if "GOOGLE_API_KEY" not in recorded or "GEMINI" not in name
    ]
    found = dict.fromkeys((*usual, *recorded), PLACEHOLDER)
    if endpoints and isinstance(stated := info.get("endpoints"), dict):
        found |= {name: str(url) for name, url in stated.items() if is_endpoint(name)}
    return {name: value for name, value in found.items() if not os.environ.get(name)}


def _texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
