"""Where a request may go. Today's environment gives each address with its own key, and a run file
can only tell which of those it was recorded with.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from unspool.model.errors import UnspoolError
from unspool.model.text import one_line
from unspool.providers import anthropic, gemini, openai_responses
from unspool.providers.hosts import split_host, vendor_at
from unspool.providers.wire import Wire


class _Vendor(NamedTuple):
    """The variables of its key and of another address, and its own address."""

    keys: tuple[str, ...]
    bases: tuple[str, ...]
    own: str


_GOOGLE = "https://generativelanguage.googleapis.com"
_GOOGLE_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
_MAKERS = {
    "openai": _Vendor(
        ("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"
    ),
    "anthropic": _Vendor(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
        "https://api.anthropic.com",
    ),
    "google": _Vendor(_GOOGLE_KEYS, ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"), _GOOGLE),
}
# These speak OpenAI's APIs. Each has NAME_API_KEY, and may have NAME_BASE_URL or NAME_API_BASE.
_COMPATIBLE = {
    "OPENROUTER": "https://openrouter.ai/api/v1",
    "GROQ": "https://api.groq.com/openai/v1",
    "DEEPSEEK": "https://api.deepseek.com/v1",
    "MISTRAL": "https://api.mistral.ai/v1",
    "XAI": "https://api.x.ai/v1",
    "TOGETHER": "https://api.together.xyz/v1",
    "FIREWORKS": "https://api.fireworks.ai/inference/v1",
    "CEREBRAS": "https://api.cerebras.ai/v1",
    "MOONSHOT": "https://api.moonshot.ai/v1",
    "GEMINI": f"{_GOOGLE}/v1beta/openai",
}
_OLLAMA_PORT = "11434"


class Address(NamedTuple):
    base: str
    key_name: str = ""

    @property
    def host(self) -> str:
        """As a run file has it: with its port, unless that is the usual one."""
        parts = urlsplit(self.base)
        usual = {"http": ":80", "https": ":443"}[parts.scheme]
        return parts.netloc.rpartition("@")[2].lower().removesuffix(usual)

    @property
    def path(self) -> str:
        return urlsplit(self.base).path

    def url(self, wire: Wire, model: str) -> str:
        if wire is gemini.WIRE:
            base = self.base if self.base.endswith(("/v1", "/v1beta")) else f"{self.base}/v1beta"
            return f"{base}/models/{quote(model.removeprefix('models/'), safe='')}:generateContent"
        if wire is anthropic.WIRE:
            return f"{self.base.removesuffix('/v1')}/v1/messages"
        return self.base + ("/responses" if wire is openai_responses.WIRE else "/chat/completions")

    def headers(self, wire: Wire) -> dict[str, str]:
        found = {"anthropic-version": "2023-06-01"} if wire is anthropic.WIRE else {}
        if not (key := _value(self.key_name)):
            return found
        if not (key.isascii() and key.isprintable()):
            raise UnspoolError(f"{self.key_name} holds a character that no key has")
        if wire is gemini.WIRE:
            return {"x-goog-api-key": key}
        if wire is anthropic.WIRE and self.key_name.endswith("_KEY"):
            return found | {"x-api-key": key}
        return found | {"authorization": f"Bearer {key}"}


def usual_address(wire: Wire) -> Address | None:
    """Where the SDK of the API's maker would send it."""
    return _address_of(_MAKERS[wire.provider])


def address_for(
    wire: Wire, host: str | None, path: str, provider: str | None, allowed: Collection[str]
) -> Address:
    """`host` and `path` were recorded. An imported trace has none, but may name a `provider`."""
    usual, allowed = (
        usual_address(wire),
        [each.lower().split("//")[-1].partition("/")[0] for each in allowed],
    )
    addresses = [*filter(None, [usual]), *_others(wire)]
    # One gateway may lead to several vendors.
    addresses.sort(key=lambda each: -len(each.path) if path.startswith(f"{each.path}/") else 1)
    for address in addresses:
        if address.host in allowed or split_host(address.host)[0] in allowed:
            return address
    for address in addresses:
        vendor = vendor_at(address.host)
        is_named = vendor == provider if vendor else address is usual
        if address.host == host.lower() if host else is_named:
            return address
    maker = _MAKERS[wire.provider]
    went = f"went to {one_line(host)}" if host else "does not say which host it went to"
    again = f"export {maker.bases[0]} and {maker.keys[0]} as the program had them"
    if usual is None:
        raise UnspoolError(f"no key or address is set for this call, which {went}", hint=again)
    raise UnspoolError(
        f"the recorded call {went}, and today's environment would send it to {usual.host}",
        hint=f"{again}; or, to send this prompt there, add `--allow-host {usual.host}`",
    )


def _others(wire: Wire) -> Iterator[Address]:
    suffixes = ("_BASE_URL", "_API_BASE")
    free = os.environ.keys() - {name for maker in _MAKERS.values() for name in maker.bases}
    named = [name.removesuffix(s) for name in free for s in suffixes if name.endswith(s)]
    is_openai = wire.provider == "openai"
    for name in dict.fromkeys([*(_COMPATIBLE if is_openai else ()), *sorted(named)]):
        own = _COMPATIBLE.get(name, "") if is_openai else ""
        vendor = _Vendor((f"{name}_API_KEY",), tuple(name + suffix for suffix in suffixes), own)
        if (address := _address_of(vendor, strict=False)) is not None:
            yield address
    if is_openai and _is_address(azure := _value("AZURE_OPENAI_ENDPOINT")):
        yield Address(f"{azure.rstrip('/')}/openai/v1", "AZURE_OPENAI_API_KEY")
    if is_openai and (ollama := _value("OLLAMA_HOST").rstrip("/")):
        place = ollama if split_host(ollama)[1] else f"{ollama}:{_OLLAMA_PORT}"
        if _is_address(base := ollama if "://" in ollama else f"http://{place}"):
            yield Address(f"{base}/v1")


def _address_of(vendor: _Vendor, *, strict: bool = True) -> Address | None:
    """A key that was set beside another address is for that address, and not for the vendor."""
    key_name = next(filter(_value, vendor.keys), "")
    if (name := next(filter(_value, vendor.bases), None)) is None:
        return Address(vendor.own, key_name) if key_name and vendor.own else None
    if _is_address(_value(name)):
        return Address(_value(name).rstrip("/"), key_name)
    if strict:
        raise UnspoolError(f"{name} is no address", hint="write it as https://HOST/PATH")
    return None


def _value(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not parts.password
