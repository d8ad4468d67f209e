"""The content of well-known library objects that hold only data.

They are known by name, so that nothing is imported for a program that does not use them.
`values/restore_libraries.py` makes each of them again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from unspool.model.tags import mask_of

# A longer array of numbers is kept as its bytes.
_LISTED_CELLS = 2000


class Parts(NamedTuple):
    """`plain` is what a reader is shown; `more` is the rest that is needed to make it again."""

    form: str
    plain: Any
    more: Any = None


def _number(value: Any) -> Parts | None:
    kind = value.dtype.kind
    if kind in "mM":
        return Parts("numpy value", int(value.astype("int64")), str(value.dtype))
    is_exact = kind in "biuSU" or (kind in "fc" and "long" not in type(value).__name__)
    return Parts("numpy value", value.item()) if is_exact else None


def _cells(array: Any) -> Any:
    if array.dtype.kind in "mM":
        return array.astype(str if array.dtype.kind == "M" else "int64").tolist()
    if array.dtype.kind in "biufc" and array.size > _LISTED_CELLS:
        return array.tobytes()
    return (array.ravel() if array.dtype.kind == "O" else array).tolist()


def _array(array: Any) -> Parts | None:
    dtype = array.dtype
    if type(array).__name__ != "ndarray" or dtype.char in "gG":
        return None
    stated = dtype.descr if dtype.names else dtype.str
    return Parts("array", _cells(array), {"dtype": stated, "shape": list(array.shape)})


def _column(column: Any) -> tuple[Any, Any]:
    """The cells of a series or an index, and their type."""
    dtype = column.dtype
    if type(dtype).__module__.startswith("numpy"):
        return _cells(column.to_numpy()), dtype.str
    if dtype.name == "category":
        return column.tolist(), {"categories": dtype.categories, "ordered": bool(dtype.ordered)}
    return column.tolist(), str(dtype)


def _index(index: Any) -> Parts:
    if type(index).__name__ == "RangeIndex":
        return Parts("index", range(index.start, index.stop, index.step), {"name": index.name})
    if type(index).__name__ == "MultiIndex":
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        return Parts("multi-index", levels)
    cells, dtype = _column(index)
    every = {"freq": index.freqstr} if getattr(index, "freq", None) else {}
    return Parts("index", cells, {"name": index.name, "dtype": dtype, **every})


def _by_label(labels: Any, items: Any) -> Any:
    """Under its label, a secret is masked as in any other record."""
    is_named = type(items) is list and labels.is_unique and all(type(x) is str for x in labels)
    return dict(zip(labels, items, strict=True)) if is_named else items


def _series(series: Any) -> Parts:
    cells, dtype = _column(series)
    more = {"index": series.index, "dtype": dtype, "name": series.name}
    return Parts("series", _by_label(series.index, cells), more)


def _table(table: Any) -> Parts:
    columns = [_column(column) for _, column in table.items()]
    more = {"index": table.index, "columns": table.columns, "dtypes": [d for _, d in columns]}
    return Parts("table", _by_label(table.columns, [cells for cells, _ in columns]), more)


def _timestamp(moment: Any) -> Parts:
    zone = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return Parts("timestamp", moment.isoformat(), {"unit": moment.unit, "zone": zone})


def _headers(headers: Any) -> dict[str, str]:
    hidden = {name: mask_of("secret") for name in headers if name.lower() == "set-cookie"}
    return dict(headers.items()) | hidden


def _request(request: Any) -> Parts:
    """Not its headers or its body, which hold the program's keys."""
    return Parts("request", {"method": request.method, "url": str(request.url)})


def _response(response: Any) -> Parts | None:
    stored = vars(response)
    if stored.get("_content") is False and response.raw is None:
        stored = stored | {"_content": b""}
    if not isinstance(body := stored.get("_content"), bytes | None) or "_content" not in stored:
        return None  # Its body has not been read.
    try:
        shown: Any = body and body.decode()
    except UnicodeError:
        shown = body
    more = {
        "headers": _headers(response.headers),
        "request": stored.get("request") or stored.get("_request"),
        "elapsed": stored.get("elapsed") or stored.get("_elapsed"),
    }
    if "reason" in stored:
        more |= {name: stored[name] for name in ("reason", "url", "encoding", "history")}
    return Parts("response", {"status": response.status_code, "body": shown or ""}, more)


def _secret(value: Any) -> Parts:
    return Parts("secret", mask_of("secret") if value.get_secret_value() else "")


def _buffer(buffer: Any) -> Parts | None:
    return None if buffer.closed else Parts("buffer", buffer.getvalue(), buffer.tell())


def _match(match: Any) -> Parts:
    more = {"pattern": match.re, "text": match.string, "span": list(match.span())}
    return Parts("match", match.group(), more)


def _text(value: Any) -> Parts:
    return Parts("text", str(value))


_Reader = Callable[[Any], Parts | None]
# By the top package and the name of a class, or of one of its bases.
_READERS: dict[str, _Reader] = {
    "numpy generic": _number,
    "numpy ndarray": _array,
    "pandas DataFrame": _table,
    "pandas Series": _series,
    "pandas Index": _index,
    "pandas Timestamp": _timestamp,
    "pandas Timedelta": lambda span: Parts("duration", str(span), span.unit),
    "pandas Period": lambda period: Parts("period", str(period), period.freqstr),
    "pandas Interval": lambda span: Parts("interval", [span.left, span.right], span.closed),
    "pandas NaTType": lambda _: Parts("missing", "NaT"),
    "pandas NAType": lambda _: Parts("missing", "NA"),
    "pydantic _SecretBase": _secret,
    "builtins range": lambda span: Parts("bounds", [span.start, span.stop, span.step]),
    "builtins slice": lambda span: Parts("bounds", [span.start, span.stop, span.step]),
    "builtins dict_keys": lambda view: Parts("keys", list(view)),
    "builtins dict_values": lambda view: Parts("values", list(view)),
    "builtins dict_items": lambda view: Parts("items", dict(view)),
    "array array": lambda array: Parts("typed list", array.tolist(), array.typecode),
    "re Pattern": lambda pattern: Parts("pattern", pattern.pattern, pattern.flags),
    "re Match": _match,
    "sqlite3 Row": lambda row: Parts("row", dict(zip(row.keys(), row, strict=True))),
    "time struct_time": lambda at: Parts("clock", list(at), [at.tm_zone, at.tm_gmtoff]),
    "zoneinfo ZoneInfo": _text,
    "_io BytesIO": _buffer,
    "_io StringIO": _buffer,
    "fractions Fraction": _text,
    "ipaddress _IPAddressBase": _text,
    "yarl URL": _text,
    "pydantic _BaseUrl": _text,
    "pydantic _BaseMultiHostUrl": _text,
    "pydantic_core Url": _text,
    "pydantic_core MultiHostUrl": _text,
    "requests Response": _response,
    "requests PreparedRequest": _request,
    "requests CaseInsensitiveDict": lambda headers: Parts("headers", _headers(headers)),
    "http HTTPMessage": lambda headers: Parts("headers", _headers(headers)),
}
for _library in ("httpx", "httpx2"):
    _READERS[f"{_library} Response"] = _response
    _READERS[f"{_library} Request"] = _request
    _READERS[f"{_library} URL"] = _text
    _READERS[f"{_library} Headers"] = _READERS["http HTTPMessage"]


def key_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0]} {kind.__name__}"


def reader_of(kind: type) -> _Reader | None:
    """Only for the library's own classes: a subclass of the program's may hold more."""
    package = key_of(kind).partition(" ")[0]
    keys = (key for key in map(key_of, kind.__mro__) if key.startswith(f"{package} "))
    return next(filter(None, map(_READERS.get, keys)), None)


def cells_in(value: Any) -> int:
    is_table = str(type(value).__module__).partition(".")[0] in ("numpy", "pandas")
    return int(getattr(value, "size", 1)) if is_table else 1
