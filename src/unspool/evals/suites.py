"""A suite: the folder `evals/NAME/`, with run files and the `cases.toml` that lists the cases."""

from __future__ import annotations

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from unspool.evals.expectations import Expected
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line
from unspool.store.reader import read_header

FOLDER = "evals"
CASES_FILE = "cases.toml"
MAX_BYTES = 2_000_000
DEFAULT_TIMEOUT_S = 600.0
FREE = "free_arguments"
_LISTS = ("expect_tool", "expect_no_tool", "expect_text", "tools", "allow_hosts")
_TEXTS = ("run", "agent", "cwd")
_FIELDS = (*_LISTS, *_TEXTS, "command", "known_failure", "timeout", FREE)
_HEADING = re.compile(r"""(?m)^[ \t]*\[[ \t]*["']?([^\]\["'\n]+?)["']?[ \t]*\][ \t]*(?:#.*)?$""")
_PROJECT_MARKS = ("pyproject.toml", ".git")


@dataclass(frozen=True)
class Case:
    """With a `problem` it cannot run, and is an error. `free_arguments` are with the suite's."""

    name: str
    run: Path
    cwd: Path
    command: tuple[str, ...] = ()
    agent: str | None = None
    tools: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    expected: Expected = field(default_factory=Expected)
    known_failure: bool = False
    timeout_s: float = DEFAULT_TIMEOUT_S
    problem: str | None = None
    free_arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Suite:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def file(self) -> Path:
        return self.folder / CASES_FILE

    @property
    def root(self) -> Path:
        """The folder that holds `evals/`. A case's command runs there, unless it has a `cwd`."""
        return self.folder.parent.parent if self.folder.parent.name == FOLDER else Path.cwd()

    def text(self) -> str:
        if self.file.stat().st_size > MAX_BYTES:
            raise UnspoolError(f"{shown(self.file)} is over 2 MB", hint="split it into suites")
        try:
            text = self.file.read_text("utf-8-sig")
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise UnspoolError(f"{shown(self.file)} is not UTF-8 text", hint="save it as UTF-8")
        return text

    def cases(self) -> list[Case]:
        cases, shared = [], self.free_arguments()
        for name, table in _tables(self.text()):
            try:
                if field_name(name) != FREE or isinstance(table, dict):
                    cases.append(self._case(name, table, shared))
            except (ValueError, UnspoolError) as error:
                problem = f"{shown(self.file)}: {getattr(error, 'message', error)}"
                cases.append(Case(name, self.folder / f"{name}.jsonl", self.root, problem=problem))
        if not cases:
            hint = f"add one with `unspool keep last --suite {shlex.quote(self.name)}`"
            raise UnspoolError(f"{shown(self.file)} lists no case", hint=hint)
        return cases

    def cases_by_id(self) -> dict[str, Case]:
        """By the id of the kept run."""
        found = {}
        with suppress(OSError, UnspoolError):  # It has no case yet.
            for case in self.cases():
                with suppress(OSError, UnspoolError):  # An eval reports that.
                    found[str(read_header(case.run).id)] = case
        return found

    def free_arguments(self) -> tuple[str, ...]:
        """Those above the first case, which hold for all."""
        above = {field_name(k): v for k, v in _tables(self.text()) if isinstance(v, str | list)}
        try:
            return _arguments(above.get(FREE, []))
        except ValueError as error:
            raise UnspoolError(f"{shown(self.file)}: {error}") from None

    def _case(self, name: str, table: Any, shared: tuple[str, ...]) -> Case:
        if isinstance(table, ValueError):
            raise table
        if not isinstance(table, dict):
            raise ValueError(f"`{name}` stands above the first [case]")  # noqa: TRY004
        given = {field_name(key): value for key, value in table.items()}
        for key in given.keys() - set(_FIELDS):
            near = get_close_matches(key, _FIELDS, 1)
            advice = f"did you mean `{near[0]}`?" if near else f"they are {', '.join(_FIELDS)}"
            raise ValueError(f"`{one_line(key)}` is no field of a case; {advice}")
        for key in (key for key in _TEXTS if not isinstance(given.get(key, ""), str)):
            raise ValueError(f"`{key}` must be a text in quotes")
        if given.get("agent") and given.get("command"):
            raise ValueError("it has both `agent` and `command`; keep one")
        timeout = given.get("timeout", DEFAULT_TIMEOUT_S)
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
            raise ValueError("`timeout` must be a number of seconds")
        command = given.get("command", "")
        lists = {key: _texts(key, given.get(key, [])) for key in _LISTS}
        return Case(
            name,
            self.folder / given.get("run", f"{name}.jsonl"),
            self.root / given.get("cwd", "."),
            _words(command) if isinstance(command, str) else _texts("command", command),
            given.get("agent"),
            lists["tools"],
            lists["allow_hosts"],
            Expected.of(lists["expect_tool"], lists["expect_no_tool"], lists["expect_text"]),
            given.get("known_failure", False) not in (False, "", "false", "no"),
            timeout,
            free_arguments=(*shared, *_arguments(given.get(FREE, []))),
        )


def field_name(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def free_arguments_line(names: Iterable[str]) -> str:
    return f"{FREE} = {json.dumps(list(dict.fromkeys(names)), ensure_ascii=False)}"


def _words(command: str) -> tuple[str, ...]:
    if "\xa0" in command.partition(" ")[0]:
        raise ValueError("`command` has a no-break space in place of a space")
    try:
        return tuple(shlex.split(command))
    except ValueError as error:
        raise ValueError(f"`command` cannot be read: {str(error).lower()}") from None


def _texts(key: str, value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"`{key}` must be a text in quotes, or a list of those")
    return tuple(items)


def _arguments(value: Any) -> tuple[str, ...]:
    names = tuple(name.strip() for name in _texts(FREE, value))
    for name in (name for name in names if "." not in name.strip(".")):
        raise ValueError(f'`{FREE}` has `{one_line(name)}`; write it as "send_email.body"')
    return names


def _tables(text: str) -> Iterator[tuple[str, Any]]:
    """Each case's table. Where the file is broken, only the broken cases give an error instead."""
    if not isinstance(whole := _parsed(text), ValueError):
        yield from whole.items()
        return
    headings = list(_HEADING.finditer(text))
    starts = [0, *(heading.start() for heading in headings), len(text)]
    names, line, seen = [CASES_FILE, *(heading[1] for heading in headings)], 0, set()
    for name, start, end in zip(names, starts, starts[1:], strict=False):
        part = _parsed(text[start:end], line)
        line += text.count("\n", start, end)
        if name in seen:
            yield name, ValueError("an earlier case has the same name")
        else:
            yield from [(name, part)] if isinstance(part, ValueError) else part.items()
        seen.add(name)


def _parsed(text: str, lines_before: int = 0) -> dict[str, Any] | ValueError:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        said = re.sub(r"(?<=at line )\d+", lambda n: str(int(n[0]) + lines_before), str(error))
        return ValueError(f"this is not valid TOML: {said}")


def shown(path: Path) -> str:
    """As the user would type it here."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def suite_named(name: str | os.PathLike[str], *, create: bool = False) -> Suite:
    """By its name, from anywhere in the project, or by the path of its folder or file."""
    text = os.fspath(name).strip()
    if "/" in text or text == CASES_FILE:
        path = Path(text).absolute()
        folder = path.parent if path.name == CASES_FILE else path
    elif not re.fullmatch(r"\w[\w .-]{0,99}", text):
        raise UnspoolError(f"`{one_line(text)}` is no name for a suite", hint="use a word")
    else:
        folder = evals_folder() / text
    if create or (folder / CASES_FILE).is_file():
        return Suite(folder)
    others = sorted(file.parent.name for file in folder.parent.glob(f"*/{CASES_FILE}"))
    hint = f"make it with `unspool keep last --suite {shlex.quote(text)}`"
    raise UnspoolError(
        f"there is no {shown(folder / CASES_FILE)}",
        hint=f"the suites here are {', '.join(others)}" if others else hint,
    )


def evals_folder() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        is_root = any((folder / mark).exists() for mark in _PROJECT_MARKS)
        if is_root or any((folder / FOLDER).glob(f"*/{CASES_FILE}")):
            return folder / FOLDER
    return here / FOLDER
