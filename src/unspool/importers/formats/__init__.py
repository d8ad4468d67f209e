"""One module for each foreign format. Every module here that defines `IMPORTER` is one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

from unspool.importers.documents import Source
from unspool.model.foreign import ForeignRun
from unspool.providers.loose import Json


class Importer(NamedTuple):
    """`claims` says whether one of a file's records is of this format.

    A `last_resort` is asked only about files that no other importer claims.
    """

    title: str
    claims: Callable[[Json], bool]
    read: Callable[[Source], Iterable[ForeignRun]]
    last_resort: bool = False


@cache
def importers() -> dict[str, Importer]:
    """Every importer by the name of its format, in the order in which they are asked."""
    modules = {m.name: import_module(f"{__name__}.{m.name}") for m in iter_modules(__path__)}
    found = {
        name: module.IMPORTER for name, module in modules.items() if hasattr(module, "IMPORTER")
    }
    return dict(sorted(found.items(), key=lambda item: item[1].last_resort))
