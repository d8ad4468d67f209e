"""What a name says of the value that it stands for."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache

from unspool.values.masking.findings import compiled


class Secrecy(IntEnum):
    NONE = 0
    MAYBE = 1  # Only a value that looks like a credential is one: `token`, `stripe_key`.
    SURE = 2  # `password`, `api_key`.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Every secret's name has one of these.
KEYWORDS = ("key", "token", "pass", "pw", "secret", "auth", "cookie", "cred", "mnemonic", "_pat")
_ANY_KEYWORD = "|".join(KEYWORDS)
_LONGEST_NAME = 100
# These hold also where nothing parts the words, as in PGPASSWORD.
_SURE_ENDINGS = (
    *("apikey", "secretkey", "accesskey", "privatekey", "subscriptionkey", "signingkey", "apikeys"),
    *("encryptionkey", "masterkey", "accountkey", "authkey", "privkey", "presharedkey"),
    *("password", "passwords", "passwd", "passphrase", "passcode", "secret", "mnemonic"),
    *("authorization", "cookie", "cookies", "accesstoken", "refreshtoken", "authtoken"),
    *("apitoken", "sessiontoken", "bearertoken", "securitytoken", "bottoken", "privatetoken"),
    *("requirepass", "masterauth", "sshpass", "storepass", "keypass", "dbpass", "rootpw", "bindpw"),
)
_SURE_NAMES = _words("pwd idtoken")
_SHORT_PASSWORDS = _words("pass pwd pw")
_ACCOUNTS = _words(
    "db database sql mysql pg postgres redis mongo rabbitmq smtp mail email imap ftp ssh ldap bind "
    "proxy admin root user login auth wifi"
)
_MAYBE_WORDS = _SHORT_PASSWORDS | _words(
    "token key keys auth credential credentials creds secrets pat"
)
# They may follow the word that counts: SECRET_KEY_BASE, api_key_prod, password_confirmation.
_SUFFIXES = _words(
    "value val str string text plain plaintext raw hex base b data prod production dev test live "
    "staging old new backup primary secondary confirm confirmation again"
)
_QUESTIONS = _words("has have is was use uses needs require requires show hide with without no")
# What comes before `token` or `key` where that is a tokenizer's, a cursor or a record's.
_HARMLESS = _words(
    "max min num per eos bos pad unk sep cls mask stop start end first last special input output "
    "next prev previous page pagination continuation cursor sync delta resume progress cancel "
    "cancellation idempotency cache primary foreign sort partition range row hash index unique "
    "lookup group routing dedup object s file bucket blob storage public pub publishable site host "
    "issue project thread session state message task node item record translation"
)


def normal_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


@lru_cache(maxsize=4096)
def secrecy(name: str) -> Secrecy:
    name = name[-_LONGEST_NAME:]
    if not compiled(_ANY_KEYWORD).search(name.lower()):
        return Secrecy.NONE
    words = [word.lower() for word in compiled(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]
    while words and words[-1] in _SUFFIXES:
        words.pop()
    if not words:
        return Secrecy.NONE
    joined, last, before = "".join(words), words[-1], "".join(words[-2:-1])
    if (
        joined.endswith(_SURE_ENDINGS)
        or joined in _SURE_NAMES
        or (last in _SHORT_PASSWORDS and before in _ACCOUNTS)
    ):
        return Secrecy.MAYBE if words[0] in _QUESTIONS else Secrecy.SURE
    if last not in _MAYBE_WORDS and not last.endswith("token"):
        return Secrecy.NONE
    if before in _HARMLESS or joined in ("key", "keys"):
        return Secrecy.NONE
    is_variable = before and name.isupper() and last in (*_SHORT_PASSWORDS, "token", "pat")
    return Secrecy.SURE if is_variable and words[0] not in _QUESTIONS else Secrecy.MAYBE
