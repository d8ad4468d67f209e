"""One run for each request, in a FastAPI application. Others are in tests/frameworks."""

import pytest
from support import cli, outline, with_models, write_program

import unspool

APPLICATION = """
    import asyncio, httpx, unspool
    from agents import Agent, Runner, SQLiteSession
    from fastapi import APIRouter, BackgroundTasks, FastAPI
    from fastapi.responses import StreamingResponse
    from openai import OpenAI

    def ask(text):
        return OpenAI().responses.create(model="gpt-4o-mini", input=text).output_text

    api, shop = FastAPI(), APIRouter(prefix="/shop")

    @api.get("/health")
    def health():
        with unspool.span("check"):
            return unspool.current_run() is not None

    @shop.post("/chats/{chat}")
    async def chat(chat: str):
        unspool.current_run().set(meta={"customer": f"c-{chat}"})
        await asyncio.to_thread(ask, "Classify")
        await Runner.run(Agent("desk"), chat, session=SQLiteSession(f"session-{chat}"))

    @api.get("/stream")
    def stream(later: BackgroundTasks):
        later.add_task(ask, "afterwards")
        return StreamingResponse(ask(text) for text in ("one", "two"))

    @api.get("/crash")
    def crash():
        ask("first")
        raise KeyError("order")

    async def main():
        api.include_router(shop)
        transport = httpx.ASGITransport(api, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            await asyncio.gather(*(client.post(f"/shop/chats/{chat}") for chat in "ab"))
            for path in ("/health", "/stream?token=1", "/crash", "/nowhere"):
                print((await client.get(path)).text)

    asyncio.run(main())
"""


@pytest.mark.slow
def test_each_request_that_makes_a_call_is_one_run(tmp_path):
    result = with_models("run", "--each-request", write_program(tmp_path, APPLICATION))
    assert result.stdout.splitlines()[:2] == ["true", "Reply to: oneReply to: two"], result.stderr
    runs = [unspool.load(run.id) for run in unspool.runs()]
    assert sorted((r.name, r.status, r.groups, r.totals.model_calls) for r in runs) == [
        ("GET /crash", "failed", [], 1),
        ("GET /stream", "ok", [], 3),
        ("POST /shop/chats/{chat}", "ok", ["session-a"], 2),
        ("POST /shop/chats/{chat}", "ok", ["session-b"], 2),
    ]
    for run in (run for run in runs if run.groups):
        (agent,) = (span for span in run.spans if span.kind == "agent")
        assert (run.meta["customer"], run.groups) == (
            f"c-{agent.input}",
            [f"session-{agent.input}"],
        )
    assert runs[0].error.type == "KeyError"


def test_what_happened_before_the_first_call_is_kept(tmp_path):
    source = """
        import unspool
        from wsgiref.handlers import SimpleHandler
        from wsgiref.util import setup_testing_defaults
        import io

        def app(environ, start_response):
            with unspool.span("check"):
                start_response("200 OK", [])
            if environ["PATH_INFO"] == "/work":
                with unspool.span("refund", kind="tool"):
                    yield b"refunding"

        unspool.init(each="request")
        for path in ("/health", "/work"):
            setup_testing_defaults(environ := {"PATH_INFO": path})
            SimpleHandler(io.BytesIO(), io.BytesIO(), io.StringIO(), environ).run(app)
    """
    assert cli("run", "--each", write_program(tmp_path, source)).returncode == 0
    (run,) = unspool.runs()
    assert (run.name, run.status) == ("GET /work", "ok")
    assert outline(unspool.load(run.id)) == ["custom check ok", "tool refund ok"]


def test_a_wrong_word_is_refused():
    with pytest.raises(unspool.UnspoolError, match='write each="request"'):
        unspool.init(each="requests")
