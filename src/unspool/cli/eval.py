"""`unspool eval`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from unspool.cli.options import (
    CTRL_C,
    CommandLast,
    dir_option,
    json_option,
    print_json,
    say,
)
from unspool.model.text import plural

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(cls=CommandLast)
@click.argument("suite", metavar="SUITE [-- COMMAND]")
@click.option("--model", multiple=True, metavar="[OLD=]NEW", help="Send the calls to this model.")
@click.option("--repeat", default=1, metavar="N", help="Run each case N times, to find flaky ones.")
@click.option("--jobs", type=int, metavar="N", help="Cases at once; by default one per processor.")
@click.option("--max-cost", type=float, metavar="USD", help="Make no call that could go over this.")
@click.option("--live-tool", "live_tools", multiple=True, metavar="NAME", help="Let it really run.")
@click.option(
    "--allow-host", "allow_hosts", multiple=True, metavar="HOST", help="Let it be reached."
)
@click.option(
    "--allow-write", "allow_writes", multiple=True, metavar="PATH", help="Let it really change."
)
@click.option(
    "--check", "checks", multiple=True, metavar="MOD:FUNC", help="Score each run with it."
)
@click.option("--judge", metavar="TEXT", help="Ask a model this yes-or-no question about each run.")
@click.option("--judge-model", metavar="MODEL", help="The model that judges.")
@click.option("--accept", is_flag=True, help="Make the new runs the kept ones.")
@click.option("--markdown", type=_FILE, metavar="FILE", help="Write a comment for a pull request.")
@click.option("--junit", type=_FILE, metavar="FILE", help="Write a report for CI.")
@json_option
@dir_option
@click.pass_context
def command(
    context: click.Context,
    /,
    suite: str,
    markdown: Path | None,
    junit: Path | None,
    as_json: bool,
    dir_: str | None,
    **options: Any,
) -> None:
    """Run a suite against today's code, and say which cases got better or worse.

    Unchanged model calls are served free, and the others go live. Tools never run, unless they are
    named. Exits with 1 if a case is worse or --max-cost is reached, and with 2 on errors.

    \b
    Example:
      unspool eval refunds
      unspool eval refunds --model gpt-4.1 --repeat 3 --max-cost 2
    """
    from unspool.evals.runner import INTERRUPTED, evaluate
    from unspool.launch.program import ended_by_signals
    from unspool.views import eval_reports
    from unspool.views.terminal import lines
    from unspool.views.terminal.evaluation import evaluation_lines

    reports = [(markdown, eval_reports.markdown), (junit, eval_reports.junit)]
    for path in filter(None, (markdown, junit)):  # Better to fail now than once money is spent.
        path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack, ended_by_signals():
        words, progress = context.meta["command"], _progress_bar(stack)
        found = evaluate(suite, command=words, progress=progress, dir=dir_, **options)
    if found.models and any(case.accepted for case in found.cases):
        say("warning: the kept runs are now of --model; until the code uses it, evals are not free")
    if as_json:
        print_json(found.to_json())
    else:
        where = f" --dir {shlex.quote(dir_)}" if dir_ else ""
        lines.write(evaluation_lines(found, lines.width_of(sys.stdout), where), sys.stdout)
    for file, report in reports:
        if file:
            file.write_text(report(found), "utf-8")
    sys.exit(CTRL_C if (found.stopped or "").startswith(INTERRUPTED) else found.exit_status)


def _progress_bar(stack: ExitStack) -> Callable[[int, int], None]:
    """In a pipe, it is one line."""
    bars: list[Any] = []

    def show(done: int, count: int) -> None:
        if done:
            bars[0].update(1)
        else:
            label = f"running {plural(count, 'replay')}"
            bar = click.progressbar(length=count, label=label, show_pos=True, file=sys.stderr)
            bars.append(stack.enter_context(bar))

    return show
