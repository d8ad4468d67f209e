"""The hosts that serve model calls, and whose they are."""

from __future__ import annotations

import os
import re
from functools import lru_cache

from unspool.providers.bedrock_paths import operation_in

# The provider's name is the one that the price table knows it by.
_PATTERNS = {
    "openai": r"(.+\.)?api\.openai\.com",
    "anthropic": r"api\.anthropic\.com",
    "google": r"(generativelanguage|([a-z0-9-]+-)?aiplatform(\..+)?)\.googleapis\.com",
    "aws": r"(.+\.)?bedrock-(runtime|mantle)(-fips)?\..+\.(amazonaws\.com|api\.aws)",
    "azure": r".+\.(openai|cognitiveservices|(services|models|inference)\.ai)\.azure\.com",
    "openrouter": r"(api\.)?openrouter\.ai",
    "groq": r"api\.groq\.com",
    "deepseek": r"api\.deepseek\.com",
    "mistral": r"(api|codestral)\.mistral\.ai",
    "x-ai": r"(.+\.)?api\.x\.ai",
    "together": r"api\.together\.(xyz|ai)",
    "fireworks": r"api\.fireworks\.ai",
    "cerebras": r"api\.cerebras\.ai",
    "cohere": r"api\.cohere\.(ai|com)",
    "perplexity": r"api\.perplexity\.ai",
    "moonshotai": r"api\.moonshot\.(ai|cn)",
    "voyageai": r"api\.voyageai\.com",
    "huggingface": r"router\.huggingface\.co",
    "vercel": r"ai-gateway\.vercel\.sh",
    "ollama": r"ollama\.com",
}
_BASE_URL_VARIABLES = (
    *("OPENAI_BASE_URL", "OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL"),
    *("GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
)
TRACE_UPLOAD = "/traces/ingest"  # Where the OpenAI Agents SDK sends its traces.
# A call to Vercel's AI Gateway names its model here, and not in its body.
MODEL_HEADER = "ai-language-model-id"
# Providers that run a model on the user's own machine, so that no list price applies.
SELF_HOSTED = {"local", "ollama", "ollama_chat", "lm_studio", "llamacpp", "llamafile", "vllm"}
SELF_HOSTED |= {"hosted_vllm", "triton"}
_LOCAL_SERVERS = {"11434": "ollama", "1234": "lm_studio"}
_OPEN_WEIGHTS = re.compile(
    r"gpt-oss|llama|qwen[\d/]|qwq|gemma|phi-?\d|deepseek-(r1|ai/)|mistralai/|\db\b|gguf|:latest$",
    re.IGNORECASE,
)
_ROUTES = (_PATTERNS.keys() | {"bedrock", "together_ai", "fireworks_ai"}) - {"openai", "google"}


def split_host(netloc: str) -> tuple[str, str]:
    """`[::1]:80` is (`::1`, `80`). The port is empty where none is stated."""
    name, colon, port = netloc.lower().rpartition(":")
    if not colon or not port.isdecimal():
        name, port = netloc.lower(), ""
    return name.strip("[]"), port


@lru_cache(maxsize=256)
def vendor_at(netloc: str) -> str | None:
    name = split_host(netloc)[0][:255]
    return next((who for who, pattern in _PATTERNS.items() if re.fullmatch(pattern, name)), None)


def serves_models(netloc: str) -> bool:
    """Whether it is a vendor's host, or one that this process's model clients are pointed at."""
    bases = filter(None, map(os.environ.get, _BASE_URL_VARIABLES))
    named = (base.split("//", 1)[-1].partition("/")[0].rpartition("@")[2] for base in bases)
    return bool(vendor_at(netloc)) or netloc.lower() in map(str.lower, named)


def provider_of(netloc: str, path: str, model: str | None, default: str) -> str | None:
    """Who serves a call. `default` is the maker of its wire format, which others copy."""
    if operation_in(path).name:
        return "aws"
    if vendor := vendor_at(netloc):
        return vendor
    name, port = split_host(netloc)
    if name in SELF_HOSTED:  # LiteLLM's name for a provider stands in for the host.
        return name
    if default != "ollama" and is_nearby(name):
        if port in _LOCAL_SERVERS:
            return _LOCAL_SERVERS[port]
        # A proxy's routes begin with the provider's name; a local server's names do not.
        route = (model or "").partition("/")[0]
        if _OPEN_WEIGHTS.search(model or "") and route not in _ROUTES:
            return "local"
    return default or None


def is_nearby(name: str) -> bool:
    """This computer, or one on its own network."""
    from ipaddress import ip_address

    try:
        return not ip_address(name).is_global
    except ValueError:
        return "." not in name or name.endswith((".localhost", ".local", ".internal", ".lan"))
