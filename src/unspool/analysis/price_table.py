"""Prices from the table that genai-prices bundles.

Importing it takes longer than all the rest of `unspool ls`, and it is slow to ask. So it is asked
once what one token of each kind costs, and the index keeps those rates for the next process.
"""

from __future__ import annotations

import warnings
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from unspool.model.messages import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Rates are whole numbers of so small a part of a dollar that sums are exact.
_PARTS = 10**30
_MOST_KNOWN = 1000


class Offer(NamedTuple):
    """Some providers are cheaper at night, so the half hour counts."""

    model: str
    provider: str | None
    half_hour: int
    service_tier: str | None


class Rates(NamedTuple):
    """They hold for up to `most_input` tokens, past which a dearer tier begins."""

    most_input: int
    request: int
    input: int
    output: int
    cached: int
    written: int


# None stands for a model that the table lacks.
known_rates: dict[Offer, Rates | None] = {}


def listed_cost(offer: Offer, usage: Usage) -> float | None:
    if (rates := _rates(offer)) is None:
        return None
    given, output = usage.input_tokens or 0, usage.output_tokens or 0
    cached, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    counts = (1, given - cached - written, output, cached, written)
    is_plain = not (usage.cache_write_1h_tokens or usage.web_searches) and min(counts) >= 0
    if is_plain and given <= rates.most_input:
        return sum(count * rate for count, rate in zip(counts, rates[1:], strict=True)) / _PARTS
    found = _ask(
        offer,
        input_tokens=given,
        output_tokens=output,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=usage.cache_write_1h_tokens,
        web_searches=usage.web_searches,
    )
    return float(found.total_price) if found else None


def _rates(offer: Offer) -> Rates | None:
    try:
        return known_rates[offer]
    except KeyError:
        if len(known_rates) >= _MOST_KNOWN:
            known_rates.clear()
        rates = known_rates[offer] = _probe(offer)
        return rates


def _probe(offer: Offer) -> Rates | None:
    if (empty := _ask(offer)) is None:
        return None
    asked = (
        _ask(offer, input_tokens=1),
        _ask(offer, output_tokens=1),
        _ask(offer, input_tokens=1, cache_read_tokens=1),
        _ask(offer, input_tokens=1, cache_write_tokens=1),
    )
    each = [int((one.total_price - empty.total_price) * _PARTS) for one in asked if one]
    if len(each) < len(asked):  # Then every call is put to the table.
        return Rates(-1, 0, 0, 0, 0, 0)
    prices = vars(empty.model_price).values()
    starts = [tier.start for price in prices for tier in getattr(price, "tiers", ())]
    return Rates(min(starts, default=2**63), int(empty.total_price * _PARTS), *each)


def _ask(offer: Offer, **counts: int | None) -> PriceCalculation | None:
    import genai_prices

    if (listing := _listing(offer.model, offer.provider)) is None:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            return genai_prices.calc_price(
                genai_prices.Usage(**{name: count for name, count in counts.items() if count}),
                listing[0],
                provider_id=listing[1],
                genai_request_timestamp=datetime.fromtimestamp(offer.half_hour * 1800, UTC),
                price_context={"service_tier": offer.service_tier} if offer.service_tier else None,
            )
        except (LookupError, ValueError, TypeError):
            return None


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
