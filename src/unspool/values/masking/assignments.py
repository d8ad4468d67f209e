"""Secrets that follow their name in a text, in whatever syntax."""

from __future__ import annotations

import re

from unspool.values.masking.findings import UNQUOTED, Finding, compiled
from unspool.values.masking.looks import is_credential, is_place, is_placeholder
from unspool.values.masking.names import Secrecy, normal_name, secrecy

_NAME_CHARS = 60
# Matched on reversed text: the start of the name, and the word before, as in `API key`.
_NAME_START = r"[\w-]*+( [A-Za-z]{2,12}\b)?"
_QUOTE = r"[\"'`]"
_LINK = (
    r"(?i)(?P<rest>[\w-]{0,40}+)(?:"
    # {"name": "X", "value": ...} in JSON, YAML and XML, and a property list.
    r"(?P<record>(?:[\"']?,?\s{1,24}|[\"'],)[\"']?(?:value|content)[\"']?\s?[:=]\s?"
    r"|</(?:key|name)>\s{0,24}<(?:string|value)>)"
    r"|(?P<element>(?: [\w:]{1,20}=\"[^\"<]{0,40}\")?>(?:<!\[CDATA\[)?(?=[^<]{1,500}</))"
    r"|(?P<assigned>(?:[\"'`*\]]|\[\d*\]){0,3}+[ \t]{0,60}+"
    r"(?:(?::[ ]?&?[a-z][\w.\[\]| ]{0,30}?|string)[ ]=(?!=)|=>|[:?]=|={1,3}|<-|->|:(?!:))"
    r"(?:\*\*(?=\s))?[ \t]{0,60}+(?:[|>][+-]?(?=\r?\n))?(?P<below>\r?\n[ \t]{0,40}+)?)"
    r"|(?P<near>[\"'],\s{0,24}(?=b?[\"'])|\((?=[\"'])|[*`]{0,2} {0,40}\| {1,40}"
    r"|(?: for [\w@.-]{1,30})? (?:is|was|to)(?: now)?:? |[ \t]{1,40})"
    r")"
)
_QUOTED = (
    r"(?:(?:Secret\w{0,6}|String::from|Some|str)\()?[bru@]?(?:\"\"\"|''')?"
    r"(?:(?<=\"\"\"|''')([^\"']++)|\"((?:[^\"\\\n]|\\.)*+)|'([^'\n]*+)|`([^`\n]*+))"
)
# It ends at a space or a closing quote, or where the next `name=` begins.
_BARE = r"(?:[^\s\"'\\&;,<]|[\"'](?=\w)|<(?![/a-z]+>)|[&;,](?![\w .-]{1,30}=|[\s\"']|\Z))++"
_CODE = (
    r"[A-Za-z_$][\w$]*+(?:(?:\.|::|->)[A-Za-z_]++)*+"
    r"(?:[(\[<](?:[\"']|[A-Za-z_.,=()\[\]>]*$)|\(.*\)$|\[-?\w+\]$)"
    r"|(?:[A-Za-z_]+(?:\.[A-Za-z_]+)+|_*[a-zA-Z]+_[a-zA-Z_]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+)$|[{\[(]"
)
_PLAIN_WORDS = frozenset(
    """none null nil undefined true false yes off str string text bytes bool boolean int number any
    object dict list varchar await new lambda function self this required optional missing invalid
    incorrect wrong expired unknown empty unset hidden redacted enabled disabled default changed
    value include omit""".split()  # noqa: SIM905
)
_SCHEMA = r"\{\s*[\"'](?:type|title|description|anyOf|\$ref|default|enum|items|format)[\"']"
_IN_CONTAINER = r"\"((?:[^\"\\]|\\.)*+)\"?(\s*:)?|'([^']*+)'?(\s*:)?|[\[\]{}()]"


def find_assignments(
    text: str, lower: str, keywords: list[str], kept: frozenset[str]
) -> list[Finding]:
    """`lower` is `text` in small letters, and as long. Names in `kept` are left alone."""
    found: list[Finding] = []
    for keyword in keywords:
        position = 0
        while (start := lower.find(keyword, position)) >= 0:
            position = start + len(keyword)
            link = compiled(_LINK).match(text, position)
            if link is None:
                continue
            position = link.end("rest")
            name = _Name(text, start, position)
            if name.secrecy and normal_name(name.text) not in kept:
                end, values = _values(name, link)
                position = max(position, end)
                found += values
    return found


class _Name:
    __slots__ = ("before", "secrecy", "text")

    def __init__(self, text: str, keyword: int, end: int) -> None:
        floor = max(0, keyword - _NAME_CHARS)
        backwards = compiled(_NAME_START).match(text[floor:keyword][::-1])
        assert backwards is not None
        start = keyword - backwards.end() + len(backwards[1] or "")
        self.text = text[start:end]
        self.before = text[floor:start] if floor else f"\n{text[:start]}"
        self.secrecy = secrecy(self.text)
        if backwards[1] and self.text.lower() in ("key", "token"):
            self.secrecy = secrecy(text[keyword - backwards.end() : end].lower())

    @property
    def begins_line(self) -> bool:
        return self.before.rstrip(" \t-*").removesuffix("export").endswith(("\n", ': "', ':"'))

    def ends_with(self, *endings: str) -> bool:
        return self.text.lower().endswith(endings)


def _values(name: _Name, link: re.Match[str]) -> tuple[int, list[Finding]]:
    """How far the text has been dealt with, and what was found up to there."""
    text, start = link.string, link.end()
    is_option = name.text.startswith("-") and not text.startswith("-", start)
    is_sure = name.secrecy is Secrecy.SURE and (not link["near"] or is_option)
    if link["element"] or (link[0].endswith(">") and link["record"]):
        value = compiled(r"\s*+((?:[^<\]]|\](?!\]>))*+)").match(text, start)
    elif is_sure and compiled(r"[{\[(]\s{0,40}[\"']").match(text, start):
        return _inside_container(text, start)
    elif not (value := compiled(_QUOTED).match(text, start)):
        return _bare(name, link, is_sure)
    assert value is not None
    begin, end = value.span(value.lastindex or 0)
    secret = text[begin:end]
    if is_sure or (name.secrecy is Secrecy.SURE and name.text.isupper() and link["near"] == " "):
        is_secret = not is_placeholder(secret) and not _is_folder(name, secret)
    else:
        is_secret = is_credential(secret, name.secrecy)
    return (end, [(begin, end, "secret")]) if is_secret else (start, [])


def _is_folder(name: _Name, value: str) -> bool:
    return name.ends_with("pwd") and is_place(value)


def _bare(name: _Name, link: re.Match[str], is_sure: bool) -> tuple[int, list[Finding]]:
    text, start = link.string, link.end()
    match = compiled(_extent(name, link)).match(text, start)
    if match is None:
        return start, []
    value = match[0].rstrip()
    if link["near"] or not name.begins_line or value.endswith((",", ")", ":")):
        value = _without_closers(value)
    end = start + len(value)
    if link["below"] and text.startswith(":", end):  # The next line is a field of its own.
        return start, []
    if name.ends_with("authorization", "cookie", "cookies"):
        has_fields = compiled(r"(?:[\w-]+ )?[\w.-]+=\S").match(value) is not None
        is_secret = has_fields or is_credential(value, name.secrecy)
    elif is_sure and not (link["below"] and "|" not in link[0]):
        is_secret = _is_literal(name, link, value)
    else:
        is_secret = is_credential(value, name.secrecy) and not compiled(_CODE).match(value)
    if not is_secret or value.startswith("[REDACTED:"):
        # A name inside a short value may have a value of its own. Time must stay linear, though.
        return max(start, end - _NAME_CHARS * 4), []
    is_json_number = value.isdigit() and link[0].startswith('"', len(link["rest"]))
    return end, [(start, end, UNQUOTED if is_json_number else "secret")]


def _extent(name: _Name, link: re.Match[str]) -> str:
    """The pattern of a value that has no quotes."""
    if name.ends_with("authorization", "cookie", "cookies") and not link["near"]:
        return r"(?:[^\n\r\"'\\]|(?<==)\"[^\"\s]*\")++"
    if name.before.endswith(("?", "&")):
        return r"[^\s\"'\\&#<>]++"
    if name.before.rstrip().endswith(";") and link[0].endswith("="):  # A connection string.
        return rf"\{{[^}}\n]{{1,200}}\}}|[^;\n\"'\\=]{{1,80}}(?=;)|{_BARE}"
    if name.ends_with("passphrase", "mnemonic") and name.begins_line and not link["near"]:
        return r"[^\n\r\"\\]++"
    return rf"(?:(?:Bearer|Basic|Token) )?{_BARE}"


def _without_closers(value: str) -> str:
    """Without the punctuation of the sentence or the call around it."""
    inner = value.rstrip(".,:;?)]}>`*")
    has_opener = any(opener in inner for opener in "([{<")
    return value.rstrip(".,:;") if has_opener else inner


def _is_literal(name: _Name, link: re.Match[str], value: str) -> bool:
    """Whether what follows a secret's name is the secret, and not prose or code."""
    if len(value) < 4 or is_placeholder(value) or _is_folder(name, value):
        return False
    word = value.rstrip("!")
    if word.lower() in _PLAIN_WORDS or normal_name(word) == normal_name(name.text):
        return False
    if link["near"]:  # An option. In a command's usage, capitals follow it.
        return not (word.replace("_", "").isalpha() and word.isupper())
    # No code writes `NAME=value` in capitals or after a semicolon, as settings do.
    is_tight = link[0].endswith("=") and not link[0].endswith((" =", "=="))
    if is_tight and (name.text.isupper() or name.before.endswith((";", "?", "&"))):
        return not compiled(r"[\w.]+[(\[](?:$|[\"'])").match(value)
    if compiled(_CODE).match(value[:100]):
        return False
    if word.isalpha() and word[1:].islower() and not is_tight:
        ends_line = compiled(r"[ \t]*(?:[\r\n#\"]|\Z)").match(link.string, link.end() + len(value))
        return name.begins_line and ends_line is not None and not secrecy(word)
    return True


def _inside_container(text: str, start: int) -> tuple[int, list[Finding]]:
    """The texts in a list or an object, but not their keys, so that JSON stays JSON."""
    if compiled(_SCHEMA).match(text, start):
        return start, []
    found: list[Finding] = []
    depth, end = 0, start
    for token in compiled(_IN_CONTAINER).finditer(text, start):
        if token.start() - end > _NAME_CHARS:
            break
        end = token.end()
        if token.lastindex in (1, 3) and not is_placeholder(token[token.lastindex]):
            found.append((*token.span(token.lastindex), "secret"))
        depth += (token[0] in "[{(") - (token[0] in "]})")
        if depth == 0:
            break
    return end, found
