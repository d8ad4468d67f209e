"""The LangChain calls in progress, by run id. Handlers share them, so none is recorded twice."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.runnables.config import var_child_runnable_config

from unspool.adapter import Attr, current
from unspool.adapter.spans import UNSET, OpenSpan, start
from unspool.integrations.langchain.messages import (
    read_prompt,
    read_reply,
    readable,
)
from unspool.integrations.langchain.search import note_documents

# What LangGraph's signals mean for a span that they pass through.
CONTROL = {"GraphInterrupt": "paused", "ParentCommand": "ok", "GraphBubbleUp": "cancelled"}

calls: dict[UUID, ChainCall] = {}
calling_model: ContextVar[ModelCall | None] = ContextVar("unspool_langchain_model", default=None)
calling_retriever: ContextVar[RetrieverCall | None] = ContextVar("unspool_retriever", default=None)


class ChainCall:
    """A chain. One that is not shown has no `span`, and lends its children the nearest above."""

    def __init__(
        self, run_id: UUID, parent: ChainCall | None, name: str, *, opens_run: bool
    ) -> None:
        self.run_id = run_id
        self.parent = parent
        self.name = name
        self.span: OpenSpan | None = None
        self.host: OpenSpan | None = parent.host if parent else None
        # LangGraph's name for the task that this call is part of.
        self.namespace: str | None = parent.namespace if parent else None
        self.input: Any = UNSET
        self.children: dict[UUID, ChainCall] = {}
        self.child_error: BaseException | None = None
        self._opens_run = opens_run

    def show(
        self, kind: str, input: Any = UNSET, attrs: dict[str, Any] | None = None, name: str = ""
    ) -> None:
        self.span = self.host = start(
            kind,
            name or self.name,
            input,
            {Attr.FRAMEWORK: "langchain", **(attrs or {})},
            parent=self._enclosing_span(),
            opens_run=self._opens_run and self.parent is None,
        )

    def register(self) -> None:
        if self.host is not None:
            calls[self.run_id] = self
            if self.parent:
                self.parent.children[self.run_id] = self

    def finish(self, output: Any = UNSET, error: BaseException | None = None) -> None:
        if calls.pop(self.run_id, None) is None:
            return
        if self.parent:
            self.parent.children.pop(self.run_id, None)
            self.parent.child_error = error or self.parent.child_error
        try:
            # LangChain reports no end for some of the calls that a failure or a cancel cuts off.
            for child in list(self.children.values()) if error else ():
                child.finish(error=GeneratorExit())
            if error is None:
                self.succeed(output)
            else:
                self.fail(error)
        finally:
            if self.span:
                self.span.end(error=error)
            self.input, self.child_error = UNSET, None

    def succeed(self, output: Any) -> None:
        if self.span:
            self.span.end(readable(output))

    def fail(self, error: BaseException) -> None:
        if status := control_flow_status(error):
            if self.span:
                self.span.end(status=status)
        elif self.span is None and isinstance(error, Exception) and error is not self.child_error:
            # A parser or a template is worth a row when the failure began in it.
            self.show("custom", readable(self.input))

    def _enclosing_span(self) -> OpenSpan | None:
        """The parent's span, or one that the program or another framework opened inside that."""
        if self.host is None:
            return None
        span = here = current()
        while span is not None and span is not self.host:
            if span.attrs.get(Attr.FRAMEWORK) in ("langchain", "langgraph"):
                break
            span = span.parent
        return here if span is self.host else self.host


class ModelCall(ChainCall):
    """The prompt and the reply are written only if no HTTP exchange has told them."""

    # HTTP requests belong to this call until its first token: after that, a consumer may run.
    waiting = True
    _prompt: tuple[Any, Any] | None = None

    def begin(self, messages: Any, params: Any, provider: str | None, *, over_http: bool) -> None:
        self._prompt = (messages, params) if over_http else None
        prompt = UNSET if over_http else read_prompt(self.name, messages, params)
        self.show("model", prompt, {Attr.MODEL: self.name, Attr.PROVIDER: provider})

    def succeed(self, output: Any) -> None:
        self.tell(output, complete=True)

    def fail(self, error: BaseException) -> None:
        self.tell(None, complete=False)

    def tell(self, result: Any, *, complete: bool) -> None:
        prompt, self._prompt = self._prompt, None
        if self.span is None or self.span.attempts:
            return
        if prompt:
            self.span.update(input=read_prompt(self.name, *prompt))
        if result is not None and complete:
            self.span.end(read_reply(self.name, result))
        elif result is not None and any(result.generations):
            self.span.update(output=read_reply(self.name, result, complete=False))


class ToolCall(ChainCall):
    """Its span usually ends earlier, with the tool's own result: see `hooks`."""

    entered = False

    def succeed(self, output: Any) -> None:
        if self.span and getattr(output, "status", None) == "error":
            self.span.end(error={"type": "ToolError", "message": str(output.content)})
        elif self.span:
            self.span.end(getattr(output, "content", output))


class RetrieverCall(ChainCall):
    entered = False
    noted = False

    def begin(self, query: Any) -> None:
        self.input = query
        self.show("retrieval", {"query": query})
        calling_retriever.set(self)

    def note_documents(self, documents: Any) -> None:
        if self.span and not self.noted:
            self.noted = True
            note_documents(self.span, self.input, documents)

    def succeed(self, output: Any) -> None:
        self.note_documents(output)
        super().succeed(output)


def control_flow_status(error: BaseException) -> str | None:
    return next(filter(None, (CONTROL.get(kind.__name__) for kind in type(error).__mro__)), None)


def call_of(config: Any) -> ChainCall | None:
    """The call that handed this config to its children."""
    return calls.get(getattr(config.get("callbacks"), "parent_run_id", None)) if config else None  # type: ignore[arg-type]


def running_call() -> ChainCall | None:
    return call_of(var_child_runnable_config.get())


def locate_chain() -> OpenSpan | None:
    call = running_call()
    return call.host if call else None


def locate_model() -> OpenSpan | None:
    call = calling_model.get()
    return call.span if call and call.waiting else None
