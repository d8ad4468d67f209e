"""Langfuse's usage details, as its exports and its SDK's spans hold them."""

from __future__ import annotations

import re

from unspool.dialects.any_shape import first, read_usage
from unspool.dialects.attributes import number
from unspool.model.messages import Usage
from unspool.providers.loose import Json, count, total


def observed_usage(stated: Json) -> Usage:
    """Its counts are meant not to overlap, but the total shows where a sender let them."""
    # An OpenAI usage object may stand here as it came.
    if any(isinstance(value, dict) for value in stated.values()):
        return read_usage(stated)
    numbers = {key: count(number(value)) for key, value in stated.items() if "Cost" not in key}
    counts = {key: n for key, n in numbers.items() if n is not None}
    whole = counts.pop("total", None) or counts.pop("total_tokens", None)
    inputs = {k: n for k, n in counts.items() if re.search("input|prompt|cache", k)}
    outputs = {k: n for k, n in counts.items() if re.search("output|completion|reason", k)}
    # `output_reasoning` is beside the output. These are details of it.
    beside = (n for k, n in outputs.items() if not re.match(r"reasoning|\w+_details\.", k))
    plain_in = first(counts, "input", "input_tokens", "prompt_tokens")
    plain_out = first(counts, "output", "output_tokens", "completion_tokens")
    overlap = whole is not None and whole == total(plain_in, plain_out)

    def part(found: dict[str, int], pattern: str) -> int | None:
        return total(*(n for key, n in found.items() if re.search(pattern, key)))

    if not any(counts.values()):
        return Usage()
    return Usage(
        plain_in if overlap else total(*inputs.values()),
        plain_out if overlap else total(*beside),
        cached_tokens=part(inputs, "cached|cache_read"),
        cache_write_tokens=part(inputs, "cache_creation|cache_write"),
        reasoning_tokens=part(outputs, "reason"),
    )
