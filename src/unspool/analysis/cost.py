"""The price of a model call: the user's own, else from the table that genai-prices bundles."""

from __future__ import annotations

from fnmatch import fnmatchcase

from unspool.analysis.price_table import Offer, listed_cost
from unspool.model.messages import Usage

Prices = dict[str, dict[str, float]]
_MILLION = 1_000_000


def cost_usd(
    usage: Usage,
    models: list[str],
    provider: str | None,
    time: float,
    service_tier: str | None,
    prices: Prices,
) -> float | None:
    """`models` are the names that the call is known by, the best first. None means unknown."""
    if not usage.known:
        return None
    for model in models:
        if own := prices.get(model) or _by_pattern(model, prices):
            return _at_own_price(usage, own)
    for model in models:
        cost = listed_cost(Offer(model[:200], provider, int(time // 1800), service_tier), usage)
        if cost is not None:
            return cost
    return None


def _by_pattern(model: str, prices: Prices) -> dict[str, float] | None:
    return next((p for name, p in prices.items() if fnmatchcase(model.lower(), name.lower())), None)


def _at_own_price(usage: Usage, price: dict[str, float]) -> float:
    cached, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    dollars = max(0, (usage.input_tokens or 0) - cached - written) * price["input"]
    dollars += cached * price.get("cached", price["input"])
    dollars += written * price.get("cache_write", price["input"])
    return (dollars + (usage.output_tokens or 0) * price.get("output", 0.0)) / _MILLION
