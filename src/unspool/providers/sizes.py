"""How many tokens a request has, before any provider has counted them."""

from __future__ import annotations

from typing import Any

from unspool.model.text import as_text
from unspool.model.wording import without_blobs

# English has about four. Code, JSON and other languages have fewer, and too few tokens cost money.
_BYTES_IN_A_TOKEN = 3
_TOKENS_OF_A_PICTURE = 1600


def tokens_in(request: Any) -> int:
    text = as_text(request)
    words = without_blobs(text)
    pictures = words.count("B]") - text.count("B]")  # Each is replaced by its size.
    return (
        len(words.encode(errors="replace")) // _BYTES_IN_A_TOKEN + pictures * _TOKENS_OF_A_PICTURE
    )
