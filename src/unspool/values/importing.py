"""Load the object that a user names as `MODULE:NAME` or `file.py:NAME`."""

from __future__ import annotations

import importlib
import os
import sys
from functools import reduce
from typing import Any

from unspool.model.errors import UnspoolError


def split_reference(reference: str) -> tuple[str, str]:
    module, _, name = reference.strip().rpartition(":")
    if not module or not name:
        raise UnspoolError(f"`{reference}` names no object", hint="write it as MODULE:NAME")
    return module, name


def find_object(reference: str) -> Any:
    module_name, name = split_reference(reference)
    folder = os.getcwd()
    if module_name.endswith(".py"):
        folder, file = os.path.split(os.path.abspath(module_name))
        module_name = file.removesuffix(".py")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise UnspoolError(
            f"cannot import `{reference}`: {error}", hint="run this in the program's folder"
        ) from None
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise UnspoolError(f"`{module_name}` has no `{name}`") from None
