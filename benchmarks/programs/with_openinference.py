"""`with_openinference.py URL PROGRAM ARGS`: trace an Agents SDK program, and send it in batches."""

import runpy
import sys

from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import set_tracer_provider

url, *sys.argv = sys.argv[1:]
set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url)))
# The SDK's own processor stays, as it does under unspool.
OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=False)
runpy.run_path(sys.argv[0], run_name="__main__")
provider.shutdown()
