"""What a server stands on: a folder or a cluster, the tokens kept there, and its retention."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from unspool.catalog.api import Dir, open_catalog
from unspool.catalog.base import Catalog
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line
from unspool.server.access import Tokens
from unspool.server.tokens import ClusterVault, FolderVault, IssuedTokens
from unspool.settings import load_settings, parse_duration

_RETENTION_EVERY_S = 3600


def host_on(cluster: str | None, dir: Dir) -> tuple[Catalog, Tokens | None]:
    """A cluster always needs tokens. A folder does once one has been made for it."""
    settings = load_settings(dir=dir)
    if cluster is None:
        from unspool.recorder.pruning import apply_settings

        if settings.prune_older_than or settings.prune_max_size:
            _repeat(partial(apply_settings, settings))
        vault = FolderVault(settings.store)
        return open_catalog(dir), IssuedTokens(vault) if vault.folder.is_dir() else None

    from unspool.catalog.cluster.catalog import ClusterCatalog
    from unspool.catalog.cluster.retention import expire

    catalog = ClusterCatalog(cluster)
    tokens = IssuedTokens(ClusterVault(catalog.connection))
    threading.Thread(target=_report_readiness, args=(catalog, tokens), daemon=True).start()
    if settings.prune_older_than:
        _repeat(partial(expire, catalog.connection, parse_duration(settings.prune_older_than)))
    return catalog, tokens


def _report_readiness(catalog: Catalog, tokens: IssuedTokens) -> None:
    try:
        catalog.check()
        if not tokens.all():
            _warn("nobody can sign in yet: run `unspool token create NAME --read --store URL`")
    except UnspoolError as error:
        _warn(f"{error.message}; requests get 503 until it answers")


def _repeat(prune: Callable[[], object]) -> None:
    def loop() -> None:
        while True:
            try:
                prune()
                time.sleep(_RETENTION_EVERY_S)
            except (UnspoolError, OSError) as error:
                _warn(f"old runs were not removed: {getattr(error, 'message', error)}")
                time.sleep(60)

    threading.Thread(target=loop, name="unspool-retention", daemon=True).start()


def _warn(text: str) -> None:
    sys.stderr.write(f"unspool: warning: {one_line(text, 600)}\n")
