"""`unspool run`."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

import click

from unspool.cli.options import dir_option, say
from unspool.cli.run_gateway import with_gateway
from unspool.cli.run_summary import summarise
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info

if TYPE_CHECKING:
    from unspool.recorder.runs import OpenRun


class _ProgramLast(click.Command):
    """Whatever follows the program, or `-m MODULE`, is the program's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = {n for p in self.params if not getattr(p, "is_flag", True) for n in p.opts}
        position = 0
        while position < len(args) and args[position].startswith("-") and args[position] != "--":
            word, position = args[position], position + 1 + (args[position] in valued)
            if word == "-m" and position <= len(args):
                args = [*args[:position], "--", *args[position:]]
        return super().parse_args(ctx, args)


@click.command(cls=_ProgramLast, context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="PROGRAM [ARGS]...")
@click.option("-m", "module", metavar="MODULE", help="Run a module, as python -m does.")
@click.option("--each", is_flag=True, help="One run for each top-level call.")
@click.option("--each-request", is_flag=True, help="One run for each web request or Celery task.")
@click.option(
    "--inputs",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="One run for each row of a CSV or JSON Lines file; {column} stands for its value.",
)
@click.option("--name", help="The run's name; by default the program's.")
@click.option("--group", multiple=True, help="Link it to other runs, as in a conversation.")
@click.option("--meta", multiple=True, metavar="K=V", help="A label to find the run by.")
@click.option("--console", is_flag=True, help="Print a line as each call starts and ends.")
@click.option("--ui", is_flag=True, help="Watch the run in the inspector.")
@click.option("--no-upload", is_flag=True, help="Drop the Agents SDK's trace upload to OpenAI.")
@click.option("--no-content", is_flag=True, help="Keep only structure, timing and tokens.")
@click.option("--redact", multiple=True, metavar="pii", help="Mask personal data too.")
@click.option("--tool", multiple=True, metavar="MOD:FUNC", help="Record a function as a tool.")
@click.option("--tape", multiple=True, metavar="HOST", help="Keep its answers, for a replay.")
@click.option(
    "--gateway/--no-gateway",
    default=None,
    help="Record any language's model calls, by setting OPENAI_BASE_URL and the like.",
)
@dir_option
def command(
    words: tuple[str, ...],
    module: str | None,
    each: bool,
    each_request: bool,
    inputs: str | None,
    name: str | None,
    group: tuple[str, ...],
    meta: tuple[str, ...],
    ui: bool,
    gateway: bool | None,
    **flags: Any,
) -> None:
    """Run a program unchanged, and record it.

    \b
    Example:
      unspool run agent.py "Where is my order?"
      unspool run --each-request -m uvicorn app:api
      unspool run --inputs questions.csv -- python agent.py {question}
      unspool run -- uv run agent.py
      unspool run -- node agent.js
    """
    from unspool.launch import commands, program, record
    from unspool.recorder import process

    settings = _settings(**flags)
    argv, cwd = commands.command_for(words, module), os.getcwd()
    data = {Info.GROUPS: list(group), Info.META: dict(map(_pair, meta))}
    if inputs:
        from unspool.cli.run_inputs import Rows

        if each or each_request or ui or settings.disable:
            hint = "leave out --each, --each-request, --ui and UNSPOOL_DISABLE"
            raise UnspoolError("--inputs records one whole run for each row", hint=hint)
        rows = Rows(name or commands.name_of(argv), settings, data, gateway)
        program.exit_like(rows.record_each(inputs, argv, flags["dir_"]))
    if settings.disable:
        program.exit_like(program.run_child(argv, os.environ))
    with ExitStack() as stack, ExitStack() as until_its_end:
        run, env = None, dict(os.environ)
        if each or each_request:
            address = process.address_of(None, settings)
            address = address._replace(each={**data, "name": name}, each_request=each_request)
            env = record.environment_for(address)
        else:
            run = record.open_run(name or commands.name_of(argv), argv, cwd, settings, data)
            if run.stored:
                env = until_its_end.enter_context(record.whole_program(run, cwd))
        inspectors = []

        def meanwhile() -> None:
            if run is not None:
                record.finish_opening(run, argv, cwd)
            if ui:
                inspectors.extend(_open_inspector(stack, settings.store, run))

        with until_its_end, with_gateway(gateway, argv, env, cwd, run) as pointed:
            code = program.run_child(*pointed, meanwhile=meanwhile)
        if run is None:
            say(f"unspool: runs are in {settings.store}\n  unspool ls")
        elif run.stored:
            status, ending = program.ending_of(code)
            run.finish(status, data=ending)
            summarise(run, ending, flags["dir_"])
        for inspector in inspectors:
            stays = f"the inspector stays at {inspector.url} until Ctrl-C"
            say(f"unspool: {stays}{inspector.invitation}")
            with suppress(KeyboardInterrupt):
                inspector.wait()
    program.exit_like(code)


def _settings(
    console: bool,
    no_upload: bool,
    no_content: bool,
    redact: tuple[str, ...],
    tool: tuple[str, ...],
    tape: tuple[str, ...],
    dir_: str | None,
) -> Any:
    from unspool.settings import changed, load_settings, unknown_variables
    from unspool.values.importing import split_reference

    for variable in unknown_variables():
        say(f"unspool: warning: {variable} is no setting, and is ignored")
    settings = load_settings(dir=dir_, console=console or None, redact=",".join(redact) or None)
    if settings.integrations:
        from unspool.hooks.registry import turned_off

        turned_off(settings.integrations)
    for reference in (*settings.tools, *tool):
        split_reference(reference)
    return changed(
        settings,
        tools=(*settings.tools, *tool),
        tape_hosts=(*settings.tape_hosts, *tape),
        no_upload=no_upload or None,
        no_content=no_content or None,
    )


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise UnspoolError(f"`--meta {text}` has no key and value", hint="write it as user=ada")
    return key, value


def _open_inspector(stack: ExitStack, store: Any, run: OpenRun | None) -> list[Any]:
    from unspool.server.serving import Inspector

    try:
        return [stack.enter_context(Inspector(dir=store, run=run.id if run else None))]
    except UnspoolError as error:
        say(f"unspool: warning: no inspector: {error}")
        return []
