"""The report of `unspool doctor` as lines."""

from __future__ import annotations

import json
from collections.abc import Iterator

from unspool.child.survey import Found
from unspool.launch.doctor import Checkup
from unspool.model.text import one_line, plural
from unspool.views.terminal.lines import Line, columns, glyph, line, wrap

_LOOKS = {"set": "ok", "off": "cancelled", "unknown": "warning", "missing": "warning"}


def checkup_lines(checkup: Checkup, width: int) -> Iterator[Line]:
    store = checkup.store
    held = plural(store.runs, "run") if store.exists else "not made yet"
    yield line(f"unspool {checkup.version} · programs run with {checkup.python}")
    yield from ([], line("Store", "bold"))
    yield [
        ("  ", ""),
        glyph("ok" if store.writable else "failed"),
        (f" {store.path} · {held}{'' if store.writable else ' · cannot be written'}", ""),
    ]
    yield from ([], line("Settings", "bold"))
    chosen = [setting for setting in checkup.settings if setting.source != "default"]
    for setting in chosen:
        value = json.dumps(setting.value, ensure_ascii=False)
        yield [(f"  {setting.name} = {value}", ""), (f"  from {setting.source}", "dim")]
    yield line(f"  {'the others' if chosen else 'all'} are at their defaults", "dim")
    yield from ([], line("Frameworks and clients", "bold"))
    yield from _frameworks(checkup.frameworks, width)
    yield from ([], line("Replay", "bold"))
    yield from wrap(("  ", ""), line(f"guard: {checkup.guard} · {checkup.guard_reason}"), width)
    yield from wrap(("  ", ""), line(f"files: {checkup.files} · {checkup.files_reason}"), width)


def _frameworks(frameworks: list[Found], width: int) -> Iterator[Line]:
    if not frameworks:
        yield line("  none that unspool knows is installed for this Python")
        return
    rows: list[list[Line | str]] = [
        [
            [("  ", ""), _mark(found)],
            found.package,
            found.version or "",
            found.tested,
            _hooks(found),
        ]
        for found in frameworks
    ]
    yield from columns(["", "package", "version", "tested", "hooks"], rows, width)
    for found in frameworks:
        for target in found.missing:
            stops = target in found.required_missing
            effect = "a replay stops" if stops else "runs are recorded in less detail"
            fault = found.faults.get(target)
            lack = f"{found.package} has no {target}"
            cause = f"{target} raised {one_line(fault, 300)}" if fault else lack
            yield line(f"  {cause}, so {effect}", "red" if stops else "")
        if found.error:
            yield line(f"  {found.package} cannot import {one_line(found.error, 300)}")
    if any(found.missing for found in frameworks):
        yield line("  hint: install a release in the tested range, or a newer unspool")


def _mark(found: Found) -> tuple[str, str]:
    return glyph("failed" if found.required_missing else _LOOKS[found.status])


def _hooks(found: Found) -> str:
    if found.status == "off":
        return "turned off by the setting `integrations`"
    counts = {"missing": len(found.missing), "not checked": len(found.unchecked)}
    others = (f"{count} {word}" for word, count in counts.items() if count)
    return ", ".join([f"{found.hooks_set} set", *others])
