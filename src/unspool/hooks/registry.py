"""Every integration, as a record of strings: none is loaded before its framework is."""

from __future__ import annotations

from functools import cache
from typing import Any

from unspool.hooks.integration import Integration
from unspool.hooks.plugins import plugins
from unspool.model.errors import UnspoolError

_NO_LANGSMITH = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2")


def _framework(name: str, module: str, file: str, tested: str, **others: Any) -> Integration:
    """One whose `HOOKS` and `AGENTS` are in one file."""
    place = f"unspool.integrations.{file}"
    return Integration(name, module, f"{place}:HOOKS", tested, agents=f"{place}:AGENTS", **others)


# What any program may use. These cannot be turned off.
_STANDARD_HOOKS = {
    "threading": "threads:THREADS",
    "concurrent.futures.thread": "threads:POOLS",
    "concurrent.futures": "timeouts:FUTURES",
    "asyncio": "tasks:HOOKS",
    "trio": "timeouts:TRIO",
    "subprocess": "commands:SUBPROCESS",
    "asyncio.subprocess": "commands:ASYNCIO",
    "multiprocessing.process": "processes:PROCESS",
    "multiprocessing.pool": "processes:POOL",
    "concurrent.futures.process": "processes:EXECUTOR",
    "os": "commands:OS",
    "builtins": "stdin:HOOKS",
    "logging": "logs:LOGGING",
    "loguru": "logs:LOGURU",
    "socket": "sockets:HOOKS",
    "gevent.socket": "sockets:GEVENT",
    "uvloop": "sockets:UVLOOP",
    "uvloop.loop": "children:UVLOOP",
}


def _standard(table: dict[str, str]) -> list[Integration]:
    return [
        Integration(name, name, f"unspool.hooks.stdlib.{hooks}") for name, hooks in table.items()
    ]


STANDARD = _standard(_STANDARD_HOOKS)
# Watched only in a whole program, whose files and seeds are part of its run.
SEEDS = _standard({"random": "chance:RANDOM", "tempfile": "chance:TEMPFILE"})
# In a replay too. Anywhere else, the program may have imported `uuid4` before it could be watched.
MADE_IDS = _standard(
    {
        "uuid": "made_ids:UUID",
        "uuid_utils": "made_ids:UUID_UTILS",
        "uuid_utils.compat": "made_ids:UUID_UTILS_COMPAT",
        "fastuuid": "made_ids:FASTUUID",
        "secrets": "made_ids:SECRETS",
    }
)
FILES = _standard({"os": "files:WRITES", "sqlite3": "databases:HOOKS"})
# Watched only in a replay that works on copies of files.
COPIES = _standard({"os": "copied_files:HOOKS"})

# Watched only with `each="request"`.
SERVICES = [
    Integration(name, name, f"unspool.integrations.services:{name.upper()}")
    for name in (
        *("starlette", "quart", "litestar", "flask", "django", "celery"),
        *("uvicorn", "hypercorn", "gunicorn", "waitress", "wsgiref"),
    )
]

_LIBRARIES = [
    Integration("httpx", "httpx", "unspool.hooks.http.httpx:HTTPX"),
    Integration("httpx2", "httpx2", "unspool.hooks.http.httpx:HTTPX2"),
    Integration("aiohttp", "aiohttp", "unspool.hooks.http.aiohttp:HOOKS"),
    Integration("urllib3", "urllib3", "unspool.hooks.http.urllib3:HOOKS"),
    Integration("urllib", "urllib.request", "unspool.hooks.http.urllib:HOOKS"),
    Integration("lm15", "lm15", "unspool.hooks.http.lm15:HOOKS", sign="lm15.transports"),
    Integration("botocore", "botocore", "unspool.integrations.botocore:HOOKS", ">=1.40,<2"),
    Integration("dspy", "dspy._vendor.lm15", "unspool.hooks.http.lm15:IN_DSPY"),
    Integration("openai", "openai", "unspool.integrations.model_sdks:OPENAI", ">=1.40,<4"),
    Integration("anthropic", "anthropic", "unspool.integrations.model_sdks:ANTHROPIC", ">=0.40,<3"),
    Integration("google-genai", "google.genai", "unspool.integrations.gemini:HOOKS", ">=2.10,<4"),
    Integration(
        "litellm",
        "litellm",
        "unspool.integrations.litellm.hooks:HOOKS",
        ">=1.89,<2",
        replay_variables={"LITELLM_LOCAL_MODEL_COST_MAP": "True"},
    ),
    Integration(
        "mcp",
        "mcp",
        "unspool.integrations.mcp.client:HOOKS",
        ">=1.28,<3",
        sign="mcp.client",
        otel_scopes=r"(?:^|\.)mcp\b",
    ),
    Integration(
        "claude-agent-sdk",
        "claude_agent_sdk",
        "unspool.integrations.claude_agent_sdk:HOOKS",
        ">=0.2,<1",
        replay_variables={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    ),
    Integration("tenacity", "tenacity", "unspool.integrations.tenacity:HOOKS"),
    Integration(
        "opentelemetry",
        "opentelemetry.sdk.trace",
        "unspool.integrations.otel.spans:HOOKS",
        distribution="opentelemetry-sdk",
    ),
    Integration(
        "openai-agents",
        "agents",
        "unspool.integrations.openai_agents.hooks:HOOKS",
        ">=0.17,<1",
        sign="agents.tracing.processor_interface",
        otel_scopes=r"openai[_.-]?agents",
        agents="unspool.integrations.openai_agents.agents:AGENTS",
    ),
    Integration(
        "openai-agents",
        "agents.extensions.memory.advanced_sqlite_session",
        "unspool.integrations.openai_agents.sessions:ADVANCED",
    ),
    Integration(
        "langchain",
        "langchain_core",
        "unspool.integrations.langchain.hooks:CORE",
        ">=0.3,<2",
        distribution="langchain-core",
        otel_scopes=r"langchain|langgraph|langsmith",
        replay_variables=dict.fromkeys(_NO_LANGSMITH, "false"),
        agents="unspool.integrations.langgraph.agents:AGENTS",
    ),
    Integration(
        "langchain", "langchain", "unspool.integrations.langchain.hooks:AGENTS", ">=0.3,<2"
    ),
    Integration(
        "langgraph",
        "langgraph",
        "unspool.integrations.langgraph.hooks:HOOKS",
        ">=0.6,<2",
        sign="langgraph.pregel",
        agents="unspool.integrations.langgraph.agents:AGENTS",
    ),
    Integration(
        "pydantic-ai",
        "pydantic_ai",
        "unspool.integrations.pydantic_ai.hooks:HOOKS",
        ">=1.0,<3",
        distribution="pydantic-ai-slim",
        otel_scopes=r"pydantic[_-]ai",
        replay_variables={"LOGFIRE_SEND_TO_LOGFIRE": "false"},
        agents="unspool.integrations.pydantic_ai.agents:AGENTS",
    ),
    _framework("dspy", "dspy", "dspy", ">=3.5,<4", otel_scopes=r"dspy"),
    _framework(
        "google-adk", "google.adk", "adk", ">=2.17,<3", otel_scopes=r"vertex\.agent|google[_.-]adk"
    ),
    _framework(
        "strands",
        "strands",
        "strands",
        ">=1.70,<2",
        distribution="strands-agents",
        sign="strands.event_loop",
        otel_scopes=r"strands",
    ),
    _framework("smolagents", "smolagents", "smolagents", ">=1.26,<2", otel_scopes=r"smolagents"),
    Integration(
        "autogen",
        "autogen_core",
        "unspool.integrations.autogen:CORE",
        ">=0.7,<0.8",
        "autogen-core",
        otel_scopes=r"autogen",
    ),
    Integration(
        "autogen",
        "autogen_agentchat",
        "unspool.integrations.autogen:CHAT",
        ">=0.7,<0.8",
        "autogen-agentchat",
        agents="unspool.integrations.autogen:AGENTS",
    ),
    _framework(
        "agent-framework",
        "agent_framework",
        "agent_framework",
        ">=1.26,<2",
        distribution="agent-framework-core",
        sign="agent_framework._agents",
        otel_scopes=r"agent_framework",
    ),
    _framework(
        "agno",
        "agno",
        "agno",
        ">=3.1,<4",
        otel_scopes=r"\bagno\b",
        replay_variables={"AGNO_TELEMETRY": "false"},
    ),
    _framework(
        "crewai",
        "crewai",
        "crewai",
        ">=1.15,<2",
        otel_scopes=r"crewai",
        replay_variables={
            "CREWAI_DISABLE_TELEMETRY": "true",
            "CREWAI_TRACING_ENABLED": "false",
            "CREWAI_DISABLE_VERSION_CHECK": "true",
        },
    ),
    _framework(
        "llama-index",
        "llama_index.core",
        "llama_index.hooks",
        ">=0.14,<0.15",
        distribution="llama-index-core",
        otel_scopes=r"llama[_.-]?index",
    ),
    Integration(
        "llama-index",
        "workflows",
        "unspool.integrations.llama_index.hooks:WORKFLOWS",
        ">=2.26,<3",
        "llama-index-workflows",
        sign="workflows.handler",
        agents="unspool.integrations.llama_index.hooks:AGENTS",
    ),
]


@cache
def libraries() -> list[Integration]:
    """Another package's integration takes the place of ours of the same name."""
    theirs = plugins()
    names = {integration.name for integration in theirs}
    return [*(ours for ours in _LIBRARIES if ours.name not in names), *theirs]


def turned_off(setting: tuple[str, ...]) -> set[str]:
    """The names that the setting `integrations` lists with a minus. A later entry wins."""
    names = dict.fromkeys(integration.name for integration in libraries())
    is_off: dict[str, bool] = {}
    for entry in setting:
        name = entry.lower().replace("_", "-").removeprefix("-")
        if name not in names:
            raise UnspoolError(
                f"the setting `integrations` names `{entry}`, which is no integration",
                hint=f"to turn one off, write a minus before one of {', '.join(names)}",
            )
        is_off[name] = entry.startswith("-")
    return {name for name, off in is_off.items() if off}


def replay_variables() -> dict[str, str]:
    return {name: value for each in libraries() for name, value in each.replay_variables.items()}
