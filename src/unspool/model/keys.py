"""The keys of a span's attributes and of a run's header. docs/reference/format.md explains each.

A key holds content, which `--no-content` drops, unless it is declared as `_structure`.
"""

from __future__ import annotations

from typing import Any, ClassVar, Final


def _structure(name: str, kept: set[str]) -> str:
    kept.add(name)
    return name


class Attr:
    """In the `attrs` of a span."""

    WITHOUT_CONTENT: ClassVar[set[str]] = set()

    # Any span.
    FRAMEWORK: Final = _structure("framework", WITHOUT_CONTENT)
    TRACE_ID: Final = _structure("trace_id", WITHOUT_CONTENT)
    GROUP: Final = _structure("group", WITHOUT_CONTENT)
    OTEL_TRACE_ID: Final = _structure("otel_trace_id", WITHOUT_CONTENT)
    NODE: Final = _structure("node", WITHOUT_CONTENT)
    SUBGRAPH: Final = _structure("subgraph", WITHOUT_CONTENT)
    PRIVATE: Final = _structure("private", WITHOUT_CONTENT)
    GIVEN: Final = "given"
    TIMED: Final = "timed"

    # Agents, handoffs and guardrails.
    INSTRUCTIONS: Final = "instructions"
    TOOLS: Final = _structure("tools", WITHOUT_CONTENT)
    HANDOFFS: Final = _structure("handoffs", WITHOUT_CONTENT)
    FROM: Final = _structure("from", WITHOUT_CONTENT)
    TO: Final = _structure("to", WITHOUT_CONTENT)
    TRIGGERED: Final = _structure("triggered", WITHOUT_CONTENT)
    SUMMARY: Final = "summary"

    # Tools.
    CALL_ID: Final = _structure("call_id", WITHOUT_CONTENT)
    SERVER: Final = _structure("server", WITHOUT_CONTENT)
    HOSTED: Final = _structure("hosted", WITHOUT_CONTENT)
    CALLED_AS: Final = "called_as"
    REPORTED_ERROR: Final = "reported_error"
    REQUESTS: Final = "requests"

    # What a replay needs of a tool.
    TAPED: Final = "taped"
    RERUN: Final = _structure("rerun", WITHOUT_CONTENT)
    REENTERED: Final = "reentered"
    RAISED: Final = "raised"
    RETURNS: Final = "returns"
    STEPS: Final = "steps"
    CONTEXT: Final = "context"
    CONTEXT_CHANGED: Final = "context_changed"
    CHANGES: Final = "changes"
    SELF: Final = "self"
    SAME_AS: Final = "same_as"
    RANDOM: Final = "random"
    ITEMS: Final = "items"
    EFFECTS: Final = "effects"
    TYPES: Final = "types"

    # Model calls.
    MODEL: Final = _structure("model", WITHOUT_CONTENT)
    PROVIDER: Final = _structure("provider", WITHOUT_CONTENT)
    USAGE: Final = _structure("usage", WITHOUT_CONTENT)
    COST_USD: Final = _structure("cost_usd", WITHOUT_CONTENT)
    FIRST_TOKEN_S: Final = _structure("first_token_s", WITHOUT_CONTENT)
    FINISH_REASON: Final = _structure("finish_reason", WITHOUT_CONTENT)
    STREAMED: Final = _structure("streamed", WITHOUT_CONTENT)
    CHARGES: Final = _structure("charges", WITHOUT_CONTENT)
    SERVICE_TIER: Final = _structure("service_tier", WITHOUT_CONTENT)
    CACHE_HIT: Final = _structure("cache_hit", WITHOUT_CONTENT)
    GATEWAY: Final = _structure("gateway", WITHOUT_CONTENT)
    TOOL_HOOKS: Final = _structure("tool_hooks", WITHOUT_CONTENT)
    LEFT_OPEN: Final = "left_open"
    FOR_STORAGE: Final = "for_storage"

    # Requests that are no model calls.
    METHOD: Final = _structure("method", WITHOUT_CONTENT)
    HOST: Final = _structure("host", WITHOUT_CONTENT)
    PATH: Final = "path"
    STATUS: Final = _structure("status", WITHOUT_CONTENT)
    AFTER_REPLY: Final = "after_reply"
    FAILURE_ONLY: Final = "failure_only"

    # Commands.
    EXIT_STATUS: Final = _structure("exit_status", WITHOUT_CONTENT)
    STDIN: Final = "stdin"
    TIMED_OUT_S: Final = "timed_out_s"
    STOPPED: Final = "stopped"
    BACKGROUND: Final = "background"
    RUNS_AGAIN: Final = "runs_again"
    RAN_AGAIN: Final = "ran_again"

    # In a replay.
    REPLAY: Final = _structure("replay", WITHOUT_CONTENT)
    TOOK_S: Final = "took_s"
    IN_PLACE_OF: Final = "in_place_of"
    REWORDED: Final = "reworded"


class Info:
    """In the `data` of the header, and of the `info` lines that add to it."""

    WITHOUT_CONTENT: ClassVar[set[str]] = set()

    # Labels, and where the run came from.
    NAME: Final = _structure("name", WITHOUT_CONTENT)
    GROUPS: Final = _structure("groups", WITHOUT_CONTENT)
    META: Final = _structure("meta", WITHOUT_CONTENT)
    TRACE_IDS: Final = _structure("trace_ids", WITHOUT_CONTENT)
    SOURCE: Final = "source"
    IMPORTED: Final = _structure("imported", WITHOUT_CONTENT)
    TIMED: Final = _structure("timed", WITHOUT_CONTENT)
    OPEN_ENDED: Final = _structure("open_ended", WITHOUT_CONTENT)

    # What ran, and in which surroundings.
    COMMAND: Final = "command"
    REQUEST: Final = _structure("request", WITHOUT_CONTENT)
    CWD: Final = _structure("cwd", WITHOUT_CONTENT)
    GIT: Final = _structure("git", WITHOUT_CONTENT)
    GIT_PREFIX: Final = "git_prefix"
    PYTHON: Final = _structure("python", WITHOUT_CONTENT)
    VERSIONS: Final = _structure("versions", WITHOUT_CONTENT)
    SIGNATURE: Final = "signature"
    ENDPOINTS: Final = "endpoints"
    KEY_NAMES: Final = "key_names"
    LATE_KEY_NAMES: Final = "late_key_names"
    ENV_FILES: Final = "env_files"
    HASH_SEED: Final = "hash_seed"
    SEEDS: Final = "seeds"
    MADE_IDS: Final = "made_ids"
    UTC_OFFSET: Final = "utc_offset"

    # The settings that a replay has to repeat or refuse.
    CONTENT: Final = _structure("content", WITHOUT_CONTENT)
    REDACT: Final = "redact"
    REDACT_FIELDS: Final = "redact_fields"
    REDACT_PATTERNS: Final = "redact_patterns"
    UNSTATED_RULES: Final = "unstated_rules"
    FILES: Final = "files"
    TOOLS: Final = "tools"
    INTEGRATIONS: Final = "integrations"

    # What was seen, and what may have been missed.
    LACKS: Final = "lacks"
    STDIN: Final = "stdin"
    OUTPUT: Final = "output"
    LOGS: Final = _structure("logs", WITHOUT_CONTENT)
    PRINTED_MASKS: Final = "printed_masks"
    FILE_GAPS: Final = "file_gaps"
    MISSING_HOOKS: Final = "missing_hooks"
    NATIVE_CLIENTS: Final = "native_clients"
    CONNECTIONS: Final = _structure("connections", WITHOUT_CONTENT)
    LISTENING: Final = "listening"
    UNSEEN_HOSTS: Final = _structure("unseen_hosts", WITHOUT_CONTENT)
    PROGRAMS: Final = _structure("programs", WITHOUT_CONTENT)
    GATEWAY: Final = _structure("gateway", WITHOUT_CONTENT)
    GATEWAY_FAILED: Final = _structure("gateway_failed", WITHOUT_CONTENT)
    UNHOOKED: Final = _structure("unhooked", WITHOUT_CONTENT)
    CLASSES: Final = "classes"
    EXPIRIES: Final = "expiries"
    READ_ONLY_HINTS: Final = "read_only_hints"
    TEST_BODY_ENDED: Final = "test_body_ended"
    CRASH: Final = "crash"

    # Replays, evals and experiments.
    REPLAY_OF: Final = _structure("replay_of", WITHOUT_CONTENT)
    RECEIPT: Final = "receipt"
    OWN_MEMORY: Final = "own_memory"
    TOOL_EFFECTS: Final = "tool_effects"
    EVAL: Final = "eval"
    SCORES: Final = "scores"
    WHY: Final = "why"


def had_hooks(info: dict[str, Any]) -> bool:
    """Whether unspool was inside a Python or a Node of the run with this header."""
    return Info.PYTHON in info or had_preload(info)


def had_preload(info: dict[str, Any]) -> bool:
    return isinstance(versions := info.get(Info.VERSIONS), dict) and "node" in versions
