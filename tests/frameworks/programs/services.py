"""One service in several frameworks: /health, /chats/ID, which streams two answers, and /crash."""

import asyncio
import os

import celery
import django.conf
import django.core.asgi
import django.core.wsgi
import flask
import litestar
import litestar.response
import quart
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path
from openai import OpenAI


def ask(text):
    return OpenAI().responses.create(model="gpt-4o-mini", input=text).output_text


def answers(chat):
    return (ask(f"{chat}.{turn}") for turn in (1, 2))


def crash(*request):
    ask("first")
    raise KeyError("order")


def in_flask_style(app, response):
    app.add_url_rule("/health", "health", lambda: "ok")
    app.add_url_rule("/chats/<chat>", "chat", lambda chat: response(answers(chat)))
    app.add_url_rule("/crash", "crash", crash)
    return app


in_flask = in_flask_style(flask.Flask("desk"), flask.Response)
in_quart = in_flask_style(quart.Quart("desk"), quart.Response)

django.conf.settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
urlpatterns = [
    path("health", lambda request: HttpResponse("ok")),
    path("chats/<chat>", lambda request, chat: StreamingHttpResponse(answers(chat))),
    path("crash", crash),
]
in_django = django.core.wsgi.get_wsgi_application()
in_django_asgi = django.core.asgi.get_asgi_application()


@litestar.get("/health")
async def litestar_health() -> str:
    return "ok"


@litestar.get("/chats/{chat:str}")
async def litestar_chat(chat: str) -> litestar.response.Stream:
    return litestar.response.Stream(answers(chat))


@litestar.get("/crash")
async def litestar_crash() -> None:
    crash()


in_litestar = litestar.Litestar([litestar_health, litestar_chat, litestar_crash])


def chunks(path):
    return ["ok"] if path == "/health" else crash() if path == "/crash" else answers("7")


def plain_wsgi(environ, start_response):
    body = chunks(environ["PATH_INFO"])
    start_response("200 OK", [])
    return (chunk.encode() for chunk in body)


async def plain_asgi(scope, receive, send):
    if scope["type"] == "http":
        body = await asyncio.to_thread(lambda: "".join(chunks(scope["path"])))
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": body.encode()})


queue = celery.Celery(broker="filesystem://", backend=f"file://{os.getcwd()}")
queue.conf.broker_transport_options = {"data_folder_in": ".", "data_folder_out": "."}


@queue.task(name="desk.handle")
def handle(path):
    return "".join(chunks(path))


if __name__ == "__main__":
    for asked in ("/health", "/chats/7", "/crash"):
        print(repr(handle.delay(asked).get(timeout=120, propagate=False)))
