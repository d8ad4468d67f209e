import pytest
from run_files import RunFile, refund_run

import unspool
from unspool.catalog.api import run_filter
from unspool.model.errors import RunNotFoundError

pytestmark = pytest.mark.usefixtures("every_catalog")


@pytest.fixture
def three(store):
    RunFile(store, "Nightly report", age=5 * 86400, groups=["g1"], meta={"n": 3}).finish(1)
    refund_run(store, age=7200, groups=["g1", "g10"], meta={"user": "ada"})
    RunFile(store, "İş 東京", age=5, groups=["g10"]).finish()


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({}, ["İş 東京", "support", "Nightly report"]),
        ({"limit": 1}, ["İş 東京"]),
        ({"status": "FAILED"}, ["Nightly report"]),
        ({"group": "g1"}, ["support", "Nightly report"]),
        ({"name": "nightly"}, ["Nightly report"]),
        ({"name": "%"}, []),
        ({"meta": {"n": "3"}}, ["Nightly report"]),
        ({"meta": {"n": 3, "user": "ada"}}, []),
        ({"since": "1d"}, ["İş 東京", "support"]),
    ],
)
def test_runs_are_filtered_and_newest_first(three, filters, names):
    assert [run.name for run in unspool.runs(**filters)] == names


def test_a_listed_run_has_the_loaded_run_s_figures_and_its_first_error(store):
    written = refund_run(store)
    (run,) = unspool.runs()
    assert run.summary_json().items() >= unspool.load(written.id).summary_json().items()
    assert run.first_error == "issue_refund: ValueError: payments gave no answer"


def test_pages_follow_each_other_and_free_text_filters(three, every_catalog):
    catalog = every_catalog()
    assert [run.name for run in catalog.runs(run_filter(), 1, 1).found] == ["support"]
    assert [run.name for run in catalog.runs(run_filter(text="PAYMENTS user=ada")).found] == [
        "support"
    ]


def test_asking_makes_no_store(store):
    assert (unspool.runs(), unspool.search("x"), unspool.stats().runs) == ([], [], 0)
    assert not store.exists()


def test_a_reference_never_opens_a_path(store, every_catalog):
    run, catalog = refund_run(store), every_catalog()
    assert catalog.resolve("last") == run.id
    assert catalog.raw(run.id[:6]) == run.path.read_bytes()
    with pytest.raises(RunNotFoundError):
        catalog.raw(str(run.path))


def test_waiting_ends_with_a_new_run_a_new_span_or_a_death(store, every_catalog):
    catalog = every_catalog()
    marks = [catalog.wait(None, 0)]
    run = RunFile(store)
    for change in (lambda: None, lambda: run.tool("a"), run.die):
        change()
        marks.append(every_catalog().wait(marks[-1], 5))
        assert catalog.wait(marks[-1], 0) == marks[-1]
    assert len(set(marks)) == 4


def test_a_run_is_found_by_prefix_position_and_trace_id(store, every_catalog):
    original, replay = RunFile(store, age=90), RunFile(store, age=30, replay_of="0" * 16)
    for run in (original, replay):
        run.end(run.start("workflow", "chat", trace_id="trace_Ab1"))
        run.finish()
    catalog = every_catalog()
    for reference in (original.id, original.id[:9].upper(), "last~1", "trace_Ab1"):
        assert catalog.resolve(reference) == original.id
    for reference in ("last~2", "zz", "*", ""):
        with pytest.raises(RunNotFoundError):
            catalog.resolve(reference)


def test_a_prefix_of_several_runs_is_refused(store, every_catalog):
    firsts = [RunFile(store).finish().id[0] for _ in range(17)]
    with pytest.raises(RunNotFoundError, match="ambiguous"):
        every_catalog().resolve(max(firsts, key=firsts.count))


def test_a_listed_run_has_its_first_input_and_what_a_replay_came_to(store):
    recorded = refund_run(store, age=20)
    fork = RunFile(store, age=10, replay_of=recorded.id)
    fork.write("info", data={"receipt": {"status": "forked"}})
    fork.finish()
    found = [(run.first_input, run.replay_status) for run in unspool.runs()]
    assert found == [(None, "forked"), ("Refund order A-1042", None)]
