"""`unspool keep`: copy a run into a suite, and add its case to the cases file."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import tomlkit

from unspool.analysis.asking import first_input
from unspool.analysis.load import from_bytes
from unspool.evals.bad_scores import failure_in, unclear_score_in
from unspool.evals.expectations import Expected
from unspool.evals.known_tools import KnownTools, runs_at
from unspool.evals.suites import Case, Suite, field_name, shown
from unspool.importers.documents import file_bytes
from unspool.importers.masked_again import masked_again
from unspool.launch import preflight
from unspool.launch.signature import is_signed
from unspool.model.commands import is_python
from unspool.model.errors import UnspoolError
from unspool.model.files import change_in
from unspool.model.keys import Attr, Info
from unspool.model.runs import Run, Span
from unspool.model.tags import MASK_PATTERN
from unspool.model.text import as_text
from unspool.playback.tape import Tape
from unspool.providers.loose import parsed
from unspool.settings import Settings, load_settings
from unspool.store.file_copies import copies_folder
from unspool.values.encode import Encoder
from unspool.values.masking.masker import Masker, masker_for
from unspool.values.masking.rules import adds_rules, check_rules

EXPECTATIONS = ("expect_tool", "expect_no_tool", "expect_text")
_NAME_WORDS = 6
_INTRODUCTION = """\
# Each [case] is a kept run, in the file of that name. Run them with `unspool eval {name}`.
# A case expects what its run did. expect_tool, expect_no_tool and expect_text add to that.
# Give a known_failure one of those, to say what it should do instead.
"""


class Kept(NamedTuple):
    """`lacks` says what the case still needs from the user. `unclear` is a low score."""

    name: str
    is_new: bool
    known_failure: str | None
    lacks: list[str]
    unclear: str | None


class Keeper:
    """Use it in a `with` block, at whose end the cases file is written.

    `others` gives the runs that are kept at the same time, since those may know more tools.
    """

    def __init__(self, suite: Suite, others: Callable[[], Iterable[Run]]) -> None:
        self._suite, self._settings = suite, load_settings()
        self._masker = masker_for(self._settings)
        self._document = _document(suite)
        self._added: dict[str, Any] = {}
        self._taken = {key.lower() for key in self._document}
        self._cases = suite.cases_by_id()
        paths = [case.run for case in self._cases.values()]
        self._tools = KnownTools(lambda: chain(runs_at(paths), others()))
        self._has_changed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_changed:  # A long document is slow to add to, so new cases follow it as text.
            texts = [self._document, *({name: table} for name, table in self._added.items())]
            joined = "\n".join(tomlkit.dumps(text).rstrip("\n") + "\n" for text in texts)
            _write(self._suite.file, joined.encode())

    def keep(
        self,
        run: Run,
        agent: str | None,
        given: Mapping[str, Sequence[str]],
        *,
        known_failure: str | None = None,
        with_files: bool = False,
    ) -> Kept:
        """Keeping a run again masks it by today's rules, and adds what is given to its case."""
        suite, masker = self._suite, self._masker
        _check(run, agent, self._settings, with_files)
        assert run.path is not None
        original = file_bytes(run.path)
        data = masked_again(original, self._settings)
        masked = run if data == original else from_bytes(data)
        expected = {key: [*_labelled(masked, key), *given.get(key, ())] for key in EXPECTATIONS}
        self._tools.check(Expected.of(*expected.values()), run)
        is_new = run.id not in self._cases
        if is_new:
            name = _new_name(masked, suite, self._taken)
            self._taken.add(name)
            self._added[name] = tomlkit.table()
            self._cases[run.id] = Case(name, suite.folder / f"{name}.jsonl", suite.root)
            suite.folder.mkdir(parents=True, exist_ok=True)
        case, self._has_changed = self._cases[run.id], True
        table = self._added[case.name] if case.name in self._added else self._document[case.name]
        if agent:
            table.pop("command", None)
        table.update(_how_to_start(run, suite, agent, masker) if is_new or agent else {})
        if failure := known_failure or failure_in(run):
            table["known_failure"] = failure = masker.mask(failure)
        for key, values in expected.items():
            _add_to(table, key, values)
        has = {field_name(key) for key in table}
        lacks = [] if has & {"command", "agent"} else ["command"]
        if failure and not has & expected.keys():
            lacks.append("expectations")
        if is_new or data != original:
            _write(case.run, data)
        kept_copies = copies_folder(case.run, run.id)
        if with_files:
            copy_files(run, kept_copies)
        elif not kept_copies.exists() and _needs_copies(run):
            lacks.append("files")
        unclear = None if "known_failure" in has else unclear_score_in(run)
        return Kept(case.name, is_new, failure, lacks, unclear and masker.mask(unclear))


def _labelled(run: Run, key: str) -> list[str]:
    """The expectations of this kind in a run's labels: a JSON list, or one on each line.

    Tools may also stand side by side, with commas or semicolons.
    """
    cell = next((value for name, value in run.meta.items() if field_name(name) == key), "")
    if as_text(cell).strip().lower() in ("-", "–", "—", "n/a"):
        return []
    if isinstance(listed := parsed(cell), list):
        return [as_text(item) for item in listed]
    pattern = r"[^\n]+" if key == "expect_text" else r"(?:[^\n,;(]|\([^)]*\)?)+"
    return [item.strip() for item in re.findall(pattern, as_text(cell)) if item.strip()]


def _add_to(table: Any, key: str, values: list[str]) -> None:
    written = next((each for each in table if field_name(each) == key), key)
    before = table.get(written, [])
    if values:
        table[written] = [
            *dict.fromkeys([*([before] if isinstance(before, str) else before), *values])
        ]


def accept(run: Run, to: Path) -> None:
    """Put an eval's run in a kept one's place. If that had copies of its files, so does this."""
    assert run.path is not None
    kept = Tape(str(to))
    check_rules(kept.records.info, run.info)
    _write(to, file_bytes(run.path))
    if (earlier := copies_folder(to, kept.id)).is_dir():
        copy_files(run, copies_folder(to, run.id))
        shutil.rmtree(earlier.parent)


def copy_files(run: Run, to: Path) -> None:
    assert run.path is not None
    if (copies := copies_folder(run.path, run.id)).is_dir() and copies != to:
        shutil.copytree(copies, to, dirs_exist_ok=True)


def _needs_copies(run: Run) -> bool:
    """Whether it began with a file, and changed that, of which it has no diff."""
    first = {note.data.get("path"): change_in(note.data) for note in run.all_notes("file")[::-1]}
    return any(c and c.before and c.before.digest and c.diff is None for c in first.values())


def forget_failure(suite: Suite, name: str) -> None:
    document = _document(suite)
    for key in [key for key in document[name] if field_name(key) == "known_failure"]:
        del document[name][key]
    _write(suite.file, tomlkit.dumps(document).encode())


def _write(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(data)
    os.replace(draft, path)


def _document(suite: Suite) -> Any:
    """With its comments and layout, which are the user's."""
    text = suite.text() if suite.file.exists() else _INTRODUCTION.format(name=suite.name)
    try:
        return tomlkit.parse(text)
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        problem = f"{shown(suite.file)} is not valid TOML: {error}"
        raise UnspoolError(problem, hint="mend it first") from None


def _check(run: Run, agent: str | None, settings: Settings, with_files: bool) -> None:
    if run.path is None or Info.EVAL in run.info:
        raise UnspoolError(
            f"run {run.short_id} cannot be kept: it is no recording of a program",
            hint="record the program itself with `unspool run`",
        )
    preflight.check(run, Tape(str(run.path)))
    if not settings.content:
        raise UnspoolError(
            f"run {run.short_id} cannot be kept: the settings keep no content, and a case needs it",
            hint="set UNSPOOL_CONTENT=true for this command",
        )
    if with_files and adds_rules(run.info, settings):
        raise UnspoolError(
            f"the files of run {run.short_id} were not masked by today's rules",
            hint="keep it without --files, or record it again",
        )
    if agent and not any(map(_may_be_a_call, run.spans)):
        raise UnspoolError(
            f"run {run.short_id} holds no recorded input for `{agent}`",
            hint='mark a plain function with @unspool.traced(kind="agent"), and record again',
        )


def _may_be_a_call(span: Span) -> bool:
    """Of an agent or a function. Which one is known only in an eval, which imports the code."""
    if span.inferred or span.kind in ("model", "tool", "http", "command"):
        return False
    return Attr.FRAMEWORK in span.attrs or span.input is not None


def _new_name(run: Run, suite: Suite, taken: set[str]) -> str:
    asked = re.sub(MASK_PATTERN, " ", first_input(run) or "")
    letters = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", asked.lower()))
    words = re.findall(r"[a-z0-9]+", letters)
    name = "-".join(words[:_NAME_WORDS])[:50].strip("-") or f"run-{run.short_id}"
    is_taken = name in taken or (suite.folder / f"{name}.jsonl").exists()
    return f"{name}-{run.short_id}" if is_taken else name


def _how_to_start(run: Run, suite: Suite, agent: str | None, masker: Masker) -> dict[str, Any]:
    """Only what this user has recorded is copied, so that no file chooses what is executed."""
    info = run.info if is_signed(run.id, run.info) else {}
    fields: dict[str, Any] = {}
    folder = Path.cwd() if agent else Path(info.get(Info.CWD) or suite.root)
    if agent:
        fields["agent"] = agent
    elif command := info.get(Info.COMMAND):
        fields["command"] = shlex.join(
            Encoder(masker).encode(_portable(command, folder, suite.root))
        )
    if fields and folder.resolve() != suite.root.resolve():
        fields["cwd"] = os.path.relpath(folder.resolve(), suite.root.resolve())
    return fields | ({"tools": list(info[Info.TOOLS])} if info.get(Info.TOOLS) else {})


def _portable(command: list[str], folder: Path, root: Path) -> list[str]:
    """With no path of this machine, where the project holds the file."""
    words = ["python" if is_python(command[0]) else command[0], *command[1:]]
    for position, word in enumerate(words[:2]):
        if os.path.isabs(word) and Path(word).is_relative_to(root):
            words[position] = os.path.join("." * (not position), os.path.relpath(word, folder))
    return words
