"""`unspool replay`."""

from __future__ import annotations

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unspool.cli.options import dir_option, json_option, print_json, say
from unspool.model.errors import UnspoolError
from unspool.model.text import plural

if TYPE_CHECKING:
    from unspool.launching.receipt import Receipt
    from unspool.launching.replaying import Replay
    from unspool.recorder.runs import OpenRun

_AGENT = "import sys; from unspool.integrations.entry import main; main(sys.argv[1])"


class _CommandLast(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


@click.command(cls=_CommandLast)
@click.argument("run", default="last", metavar="[RUN] [-- COMMAND]")
@click.option("--agent", metavar="MOD:OBJ", help="Call this agent, graph or function instead.")
@click.option("--from", "start", metavar="SPAN", help="Make this span the first live one.")
@click.option(
    "--set",
    "answers",
    multiple=True,
    metavar="SPAN=VALUE",
    help="Answer that call with VALUE or @FILE, and go live at the first difference.",
)
@click.option(
    "--on-mismatch",
    type=click.Choice(("fail", "live"), case_sensitive=False),
    default="fail",
    help="Whether a call that differs stops the replay, or runs live.",
)
@click.option("--live-tools", is_flag=True, help="Run the real tools on recorded model replies.")
@click.option("--allow-host", multiple=True, metavar="HOST", help="Let the program reach it.")
@click.option("--tool", multiple=True, metavar="MOD:FUNC", help="Serve this function as a tool.")
@json_option
@dir_option
@click.pass_context
def command(
    context: click.Context,
    /,
    run: str,
    agent: str | None,
    answers: tuple[str, ...],
    allow_host: tuple[str, ...],
    tool: tuple[str, ...],
    as_json: bool,
    dir_: str | None,
    **options: Any,
) -> None:
    """Run a program again from its recording: no key, no network, no side effects.

    Exits with 0 when faithful, 1 when it diverged, 2 when it cannot be replayed.

    \b
    Example:
      unspool replay last
      unspool replay last --set 7='{"stock": 0}'
      unspool replay bug.jsonl -- python agent.py
    """
    from unspool.exchange.sources import open_run
    from unspool.launching.replaying import Replay
    from unspool.recorder.settings import changed, load_settings

    settings = load_settings(dir=dir_)
    replay = Replay(
        open_run(run, dir=dir_),
        changed(settings, tools=(*settings.tools, *tool)),
        answers=dict(map(_answer, answers)),
        allowed_hosts=[host for text in allow_host for host in text.split(",")],
        **options,
    )
    argv, cwd = _command(replay, context.meta["command"], agent)
    receipt = _replay(replay, argv, cwd, agent is None, sys.stderr if as_json else None)
    if as_json:
        print_json(receipt.to_json())
    else:
        _report(receipt)
    sys.exit(receipt.status == "diverged")


def _answer(text: str) -> tuple[str, str]:
    span, equals, value = text.partition("=")
    if not equals:
        raise UnspoolError(f"`--set {text}` has no value", hint="write it as 7=TEXT or 7=@FILE")
    if not value.startswith("@"):
        return span, value
    try:
        return span, Path(value[1:]).expanduser().read_text("utf-8-sig").rstrip("\n")
    except UnicodeError:
        raise UnspoolError(f"{value[1:]} is not UTF-8 text", hint="save it as UTF-8") from None


def _command(replay: Replay, words: list[str], agent: str | None) -> tuple[list[str], str]:
    from unspool.launching.commands import arguments_of, command_for, interpreter
    from unspool.recorder.importing import split_reference

    source = replay.source
    if agent and words:
        raise UnspoolError("both --agent and a command were given", hint="give one of them")
    if agent:
        split_reference(agent)
        # The module may start its agent as it is imported, with the arguments that it had then.
        arguments = arguments_of(source.info.get("command") or []) if replay.signed else []
        return [interpreter(), "-c", _AGENT, agent, *arguments], os.getcwd()
    if words:
        return command_for(words), os.getcwd()
    hint = "say what to run: add `-- python agent.py`, or `--agent MODULE:NAME`"
    if not source.info.get("command"):
        raise UnspoolError(
            f"run {source.short_id} was recorded from code, with no command", hint=hint
        )
    if not replay.signed:
        raise UnspoolError(
            f"run {source.short_id} was not recorded by you, so its command is not run", hint=hint
        )
    argv, cwd = source.info["command"], source.info["cwd"]
    script = next((word for word in argv[1:2] if word.endswith(".py")), "")
    if not os.path.exists(needed := os.path.join(cwd, script)):
        raise UnspoolError(f"{needed} is no longer there", hint=hint)
    return argv, cwd


def _replay(replay: Replay, argv: list[str], cwd: str, same_exit: bool, stdout: Any) -> Receipt:
    from unspool.launching import child, recording

    source = replay.source
    replay.open()
    try:
        variables = replay.variables(cwd)
        for words in replay.announcements(variables):
            say(f"unspool: {words}")
        data = {**replay.header, "meta": source.meta}
        run = recording.open_run(source.name, argv, cwd, replay.settings, data)
        if not run.stored:
            raise UnspoolError("a replay is a run too, and needs a store", hint="give --dir")
        env = recording.environment_for(run, os.environ | variables)
        meanwhile = partial(recording.finish_opening, run, argv, cwd)
        code = child.run_child(argv, env, cwd=cwd, stdout=stdout, meanwhile=meanwhile)
        with replay.ledger.locked():
            events = replay.ledger.events
        recorded = source.exit_code if same_exit else None
        expected = int(source.status == "failed") if recorded is None else recorded
        left = events["forked"] or events["set"] or events["ended"] or events["mismatches"]
        ending = (
            None if left or replay.tape.interrupted else _other_ending(replay, run, code, expected)
        )
    finally:
        receipt = replay.close(whole=True)
    receipt.id = run.id
    if ending and receipt.status != "forked":
        receipt.status = "diverged"
        # A crash explains the calls that were then left out, so it comes first.
        receipt.mismatches.insert(0 if code else len(receipt.mismatches), ending)
    run.add_info({"receipt": receipt.to_json()})
    status, data = child.ending_of(code)
    if receipt.mismatches:
        run.finish(
            "failed", {"type": "ReplayMismatchError", "message": receipt.mismatches[0]}, data
        )
    else:
        run.finish("interrupted" if events["ended"] else status, data=data)
    if events["refused"]:
        raise UnspoolError(events["refused"][0][0], hint=events["refused"][0][1])
    if code and receipt.status == "forked":
        receipt.notes.append(f"the program ended with exit status {code}")
    return receipt


def _other_ending(replay: Replay, run: OpenRun, code: int, expected: int) -> str | None:
    """How the program ended, if that is not how it ended in the recording."""
    from unspool.store.reader import RunFile
    from unspool.store.records import Records

    if code != expected:
        ending = f"exit status {code}" if code >= 0 else f"signal {-code}"
        return f"the program ended with {ending}; in the recording it was {expected}"
    if code and (before := replay.tape.records.info.get("crash", {}).get("type")):
        records = Records()
        records.feed(RunFile(run.path).read())
        if (now := records.info.get("crash", {}).get("type")) != before:
            return (
                f"the program ended with {now or 'no exception'}; in the recording it was {before}"
            )
    return None


def _report(receipt: Receipt) -> None:
    for mismatch in receipt.mismatches[:2]:
        say(f"ReplayMismatchError: {mismatch}")
    if len(receipt.mismatches) > 2:
        say(f"and {plural(len(receipt.mismatches) - 2, 'more difference')}, which --json lists")
    say("unspool: " + "\n".join(receipt.lines()))
    short = receipt.id[:8]
    compare = "" if receipt.faithful else f" · unspool diff {receipt.source[:8]} {short}"
    say(f"  unspool show {short}{compare}")
