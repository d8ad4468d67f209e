"""Requests to the cluster. An answer is whole, or it is an `UnavailableError`."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from unspool.catalog.cluster import schema
from unspool.catalog.cluster.address import parse_address
from unspool.model.errors import MissingExtraError, UnavailableError
from unspool.model.text import one_line

try:
    from opensearchpy import OpenSearch, OpenSearchException, TransportError
except ImportError:
    raise MissingExtraError("keeping runs in OpenSearch", "team") from None

Json = dict[str, Any]

_TIMEOUT_S = 60
_RETRY_AFTER_S = 2
_PREPARED_S = 60
_BULK_BYTES = 8_000_000
_PAGE = 1000
_MISSING = "index_not_found_exception"
_encode = msgspec.json.Encoder().encode

# It would log each failed attempt with a traceback. The failures that matter are raised.
logging.getLogger("opensearch").addHandler(logging.NullHandler())


class Write(NamedTuple):
    """One item of a bulk request: `verb` is index, create or delete."""

    verb: str
    target: Json
    document: Json | None = None


class Connection:
    def __init__(self, url: str) -> None:
        self.address = address = parse_address(url)
        self.runs, self.tokens, self.days = (
            schema.index_name(address.prefix, kind) for kind in ("runs", "tokens", "day-*")
        )
        self._client = OpenSearch(
            **address.client_options, timeout=_TIMEOUT_S, pool_maxsize=40, dead_timeout=5
        )
        self._prepared: dict[str, float] = {}

    def day(self, day: str) -> str:
        return self.days.replace("*", day)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        ignore: tuple[int, ...] = (),
        **query: Any,
    ) -> Any:
        # Not as `params`: the client would take the cluster's `timeout` for its own.
        target = f"{path}?{urlencode(query)}" if query else path
        headers = {"content-type": "application/x-ndjson"} if path == "/_bulk" else None
        data = body if body is None or isinstance(body, bytes) else _encode(body)
        try:
            return self._client.transport.perform_request(
                method, target, body=data, ignore=ignore, headers=headers
            )
        except TransportError as error:
            cause = error.info if isinstance(error.info, Exception) else error.error
            raise self.failure(error.status_code, cause) from None
        except OpenSearchException:
            raise self.failure(None, "its answer is not that of OpenSearch") from None

    def failure(self, status: Any, cause: Any) -> UnavailableError:
        self._prepared = {}
        if status in (401, 403) and "block" not in str(cause):
            cause = "it refuses these credentials"
        elif isinstance(cause, dict):
            cause = cause.get("reason") or cause.get("type")
        elif isinstance(cause, Exception):
            cause = cause.__cause__ or cause
        state = "is overloaded" if status == 429 else "is unavailable"
        message = f"the cluster {state}: {one_line(str(cause), 300)}"
        return UnavailableError(message, _RETRY_AFTER_S, busy=status == 429)

    def prepare(self, *indices: str) -> None:
        """Make the indices that are missing. A new one is used only once its replica is there."""
        now = time.monotonic()
        for index in indices:
            if self._prepared.get(index, 0) > now:
                continue
            if not self.request("HEAD", f"/{index}"):
                for name, template in schema.templates(self.address).items():
                    self.request("PUT", f"/_index_template/{name}", template)
                made = self.request("PUT", f"/{index}", ignore=(400,))
                if "error" in made and "already_exists" not in made["error"]["type"]:
                    raise self.failure(400, made["error"])
            health = self.request("GET", f"/_cluster/health/{index}", ignore=(408,))
            if health["status"] == "red" or health["initializing_shards"]:
                path, waits = f"/_cluster/health/{index}", {"wait_for_status": "green"}
                self.request("GET", path, ignore=(408,), timeout="5s", **waits)
            still = {name: until for name, until in self._prepared.items() if until > now}
            self._prepared = still | {index: now + _PREPARED_S}

    def refresh(self, index: str) -> None:
        self.prepare(self.runs)
        self.request("POST", f"/{index}/_refresh")

    def get(self, index: str, ids: list[str], fields: str = "*") -> list[Json | None]:
        """The documents as they are now, whether or not a search would see them yet."""
        if not ids:
            return []
        reply = self.request("POST", f"/{index}/_mget", {"ids": ids}, _source_includes=fields)
        for document in reply["docs"]:
            if "error" in document and document["error"].get("type") != _MISSING:
                raise self.failure(None, document["error"])
        return [document if document.get("found") else None for document in reply["docs"]]

    def search(self, index: str, body: Json) -> Json:
        reply: Json = self.request(
            "POST",
            f"/{index}/_search",
            {"track_total_hits": False, **body},
            allow_partial_search_results="false",
        )
        if reply["timed_out"] or reply["_shards"]["failed"]:
            raise self.failure(None, "a part of the data did not answer")
        return reply

    def hits(self, index: str, body: Json, wanted: int | None) -> Iterator[list[Json]]:
        """Page after page, however many there are. The `sort` of `body` must be a total order."""
        body = {**body, "size": min(_PAGE, wanted or _PAGE)}
        while page := self.search(index, body)["hits"]["hits"]:
            yield page
            if len(page) < body["size"]:
                return
            body |= {"search_after": page[-1]["sort"], "size": min(_PAGE, body["size"] * 4)}

    def write(self, writes: Iterable[Write]) -> list[Json]:
        """The result of each item. Any fault but a conflict, or one of the item itself, raises."""
        results: list[Json] = []
        body = bytearray()
        for verb, target, document in writes:
            body += _encode({verb: target}) + b"\n"
            if document is not None:
                body += _encode(document) + b"\n"
            if len(body) >= _BULK_BYTES:
                results += self._bulk(body)
                body.clear()
        return results + self._bulk(body) if body else results

    def _bulk(self, body: bytearray) -> list[Json]:
        shown = "items.*.status,items.*.error"
        reply = self.request("POST", "/_bulk", bytes(body), filter_path=shown, timeout="20s")
        results = [result for item in reply["items"] for result in item.values()]
        for result in results:
            if "error" in result and not _is_the_items_own(result):
                raise self.failure(result["status"], result["error"])
        return results


def _is_the_items_own(result: Json) -> bool:
    kinds = ("mapper_parsing_exception", "illegal_argument_exception")
    return result["status"] == 409 or result["error"].get("type") in kinds
