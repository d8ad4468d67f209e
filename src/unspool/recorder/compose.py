"""Turn an event into the bytes of a run file. Everything that is stored is masked here."""

from __future__ import annotations

from typing import Any

from unspool.model.events import FORMAT_VERSION
from unspool.model.interrupts import ignored
from unspool.model.tags import cut
from unspool.recorder.faults import warn_once
from unspool.recorder.no_content import without_content
from unspool.settings import Settings
from unspool.store.encoding import json_encoder
from unspool.store.packing import Packer
from unspool.values.encode import Detail, Encoder
from unspool.values.long_lists import LongLists
from unspool.values.masking.masker import masker_for

MAX_NAME_CHARS = 500
_PACK_ABOVE = 320
PAYLOADS = ("input", "output", "attrs", "data", "error")


class Composer:
    """One per writer of a run, since its lines refer to the values that it wrote before."""

    def __init__(self, settings: Settings) -> None:
        self.masker = masker_for(settings)
        self._lists, self.lists_in_requests = LongLists(fixed=False), LongLists(fixed=True)
        self._encode = json_encoder()
        self._content = settings.content
        self._packer = Packer()

    def header(self, id: str, name: str, time: float, data: dict[str, Any]) -> bytes:
        line = {"type": "run", "format": FORMAT_VERSION, "id": id, "time": time, "name": name}
        return self.line({**line, "data": data})

    def line(self, line: dict[str, Any]) -> bytes:
        cleaned, size = self.clean(dict(line))
        return self.dump(cleaned, size) if cleaned else b""

    def clean(
        self, line: dict[str, Any], private: bool = False, describe: bool = False
    ) -> tuple[dict[str, Any] | None, int]:
        """Encode and mask the line in place. Gives it, or None, with the size of its payloads."""
        if private or not self._content:
            if (kept := without_content(line)) is None:
                return None, 0
            line = kept
        masker, size = self.masker, 0
        lists = self.lists_in_requests if line["type"] == "request" else self._lists
        masker.refresh()
        for field in PAYLOADS:
            if field not in line:
                continue
            ours = field != "input" and field != "output"
            detail = Detail.MATCHED if field == "input" else Detail.SHOWN
            if field == "output" and (describe or line["type"] == "read"):
                detail = Detail.DESCRIBED if describe else Detail.SERVED
            try:
                version, encoder = masker.version, Encoder(masker, detail, lists=lists)
                value = encoder.encode(line[field], ours)
                if masker.version != version:  # A value learned late may also stand earlier.
                    encoder = Encoder(masker, detail, lists=lists)
                    value = encoder.encode(line[field], ours)
                size += encoder.size
                if encoder.was_cut:
                    line["cut"] = True
            except Exception as error:
                warn_once("a value could not be encoded or masked, and was left out", error)
                value, line["cut"] = self._dropped(line, field), True
            line[field] = value
        name = line.get("name")
        if name is not None and not (hash(name) in masker.clean and name.isascii()):
            line["name"] = self._name(name)
        return line, size

    def dump(self, line: dict[str, Any], size: int) -> bytes:
        """The bytes of a cleaned line, after those of the values that it is the first to hold."""
        if size < _PACK_ABOVE or line["type"] == "run":
            return self._encode(line) + b"\n"
        out: list[bytes] = []
        pack, packed = self._packer.pack, dict(line)
        for field in PAYLOADS:
            if field in line:
                packed[field] = pack(line[field], out)
        out += (self._encode(packed), b"\n")
        return b"".join(out)

    def forget(self) -> None:
        """Refer to no earlier value: a write failed, or this is a forked copy."""
        self._packer = Packer()

    def _name(self, name: object) -> str:
        with ignored(Exception):
            masked = self.masker.mask(str(name))
            return masked[:MAX_NAME_CHARS].encode(errors="backslashreplace").decode()
        return "(name left out)"

    def _dropped(self, line: dict[str, Any], field: str) -> Any:
        if field in ("input", "output"):
            return cut("", None, "it could not be encoded or masked")
        with ignored(Exception):
            kept = without_content(
                {"type": line["type"], "kind": line.get("kind"), field: line[field]}
            )
            return Encoder(masker_for(Settings())).encode((kept or {}).get(field, {}), True)
        return {}
