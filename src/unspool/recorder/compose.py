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
from unspool.store.packing import Draft, Packer
from unspool.values.encode import MAX_VALUE_SIZE, Detail, Encoder
from unspool.values.long_lists import LongLists
from unspool.values.masking.masker import masker_for

MAX_NAME_CHARS = 500
PAYLOADS = ("input", "output", "attrs", "data", "error")
_PAYLOADS = frozenset(PAYLOADS)
_OURS = ("attrs", "data", "error")
_SHOWN, _MATCHED = Detail.SHOWN, Detail.MATCHED
_ATTRS, _FLAT = frozenset({"attrs"}), frozenset({str, bool})
_MOST_PLAIN_ATTRS = 500
# The lines that hold an HTTP body. A request is not taken whole, as most of it is stored already.
_JSON_DEPTHS = {"request": (2, 3), "response": (0, 1, 2, 3), "chunk": (0, 1, 2, 3)}


class Composer:
    """One per writer of a run, since its lines refer to the values that it wrote before."""

    def __init__(self, settings: Settings) -> None:
        self.masker = masker_for(settings)
        self.packer = Packer()
        # By whether they are of a body, and whether they hold references.
        self.lists = {
            (of, packed): LongLists(fixed=of) for of in (True, False) for packed in (True, False)
        }
        self._encode = json_encoder()
        self._content = settings.content

    def header(self, id: str, name: str, time: float, data: dict[str, Any]) -> bytes:
        line = {"type": "run", "format": FORMAT_VERSION, "id": id, "time": time, "name": name}
        return self.line({**line, "data": data})

    def line(self, line: dict[str, Any]) -> bytes:
        """For a file that is put together in memory, where no write can fail."""
        cleaned, draft = self.clean(line, packed=line["type"] != "run")  # A header comes first.
        if draft is not None:
            draft.keep()
        return self.dump(cleaned, draft) if cleaned else b""

    def clean(
        self,
        line: dict[str, Any],
        private: bool = False,
        describe: bool = False,
        packed: bool = False,
    ) -> tuple[dict[str, Any] | None, Draft | None]:
        """An encoded and masked copy, or None. If `packed`, its large values are in the draft."""
        if private or not self._content:
            if (kept := without_content(line)) is None:
                return None, None
            line = kept
        masker, fields = self.masker, _PAYLOADS.intersection(line)
        if not fields and "name" not in line:
            return line, None
        cleaned, draft = line.copy(), None
        # The same few attributes come on most spans.
        attrs = _flat_items(line["attrs"]) if "attrs" in fields else None
        if attrs is not None and attrs in masker.plain_attrs:
            fields, attrs = fields - _ATTRS, None
        if fields:
            masker.refresh()
            version = masker.version
            draft = self._encode_fields(line, fields, cleaned, describe, packed)
            if masker.version != version:  # A secret that was learned may also stand earlier.
                draft = self._encode_fields(line, fields, cleaned, describe, packed)
            elif packed and attrs is not None and cleaned["attrs"] == line["attrs"]:
                if len(masker.plain_attrs) > _MOST_PLAIN_ATTRS:
                    masker.plain_attrs.clear()
                masker.plain_attrs.add(attrs)
        name = line.get("name")
        is_plain = type(name) is str and len(name) <= MAX_NAME_CHARS and hash(name) in masker.clean
        if name is not None and not is_plain:
            cleaned["name"] = self._name(name)
        return cleaned, draft

    def _encode_fields(
        self,
        line: dict[str, Any],
        fields: frozenset[str],
        cleaned: dict[str, Any],
        describe: bool,
        packed: bool,
    ) -> Draft | None:
        type_, draft = line["type"], Draft(self.packer) if packed else None
        in_body = type_ in _JSON_DEPTHS and _is_body(line.get("data"))
        lists = self.lists[in_body, packed]
        for field in fields:
            detail = _MATCHED if field == "input" else _SHOWN
            if field == "output" and (describe or type_ == "read"):
                detail = Detail.DESCRIBED if describe else Detail.SERVED
            encoder = Encoder(self.masker, detail, MAX_VALUE_SIZE, lists, draft)
            if in_body:
                encoder.json_depths = _JSON_DEPTHS[type_]
            try:
                cleaned[field] = encoder.encode(line[field], field in _OURS)
                if encoder.was_cut:
                    cleaned["cut"] = True
            except Exception as error:
                warn_once("a value could not be encoded or masked, and was left out", error)
                cleaned[field], cleaned["cut"] = self._dropped(line, field), True
        return draft

    def dump(self, cleaned: dict[str, Any], draft: Draft | None = None) -> bytes:
        """The bytes of a line, after those of the values that it is the first to hold."""
        data = self._encode(cleaned) + b"\n"
        return b"".join([*draft.lines, data]) if draft and draft.lines else data

    def _name(self, name: object) -> str:
        with ignored(Exception):
            self.masker.refresh()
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


def _is_body(data: Any) -> bool:
    return type(data) is dict and "error" not in data and type(data.get("body")) is not bytes


def _flat_items(attrs: Any) -> tuple[Any, ...] | None:
    is_flat = type(attrs) is dict and _FLAT.issuperset(map(type, attrs.values()))
    return tuple(attrs.items()) if is_flat else None
