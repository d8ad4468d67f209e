"""The cases file, the totals and the reports, with no program run."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from unspool import UnspoolError
from unspool.evals import verdict
from unspool.evals.result import CaseResult, Evaluation, Trial
from unspool.evals.suites import Suite
from unspool.evals.totals import summary_of, totals_of
from unspool.views.eval_reports import junit, markdown

CLEAN = '[one]\ncommand = "python a.py \'é b\'"\nexpect_no_tool = ["refund"]\n'


def cases_in(folder, content):
    (folder / "cases.toml").write_bytes(content)
    return Suite(folder).cases()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", " \r\n\r\n").encode(),
        CLEAN.replace("expect_no_tool", "Expect-No-Tool")
        .replace('["refund"]', "'refund'")
        .encode(),
    ],
)
def test_a_cases_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert cases_in(tmp_path, content) == cases_in(tmp_path, CLEAN.encode())


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(UnspoolError, match="not UTF-8"):
        cases_in(tmp_path, CLEAN.encode(encoding))


def test_a_command_with_no_break_spaces_is_named(tmp_path):
    (case,) = cases_in(tmp_path, '[one]\ncommand = "python\xa0app.py"\n'.encode())
    assert "no-break space" in case.problem


def test_a_repeated_name_spoils_only_the_later_case(tmp_path):
    first, second = cases_in(tmp_path, CLEAN.encode() * 2)
    assert first.problem is None and "the same name" in second.problem


def test_free_arguments_above_the_first_case_hold_for_all(tmp_path):
    text = f'Free-Arguments = "a.b"\n{CLEAN}free_arguments = ["c.d"]\n[two]\nfree_arguments = "e"'
    one, two = cases_in(tmp_path, text.encode())
    assert one.free_arguments == ("a.b", "c.d") and "send_email.body" in two.problem


def evaluation_of(*results, name="case", reasons=()):
    cases = []
    for each in results:
        trials = [Trial("run", result, list(reasons), complete=True) for result in each.split()]
        cases.append(case := CaseResult(name, "kept", [], "error", [], trials=trials))
        verdict.conclude(case)
    totals = totals_of(cases, [])
    summary = summary_of(cases, totals)
    return Evaluation("id", name, "2026-01-01T00:00:00", 1, 1, [], None, summary, totals, cases)


@pytest.mark.parametrize(
    ("trials", "result", "flaky"),
    [
        ("same changed", "changed", False),
        ("same worse", "worse", True),
        ("better better same", "better", True),
        ("better better error", "error", False),
    ],
)
def test_most_trials_decide(trials, result, flaky):
    (case,) = evaluation_of(trials).cases
    assert (case.result, case.flaky) == (result, flaky)


def test_many_flaky_cases_that_lean_one_way_are_more_than_chance():
    assert evaluation_of("worse worse worse same", "better same same same").totals.within_chance
    assert evaluation_of(*["worse worse worse same"] * 12).totals.within_chance is False


def test_recorded_text_stays_text_in_both_reports():
    text = "a|b `` ![x](http://127.0.0.1/x) <img src=x> @all ]]> & \x1b[31m\n# h \ufffe\\"
    evaluation = evaluation_of("worse", name=text, reasons=[text])
    html = MarkdownIt("commonmark").enable("table").render(markdown(evaluation))
    assert "<img" not in html and "<a " not in html and "<h1" not in html
    assert html.count("<td") == 6 and html.count("<code>") == 3
    failure = ElementTree.fromstring(junit(evaluation).encode()).find(".//failure")
    assert "<img src=x> @all ]]> &" in failure.get("message")
