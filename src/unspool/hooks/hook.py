"""What every kind of hook has: a target, a wrapper for it, and a way to fail."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from unspool.calls.arguments import Signature
from unspool.calls.outside import Active, replaying
from unspool.hooks import targets
from unspool.hooks.targets import MakeWrapper, Target
from unspool.model.mismatch import Mismatch
from unspool.recorder.faults import failed_while


class Hook:
    """`target` says where the framework does something: see `targets`. It may be a list of those.

    A replay cannot do without a `required` one. With `when`, the hook is due only if that other
    target is there, as for a feature of later releases. `only` chooses among subclasses.
    `framework` is the name of the integration, unless it is given.
    """

    required = False

    def __init__(
        self,
        target: str | list[str],
        *,
        required: bool | None = None,
        when: str | None = None,
        only: Callable[[type], bool] | None = None,
        framework: str = "",
    ) -> None:
        texts = [target] if isinstance(target, str) else target
        self.sites = [site for text in texts for site in targets.parse(text)]
        self.required = self.required if required is None else required
        self.when = next(targets.parse(when))[0] if when else None
        self.only, self.framework = only, framework

    def wrapper(self, original: Any, signature: Signature) -> Any:
        raise NotImplementedError

    def attach(self, target: Target, package: str) -> None:
        owner = target.owner()
        declared = getattr(owner, target.name, None)

        def make_wrapper(original: Any) -> Any:
            return self.wrapper(original, Signature(original, declared))

        if target.subclasses:
            targets.replace_in_subclasses(owner, target.name, make_wrapper, self.only)
        elif isinstance(owner, ModuleType):
            targets.replace_function(owner, target.name, make_wrapper, package)
        else:
            targets.replace(owner, target.name, make_wrapper)

    def attach_to(self, kind: type) -> None:
        """Hook a class that has the targets' methods, and is no subclass of theirs."""
        for target, *_ in self.sites:
            targets.replace(kind, target.name, lambda own: self.wrapper(own, Signature(own)))

    def could_not_read(self, error: Exception) -> None:
        """The integration's own code has failed. A recording goes on, and a replay stops."""
        doing = f"reading a call of {self.framework}"
        failed_while(doing, error)
        if self.required and Active.player and replaying():
            failed = f"unspool failed while {doing} ({type(error).__name__})"
            where = f"{failed}, so it cannot serve that call"
            raise Active.player.mismatch(Mismatch("unserved", where, "unspool doctor"))


class Custom(Hook):
    """For what fits no other kind: `wrap(original)` gives the wrapper, and shields its own work."""

    def __init__(self, target: str | list[str], wrap: MakeWrapper, **options: Any) -> None:
        super().__init__(target, **options)
        self._wrap = wrap

    def wrapper(self, original: Any, signature: Signature) -> Any:
        return self._wrap(original)


class Setup(Hook):
    """Wraps nothing: `use` is called once, with the object that the target names."""

    def __init__(
        self, target: str | list[str], use: Callable[[Any], object], **options: Any
    ) -> None:
        super().__init__(target, **options)
        self._use = use

    def attach(self, target: Target, package: str) -> None:
        self._use(getattr(target.owner(), target.name))
