"""One query, with the same answers from a folder and from a cluster."""

import random
import time
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from run_files import RunFile, refund_run

import unspool
from unspool import UnspoolError
from unspool.catalog import terms
from unspool.catalog.api import run_filter, run_order
from unspool.catalog.suggestions import suggestions

DAY = 86400


@pytest.fixture
def runs(store):
    """By their names: `bills` has failed, `support` has a failed tool, `cats` has no model call."""
    bills = RunFile(store, "bills", age=5 * DAY, meta={"customer": "c1", "seats": 9})
    agent = bills.start("agent", "Billing Desk")
    bills.model(["I want a chargeback"], "Let me see", name="gpt-4.1-2025-04-14", parent=agent)
    bills.tool("refund", {"why": "late fee"}, "100% done", took=40, parent=agent)
    bills.end(agent)
    bills.finish(1)
    support = refund_run(store, age=7200, groups=["chat-7"], meta={"customer": "c10", "seats": 10})
    cats = RunFile(store, "cats", age=60, groups=["chat-70"], meta={"status": "a b"})
    cats.tool("pet", "fee, late", "猫")
    cats.finish()
    unspool.score(bills.id, "helpful", 0)
    unspool.score(support.id, "helpful", True, span=2)
    unspool.score(support.id, "tone", "curt")
    return {"bills": bills, "support": support, "cats": cats}


def names(query=None, **options):
    return " ".join(run.name for run in unspool.runs(query, **options))


FOUND = {
    "": "cats support bills",
    "CHARGEBACK refund 100%": "bills",
    "chargeback payments": "",
    "late fee": "cats bills",
    '"late fee"': "bills",
    "\ufeff “late fee”\r\n": "bills",
    "猫": "cats",
    "refund status:failed": "bills",
    "Status:Error": "bills",
    "-status:ok": "support bills",
    "name:UPP": "support",
    "group:chat-7": "support",
    "-has:group": "bills",
    "customer=c1": "bills",
    "customer!=c1": "cats support",
    "seats=10": "support",
    'meta.status="a b"': "cats",
    "model:GPT-4.1": "support bills",
    "model:gpt-4.1-2025-04-14": "bills",
    "tool:refund": "bills",
    'agent:"billing desk" tool:refund': "bills",
    "failed:issue_refund": "support",
    "signal:tool_error": "support",
    "since:24h": "cats support",
    "cost>0.003": "support",
    "cost <= $0.003 cost>0": "bills",
    "duration>30s": "bills",
    "duration<500ms": "cats",
    "tokens>=2.2k": "support",
    "score.helpful<1": "bills",
    "score.helpful=true": "support",
    "-score.helpful<1": "cats support",
    "score.tone=curt": "support",
    "-has:score": "cats",
    "ValueError: payments": "support",
    "is:replay": "",
}


def test_every_word_and_term_must_hold_anywhere_in_the_run(runs, every_catalog):
    assert {query: names(query) for query in FOUND} == FOUND
    day = time.strftime("%Y-%m-%d", time.gmtime(runs["bills"].started))
    assert names(f"day:{day}") == names(runs["bills"].id[:8]) == "bills"
    assert names("refund", status="warning") == "support"


def test_runs_sort_by_any_column_and_the_unknown_come_last(runs, store, every_catalog):
    assert names(sort="duration") == "bills support cats"
    assert names(sort="tokens") == "support bills cats"
    assert names(sort="tokens", ascending=True) == "cats bills support"
    assert names(sort="name", ascending=True) == "bills cats support"
    assert names(sort="meta.seats") == "support bills cats"
    assert names("refund", sort="cost", limit=1) == "support"
    unspool.score(runs["cats"].id, "helpful", 0.5)
    assert names("-name:support", sort="score.helpful", ascending=True) == "bills cats"
    (unknown := RunFile(store, "unknown")).model(["Hi"], "Hello", usage={})
    unknown.finish()
    assert names(sort="cost") == "support bills cats unknown"
    assert names(sort="cost", ascending=True) == "cats bills support unknown"


def test_a_running_run_has_its_time_so_far(store, every_catalog):
    for took in (10, 2000, 4000, 6000):
        (run := RunFile(store, f"took-{took}", age=9000)).tool("work", took=took)
        run.finish()
    running = [RunFile(store, f"for-{age}", age=age) for age in (1000, 5000)]
    order = ["took-6000", "for-5000", "took-4000", "took-2000", "for-1000", "took-10"]
    for ascending, expected in ((False, order), (True, order[::-1])):
        assert names(sort="duration", ascending=ascending).split() == expected
        for offset in range(6):
            page = every_catalog().runs(run_filter(), 2, offset, run_order("duration", ascending))
            assert ([run.name for run in page.found], page.count) == (expected[offset:][:2], 6)
    assert names("duration>3000", sort="duration").split() == order[:3]
    assert names("-duration>=3000", sort="duration").split() == order[3:]
    for run in running:
        run.finish()


CANNOT_MATCH = {
    "custmer=c1": "no run has the metadata `custmer`; did you mean `customer=c1`?",
    "Customer=c1": "did you mean `customer=c1`?",
    "customer=C1": "no run has the customer `C1`; did you mean `customer=c1`?",
    "modle=gpt-4.1": "did you mean `model:gpt-4.1`?",
    "retries=3": 'runs have customer, seats, status. To find the text, write "retries=3"',
    "helpful=0": "did you mean `score.helpful=0`?",
    "score.helpfull<1": "no run has a score named `helpfull`; did you mean `score.helpful<1`?",
    "has:scroe": "did you mean `has:score`?",
    "refund tool:lookup": "did you mean `tool:lookup_order`?",
    "failed:isue_refund": "did you mean `failed:issue_refund`?",
    "status:ok status:failed": "no run is both ok and failed",
}


def test_a_query_that_cannot_match_says_why_and_one_that_is_narrow_does_not(runs, every_catalog):
    for query, said in CANNOT_MATCH.items():
        with pytest.warns(UserWarning) as caught:
            assert names(query) == ""
        assert said in str(caught[0].message)
    for ask in (unspool.problems, lambda query: unspool.stats(where=query)):
        with pytest.warns(UserWarning, match="custmer"):
            ask("custmer=c1")
    with warnings.catch_warnings(action="error"):
        for query in ("customer=c2", "failed:refund", "tool:explode", "tool:pet customer=c1"):
            assert names(query) == ""


def test_text_with_a_minus_or_a_colon_is_still_found(store):
    texts = ["https://shop.test/a?b=c", "ValueError: x", "--force", "-5", "-rf", "e-mail"]
    (run := RunFile(store)).tool("log", None, " ".join(texts))
    run.finish()
    for text in texts:
        assert names('"-rf"' if text == "-rf" else text) == "demo"


def test_a_page_has_the_count_of_all_and_each_run_s_best_place(runs, every_catalog):
    answer = every_catalog().runs(run_filter(query="refund payments"), 1, 0, run_order("cost"))
    (run,) = answer.found
    assert (run.match.name, run.match.row, run.scores["tone"]) == ("issue_refund", 4, "curt")
    assert "payments gave no answer" in run.match.snippet
    answer = every_catalog().runs(run_filter(query="e"), 1, 1)
    assert (answer.count, [run.name for run in answer.found]) == (3, ["support"])


def test_a_changed_score_changes_the_answer_and_no_other_label(runs, every_catalog):
    assert names("score.helpful<1") == "bills"
    unspool.score(runs["bills"].id, "helpful", 1)
    assert (names("score.helpful<1"), names("customer=c1 has:score")) == ("", "bills")


@pytest.mark.parametrize(
    "by", ["model", "tool", "agent", "day", "group", "meta.customer", "score.helpful"]
)
def test_each_row_of_stats_has_the_query_for_its_runs(runs, every_catalog, by):
    rows = unspool.stats(by=by).rows
    assert rows
    for row in (row for row in rows if row.query is not None):
        listed, failed = unspool.runs(row.query), unspool.runs(row.errors_query)
        assert listed and len(failed) == row.errors
        assert by in ("model", "tool", "agent") or len(listed) == row.count


def test_stats_group_by_metadata_and_scores_among_the_runs_of_a_query(runs, every_catalog):
    def rows(**options):
        return {r.key: (r.count, r.errors, r.input_tokens) for r in unspool.stats(**options).rows}

    assert rows(by="meta.customer") == {
        "c1": (1, 1, 1000),
        "c10": (1, 0, 2000),
        "(none)": (1, 0, None),
    }
    assert rows(by="score.helpful", where="refund") == {"0": (1, 1, 1000), "true": (1, 0, 2000)}
    assert unspool.stats(where="chargeback").total.cost_usd == pytest.approx(0.0028)


def test_any_metadata_is_found_by_the_term_that_is_written_for_it(store, every_catalog):
    odd = {
        "a key": 'say "hi"',
        "cost": "=1",
        "k": "x" * 300,
        "path": "C:\\new",
        "ü": "“q”\n",
        "e": "",
    }
    RunFile(store, "odd", meta=odd).finish()
    RunFile(store, "other", meta=dict.fromkeys(odd, "x" * 301)).finish()
    for key, value in odd.items():
        assert names(terms.written(f"meta.{key}", value)) == "odd"
        assert sorted(names(row.query) for row in unspool.stats(by=f"meta.{key}").rows) == [
            "odd",
            "other",
        ]


def test_terms_and_values_are_suggested(runs, every_catalog):
    def offered(query):
        return [(one.query, one.count) for one in suggestions(every_catalog(), query)]

    assert offered("refund cus") == [("refund customer=", 2)]
    assert offered("customer=") == [("customer=c1 ", 1), ("customer=c10 ", 1)]
    assert offered('-agent:"Bil') == [('-agent:"billing desk" ', 1)]
    assert offered("score.h") == [("score.helpful=", 2)]
    assert names(offered("problem:payments")[0][0]) == "support"


def test_a_long_result_that_its_parent_repeats_is_found_in_the_step(store, every_catalog):
    run, text = RunFile(store), "word " * 600 + "needle"
    parent = run.start("workflow", "graph")
    run.end(run.start("step", "fetch", parent=parent), 1, text)
    run.end(parent, 1, text)
    run.finish()
    assert [hit.name for hit in unspool.search("needle")] == ["fetch"]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("stauts:failed", "did you mean status:failed"),
        ("status:broken", "use one of"),
        ("status: failed", "lacks a value"),
        ("status=failed", "write status:failed"),
        ("customer:acme", "for metadata write customer=acme"),
        ("cost>lots", "needs a number"),
        ("cost>0,5", "needs a number"),
        ("seats>3", "compare as numbers"),
        ('"late fee', "is not closed"),
        ("a OR b", "all words and terms must hold"),
        ("-refund", "a minus works only before a term"),
        ('-"late fee"', "a minus works only before a term"),
        ("day:22.12.", "year first"),
        ("signal:nothing", "tool_error"),
        ("a" * 5000, "4,000 characters"),
        ("a " * 51, "50 words"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_explained(query, said):
    with pytest.raises(UnspoolError) as raised:
        unspool.runs(query)
    assert said in f"{raised.value.message} {raised.value.hint}"


@pytest.mark.filterwarnings("ignore:no run ")
def test_any_text_is_a_query_or_a_clear_error_and_a_server_reads_it_alike(runs):
    chance = random.Random(0)
    pieces = [
        *terms.KEYS,
        *terms.FIGURES,
        *'"\\:=<>!-. \0\ud800é%*1',
        "meta.",
        "score.",
        "9" * 30,
        "e999",
        "nan",
    ]
    for _ in range(1500):
        query = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        try:
            read = terms.parse_query(query)
        except UnspoolError:
            continue
        again = terms.parse_query(" ".join(term.typed for term in read))
        assert again == read or "since:" in query, query
        if chance.random() < 0.1:
            unspool.runs(query)


PIECES = [*terms.KEYS, *terms.FIGURES, "meta.", "score.", *':=<>!-"\\ .,$猫İ²\0', "9" * 30, "1e99"]
PIECES += ["nan", "7d", "0001-01-01", "9999-12-31", "failed", "true"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_query_is_explained_or_means_the_same_as_it_is_sent_to_a_server(query):
    try:
        found = terms.parse_query(query)
    except UnspoolError as error:
        assert error.hint
    else:
        assert terms.parse_query(" ".join(term.typed for term in found)) == found
