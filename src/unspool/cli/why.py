"""`unspool why`."""

from __future__ import annotations

import sys

import click

from unspool.cli.options import CTRL_C, dir_option, json_option, print_json, say

_CALLS_BETWEEN_LINES = 25


@click.command()
@click.argument("run", default="last")
@click.argument("span", required=False)
@click.option("--text", metavar="WORDS", help="Ask why the reply holds these words.")
@click.option("--follow", is_flag=True, help="Where a model wrote the cause, ask again there.")
@click.option("--model", metavar="NAME", help="Ask this model in place of the recorded one.")
@click.option(
    "--max-calls", type=int, metavar="N", help="Stop after so many calls.  [default: 200]"
)
@click.option("--max-cost", type=float, metavar="USD", help="Stop before this sum.  [default: 1]")
@click.option(
    "--allow-host",
    multiple=True,
    metavar="HOST",
    help="Let the prompt go there, though it was recorded with another host.",
)
@json_option
@dir_option
def command(
    run: str,
    span: str | None,
    text: str | None,
    follow: bool,
    model: str | None,
    max_calls: int | None,
    max_cost: float | None,
    allow_host: tuple[str, ...],
    as_json: bool,
    dir_: str | None,
) -> None:
    """Prove by experiment which part of a prompt caused a decision.

    SPAN is a tool call, a handoff or a model call; by default the last action. Its request is sent
    again with pieces left out, which costs money. No program and no tool runs.

    \b
    Example:
      unspool why last 13
      unspool why --text "cannot refund" --follow
    """
    from unspool.experiments.account import Account
    from unspool.experiments.why import Inquiry
    from unspool.launch.program import ended_by_signals
    from unspool.opening import open_run
    from unspool.settings import load_settings
    from unspool.views.terminal import lines
    from unspool.views.terminal.why import spending, why_lines

    account = Account(load_settings(dir=dir_), max_calls, max_cost, allow_host)
    in_place, told = sys.stderr.isatty(), 0

    def clear() -> None:
        click.echo("\r\x1b[K" * in_place, nl=False, err=True)

    def progress() -> None:
        nonlocal told
        if in_place or account.calls - told >= _CALLS_BETWEEN_LINES:
            told = account.calls
            clear()
            so_far = f"unspool: {spending(account.calls, account.cost_usd)} so far"
            click.echo(so_far, nl=not in_place, err=True)

    def announce(words: str) -> None:
        clear()
        say(f"unspool: {words}")

    account.on_change = progress
    inquiry = Inquiry(open_run(run, dir=dir_), account, model, announce)
    try:
        with ended_by_signals():
            found = inquiry.answer(span, text, follow=follow)
    finally:
        clear()
    if as_json:
        print_json(found.to_json())
    else:
        lines.write(why_lines(found), sys.stdout)
    sys.exit(CTRL_C if account.cancelled.is_set() else 0)
