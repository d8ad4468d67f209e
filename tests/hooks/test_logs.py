"""What a program logs: kept on its span, with no change to what its handlers see."""

import asyncio
import gc
import logging
import sys

import loguru
import pytest
from lab import notes
from support import cli, with_models, write_program
from traces import KEY

import unspool
from unspool.hooks.stdlib import logs

log = logging.getLogger("shop")


def caught(how):
    try:
        {}["order"]
    except KeyError:
        if how == "exception":
            log.exception("the reply failed")
        else:
            log.error("the reply failed: %s", sys.exception())


@pytest.mark.parametrize("how", ["exception", "error"])
def test_a_logged_exception_is_trouble_on_its_span(lab, how):
    run = lab.record(unspool.traced(name="reply")(lambda: caught(how)))
    (span,) = run.spans
    assert (run.status, run.origin, span.notes[0].kind) == ("warning", span.id, "log")
    found = unspool.explain(run.id)
    assert "span reply (#1) caught and logged KeyError: 'order' (test_logs.py:" in found.verdict
    assert "log error from shop: the reply failed: " in cli("show").stdout
    assert '{}["order"]' in cli("show", "--span", "1").stdout
    assert [problem.count for problem in unspool.problems()] == [1]


def test_a_line_alone_is_shown_and_is_no_failure(lab):
    def program():
        log.info("starting")
        log.warning("the cache is cold for %s", "acme")
        log.error("error rates are up")

    run = lab.record(program)
    found = unspool.explain(run.id)
    assert [(n["level"], n["text"]) for n in notes(run, "log")] == [
        *[("warning", "the cache is cold for acme"), ("error", "error rates are up")]
    ]
    assert (run.status, found.signals, len(found.hints)) == ("ok", [], 2)
    assert 'It logged "the cache is cold for acme", and 1 more.' in found.verdict


def test_a_failure_that_a_span_has_is_not_told_twice(lab):
    @unspool.tool
    def pay():
        raise ConnectionError("down")

    def program():
        try:
            pay()
        except ConnectionError:
            log.exception("paying failed")

    assert [s.rule for s in unspool.explain(lab.record(program).id).signals] == ["tool_error"]


def test_handlers_see_no_frame_of_ours_and_a_loggers_filter_holds(lab):
    class Walking(logging.Handler):
        def emit(self, record):
            frame = sys._getframe(1)
            while frame.f_code.co_filename == logging.__file__:
                frame = frame.f_back
            self.format(record)
            callers.append(frame.f_code.co_name)

    def program():
        quiet.warning("kept")
        quiet.warning("dropped")

    callers, quiet = [], logging.getLogger("quiet")
    quiet.addHandler(Walking())
    quiet.addFilter(lambda record: record.msg != "dropped")
    run = lab.record(program)
    assert callers == ["program"] and [note["text"] for note in notes(run, "log")] == ["kept"]


def test_loguru_is_heard_once_whatever_its_handlers_pass_on(lab):
    def program():
        loguru.logger.info("starting")
        try:
            {}["order"]
        except KeyError:
            loguru.logger.exception("the reply to {} failed", "acme")

    passing_on = loguru.logger.add(lambda said: log.warning(said.record["message"]), level="ERROR")
    run = lab.record(program)
    loguru.logger.remove(passing_on)
    (note,) = notes(run, "log")
    assert (note["text"], note["error"]["type"]) == ("the reply to acme failed", "KeyError")


def test_secrets_are_masked_and_content_can_be_left_out():
    with unspool.run() as masked:
        log.warning("refused %s", KEY)
    with unspool.run(content=False) as bare:
        caught("exception")
    assert KEY not in unspool.load(masked.id).path.read_text()
    run = unspool.load(bare.id)
    assert run.status == "warning" and "KeyError" in unspool.explain(run.id).verdict
    assert not any(word in run.path.read_text() for word in ("order", "reply"))


def test_what_the_program_keeps_from_its_logs_is_not_kept_and_nothing_is_formatted_twice(lab):
    class Scrubbing(logging.Formatter):
        def format(self, record):
            return super().format(record).replace("hunter2", "***")

    class Counted:
        def __str__(self):
            asked.append(1)
            return "it"

    def program():
        own.warning("%s was refused with hunter2", Counted())
        own.warning("user %(user)s gave %(password)s", {"user": "ada", "password": "horse"})
        loguru.logger.warning("got {password}", password="staple")
        try:
            raise ValueError("hunter" + "2")
        except ValueError:
            own.exception("signing in failed")

    asked, own, handler = [], logging.getLogger("scrubbed"), logging.StreamHandler()
    handler.setFormatter(Scrubbing())
    own.handlers, own.propagate = [handler], False
    run = lab.record(program)
    assert not any(word in run.path.read_text() for word in ("hunter2", "horse", "staple"))
    assert (asked, len(notes(run, "log")), run.status) == ([1], 4, "warning")


def test_a_crash_that_no_handler_writes_is_known_by_its_type(lab):
    def program():
        library.warning("unheard")
        try:
            {}["order"]
        except KeyError:
            library.exception("the reply failed")

    library = logging.getLogger("library")
    library.handlers, library.propagate = [logging.NullHandler()], False
    (note,) = notes(lab.record(program), "log")
    assert note["error"].keys() == {"type", "where"} and "text" not in note


def test_an_exception_that_is_logged_before_an_exit_is_one_problem(tmp_path):
    source = """
        import logging, sys
        try: {}["order"]
        except KeyError: logging.exception("giving up"); sys.exit(2)
    """
    assert cli("run", write_program(tmp_path, source)).returncode == 2
    assert ["KeyError" in problem.title for problem in unspool.problems()] == [True]


def test_a_flood_of_warnings_is_cut_and_hides_no_crash(lab, monkeypatch):
    monkeypatch.setattr(logs, "MAX_NOTES", 3)
    run = lab.record(lambda: ([log.warning("again") for _ in range(9)], caught("exception")))
    assert (len(notes(run, "log")), run.info["logs"], run.status) == (4, "cut", "warning")
    assert cli("show").stdout.count("again") == 1
    assert "and at least 2 more from that line" in unspool.explain(run.id).hints[0].message


def test_a_task_that_was_lost_earlier_is_not_blamed_on_this_run(lab):
    async def lose():
        async def fail():
            raise ValueError("earlier")

        lost.append(asyncio.ensure_future(fail()))
        await asyncio.wait(lost)

    lost = []
    asyncio.run(lose())
    assert lab.record(lambda: (lost.clear(), gc.collect())).status == "ok"


SERVICE = """
    import logging, openai
    from fastapi import FastAPI, Response
    from fastapi.responses import StreamingResponse
    from fastapi.testclient import TestClient

    api = FastAPI()

    def ask():
        return openai.OpenAI().responses.create(model="gpt-4o-mini", input="Hi").output_text

    @api.post("/chats/{chat}")
    def stream(chat):
        async def events():
            try:
                yield ask().render_card()
            except Exception:
                logging.getLogger("chat").exception("the reply failed")
                yield "error"
        return StreamingResponse(events())

    @api.post("/caught")
    def caught():
        try:
            ask().render_card()
        except Exception:
            logging.exception("the reply failed")
            return Response(status_code=500)

    @api.post("/refused/{user}/{token}")
    def refused(user, token):
        return Response(ask(), 422)

    for path in ("/chats/12?token=abc", "/caught", "/refused/ada/s3cr3t"):
        TestClient(api).post(path)
"""


@pytest.mark.slow
def test_a_request_that_crashed_does_not_read_as_ok(tmp_path):
    said = with_models("run", "--each-request", write_program(tmp_path, SERVICE))
    assert said.stderr.count("the reply failed") == 2
    refused, failed, streamed = (unspool.load(run.id) for run in unspool.runs())
    assert [run.status for run in (streamed, failed, refused)] == ["warning", "failed", "ok"]
    assert streamed.info["request"] == {"method": "POST", "path": "/chats/12", "status": 200}
    assert "POST /chats/12 → 200" in cli("show", streamed.id).stdout
    assert all("render_card" in unspool.explain(run.id).verdict for run in (streamed, failed))
    assert "The service answered 422." in unspool.explain(refused.id).verdict
    assert len(unspool.problems()) == 2
    assert refused.info["request"]["path"] == "/refused/ada/[REDACTED:secret]"
    assert "s3cr3t" not in refused.path.read_text()
