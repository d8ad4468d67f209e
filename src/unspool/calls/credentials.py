"""Commands, requests and files whose content is a credential, so that none of it is kept.

Masking goes by shape, and a bare password has none.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

# Each program, and the words after it with which it prints a secret. Empty means always.
_PROGRAMS = {
    "op": r"read|inject|signin|(item|document) get",
    "gcloud": r"auth|secrets versions access|config-helper",
    "aws": r"configure (get|export-credentials)|sts (get-\S+-token|assume-role)|secretsmanager"
    r"|get-parameters?|get-login|get-\S*token|get-role-credentials|create-access-key|kms decrypt",
    "az": r"get-access-token|keyvault secret|keys list|credential",
    "azd": "auth token",
    "gh": r"auth (token|git-credential|status.* (-t|--show-token))",
    "glab": r"auth|config get token",
    "git": r"credential\S*",
    "vault": r"read|kv get|login|token|print|write",
    "security": r"find-\S+-password|dump-keychain",
    "secret-tool": "lookup|search",
    "keyring": "get",
    "kubectl": r"get secrets?|create token|config view",
    "bw": "get|list|unlock|login",
    "bws": "secret",
    "lpass": "show",
    "doppler": "secrets",
    "infisical": "secrets|export|login",
    "heroku": r"auth:token|config\S*",
    "databricks": "auth token|secrets",
    "flyctl": "auth token|tokens",
    "sops": "-d|--decrypt|decrypt",
    "gpg": r"-\w*d\w*|--decrypt|--export-secret-\S+",
    "age": "-d|--decrypt",
    "ansible-vault": "view|decrypt",
    **dict.fromkeys(("pass", "gopass", "passage", "rbw", "keepassxc-cli", "oathtool"), ""),
}
_START = r"(?:^|[;&|(`'\"\n]|\b(?:sudo|env|exec|command|then|do|timeout \S+|-c) )\s*(?:\w+=\S* )*"
_OWN_SCRIPT = r"[\w.-]*(?:credential|token|secret|askpass|password|api[-_]?key)s?(?:[-_.][\w.-]*)?"
_READS_ONE = (
    r"\bsudo\s(?:-\S+\s)*?(?:-\w*S|--stdin)|--(?:password|passphrase|token|secret)-(?:stdin|fd)"
    r"|--with-token|\b(?:ch)?passwd\b|\b(?:ssh-add|kinit)\b|\bsecrets? (?:set|put|create)\b"
)
_ADDRESS = (
    r"(?i)^(169\.254\.|\[fd00:ec2:|100\.100\.100\.200|metadata[./]|login\.|auth\.|oauth2?\.)"
    r"|^[^/]*\b(sts|sso|oidc|ssm|kms|secrets?manager|iamcredentials|vault|doppler|infisical)\."
    r"|/(oauth2?|o?auth|authenticate|login|signin|sign_in|sessions?|secrets?|credentials?)(/|$)"
    r"|/((access|id|refresh|auth|api)[-_]?)?tokens?/?$|/api[-_]?keys?(/|$)|client_secrets"
)
_FIELDS = {"grant_type", "client_secret", "client_assertion", "refresh_token", "password"}
_FILE = (
    r"(?i)(^|/)(\.env(\.[^/]*)?|[^/]*\.(env|pem|key|p12|pfx|kdbx)|id_(rsa|ecdsa|ed25519)"
    r"|\.(netrc|npmrc|pypirc|pgpass)|(keys|auth)\.json"
    r"|[^/]*(credential|token|secret|password|api[-_]?key)s?(\.(txt|json|ya?ml|toml|pickle))?)$"
    r"|/\.(ssh|gnupg|aws)/"
)
_BACKUP = r"(?i)(~|[._-](bak|backup|old|orig|save|swp|tmp))$"


def is_credential_command(line: str) -> bool:
    """Also where such a command is one part of a shell's line."""
    for name, words in _PROGRAMS.items():
        after = rf"\s(?:[^;&|\n]*\s)?(?:{words})(?![\w-])" if words else r"\s+\S"
        if name in line and re.search(rf"{_START}(?:\S*/)?{name}{after}", line):
            return True
    for words in re.findall(rf"{_START}(?:cat|head|tail) ([^;&|<>\n]*)", line[:2000]):
        if any(is_credential_file(word.strip("'\"")) for word in words.split()):
            return True
    program = rf"(?i)^(?:\w+=\S* )*(?:(?:\S*/)?(?:ba|z)?sh )?(?:\S*/)?{_OWN_SCRIPT}(?:\s|$)"
    return bool(re.match(program, line[:500]))


def reads_credential(line: str) -> bool:
    """Whether this command may be given one as its input."""
    return bool(re.search(_READS_ONE, line)) or is_credential_command(line)


def is_credential_request(host: str, path: str, headers: Iterable[str], body: Any) -> bool:
    asks = isinstance(body, dict) and not _FIELDS.isdisjoint(body)
    return asks or "x-vault-token" in headers or bool(re.search(_ADDRESS, host + path))


def is_credential_file(path: str) -> bool:
    return bool(re.search(_FILE, re.sub(_BACKUP, "", path)))
