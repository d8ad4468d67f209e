"""Prepare a replay, whether of a command or of a block of code, and settle it afterwards."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from unspool.launching import preflight
from unspool.launching.receipt import Receipt, settle
from unspool.launching.signing import is_signed
from unspool.model.errors import UnspoolError
from unspool.model.runs import Run
from unspool.playback.ledger import Ledger
from unspool.playback.plan import Plan
from unspool.playback.tape import Tape
from unspool.recorder.settings import REPLAY_VARIABLE, Settings, changed
from unspool.recorder.surroundings import PLACEHOLDER, is_endpoint, is_key
from unspool.store.locate import store_of

_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AZURE_OPENAI_API_KEY")
_NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
_NO_TELEMETRY |= {"LANGSMITH_TRACING_V2": "false", "LOGFIRE_SEND_TO_LOGFIRE": "false"}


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
        )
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
        return chosen._replace(disable=False, export=None, push=None, upload=False)

    @property
    def header(self) -> dict[str, Any]:
        """What the replay's own run starts with."""
        return {"replay_of": self.source.id, "own_memory": self.plan.own_memory}

    def open(self) -> None:
        descriptor, self.plan.ledger = tempfile.mkstemp(prefix="unspool-replay-")
        os.close(descriptor)
        self.ledger = Ledger(self.plan.ledger)
        path = Path(self.tape.path)
        in_store = store_of(path) == self.settings.store
        self.ledger.add("reference", self.source.short_id if in_store else shlex.quote(str(path)))
        self.ledger.add("began", time.time())
        if self.plan.is_fork:
            self.ledger.add("may drop calls", True)

    def variables(self, cwd: str) -> dict[str, str]:
        """What to add to the program's environment."""
        plan = self.plan
        reaches_out = plan.is_fork or plan.live_tools or bool(plan.allowed_hosts)
        # Somebody else's file must not choose where the user's keys are sent.
        found = missing_variables(self.source.info, self.signed or not reaches_out)
        if reaches_out:
            found = not_in_dotenv(found, Path(cwd))
        found["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # It would download that on import.
        return found | _NO_TELEMETRY | {REPLAY_VARIABLE: msgspec.json.encode(plan).decode()}

    def announcements(self, variables: Mapping[str, str]) -> list[str]:
        said = list(preflight.announcements(self.source, self.plan))
        recorded = _texts(self.source.info.get("key_names"))
        if self.plan.is_fork and (unset := [n for n in recorded if n in variables and "API" in n]):
            said.append(
                f"warning: {', '.join(unset)} is not set, so live calls carry a placeholder"
            )
        return said

    def close(self, *, whole: bool) -> Receipt:
        try:
            settle(self.receipt, self.source, self.tape, self.ledger, whole=whole)
        finally:
            self.ledger.close()
            os.unlink(self.plan.ledger)
        return self.receipt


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


def not_in_dotenv(variables: dict[str, str], folder: Path) -> dict[str, str]:
    """A placeholder would keep the real key in a .env file from being loaded."""
    files = [above / ".env" for above in (folder, *folder.parents)]
    text = "\n".join(f.read_text("utf-8-sig", errors="replace") for f in files if f.is_file())
    defined = re.findall(r"(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*\S", text)
    return {name: value for name, value in variables.items() if name not in defined}


def _texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
