"""A suite's kept runs are read by their ids, with no import, and no other file is."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from run_files import RunFile, refund_run

import unspool
from unspool.evals.result import SUMMARY_LABEL, CaseResult, EvalTotals, Evaluation
from unspool.model.keys import Info
from unspool.server.access import SharedToken
from unspool.server.serving import Inspector


@contextmanager
def served(store, **options):
    headers = {"Authorization": "Bearer " + "t" * 32}
    with (
        Inspector(store, port=0, open=False, **options) as inspector,
        httpx.Client(base_url=f"{inspector.address}/api", trust_env=False, headers=headers) as api,
    ):
        yield api


@pytest.fixture
def keep(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def keep_in(folder):
        run = refund_run(tmp_path_factory.mktemp("gone"))
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "cases.toml").write_text('[late]\ncommand = "true"\n')
        shutil.move(run.path, Path(folder, "late.jsonl"))
        return run.id

    return keep_in


def evaluated(store, kept, file):
    run = RunFile(store, meta=SUMMARY_LABEL)
    cases = [CaseResult("late", kept, [], "same", [], kept_file=str(file))]
    found = Evaluation(run.id, "desk", "", 1, 1, [], None, "", EvalTotals(), cases)
    run.write("info", data={Info.EVAL: found.to_json()})
    run.finish()


def test_a_kept_run_is_read_from_its_suite_which_stays_as_it_is(store, keep):
    kept, new = keep("evals/desk"), refund_run(store)
    with served(store) as api:
        assert api.get("diff", params={"a": kept, "b": new.id}).json()["same"]
        assert len(api.get(f"runs/{kept}").json()["rows"]) == 5
        scored = api.post("scores", json={"run": kept, "name": "helpful", "value": 1})
        assert "unspool import" in scored.json()["hint"]
        assert sorted(p.name for p in Path("evals/desk").iterdir()) == ["cases.toml", "late.jsonl"]
        assert [run.id for run in unspool.runs()] == [new.id]

        accepted = keep("evals/desk")
        assert api.get(f"runs/{kept}").status_code == 404
        assert api.get(f"runs/{accepted}").status_code == 200


def test_an_eval_leads_to_a_suite_elsewhere_in_the_project_and_to_no_other_file(
    store, keep, tmp_path_factory
):
    outside = tmp_path_factory.mktemp("outside")
    inside, foreign, unlisted = keep("tests/desk"), keep(outside), keep("notes")
    Path("notes/cases.toml").unlink()
    Path("link").symlink_to(outside)
    evaluated(store, inside, "tests/desk/late.jsonl")
    evaluated(store, unlisted, "notes/late.jsonl")
    for folder in (outside, f"../{outside.name}", "link"):
        evaluated(store, foreign, f"{folder}/late.jsonl")
    with served(store) as api:
        assert api.get(f"runs/{inside}").status_code == 200
        for reference in (foreign, unlisted, "tests/desk/late.jsonl"):
            assert api.get("diff", params={"a": reference, "b": inside}).status_code == 404


def test_a_server_with_tokens_reads_only_its_store(store, keep):
    kept = keep("evals/desk")
    with served(store, tokens=SharedToken("t" * 32)) as api:
        assert api.get(f"runs/{kept}").status_code == 404
