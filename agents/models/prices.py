"""What a model call costs in money."""

from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.providers import Reply


def cost(endpoint: Endpoint, reply: Reply) -> float | None:
    """Return the US dollars that a reply cost, or None where the price is not known.

    The library's prices hold for a vendor's own address only: a model of the same name may be free on another.
    """
    if endpoint.price:
        return (reply.input_tokens * endpoint.price[0] + reply.output_tokens * endpoint.price[1]) / 1_000_000
    if not endpoint.base_url.startswith("https:"):
        return None
    import genai_prices

    used = genai_prices.Usage(
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cache_read_tokens=reply.cache_read_tokens,
        cache_write_tokens=reply.cache_write_tokens,
    )
    try:
        return float(genai_prices.calc_price(used, endpoint.model, provider_api_url=endpoint.address).total_price)
    except (LookupError, ValueError):
        return None
