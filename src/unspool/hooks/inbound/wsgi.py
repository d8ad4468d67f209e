"""A run around each call of a WSGI application, which lasts until its response is closed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from unspool.recorder import request_runs
from unspool.recorder.current import current, inside


def recording(original: Any) -> Any:
    """For a method that takes `environ` and `start_response`."""

    def call(app: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != 2:
            return original(app, *args, **kwargs)
        return handle(partial(original, app), *args)

    return call


def handle(app: Any, environ: Any, start_response: Any) -> Any:
    path = f"{environ.get('SCRIPT_NAME', '')}{environ.get('PATH_INFO', '')}"
    if (run := request_runs.begin_request(environ.get("REQUEST_METHOD"), path)) is None:
        return app(environ, start_response)

    def starting(status: Any, *args: Any, **kwargs: Any) -> Any:
        code = str(status)[:3]
        run.http_status = int(code) if code.isdecimal() else 0
        return start_response(status, *args, **kwargs)

    try:
        with inside(run.root):
            response = app(environ, starting)
    except BaseException as error:
        run.end(error)
        raise
    files = environ.get("wsgi.file_wrapper")
    # A server treats these specially, and none of them runs the program's code.
    if isinstance(response, list | tuple) or (isinstance(files, type) and type(response) is files):
        run.end()
        return response
    return _Response(response, run)


class _Response:
    def __init__(self, response: Any, run: request_runs.RequestRun) -> None:
        self._response, self._run, self._innermost = response, run, run.root
        self._chunks: Iterator[bytes] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._response, name)

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        try:
            with inside(self._innermost):
                self._chunks = self._chunks or iter(self._response)
                chunk = next(self._chunks)
                self._innermost = current() or self._run.root
            return chunk
        except BaseException as error:
            if not isinstance(error, StopIteration):
                self._run.end(error)
            raise

    def close(self) -> None:
        try:
            with inside(self._innermost):
                getattr(self._response, "close", lambda: None)()
        finally:
            self._run.end()

    def __del__(self) -> None:
        self._run.end()  # Test clients do not always close it.
