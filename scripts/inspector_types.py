"""Write the inspector's TypeScript types from the Python types of the server's answers.

A dataclass, a `msgspec.Struct` or a `TypedDict` becomes an interface. `Annotated[X, Y]` stands
for the JSON of Y.
"""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin, get_type_hints

import msgspec

from unspool.analysis.context_window import Growth, Window
from unspool.analysis.diff.result import Change, Place
from unspool.analysis.explain.result import Explanation
from unspool.analysis.graphs.result import Edge, Graph, Node
from unspool.catalog.base import Hit, ListedJson, Mistake
from unspool.catalog.stats import Stats
from unspool.catalog.suggestions import Suggestion
from unspool.evals.result import Evaluation
from unspool.model.events import Status
from unspool.model.files import ChangedFile
from unspool.model.runs import ModelJson, SummaryJson
from unspool.model.scores import ScoreJson
from unspool.server.answers import (
    Editable,
    Matches,
    ProblemPage,
    RunPage,
    Session,
    StatsPage,
    StoreFacts,
)
from unspool.server.jobs import Job
from unspool.views.inspector import answers
from unspool.views.inspector.comparison import Comparison
from unspool.views.inspector.finding import Sighting
from unspool.views.inspector.outline import Outline

FILE = Path(__file__).resolve().parent.parent / "ui" / "src" / "data" / "types.ts"
HEADER = f"""\
// The JSON of the HTTP API. Do not edit: `python scripts/inspector_types.py` writes this file.

export type Status = {" | ".join(map(json.dumps, get_args(Status)))};
"""
# What these refer to is written too.
ANSWERS = [
    ListedJson,
    Outline,
    answers.Detail,
    answers.Snapshot,
    answers.FileDiff,
    ChangedFile,
    answers.Turn,
    Growth,
    Comparison,
    Sighting,
    Mistake,
    Hit,
    Graph,
    Explanation,
    Stats,
    RunPage,
    StatsPage,
    ProblemPage,
    Suggestion,
    Matches,
    StoreFacts,
    Session,
    ScoreJson,
    Evaluation,
    Job,
    Editable,
]
# Python's modules keep these names apart; one TypeScript file cannot.
NAMES = {
    ScoreJson: "Score",
    SummaryJson: "RunSummary",
    ListedJson: "ListedRun",
    ModelJson: "ModelFacts",
    Window: "ContextWindow",
    Node: "GraphNode",
    Edge: "GraphEdge",
    Change: "DiffChange",
    Place: "DiffPlace",
}
PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


class Interfaces:
    def __init__(self) -> None:
        self.classes: dict[str, type] = {}
        self.texts: list[str] = []

    def of(self, hint: Any) -> str:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self.of(arguments[1])
        if origin is Literal:
            return " | ".join(map(json.dumps, arguments))
        if origin in (Union, UnionType):
            return " | ".join(dict.fromkeys(map(self.of, arguments)))
        if origin is list or (origin is tuple and arguments[-1] is ...):
            item = self.of(arguments[0])
            return f"({item})[]" if " | " in item else f"{item}[]"
        if origin is tuple:
            return f"[{', '.join(map(self.of, arguments))}]"
        if origin is dict:
            return f"Record<string, {self.of(arguments[1])}>"
        return "unknown" if hint is Any else PLAIN.get(hint) or self._interface(hint)

    def _interface(self, kind: type) -> str:
        name = NAMES.get(kind, kind.__name__)
        if name not in self.classes:
            self.classes[name] = kind
            hints = get_type_hints(kind, include_extras=True)
            fields = "".join(self._field(kind, field, hint) for field, hint in hints.items())
            if kind is answers.Note:
                fields += "  [field: string]: unknown;\n"
            self.texts.append(f"export interface {name} {{\n{fields}}}\n")
        elif self.classes[name] is not kind:
            raise SystemExit(f"two types are called {name}: give {kind} another name in NAMES")
        return name

    def _field(self, owner: type, name: str, hint: Any) -> str:
        defaults = _omitted_defaults(owner)
        optional = name in defaults or get_origin(hint) is NotRequired
        text = self.of(get_args(hint)[0] if get_origin(hint) is NotRequired else hint)
        if name in defaults and defaults[name] is None:
            text = text.removesuffix(" | null")
        if name in ("status", "severity"):  # Python holds a status as any text.
            text = text.replace("string", "Status")
        return f"  {name}{'?' * optional}: {text};\n"


def _omitted_defaults(kind: type) -> dict[str, Any]:
    """The fields that msgspec leaves out when they have their default value."""
    if not (issubclass(kind, msgspec.Struct) and kind.__struct_config__.omit_defaults):
        return {}
    return {one.name: one.default for one in msgspec.structs.fields(kind) if not one.required}


def source() -> str:
    interfaces = Interfaces()
    for answer in ANSWERS:
        interfaces.of(answer)
    return "\n".join([HEADER, *interfaces.texts])


if __name__ == "__main__":
    FILE.write_text(source(), encoding="utf-8")
