"""A model call whose messages come to /v1/logs, from the official exporters."""

import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from support import outline
from traces import KEY

import unspool
from unspool.server.serving import Inspector

ASKED = [{"role": "user", "parts": [{"type": "text", "content": f"Hi {KEY}"}]}]
ANSWERED = [{"role": "assistant", "parts": [{"type": "text", "content": "Hello"}]}]
FORMS = {
    "an event for each message": [
        ("gen_ai.user.message", {"body": {"content": f"Hi {KEY}"}}),
        ("gen_ai.choice", {"body": {"finish_reason": "stop", "message": {"content": "Hello"}}}),
    ],
    "one event for the call": [
        (
            "gen_ai.client.inference.operation.details",
            {"attributes": {"gen_ai.input.messages": ASKED, "gen_ai.output.messages": ANSWERED}},
        )
    ],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("order", ["logs span", "span logs", "logs span logs"])
def test_the_messages_join_their_span_once_and_masked(store, form, order):
    logs, kept = LoggerProvider(shutdown_on_exit=False), InMemoryLogRecordExporter()
    logs.add_log_record_processor(SimpleLogRecordProcessor(kept))
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("shop")
    call = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4.1"}
    with tracer.start_as_current_span("chat", attributes=call) as span:
        for name, fields in FORMS[form]:
            logs.get_logger("shop").emit(event_name=name, **fields)
    with Inspector(store, port=0, open=False) as inspector:
        for part in order.split():
            if part == "logs":
                OTLPLogExporter(f"{inspector.address}/v1/logs").export(kept.get_finished_logs())
            else:
                OTLPSpanExporter(f"{inspector.address}/v1/traces").export([span])
    run = unspool.load()
    assert (outline(run), run.name, run.problems) == (["model gpt-4.1 ok"], "gpt-4.1", [])
    (message,) = run.spans[0].call.prompt.messages
    assert (message.text, run.spans[0].call.reply.text) == ("Hi [REDACTED:api_key]", "Hello")
    assert KEY not in run.path.read_text()


def test_other_log_records_are_rejected_and_leave_nothing(store):
    record = {"body": {"stringValue": "started"}, "timeUnixNano": "1790000000000000000"}
    request = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    with Inspector(store, port=0, open=False) as inspector:
        answer = httpx.post(f"{inspector.address}/v1/logs", json=request, trust_env=False)
    assert answer.json()["partialSuccess"]["rejectedLogRecords"] == "1"
    assert unspool.runs() == []
