"""`unspool export`."""

from __future__ import annotations

import sys
from dataclasses import asdict
from typing import Any

import click

from unspool.cli.options import dir_option, json_option, print_json
from unspool.model.errors import UnspoolError
from unspool.model.text import plural, printable


@click.command()
@click.argument("run", default="last")
@click.option("--endpoint", metavar="URL", help="By default OTEL_EXPORTER_OTLP_ENDPOINT's.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to a file, or to -.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(("otlp", "otlp-json", "jsonl"), case_sensitive=False),
    help="Protobuf, JSON, or the run's own file. By default what the suffix of -o says.",
)
@click.option(
    "--service-name", metavar="NAME", help="By default OTEL_SERVICE_NAME, or the run's name."
)
@click.option("--no-content", is_flag=True, help="Only structure, timing and tokens.")
@click.option("--redact", metavar="pii", help="Also mask e-mail addresses, phone and card numbers.")
@json_option
@dir_option
def command(
    run: str,
    endpoint: str | None,
    output: str | None,
    format_: str | None,
    service_name: str | None,
    no_content: bool,
    redact: str | None,
    as_json: bool,
    dir_: str | None,
) -> None:
    """Send a run to an OpenTelemetry backend, or write it to a file.

    With --format and neither -o nor --endpoint, it is printed.

    \b
    Example:
      unspool export last --endpoint http://localhost:4318
      unspool export 7f3a --no-content -o trace.json
    """
    from unspool.exporters.export import export

    printed = output == "-" or bool(format_ and not output and not endpoint)
    if printed and format_ == "otlp" and sys.stdout.isatty():
        raise UnspoolError("protobuf is not for a terminal", hint="add `-o trace.pb`")
    file: Any = sys.stdout.buffer if printed else output
    result = export(
        run,
        endpoint=endpoint,
        file=file,
        format=format_,
        service_name=service_name,
        content=False if no_content else None,
        redact=redact,
        dir=dir_,
    )
    for warning in result.warnings:
        click.echo(f"warning: {printable(warning)}", err=True)
    if printed:
        return
    if as_json:
        print_json(asdict(result))
    trace = f" as trace {result.trace_id}" if result.trace_id else ""
    done = f"{'wrote' if output else 'sent'} {plural(result.spans, 'span')} to {result.destination}"
    click.echo(printable(done + trace), err=True)
