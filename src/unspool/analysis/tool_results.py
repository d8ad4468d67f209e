"""Tell whether a tool that did not raise reported an error in its result."""

from __future__ import annotations

import json
import re
from typing import Any

from unspool.model.messages import Part
from unspool.model.text import as_text

# Anchored, and followed by punctuation or a verb: "Error rates fell" and "Errors: 0" are data.
_ERROR_TEXT = re.compile(
    r"""[\s\[<*❌⚠️]*(?:
        (?:tool[ _-]?(?:call|use|execution)?[ _-]?|[\w.]{1,60}?|\w{3,20}\ (?=(?-i:Error):\ *[a-z])
            |(?:http|api|internal|server)\ )?
            (?:error|exception)(?:\ (?:code:?\ )?\d{3}\b|\s*[:\]>(!]|\ -\ |\.?\s*$)
            (?!\s*(?:none|null|false|0)\s*$)
        | (?:fatal|failed|failure)(?:\s*[:!]|\.?\s*$)(?!\s*0\b)
        | traceback\ \(most\ recent\ call\ last\)
        | (?:http\ )?[45]\d\d\ (?:bad\ |unauthorized|forbidden|not\ found|too\ many|internal
                                  |service\ unavailable|gateway)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# People open their complaints like this too, and a tool may return one of those as its data.
_ERROR_PROSE = re.compile(
    r"""[\s\[<*❌⚠️]*(?:
        error\ (?:while|when|during|executing|running|calling|invoking|fetching|occurred)\b
        | an?\ (?:\w+\ )?(?:error|exception)\ (?:has\ )?occurred
        | (?:permission|access)\ denied
        | failed\ to\ \w
        | unable\ to\ (?:connect|reach|fetch|retrieve|parse|decode|resolve|locate|find|execute
                         |process|complete|query|read|write|allocate|acquire|determine)\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_A_PERSON_SPEAKS = re.compile(
    r"(?<![\w/.-])(?:I|[Mm]y|me|[Hh]i|[Hh]ello|[Tt]hanks|[Pp]lease help)(?![\w/-])|\w\?(?:\s|$)"
)
_FAILED_WORDS = {"error", "failed", "failure"}
_OUTCOME_KEYS = {"status", "code", "message", "detail", "details", "reason", "type", "content"}
_LARGEST_ERROR_OBJECT = 20_000


def error_in(result: Any) -> str | None:
    """The error that a result states, as text or as an object; None for an ordinary result."""
    if isinstance(result, list) and len(result) == 1 and _is_text_block(result[0]):
        result = result[0]
    if _is_text_block(result):
        result = result["text"]
    if isinstance(result, str):
        if _states_an_error(result[:400]):
            return result.strip()
        if not result.lstrip().startswith("{") or len(result) > _LARGEST_ERROR_OBJECT:
            return None
        try:
            result = json.loads(result)
        except (ValueError, RecursionError):
            return None
    return _error_in_object(result) if isinstance(result, dict) else None


def result_error(result: Part) -> str | None:
    """The same for a result in a conversation, which may also be flagged."""
    return error_in(result.text) or ((result.text or "an error") if result.is_error else None)


def _states_an_error(text: str) -> bool:
    if _ERROR_TEXT.match(text):
        return True
    return bool(_ERROR_PROSE.match(text)) and not _A_PERSON_SPEAKS.search(text)


def _is_text_block(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "text" and "text" in value


def _error_in_object(result: dict[str, Any]) -> str | None:
    fields = {key.lower().replace("_", ""): value for key, value in result.items()}
    if fields.get("ok") is True or fields.get("success") is True:
        return None
    for key in ("error", "errors", "errormessage", "exception"):
        stated = fields.get(key)
        if stated and isinstance(stated, str | dict | list) and stated not in ("none", "None"):
            return as_text(stated.get("message", stated) if isinstance(stated, dict) else stated)
    status = fields.get("status")
    code = fields.get("statuscode", status)
    flagged = (
        fields.get("iserror") is True
        or fields.get("error") is True
        or fields.get("ok") is False
        or fields.get("success") is False
        or (isinstance(code, int) and 400 <= code < 600)
        or status == "error"
        # A record of something that failed, such as a payment, is a good answer to a look-up.
        or (str(status).lower() in _FAILED_WORDS and fields.keys() <= _OUTCOME_KEYS)
    )
    return as_text(fields.get("message") or result) if flagged else None
