"""Codex reads no variable for its endpoint, so it is pointed at the gateway by a flag."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from unspool.gateway.routes import OPENAI

ROUTE = "codex"
# It would use Zstandard, which Python does not read by itself.
_NO_COMPRESSION = "features.enable_request_compression=false"
_FLAGS = ("-c", "--config")
# These choose a provider by settings that are not read here.
_OWN_CHOICE = ("-p", "--profile", "--oss", "--local-provider")


class Codex:
    """`upstreams` is empty where the command is not Codex, or its endpoint cannot be told."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._argv, self._key = list(argv), "openai_base_url"
        self.upstreams: dict[str, str] = {}
        is_codex = os.path.basename(argv[0]) == "codex"
        if not is_codex or any(word.partition("=")[0] in _OWN_CHOICE for word in argv):
            return
        config = {} if "--ignore-user-config" in argv else _config(env)
        for flag, setting in pairwise(argv):
            if flag in _FLAGS:
                key, _, value = setting.partition("=")
                config[key.strip()] = value.strip().strip("\"'")
        if (provider := config.get("model_provider", "openai")) != "openai":
            self._key = f"model_providers.{provider}.base_url"
        if isinstance(url := config.get(self._key), str):
            self.upstreams = {ROUTE: url}
        elif provider == "openai" and "profile" not in config:
            self.upstreams = {ROUTE: OPENAI, f"{ROUTE}_account": "https://chatgpt.com"}

    def command(self, urls: Mapping[str, str]) -> list[str]:
        if ROUTE not in urls:
            return self._argv
        argv, setting = self._argv, f'{self._key}="{urls[ROUTE]}"'
        words = [
            setting if flag in _FLAGS and word.partition("=")[0].strip() == self._key else word
            for flag, word in pairwise(argv)
        ]
        if setting not in words:
            # Where a subcommand has such flags, those before it do not count.
            at = max((n for n, word in enumerate(words) if word in _FLAGS), default=0)
            words[at:at] = ["-c", setting]
        at = words.index(setting) + 1
        words[at:at] = ["-c", _NO_COMPRESSION]
        return [argv[0], *words]


def _config(env: Mapping[str, str]) -> dict[str, Any]:
    home = Path(env.get("CODEX_HOME") or Path.home() / ".codex")
    with suppress(OSError, ValueError):
        return _flat(tomllib.loads((home / "config.toml").read_text("utf-8-sig")))
    return {}


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in table.items():
        found |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return found
