"""What a replay adds to the program's environment. It guesses nothing that a live call uses."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from unspool.model.keys import Info
from unspool.recorder.surroundings import PLACEHOLDER, is_endpoint, is_key
from unspool.values.masking.dotenv import defined_in, dotenv_files


def missing_variables(
    info: Mapping[str, Any], folders: Iterable[Path], *, reaches_out: bool
) -> dict[str, str]:
    """Those that the recording had, and that neither this environment nor a .env file has.

    A key gets a placeholder. An address is set only where nothing is sent, since some clients
    shape their requests by it.
    """
    files = [*(file for folder in folders for file in dotenv_files(folder)), *_env_files(info)]
    keys = texts(info.get(Info.KEY_NAMES))
    # What the program got from a keychain or a command, it will look for there again.
    if info.get(Info.ENV_FILES) or not reaches_out:
        keys += texts(info.get(Info.LATE_KEY_NAMES))
    found = dict.fromkeys(filter(is_key, keys), PLACEHOLDER)
    if not reaches_out:
        found |= _endpoints(info)
    defined = defined_in(files) if found else set()
    return {n: value for n, value in found.items() if not os.environ.get(n) and n not in defined}


def warnings_about(info: Mapping[str, Any], variables: Mapping[str, str]) -> Iterator[str]:
    """For a replay that may call a model."""
    if keys := [
        name for name, value in variables.items() if value == PLACEHOLDER and "API" in name
    ]:
        yield f"warning: {', '.join(keys)} is not set, so live calls carry a placeholder"
    if unset := [name for name in _endpoints(info) if not os.environ.get(name)]:
        yield (
            f"warning: the recording had {', '.join(unset)}, which is not set; "
            "live calls go where the program sends them without it"
        )


def _endpoints(info: Mapping[str, Any]) -> dict[str, str]:
    stated = info.get(Info.ENDPOINTS)
    pairs = stated.items() if isinstance(stated, dict) else ()
    return {name: str(url) for name, url in pairs if is_endpoint(name)}


def _env_files(info: Mapping[str, Any]) -> Iterator[Path]:
    """Those that the program read, also where they would be in this checkout."""
    for path in texts(info.get(Info.ENV_FILES)):
        yield Path(path)
        yield Path(os.path.relpath(path, str(info.get(Info.CWD)))).absolute()


def texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
