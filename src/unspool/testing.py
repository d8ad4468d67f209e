"""Check an integration: what it records must replay exactly, and with no effect."""

from __future__ import annotations

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

from unspool.hooks import engine
from unspool.hooks.activate import run
from unspool.launch.block import replay
from unspool.model.keys import Attr
from unspool.model.runs import Run
from unspool.opening import open_run
from unspool.recorder.faults import collected_warnings

__all__ = ["round_trip"]


def round_trip(program: Callable[[], Any], *, effects: Callable[[], Any]) -> Run:
    """Call `program` while recording, then in a replay on the real files; give the recording.

    `effects` tells what the outside has seen so far, such as the number of requests and of tools
    that ran. `AssertionError` says what differs: the result, the tree of spans, or the effects.
    """
    with TemporaryDirectory() as store, collected_warnings() as warnings:
        with run("round trip", dir=store) as recording:
            result = program()
        recorded, before = open_run(recording.id, dir=store), repr(effects())
        # A tool that runs again has to show in the effects, so its files are the real ones.
        with replay(recording.id, dir=store, allow_writes=["/"]) as receipt:
            again = program()
        replayed = open_run(receipt.id, dir=store)
    sites = (site for attachment in engine.attachments for site in attachment.sites)
    _same("the missing hooks", [], [site.target for site in sites if site.state == "missing"])
    _same("unspool's warnings", [], warnings)
    _same("the effects", before, repr(effects()))
    _same("what ran live", [], receipt.live)
    _same("the result", result, again)
    _same("the tree", _tree(recorded), _tree(replayed))
    return recorded


def _same(what: str, expected: Any, found: Any) -> None:
    if expected != found:
        raise AssertionError(f"{what} should be {expected!r} after the replay, not {found!r}")


def _tree(run: Run) -> list[tuple[list[str], str, str, str]]:
    """What happens inside a tool is served with it, so it is left out."""
    placed = ((run.ancestors(span), span) for span in run.spans)
    return sorted(
        ([each.name for each in above], span.kind, span.name, span.status)
        for above, span in placed
        if not any(each.attrs.get(Attr.TAPED) for each in above)
    )
