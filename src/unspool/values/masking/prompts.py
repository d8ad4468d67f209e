"""Whether what a user types is a secret, by the words that ask for it."""

from __future__ import annotations

from unspool.values.masking.findings import compiled
from unspool.values.masking.looks import is_credential
from unspool.values.masking.names import Secrecy, secrecy

_LONGEST_PROMPT = 200
_SHORTEST_ANSWER = 3
_REMARK = r"\([^()]*\)|\[[^\[\]]*\]"
_CHOICE = r"(?i)\by(?:es)?/no?\b|\babout\b"
# "Password for ada" and "the key from your dashboard" ask for what stands before these.
_PARTS = r"(?i)\s(?:for|of|to|from|here|below|now|please|or|and)\b|[,.?!:>](?:\s|$)"
_CODE = (
    r"(?i)\b(?:pin|otp|totp|cvv|cvc|pass|pw|(?:seed|recovery) phrase|pin number"
    r"|(?:2fa|mfa|otp|pin|auth\w*|access|security|verification|recovery|one-time) code)\W*$"
)
_WHERE = r"(?i)\b(?:path|file|name|length|number|count) (?:to|of|for)\b"


def is_secret_answer(prompt: str, printed: str, answer: str) -> bool:
    """Where the `prompt` has no words, those that were last `printed` may be the question."""
    line = _last_line(prompt)
    if not compiled(r"[A-Za-z]").search(line):
        line = _last_line(printed)
        if not line.endswith((":", ">")) and not compiled(r"(?i)^what\b.*\?$").search(line):
            return False
    is_word = len(answer) < _SHORTEST_ANSWER or answer.lower() in ("yes", "quit", "exit", "skip")
    if is_word or compiled(_CHOICE).search(line) or compiled(_WHERE).search(line):
        return False
    parts = compiled(_PARTS).split(compiled(_REMARK).sub(" ", line))
    found = max(Secrecy.SURE if compiled(_CODE).search(part) else secrecy(part) for part in parts)
    if found is Secrecy.SURE and "?" in line and not compiled(r"(?i)\bwhat\b").search(line):
        return " " not in answer  # "Forgot your password?" is answered with a sentence.
    is_vague = found is Secrecy.MAYBE or secrecy(f"api {parts[0]}") is Secrecy.SURE
    return found is Secrecy.SURE or (is_vague and is_credential(answer, Secrecy.MAYBE))


def _last_line(text: str) -> str:
    plain = compiled(r"\x1b\[[\d;]*m").sub("", text[-_LONGEST_PROMPT:])
    return plain.strip().rpartition("\n")[2]
