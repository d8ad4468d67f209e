"""Make the library objects of `values/library_types.py` again.

A tool may be the only part of a program that imports such a library, so it is imported here. Only
the modules that this file lists ever are, whatever a run file says.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from unspool.values.classes import find_class
from unspool.values.library_types import key_of, reader_of

_MODULES = {name: name for name in ("numpy", "pandas", "array", "re", "sqlite3", "time", "yarl")}
_MODULES |= {name: name for name in ("fractions", "ipaddress", "requests", "httpx", "httpx2")}
_MODULES |= {"http": "http.client", "zoneinfo": "zoneinfo", "pydantic": "pydantic.networks"}


def _numpy() -> Any:
    return import_module("numpy")


def _pandas() -> Any:
    return import_module("pandas")


def _number(kind: Any, plain: Any, dtype: str | None) -> Any:
    return kind(plain) if dtype is None else _numpy().int64(plain).astype(dtype)


def _cells(cells: Any, dtype: Any) -> Any:
    numpy = _numpy()
    dtype = numpy.dtype(dtype)
    if type(cells) is bytes and dtype.kind in "biufc":
        return numpy.frombuffer(cells, dtype).copy()
    if dtype.kind == "O":
        return numpy.fromiter(cells, dtype, len(cells))
    return numpy.array(cells, dtype)


def _column(cells: Any, dtype: Any, rows: int = 0) -> Any:
    pandas = _pandas()
    if type(cells) is str:  # One mask for the whole column.
        return pandas.Series([cells] * rows)
    if isinstance(dtype, dict):
        return pandas.Series(cells, dtype=pandas.CategoricalDtype(**dtype))
    if dtype[0] in "<>|":
        array = _cells(cells, dtype)
        return pandas.Series(array, dtype=array.dtype)
    return pandas.Series(cells, dtype=dtype)


def _unlabelled(items: Any) -> Any:
    return list(items.values()) if isinstance(items, dict) else items


def _index(kind: Any, cells: Any, more: dict[str, Any]) -> Any:
    if isinstance(cells, range):
        return kind(cells, name=more["name"])
    column = _column(cells, more["dtype"])
    index = _pandas().Index(column, dtype=column.dtype, name=more["name"])
    return kind(index, freq=more["freq"]) if "freq" in more else index


def _series(kind: Any, cells: Any, more: dict[str, Any]) -> Any:
    series = _column(_unlabelled(cells), more["dtype"])
    series.index, series.name = more["index"], more["name"]
    return series


def _table(kind: Any, columns: Any, more: dict[str, Any]) -> Any:
    rows = len(more["index"])
    typed = zip(_unlabelled(columns), more["dtypes"], strict=True)
    made = {at: _column(cells, dtype, rows) for at, (cells, dtype) in enumerate(typed)}
    table = kind(made, index=range(rows))
    table.index, table.columns = more["index"], more["columns"]
    return table


def _timestamp(kind: Any, text: str, more: dict[str, Any]) -> Any:
    moment = kind(text).as_unit(more["unit"])
    return moment.tz_convert(more["zone"]) if more["zone"] else moment


def _request(kind: Any, plain: dict[str, str], more: None) -> Any:
    if kind.__name__ == "Request":
        return kind(plain["method"], plain["url"])
    request = kind()
    request.method, request.url = plain["method"], plain["url"]
    return request


def _response(kind: Any, plain: dict[str, Any], more: dict[str, Any]) -> Any:
    body = plain["body"].encode() if isinstance(plain["body"], str) else plain["body"]
    if key_of(kind) == "requests Response":
        response = kind()
        vars(response).update(more, status_code=plain["status"], _content_consumed=True)
        response.headers = import_module("requests.structures").CaseInsensitiveDict(more["headers"])
    else:
        # The headers come last, since the body is no longer compressed as they may say.
        response = kind(plain["status"], content=body, request=more["request"])
        response.headers = type(response.headers)(more["headers"])
        if more["elapsed"] is not None:
            response.elapsed = more["elapsed"]
    response._content = body
    return response


def _headers(kind: Any, headers: dict[str, str], more: None) -> Any:
    made = kind()
    for name, value in headers.items():
        made[name] = value
    return made


def _buffer(kind: Any, content: Any, position: int) -> Any:
    buffer = kind(content, newline="") if isinstance(content, str) else kind(content)
    buffer.seek(position)
    return buffer


def _row(kind: Any, fields: dict[str, Any], more: None) -> Any:
    names = ", ".join('null as "{}"'.format(name.replace('"', '""')) for name in fields)
    database = import_module("sqlite3").connect(":memory:")
    try:
        return kind(database.execute(f"select {names}"), tuple(fields.values()))
    finally:
        database.close()


def _match(kind: Any, text: str, more: dict[str, Any]) -> Any:
    pattern, (start, end) = more["pattern"], more["span"]
    found = pattern.match(more["text"], start)
    return found if found and found.end() == end else pattern.fullmatch(more["text"], start, end)


def _secret(kind: Any, mask: str, more: None) -> Any:
    return kind(mask.encode() if kind.__name__ == "SecretBytes" else mask)


_MAKERS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "numpy value": _number,
    "array": lambda _, cells, more: _cells(cells, more["dtype"]).reshape(more["shape"]),
    "index": _index,
    "multi-index": lambda kind, levels, _: kind.from_arrays(levels),
    "series": _series,
    "table": _table,
    "timestamp": _timestamp,
    "duration": lambda kind, text, unit: kind(text).as_unit(unit),
    "period": lambda kind, text, every: kind(text, every),
    "interval": lambda kind, ends, closed: kind(*ends, closed),
    "missing": lambda _, name, __: _pandas().NaT if name == "NaT" else _pandas().NA,
    "secret": _secret,
    "bounds": lambda kind, bounds, _: kind(*bounds),
    "keys": lambda _, keys, __: dict.fromkeys(keys).keys(),
    "values": lambda _, values, __: dict(enumerate(values)).values(),
    "items": lambda _, items, __: items.items(),
    "typed list": lambda kind, items, code: kind(code, items),
    "pattern": lambda _, text, flags: import_module("re").compile(text, flags),
    "match": _match,
    "row": _row,
    "clock": lambda kind, fields, zone: kind((*fields, *zone)),
    "buffer": _buffer,
    "text": lambda kind, text, _: kind(text),
    "request": _request,
    "response": _response,
    "headers": _headers,
}


def make(name: str, form: str, plain: Any, more: Any) -> Any:
    if module := _MODULES.get(name.partition(":")[0].partition(".")[0]):
        import_module(module)
    kind = find_class(name)
    if kind is None or reader_of(kind) is None:
        raise LookupError(name)
    return _MAKERS[form](kind, plain, more)
