import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from run_files import RunFile, refund_run

import unspool
from unspool.catalog import documents

pytestmark = pytest.mark.usefixtures("every_catalog")


def names(text, **options):
    return [hit.name for hit in unspool.search(text, **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NO ANSWER payments", ["issue_refund"]),
        ('"answer no"', []),
        ("kup_ord", ["lookup_order"]),
        ("orderid", ["lookup_order"]),
        ("東京", ["lookup_order"]),
        ("都", ["lookup_order"]),
        ("京東", []),
        ("80", ["lookup_order"]),
        ('{"orderId":"A-1042"}', ["lookup_order"]),
        ("error", ["issue_refund"]),
        ("tool", ["lookup_order", "issue_refund"]),
        ("tool 1042 failed", ["issue_refund"]),
        ("Refund order A-1042", ["gpt-4.1"]),
        ("any news", ["gpt-4.1"]),
    ],
)
def test_a_search_finds_the_same_with_the_index_and_in_one_run(store, text, expected):
    run = refund_run(store)
    assert names(text) == expected
    assert unspool.search(text) == unspool.search(text, run=run.path)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(start=st.integers(0, 70), length=st.integers(1, 30))
def test_any_piece_of_a_text_finds_it_whatever_marks_it_holds(store, start, length):
    text = 'say "hi" AND (x OR NEAR/2) -y* ^z: it\'s 100%_\\ '
    text += "naïve İş ß 東京です 🙂 <b> &amp; [red]x[/] end"
    if not store.exists():
        run = RunFile(store, "r")
        run.tool("echo", None, text)
        run.finish()
    piece = text[start : start + length]
    assert not piece.strip() or "echo" in names(piece)


def test_filters_narrow_by_kind_status_and_time(store):
    refund_run(store, age=5 * 86400)
    run = RunFile(store, age=60)
    step = run.start("step", "triage")
    run.note(step, "route", to="refund desk", intent="A-1042")
    run.end(step)
    run.finish()
    assert names("1042", kind="route") == names("1042", since="1d") == ["triage"]
    assert names("1042", status="failed") == ["issue_refund"]


def test_a_limit_keeps_the_newest_runs_whenever_they_were_indexed(store):
    ids = {}
    for age in (500, 100, 900000, 300):
        ids[age] = refund_run(store, age=age).id
        unspool.search("x")
    assert [hit.run for hit in unspool.search("payments", limit=2)] == [ids[100], ids[300]]


def test_a_snippet_shows_the_place_in_a_huge_text_but_no_picture(store):
    run = RunFile(store)
    picture = "data:image/png;base64," + "QUJD" * 100_000
    run.tool("read", {"page": picture}, "Straße " * 50_000 + "the Needle is here " + "hay " * 100)
    run.finish()
    (hit,) = unspool.search("needle")
    assert "the Needle is here" in hit.snippet and len(hit.snippet) < 200
    assert names("QUJDQUJD") == []


def test_text_past_the_limit_is_not_searched(store, monkeypatch):
    monkeypatch.setattr(documents, "MAX_CHARS", 1000)
    run = RunFile(store)
    run.tool("read", None, "early " * 200 + "late")
    run.finish()
    assert (names("early"), names("late")) == (["read"], [])


def test_a_lone_surrogate_and_a_null_harm_nothing(store):
    with unspool.run("odd \ud83e"), unspool.span("cut \ud83e\0", input="ok \ud83e needle\0"):
        pass
    assert len(unspool.search("needle")) == len(unspool.search("needle \ud83e\0")) == 1
    assert len(unspool.runs(name="odd \\ud83e")) == 1 and unspool.runs(name="x\ud83e") == []


def test_the_indexed_text_is_linear_in_turns(store):
    def indexed_chars(turns):
        run, said = RunFile(store), []
        for turn in range(turns):
            said.append(f"question {turn} " + f"q{turn}x " * 40)
            step = run.start("step", "chat", input={"messages": said, "pad": " ".join(said)})
            run.model(said, answer := f"answer {turn} " + f"a{turn}x " * 40, parent=step)
            run.end(step)
            said.append(answer)
        return sum(len(d.text) for d in documents.documents(unspool.load(run.finish().path)))

    assert indexed_chars(100) < 6 * indexed_chars(20)
