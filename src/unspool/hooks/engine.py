"""Set an integration's hooks as its modules are imported, and know which could not be set."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING

from unspool.calls.outside import Active
from unspool.hooks.imports import do_all, exists, when_imported
from unspool.hooks.integration import Integration, loaded
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.model.mismatch import Mismatch
from unspool.recorder import runs
from unspool.recorder.faults import warn_once
from unspool.this_process import State

if TYPE_CHECKING:
    from unspool.hooks.hook import Hook
    from unspool.hooks.targets import Target


class Site:
    """One place to hook. `state` is `waiting` for its module, `set`, `missing` or `not due`."""

    def __init__(self, target: str, required: bool) -> None:
        self.target, self.required, self.state = target, required, "waiting"
        self.fault: str | None = None  # Why it is missing, where its integration raised.


class Attachment:
    """An integration whose framework this process has imported."""

    def __init__(self, integration: Integration) -> None:
        self.integration = integration
        self.version = version_of(integration) if integration.tested else None
        self.sites: list[Site] = []

    @property
    def label(self) -> str:
        return f"{self.integration.package} {self.version or ''}".strip()

    def attach(self) -> None:
        try:
            hooks = loaded(self.integration.hooks)
        except Exception as error:
            return self._miss(self._site(self.integration.hooks, required=True), error)
        do_all([partial(self._begin, hook, choices) for hook in hooks for choices in hook.sites])

    def _begin(self, hook: Hook, choices: tuple[Target, ...]) -> None:
        hook.framework = hook.framework or self.integration.name
        site = self._site(str(choices[0]), hook.required)
        attempt = partial(self._attempt, hook, site, choices)
        if hook.when is None:
            attempt()
        else:
            _look_for(hook.when, attempt, partial(setattr, site, "state", "not due"))

    def _site(self, target: str, required: bool) -> Site:
        self.sites.append(Site(target, required))
        return self.sites[-1]

    def _attempt(self, hook: Hook, site: Site, choices: tuple[Target, ...]) -> None:
        target = choices[0]

        def found() -> None:
            try:
                hook.attach(target, self.integration.module)
                site.target, site.state = str(target), "set"
            except Exception as error:
                self._miss(site, error)

        def absent() -> None:
            if choices[1:]:
                self._attempt(hook, site, choices[1:])
            elif target.optional:
                site.state = "not due"
            else:
                self._miss(site)

        _look_for(target, found, absent)

    def _miss(self, site: Site, error: Exception | None = None) -> None:
        site.state = "missing"
        site.fault = None if error is None else f"{type(error).__name__}: {error}"
        noted = {"framework": self.label, "target": site.target, "required": site.required}
        State.missing_hooks = [*State.missing_hooks, noted]
        for open_run in runs.live_runs():
            open_run.add_info({Info.MISSING_HOOKS: [noted]})
        if Active.player is not None and site.required:
            raise Active.player.mismatch(Mismatch("unserved", _lack(self, site), _REMEDY))
        warn_once(
            f"{self.label} lacks a place that unspool hooks, so its calls may be recorded "
            "only in part; see `unspool doctor`",
            error,
        )


attachments: list[Attachment] = []
_watched: set[tuple[str, str]] = set()
_waking: ContextVar[list[Callable[[], object]] | None] = ContextVar("unspool_waking", default=None)
_REMEDY = "unspool doctor, which names the releases that are known to work"


def watch(integration: Integration) -> None:
    """Doing it twice changes nothing."""
    if (key := (integration.module, integration.hooks)) not in _watched:
        _watched.add(key)
        when_imported(integration.module, partial(_wake, integration))


def _wake(integration: Integration) -> None:
    """Loading one integration may import another's framework. That one then waits its turn, as
    the two may share modules.
    """
    if (later := _waking.get()) is not None:
        return later.append(partial(_wake, integration))
    token = _waking.set(later := [])
    try:
        _attach(integration)
    finally:
        _waking.reset(token)
        do_all(later)


def _attach(integration: Integration) -> None:
    if integration.sign and not exists(integration.sign):
        return
    attachments.append(attachment := Attachment(integration))
    if attachment.version:
        found = {integration.package: attachment.version}
        State.versions = State.versions | found
        for open_run in runs.live_runs():
            open_run.add_info({Info.VERSIONS: found})
    attachment.attach()


def version_of(integration: Integration) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(integration.package)
    except metadata.PackageNotFoundError:
        return None


def _look_for(target: Target, found: Callable[[], None], absent: Callable[[], None]) -> None:
    if exists(target.module):
        when_imported(target.module, lambda: found() if target.is_there() else absent())
    else:
        absent()


def _lack(attachment: Attachment, site: Site) -> str:
    return f"{attachment.label} has no `{site.target}`, which a replay needs to hook"


def check_can_replay() -> None:
    """Without one of its required hooks, a framework would run its tools and writes for real."""
    for attachment in attachments:
        for site in attachment.sites:
            if site.required and site.state == "missing":
                raise UnspoolError(_lack(attachment, site), hint=f"run {_REMEDY}")


def records_scope(scope: str) -> bool:
    """Whether an integration is recording what this OpenTelemetry scope would say again."""
    patterns = (attachment.integration.otel_scopes for attachment in attachments)
    return any(re.search(pattern, scope) for pattern in patterns if pattern)
