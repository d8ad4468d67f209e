"""`unspool keep`."""

from __future__ import annotations

import shlex
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from unspool.cli.options import dir_option, say
from unspool.model.errors import UnspoolError
from unspool.model.events import SHORT_ID
from unspool.model.text import one_line, plural, printable

if TYPE_CHECKING:
    from collections.abc import Iterator

    from unspool.evals.keeping import Kept
    from unspool.evals.suites import Suite
    from unspool.model.runs import Run

MOST_RUNS = 500


@click.command()
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@click.option("--suite", required=True, metavar="NAME", help="Keep them in evals/NAME/.")
@click.option("--where", metavar="QUERY", help="Keep the recordings that this query finds.")
@click.option("--agent", metavar="MOD:OBJ", help="Call this agent, in place of a command.")
@click.option("--expect-tool", multiple=True, metavar="TOOL", help="It must call this tool.")
@click.option("--expect-no-tool", multiple=True, metavar="TOOL", help="It must not call this.")
@click.option("--expect-text", multiple=True, metavar="TEXT", help="Its answer must hold this.")
@click.option("--known-failure", metavar="WHY", help="The run is wrong, and this says why.")
@click.option("--no-check", is_flag=True, help="Do not replay it to see that it is `same` today.")
@click.option("--files", is_flag=True, help="Also keep whole copies of the files that it changed.")
@dir_option
def command(
    runs: tuple[str, ...],
    suite: str,
    where: str | None,
    agent: str | None,
    known_failure: str | None,
    no_check: bool,
    files: bool,
    dir_: str | None,
    **expected: tuple[str, ...],
) -> None:
    """Keep runs as the cases of a suite, to commit and to run with `unspool eval`.

    Each case is replayed at once, offline, to see that it is `same` on today's code.

    \b
    Example:
      unspool keep last --suite refunds
      unspool keep --where 'score.helpful<1' --suite refunds --expect-tool refund_order
    """
    from unspool.evals.expectations import Expected
    from unspool.evals.keeping import Keeper
    from unspool.evals.suites import shown, suite_named
    from unspool.opening import open_run
    from unspool.values.importing import split_reference

    Expected.of(expected["expect_tool"], expected["expect_no_tool"], expected["expect_text"])
    if agent:
        split_reference(agent)
    found, refused = suite_named(suite, create=True), 0
    references = [*runs, *(_found_by(where, dir_) if where is not None else ())] or ["last"]
    ready = []

    def others() -> Iterator[Run]:
        for reference in references:
            with suppress(UnspoolError):
                yield open_run(reference, dir=dir_)

    with Keeper(found, others) as keeper:
        for reference in references:
            try:
                run = open_run(reference, dir=dir_)
                kept = keeper.keep(
                    run, agent, expected, known_failure=known_failure, with_files=files
                )
            except UnspoolError as error:
                if len(references) == 1:
                    raise
                refused += 1
                say(f"error: {reference[:SHORT_ID]}: {error}")
            else:
                _report(kept, run.short_id, suite)
                ready += [kept.name] * ("command" not in kept.lacks)
    if ready and not no_check:
        _check(found, ready)
    if refused < len(references):
        click.echo(f"commit {shown(found.folder)}/, and run `unspool eval {shlex.quote(suite)}`")
    sys.exit(2 if refused else 0)


def _check(suite: Suite, names: list[str]) -> None:
    from unspool.evals.runner import check_offline
    from unspool.launch.program import ended_by_signals

    with ended_by_signals():
        results = check_offline(suite, set(names))
    for case in results:
        if case.result != "same":
            found = "is not `same` on today's code" if case.runs else "was not checked"
            lines = [f"warning: {case.name} {found}:", *case.reasons[:3]]
            say("\n  ".join(one_line(line, 500) for line in lines))
        elif not case.known_failure:
            for check in (check for check in case.trials[0].checks if check.before is False):
                click.echo(
                    f"{case.name} does not meet its expectation: {one_line(check.name, 200)}"
                )
    same = sum(case.result == "same" for case in results)
    click.echo(f"replayed offline: {same} of {plural(len(results), 'case')} `same` on today's code")


def _found_by(query: str, dir_: str | None) -> list[str]:
    """Oldest first. Replays, and so the runs of evals, count only if the query asks for them."""
    from unspool.catalog.api import runs

    whole = query if "is:replay" in query.lower() else f"{query} -is:replay"
    found = [run for run in runs(whole, dir=dir_) if "eval_summary" not in run.meta]
    if not found:
        raise UnspoolError(
            f"no recording matches `{one_line(query)}`", hint="try it with `unspool ls`"
        )
    if len(found) > MOST_RUNS:
        problem = f"{plural(len(found), 'run')} match, and one call keeps at most {MOST_RUNS}"
        raise UnspoolError(problem, hint="narrow the query, as with since:7d")
    return [run.id for run in reversed(found)]


def _report(kept: Kept, id: str, suite: str) -> None:
    how = f"kept {id} as {kept.name}" if kept.is_new else f"{id} is kept already, as {kept.name}"
    lines = [how + (f", a known failure ({kept.known_failure})" if kept.known_failure else "")]
    again = f"unspool keep {id} --suite {shlex.quote(suite)}"
    if kept.unclear:
        lines.append(f"  if {kept.unclear} is bad, run `{again} --known-failure WHY`")
    if "expectations" in kept.lacks:
        flags = "--expect-tool, --expect-no-tool or --expect-text"
        lines.append(f"  what should it do instead? Run `{again}` with {flags}")
    if "files" in kept.lacks:
        lines.append(
            "  it changed files that its diffs cannot put back, so they will be today's; "
            f"to keep whole copies, run `{again} --files`"
        )
    if "command" in kept.lacks:
        lines.append(
            "  it holds no command that you recorded: give the case a `command`, "
            f"or run `{again} --agent MODULE:NAME`"
        )
    click.echo("\n".join(map(printable, lines)))
