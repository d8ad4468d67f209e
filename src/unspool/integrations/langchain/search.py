"""A vector store's searches: a retrieval of their own, or the scores of their retriever's."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Call, Seeing, Seen, Tool, Watch, arguments, current
from unspool.adapter.spans import OpenSpan, shielded
from unspool.integrations.langchain.messages import ranked_documents

SEARCHES = (
    "similarity_search",
    "similarity_search_with_score",
    "similarity_search_with_relevance_scores",
    "max_marginal_relevance_search",
)


class _Scores(dict[int, float]):
    """By the `id` of each document that a search has found."""


def note_documents(span: OpenSpan, query: Any, found: Any) -> None:
    """`found` are documents, or pairs of a document and its score."""
    with shielded("recording retrieved documents"):
        _keep_scores(span, found)
        documents = [item[0] if isinstance(item, tuple) else item for item in found]
        items = ranked_documents(documents, span.part(_Scores))
        span.note("context", {"query": query, "items": items})


def _keep_scores(span: OpenSpan, found: Any) -> None:
    """A store computes scores even for the methods and retrievers that then drop them."""
    pairs = (item for item in found if isinstance(item, tuple))
    span.part(_Scores).update({id(pair[0]): pair[1] for pair in pairs})


def _own_search(c: Call) -> Seeing:
    if (here := current()) is not None and here.kind != "retrieval":
        asked = arguments(c)
        end = yield Seen(type(c.self).__name__, asked)
        if end.span and isinstance(end.result, list):
            note_documents(end.span, asked.get("query"), end.result)


def _inner_search(c: Call) -> Seeing:
    if (here := current()) is not None and here.kind == "retrieval":
        found = (yield None).result
        _keep_scores(here, found if isinstance(found, list) else ())


_NAMES = ",".join(prefix + name for name in SEARCHES for prefix in ("", "a"))
_TARGET = f"langchain_core.vectorstores.base:VectorStore.{_NAMES}+"

HOOKS = [Watch(_TARGET, _inner_search), Tool(_TARGET, _own_search, "retrieval")]
