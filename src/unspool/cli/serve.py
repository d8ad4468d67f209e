"""`unspool serve`."""

from __future__ import annotations

import gc

import click

from unspool.cli.options import dir_option, store_option


@click.command()
@click.argument("run", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=7331, show_default=True)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any but a loopback address needs a token: see `unspool token`, or set UNSPOOL_TOKEN.",
)
@click.option("--no-open", is_flag=True, help="Do not open the browser.")
@store_option
@dir_option
def command(
    run: str | None, port: int, host: str, no_open: bool, cluster: str | None, dir_: str | None
) -> None:
    """Watch and debug runs in the browser.

    It shows the runs of every process, started before or after it. RUN is the one to open first: an
    id or its start, last, last~1, a run file or another tool's trace.

    \b
    Example:
      unspool serve
      unspool serve last --port 8000
    """
    from unspool.server.serving import serve

    # With the default, the collector takes half of the time of reading a large run.
    gc.set_threshold(50_000, 10, 5)
    serve(run, dir=dir_, store=cluster, host=host, port=port, open=not no_open)
