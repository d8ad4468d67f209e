"""Real files from other tools, against totals that were worked out without unspool."""

import json

import pytest
from support import SAMPLES, needs_samples

import unspool
from unspool.catalog.local.catalog import intake_for
from unspool.importers.files import import_files
from unspool.settings import load_settings

pytestmark = needs_samples
TABLES = [json.loads(table.read_text()) for table in sorted(SAMPLES.glob("expected*.json"))]
EXPECTED = {name: totals for table in TABLES for name, totals in table.items()}
FILES = [name for name in EXPECTED if not name.startswith("http/")]
# Only fields that the table marks as a matter of judgement may be here.
OUR_JUDGEMENT = {
    # Our input counts include the cache.
    "spans/claude-agent-sdk-subagents.json": {"input_tokens": 4 + 32308},
    # A handoff is no tool call.
    "spans/openai-agents-openinference-handoff.json": {"tool_calls": 1},
    # An embedding is a model call, as it is in a recording.
    "spans/vercel-ai-v6-unlinked.json": {"model_calls": 5, "input_tokens": 152},
    # The agent that the tool's error passed through fails too.
    "routekit/tool-failure.jsonl": {"error_spans": 2},
    # An error that is only a result's text is a guess, and fails no span.
    "conversations/tau-airline-gpt-4o.jsonl": {"error_spans": 0},
    "transcripts/tau-bench-airline-trials.jsonl": {"error_spans": 0},
}


def imported(name):
    results = list(import_files([str(SAMPLES / name)], intake_for(load_settings())))
    return [unspool.load(result.id) for result in results]


def summed(runs, field):
    known = [
        getattr(r.totals, field) for r in runs if r.totals.model_calls or r.totals.input_tokens
    ]
    return sum(known) if known and None not in known else None


@pytest.mark.parametrize("name", FILES)
def test_a_sample_imports_with_the_right_totals(name):
    runs, ours = imported(name), OUR_JUDGEMENT.get(name, {})
    found = {
        "runs": len(runs),
        "spans": EXPECTED[name]["spans"] and sum(len(run.spans) for run in runs),
        "model_calls": sum(run.totals.model_calls for run in runs),
        "tool_calls": sum(run.totals.tool_calls for run in runs),
        "input_tokens": summed(runs, "input_tokens"),
        "output_tokens": summed(runs, "output_tokens"),
        "error_spans": sum(span.status == "failed" for run in runs for span in run.spans),
    }
    if name.endswith("unlinked.json"):  # An embedding has no output.
        found["output_tokens"] = sum(run.totals.output_tokens or 0 for run in runs)
    if "scores" in EXPECTED[name]:
        found["scores"] = sum(len(run.scores) for run in runs)
    if cached := EXPECTED[name].get("cache_tokens_inside_input"):
        calls = [
            span.call.usage for run in runs for span in run.spans if span.call and span.call.counted
        ]
        assert sum((u.cached_tokens or 0) + (u.cache_write_tokens or 0) for u in calls) == cached
    assert ours.keys() <= set(EXPECTED[name]["soft"])
    assert found == {field: (EXPECTED[name] | ours)[field] for field in found}
