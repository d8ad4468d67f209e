"""For values that are only compared, and never written."""

from __future__ import annotations

from unspool.this_process import with_real_paths
from unspool.values.masking.findings import Finding
from unspool.values.masking.masker import Masker
from unspool.values.masking.names import Secrecy


class _NoMasks(Masker):
    def mask(self, text: str, earlier: tuple[str, int] | None = None) -> str:
        return with_real_paths(text)

    def find(self, text: str) -> list[Finding]:
        return []

    def secrecy(self, name: str) -> Secrecy:
        return Secrecy.NONE

    def field_kind(self, name: str) -> str:
        return ""


NO_MASKS = _NoMasks()
