"""Find secrets in text. Cheap byte searches say where a regular expression is worth running."""

from __future__ import annotations

import os
import re
import string
from collections.abc import Iterator
from functools import cache

# (start, end, kind of mask)
Finding = tuple[int, int, str]

MIN_VARIABLE_CHARS = 12
_KEY_CHARS = (string.ascii_letters + string.digits + "_-").encode()
_RUNS = bytes(ord("a" if byte in _KEY_CHARS else " ") for byte in range(256))
_LONG_RUN = b"a" * 20
_SPACE_AND_LONG_RUN = b" " + _LONG_RUN
_KEYWORDS = (b"key", b"secret", b"passw", b"token", b"authorization", b"cookie")
_NAME_REACH = 24  # A keyword, the rest of its name, a quote and spaces.
_SHORT_TEXT = 300
_NAME_ENDINGS = (
    *("apikey", "secretkey", "accesskey", "privatekey", "subscriptionkey", "signingkey"),
    *("password", "passwd", "passphrase", "secret", "authorization", "cookie", "cookies"),
    *("accesstoken", "refreshtoken", "authtoken", "apitoken", "idtoken", "sessiontoken"),
    *("bearertoken", "securitytoken", "bottoken"),
)
_SECRET_WORDS = {"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "PWD", "PAT"}
_SECRET_WORDS |= {"KEYS", "SECRETS", "CREDENTIAL", "CREDENTIALS", "AUTH", "PASSPHRASE", "DSN"}
_PLAIN_ENDINGS = {"FILE", "PATH", "DIR", "URL", "URI", "SOCK", "NAME", "TYPE", "METHOD", "HOST"}


class _Patterns:
    """Compiled on first need: most programs start with text that needs none of them."""

    def __init__(self) -> None:
        self.key = re.compile(
            r"(?<![A-Za-z0-9])(?:"
            r"(?:sk|pk-lf|xai|pplx|tvly|glpat|nvapi|xox[abeprs]|xapp)-(?=[a-z_-]{0,60}[A-Z0-9])"
            r"[\w-]{16,}|(?:[sr]k_(?:live|test)|gh[pousr]|github_pat|whsec|lsv2_[ps][tk]|pcsk|"
            r"pylf)_[\w-]{16,}|(?:hf|gsk|r8|npm)_[A-Za-z0-9]{20,}|pypi-Ag[\w-]{30,}|"
            r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])|AIza[\w-]{30,})",
            re.ASCII,
        )
        self.dotted = re.compile(
            r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|(?:ya29|SG)\.[\w.-]{20,}", re.ASCII
        )
        self.assignment = re.compile(
            r"[a-z]{0,6}[\"']?(?:\s{0,3}[:=]\s{0,3})(?:"
            r"\"((?:[^\"\\\n]|\\.)*+)|'([^'\n]*+)|([^\s\"'&,;(){}<>\[\]\\]++)(?![(\[]))",
            re.IGNORECASE,
        )
        self.header = re.compile(r"[^\n\r\"'\\]*")
        self.bearer = re.compile(
            r"bearer +((?=[a-z]{0,40}[\d._~+/-]\w)[\w.~+/=-]{12,})", re.IGNORECASE
        )
        self.url_password = re.compile(r"://[^\s/:@]{0,200}:([^\s/@\[]{1,500})@")
        self.private_key = re.compile(
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----.*?(?:-----END [A-Z ]+-----|\Z)",
            re.DOTALL,
        )
        self.code = re.compile(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+|(?:\$|%|\*+).*|[a-zA-Z]+_[a-zA-Z_]+")


_patterns = cache(_Patterns)


def normal_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def is_secret_name(name: str) -> bool:
    return normal_name(name).endswith(_NAME_ENDINGS)


def is_secret_variable(name: str) -> bool:
    return not _SECRET_WORDS.isdisjoint(name.upper().split("_")) or is_secret_name(name)


def environment_secrets() -> Iterator[str]:
    for name, value in list(os.environ.items()):
        words = name.upper().split("_")
        if is_secret_variable(name) and len(value := value.strip()) >= MIN_VARIABLE_CHARS:
            is_path = os.path.isabs(value) and os.path.exists(value)
            if not is_path and name != "PWD" and words[-1] not in _PLAIN_ENDINGS:
                yield value


def find_secrets(text: str, raw: bytes, kept: frozenset[str]) -> list[Finding]:
    """`raw` is `text` with one byte for each character. Fields named in `kept` are left alone."""
    runs = raw.translate(_RUNS)
    # `rfind` skips ahead by the needle's first byte, which is the rarer one in all of these.
    has_long_run = runs.rfind(_SPACE_AND_LONG_RUN) >= 0 or runs.startswith(_LONG_RUN)
    found = list(_keys(text, runs)) if has_long_run else []
    if "B" in text and "-----BEGIN" in text:
        found += [(*key.span(), "private_key") for key in _patterns().private_key.finditer(text)]
    if "@" in text and "://" in text:
        found += [(*url.span(1), "password") for url in _patterns().url_password.finditer(text)]
    if ("B" in text and text.rfind("Bearer ") >= 0) or text.rfind("bearer ") >= 0:
        found += [(*token.span(1), "token") for token in _patterns().bearer.finditer(text)]
    if ":" in text or "=" in text:
        names = _before_separators(raw).lower()
        for keyword in _KEYWORDS:
            if names.rfind(keyword) >= 0:
                found += _assignments(text, raw.lower(), runs, keyword, kept)
    return found


def _before_separators(raw: bytes) -> bytes:
    """The places where an assigned name can stand. In text with many, that is all of it."""
    if len(raw) < _SHORT_TEXT:
        return raw
    names, few = raw[:_NAME_REACH], range(len(raw) // 100)
    for separator in b":=":
        at = _NAME_REACH
        for _ in few:
            if (at := raw.find(separator, at + 1)) < 0:
                break
            names += raw[at - _NAME_REACH : at]
        else:
            return raw
    return names


def _keys(text: str, runs: bytes) -> Iterator[Finding]:
    patterns, end = _patterns(), 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        done, end = end, runs.find(b" ", start)
        end = len(runs) if end < 0 else end
        for key in patterns.key.finditer(text, start, end):
            yield (*key.span(), "api_key")
        # The long run may be any part of a dotted token.
        begin = start
        if start > done and text[start - 1] == ".":
            begin = runs.rfind(b" ", 0, start - 1) + 1
        if token := patterns.dotted.match(text, begin) or patterns.dotted.match(text, start):
            yield (*token.span(), "token")
            end = max(end, token.end())


def _assignments(
    text: str, lower: bytes, runs: bytes, keyword: bytes, kept: frozenset[str]
) -> Iterator[Finding]:
    """`api_key=...`, `"password": "..."` and header lines."""
    patterns, position = _patterns(), 0
    while (start := lower.find(keyword, position)) >= 0:
        position = start + len(keyword)
        floor = max(0, start - 40)
        name_start = max(floor, runs.rfind(b" ", floor, start) + 1)
        name_end = runs.find(b" ", start, position + 7)
        name = text[name_start:name_end] if name_end >= 0 else ""
        if not is_secret_name(name) or normal_name(name) in kept:
            continue
        if not (match := patterns.assignment.match(text, name_end)):
            continue
        begin, end = match.span(match.lastindex or 0)
        value, bare = text[begin:end], match.lastindex == 3
        if bare and keyword in (b"authorization", b"cookie"):
            end = patterns.header.match(text, begin).end()  # type: ignore[union-attr]
            value = text[begin:end]
            scheme = value.lower().startswith(("bearer ", "basic ", "token ", "digest "))
            if not (scheme or "=" in value or value[:16].isalnum()) or len(value) < 10:
                continue
        elif bare and (len(value) < 6 or _reads_as_prose_or_code(value, text[name_end:begin])):
            continue
        position = max(position, end)
        if value and not value.startswith("[REDACTED:"):
            yield begin, end, "secret"


def _reads_as_prose_or_code(value: str, separator: str) -> bool:
    word = value.rstrip(".!?").isalpha() and value[1:].islower() and separator != "="
    return word or bool(_patterns().code.fullmatch(value[:100]))
