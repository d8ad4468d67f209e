"""An eval's result for a pull request, as Markdown, and for CI, as JUnit XML."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from unspool.evals.result import CaseResult, Evaluation
from unspool.evals.suites import free_arguments_line
from unspool.model.text import one_line, plural
from unspool.views import evaluation as words

_MARKS = {"worse": "❌", "error": "⚠️", "better": "✅", "changed": "🔹", "same": ""}
_MOST_CHARS = 60_000  # GitHub takes 65,536 in a comment.
_NO_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def markdown(evaluation: Evaluation) -> str:
    facts = [*words.totals_phrases(evaluation), words.spending_words(evaluation)]
    lines = [f"### Eval {_code(evaluation.suite)} · {evaluation.summary}", ""]
    if evaluation.stopped:
        lines += [f"Stopped early: {_code(evaluation.stopped)}", ""]
    cases = words.in_order(evaluation)
    lines += ["| result | case | why | cost | tokens | time |", "|---|---|---|--:|--:|--:|"]
    room = _MOST_CHARS
    for shown, case in enumerate(cases):
        if (room := room - len(row := _row(case))) < 0:
            lines += ["", f"And {plural(len(cases) - shown, 'more case')}."]
            break
        lines.append(row)
    lines += ["", " · ".join(facts).replace("$", r"\$"), ""]
    if left_out := words.left_out_words(evaluation):
        lines += [_code(left_out), ""]
    if evaluation.free_arguments:
        line = _code(free_arguments_line(evaluation.free_arguments), 3000)
        lines += [f"If their wording is free, put {line} above the first case.", ""]
    return "\n".join(lines)


def _row(case: CaseResult) -> str:
    result = f"{_MARKS[case.result]} {words.result_words(case)}".strip()
    why = "<br>".join(map(_code, case.reasons[:4]))
    cells = [result, _code(case.name), why, *words.changes(case.before, case.after)]
    return f"| {' | '.join(cells)} |"


def _code(text: str, limit: int = 400) -> str:
    """In a code span, no link, picture, tag or @mention comes alive. A table reads `|` first."""
    plain = one_line(text, limit).replace("`", "'").replace("|", "¦")
    return f"`{_NO_XML.sub('?', plain)}`"


def junit(evaluation: Evaluation) -> str:
    name, cases = _text(evaluation.suite), evaluation.cases
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(map(_has_failed, cases))),
        "errors": str(evaluation.totals.error),
        "time": f"{evaluation.duration_s:.3f}",
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=name, timestamp=evaluation.started[:19])
    for case in cases:
        test = SubElement(suite, "testcase", classname=f"evals.{name}", name=_text(case.name))
        told = "\n".join([words.result_words(case), *map(_text, case.reasons)])
        if case.result == "error" or _has_failed(case):
            tag, first = "error" if case.result == "error" else "failure", case.reasons[:1]
            SubElement(test, tag, message=_text("".join(first)), type=case.result).text = told
        else:
            SubElement(test, "system-out").text = told
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _has_failed(case: CaseResult) -> bool:
    return case.result == "worse" and not case.accepted


def _text(text: str) -> str:
    return _NO_XML.sub("?", one_line(text, 1000))
