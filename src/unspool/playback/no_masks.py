"""For values that are only compared, and never written."""

from __future__ import annotations

from unspool.recorder.masking.findings import Finding
from unspool.recorder.masking.masker import Masker
from unspool.recorder.masking.names import Secrecy
from unspool.recorder.state import with_real_paths


class _NoMasks(Masker):
    def mask(self, text: str) -> str:
        return with_real_paths(text)

    def find(self, text: str) -> list[Finding]:
        return []

    def secrecy(self, name: str) -> Secrecy:
        return Secrecy.NONE

    def field_kind(self, name: str) -> str:
        return ""


NO_MASKS = _NoMasks()
