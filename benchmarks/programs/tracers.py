"""One span in each tracer, as its own documentation writes it. Nothing leaves loopback.

Each is a context manager of `(folder, sink URL)` that gives `span(kind, input, output)`, and has
stored or sent every span once it has ended.
"""

import json
import os
import time
from contextlib import contextmanager

QUEUE = 1_000_000  # No tracer gets faster by dropping spans.


@contextmanager
def floor(folder, sink):
    """Encode and one write: no start event, no masking, no nesting."""
    import msgspec

    encode = msgspec.json.Encoder().encode
    with open(folder / "spans", "ab", buffering=0) as file:

        def span(kind, given, result):
            line = {"time": time.time(), "kind": kind, "input": given, "output": result}
            file.write(encode(line) + b"\n")

        yield span


@contextmanager
def unspool(folder, sink, **settings):
    import unspool

    def span(kind, given, result):
        with unspool.span("call", kind=kind, input=given) as opened:
            opened.output = result

    with unspool.run("bench", dir=folder, **settings):
        yield span


def unspool_pii(folder, sink):
    return unspool(folder, sink, redact="pii")


def _with_attributes(tracer):
    def span(kind, given, result):
        with tracer.start_as_current_span("call") as opened:
            opened.set_attributes({"kind": kind, "input.value": json.dumps(given)})
            opened.set_attribute("output.value", result)

    return span


@contextmanager
def opentelemetry(folder, sink):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    with open(folder / "spans", "w") as file:
        exporter = ConsoleSpanExporter(out=file, formatter=lambda s: s.to_json(indent=None) + "\n")
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=QUEUE))
        tracer = provider.get_tracer("bench")
        with tracer.start_as_current_span("bench"):
            yield _with_attributes(tracer)
        provider.shutdown()


@contextmanager
def agents_sdk(folder, sink):
    import agents
    from agents.tracing.processors import BackendSpanExporter, BatchTraceProcessor

    exporter = BackendSpanExporter(api_key="none", endpoint=sink)
    processor = BatchTraceProcessor(exporter, max_queue_size=QUEUE)
    agents.set_trace_processors([processor])

    def span(kind, given, result):
        if kind == "model":
            with agents.generation_span(input=given["messages"]) as opened:
                opened.span_data.output = [{"role": "assistant", "content": result}]
        else:
            with agents.function_span("call", input=json.dumps(given)) as opened:
                opened.span_data.output = result

    with agents.trace("bench"):
        yield span
    processor.force_flush()


@contextmanager
def logfire(folder, sink):
    """With its default scrubbing of secrets."""
    os.environ["OTEL_BSP_MAX_QUEUE_SIZE"] = str(QUEUE)
    os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = sink
    import logfire

    logfire.configure(send_to_logfire=False, console=False, metrics=False, data_dir=folder)

    def span(kind, given, result):
        with logfire.span("call", kind=kind, input=given) as opened:
            opened.set_attribute("output", result)

    with logfire.span("bench"):
        yield span
    logfire.force_flush()


@contextmanager
def mlflow(folder, sink):
    """To its default store, a local SQLite file, so its storing counts as ours does."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    mlflow.set_experiment("bench")

    def span(kind, given, result):
        with mlflow.start_span("call", span_type="LLM" if kind == "model" else "TOOL") as opened:
            opened.set_inputs(given)
            opened.set_outputs(result)

    with mlflow.start_span("bench"):
        yield span
    mlflow.flush_trace_async_logging()


@contextmanager
def phoenix(folder, sink):
    """Its client alone. What its server does with the spans is not counted."""
    os.environ["OTEL_BSP_MAX_QUEUE_SIZE"] = str(QUEUE)
    from phoenix.otel import register

    provider = register(endpoint=sink, batch=True, protocol="http/protobuf", verbose=False)
    tracer = provider.get_tracer("bench")

    def span(kind, given, result):
        named = "llm" if kind == "model" else "tool"
        with tracer.start_as_current_span("call", openinference_span_kind=named) as opened:
            opened.set_input(given)
            opened.set_output(result)

    with tracer.start_as_current_span("bench"):
        yield span
    provider.shutdown()
