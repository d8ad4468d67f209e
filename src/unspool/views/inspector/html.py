"""The inspector and one run in one file, which works offline and can load nothing."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from unspool.analysis.context_window import growth
from unspool.analysis.explain import explain
from unspool.analysis.graphs import run_graph
from unspool.model.runs import Run
from unspool.model.why import stored_in
from unspool.views.inspector.detail import Details
from unspool.views.inspector.encoding import encode
from unspool.views.inspector.outline import outline
from unspool.views.inspector.packing import Table

STATIC = Path(__file__).parent / "static"
_STYLE_TAG = '<link rel="stylesheet" href="static/inspector.css" />'
_SCRIPT_TAG = '<script src="static/inspector.js"></script>'


def content_policy(script: str, style: str, connect: str) -> str:
    """A Content-Security-Policy that allows these sources, embedded pictures and nothing else."""
    return (
        f"default-src 'none'; script-src {script}; style-src {style}; connect-src {connect}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def render_html(run: Run) -> str:
    page, style, script = (
        (STATIC / name).read_text(encoding="utf-8")
        for name in ("index.html", "inspector.css", "inspector.js")
    )
    # Inside a script element, these two would change where the element ends.
    script = script.replace("</script", "<\\/script").replace("<!--", "\\x3c!--")
    data = encode(_packed(run)).decode().replace("<", "\\u003c")
    policy = content_policy(_digest(script), _digest(style), "'none'")
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}" /><style>{style}</style>'
    before, after = page.replace(_STYLE_TAG, head).split(_SCRIPT_TAG)
    embedded = f'<script type="application/json" id="unspool-data">{data}</script>'
    return f"{before}{embedded}<script>{script}</script>{after}"


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _packed(run: Run) -> dict[str, Any]:
    """Every answer that the run's page can ask for, by its path in the API."""
    table, details, base = Table(), Details(run), f"runs/{run.id}"
    answers = {
        base: table.add_whole(outline(run, cursor="saved")),
        f"{base}/files": table.add_whole(run.files),
        f"{base}/graph": table.add_whole(run_graph(run)),
        f"{base}/context": table.add_whole(growth(run)),
        f"{base}/explain": table.add_whole(explain(run)),
        f"{base}/why": table.add_whole(stored_in(run.info)),
        f"scores?run={run.id}": table.add_whole([score.to_json() for score in run.scores]),
    }
    for number in range(details.snapshot_count):
        answers[f"{base}/snapshots/{number}"] = table.add(details.snapshot(number))
    for path, number in details.file_diffs.under(None):
        diff = details.file_diffs.diff(path, number)
        answers[f"{base}/changes/{number}?path={path}"] = table.add_whole(diff)
    for span in (None, *run.spans):
        which = f"?span={span.id}" if span else ""
        answers[f"{base}/detail{which}"] = table.add(details.of(span))
        answers[f"{base}/events{which}"] = table.add(details.events(span))
    return {"run": run.id, "answers": answers, "table": table.entries}
