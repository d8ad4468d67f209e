"""The gateway beside a program that `unspool run` records, where that needs one."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

from unspool.cli.options import say

if TYPE_CHECKING:
    from collections.abc import Iterator

    from unspool.recorder.runs import OpenRun


@contextmanager
def with_gateway(
    wanted: bool | None, argv: list[str], env: dict[str, str], cwd: str, run: OpenRun | None
) -> Iterator[tuple[list[str], dict[str, str]]]:
    from unspool.calls.http.gateway_link import OFF
    from unspool.gateway.choice import choice_for
    from unspool.settings import GATEWAY_VARIABLE

    choice = None if wanted is False else choice_for(argv, env, forced=bool(wanted))
    if choice is None or (run is not None and not run.stored):
        yield argv, env | ({GATEWAY_VARIABLE: OFF} if wanted is False else {})
        return
    from unspool.gateway.beside import gateway_for
    from unspool.launch.files.repository import project_of
    from unspool.launch.temporary import temporary_folder

    def announce(words: str) -> None:
        say(f"unspool: {words}")

    with (
        temporary_folder(project_of(cwd)) as folder,
        gateway_for(choice, argv, env, cwd, run, folder=folder, announce=announce) as pointed,
    ):
        yield pointed
