"""The price of a model call: the user's own, else from the table that genai-prices bundles."""

from __future__ import annotations

import warnings
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache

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
    counts = (
        ("input_tokens", usage.input_tokens),
        ("output_tokens", usage.output_tokens),
        ("cache_read_tokens", usage.cached_tokens),
        ("cache_write_tokens", usage.cache_write_tokens),
        ("cache_write_1h_tokens", usage.cache_write_1h_tokens),
        ("web_searches", usage.web_searches),
    )
    for model in models:
        # Some providers are cheaper at night, so the half hour counts.
        cost = _listed(counts, model[:200], provider, int(time // 1800), service_tier)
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


@lru_cache(maxsize=4096)
def _listed(
    counts: tuple[tuple[str, int | None], ...],
    model: str,
    provider: str | None,
    half_hour: int,
    service_tier: str | None,
) -> float | None:
    import genai_prices

    if (listing := _listing(model, provider)) is None:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            price = genai_prices.calc_price(
                genai_prices.Usage(**{name: count for name, count in counts if count}),
                listing[0],
                provider_id=listing[1],
                genai_request_timestamp=datetime.fromtimestamp(half_hour * 1800, UTC),
                price_context={"service_tier": service_tier} if service_tier else None,
            )
        except (LookupError, ValueError, TypeError):
            return None
    return float(price.total_price)


@lru_cache(maxsize=1024)
def _listing(model: str, provider: str | None) -> tuple[str, str] | None:
    """A compatible endpoint serves other makers' models, so the name alone is tried too."""
    import genai_prices

    bare = model.rpartition("/")[2]
    for name, provider_id in ((model, provider), (bare, provider), (model, None), (bare, None)):
        try:
            found = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider_id)
        except (LookupError, ValueError):
            continue
        return name, found.provider.id
    return None
