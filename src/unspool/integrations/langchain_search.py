"""A vector store's searches: a retrieval of their own, or the scores of their retriever's."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from unspool.integrations.langchain_messages import ranked_documents
from unspool.integrations.subclasses import wrap_implementations
from unspool.playback import boundary
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan, start

Method = Callable[..., Any]

SEARCHES = (
    "similarity_search",
    "similarity_search_with_score",
    "similarity_search_with_relevance_scores",
    "max_marginal_relevance_search",
)


def install() -> None:
    from langchain_core.vectorstores import VectorStore

    names = (prefix + name for name in SEARCHES for prefix in ("", "a"))
    wrap_implementations(VectorStore, dict.fromkeys(names, _search))


def note_documents(span: OpenSpan, query: Any, found: Any) -> None:
    """`found` are documents, or pairs of a document and its score."""
    with shielded("recording retrieved documents"):
        _keep_scores(span, found)
        documents = [item[0] if isinstance(item, tuple) else item for item in found]
        items = ranked_documents(documents, span.memo.pop("scores"))
        span.note("context", {"query": query, "items": items})


def _keep_scores(span: OpenSpan, found: Any) -> None:
    """A store computes scores even for the methods and retrievers that then drop them."""
    pairs = (item for item in found if isinstance(item, tuple))
    span.memo.setdefault("scores", {}).update({id(pair[0]): pair[1] for pair in pairs})


class _Search:
    def __init__(self, store: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._outer, self.span, self._noted = current(), None, False
        if self._outer is not None and self._outer.kind != "retrieval":
            asked = dict(zip(("query", "k"), args, strict=False), **kwargs)
            self._query = asked.get("query")
            self.span = start("retrieval", type(store).__name__, asked, {"framework": "langchain"})

    def found(self, results: Any) -> Any:
        """Called as the search returns, and again with what a replay may have served."""
        if not isinstance(results, list) or self._noted:
            return results
        self._noted = True
        if self.span:
            note_documents(self.span, self._query, results)
        elif self._outer:
            with shielded("recording the scores of a search"):
                _keep_scores(self._outer, results)
        return results


def _search(original: Method) -> Method:
    @functools.wraps(original)
    async def async_search(store: Any, /, *args: Any, **kwargs: Any) -> Any:
        async def perform() -> Any:
            return call.found(await original(store, *args, **kwargs))

        call = _Search(store, args, kwargs)
        return call.found(await boundary.acall(call.span, perform))

    @functools.wraps(original)
    def search(store: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = _Search(store, args, kwargs)
        found = boundary.call(call.span, lambda: call.found(original(store, *args, **kwargs)))
        return call.found(found)

    return async_search if inspect.iscoroutinefunction(original) else search
